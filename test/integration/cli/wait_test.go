//go:build integration

package cli_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	corev1 "k8s.io/api/core/v1"

	"allot.dev/allot/test/integration/internal/rig"
)

// watching starts a wait, and returns once it has seen the job, which it says of one that is held.
func (p person) watching(name string, args ...string) session {
	GinkgoHelper()
	p.does("requeue --hold " + name)
	s := p.start(append([]string{"wait"}, args...)...)
	Eventually(s.err).Should(gbytes.Say("HeldByUser"))
	p.does("release " + name)
	return s
}

func waitSpecs() {
	It("exits with 0 for a job that is deleted the moment it succeeds, even without a manager", func() {
		ann := join(live.Team("cpu=1"), "ann")
		job := ann.submits("brief").Starts()
		waiting := ann.watching("brief", "brief")
		job.Starts()
		live.Crash(func() {
			job.Complete()
			job.Delete()
			Expect(waiting.exits(0)).To(HavePrefix("job/brief succeeded"))
		})
	})

	It("exits with 1 for each other end, and with 2 if it gives up", func() {
		ann := join(live.Team("cpu=4"), "ann")
		ann.submits("bad").Starts().Fail()
		ann.submits("late", limit(1))
		gone := ann.submits("gone").Starts()
		Expect(ann.start("wait", "bad").exits(1)).To(HavePrefix("job/bad failed"))
		Expect(ann.start("wait", "late").exits(1)).To(HavePrefix("job/late timed out: the job has used up its time limit"))
		Expect(ann.cannot("wait gone --timeout 1s")).To(Equal("job/gone has not ended\nError: gave up on 1 job after 1s"))
		Expect(ann.cannot("wait never")).To(ContainSubstring("found no job never"))

		waiting := ann.watching("gone", "gone", "-o=json")
		gone.Delete()
		Expect(waiting.exits(1)).To(ContainSubstring(`"outcome": "Deleted"`))
	})

	It("takes no array for a success of which a job is gone", func() {
		ann := join(live.Team("cpu=4"), "ann")
		all := rig.WithAnnotation("allot.dev/array-indexes", "1-3")
		first, second := ann.submits("sweep-1", inSweep("1"), all), ann.submits("sweep-2", inSweep("2"), all)
		first.Starts().Complete()
		waiting := ann.start("wait", "sweep")
		Consistently(waiting.exit).ShouldNot(Receive())
		second.Starts().Complete()
		Expect(waiting.exits(1)).To(Equal("job/sweep-3 is gone, with no record of how it ended\narray/sweep: 2 of 3 jobs succeeded"))

		ann.submits("sweep-3", inSweep("3"), all).Starts().Complete()
		Expect(ann.does("wait sweep")).To(Equal("array/sweep: 3 of 3 jobs succeeded"))
	})

	It("waits for all the pods of a group", func() {
		ann := join(live.Team("cpu=2"), "ann")
		ann.creates(groupedPod, "etl-a")
		ann.creates(groupedPod, "etl-b")
		ann.Uses("cpu=2")
		finish := func(name string) {
			pod := rig.Find(live, &corev1.Pod{ObjectMeta: ann.Meta(name)})
			Eventually(pod.Get).Should(HaveField("Spec.SchedulingGates", BeEmpty()))
			setPhase(pod, corev1.PodSucceeded)
		}
		waiting := ann.start("wait", "etl")
		finish("etl-a")
		Consistently(waiting.exit).ShouldNot(Receive())
		finish("etl-b")
		Expect(waiting.exits(0)).To(Equal("podgroup/etl succeeded"))
	})
}
