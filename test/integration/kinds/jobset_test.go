//go:build integration

package kinds_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/integration/internal/rig"
)

var _ = Describe("A JobSet", func() {
	const threeOf16 = `/spec/replicatedJobs: [{name: work, replicas: 3, template: {spec: {template: {spec: {
		containers: [{name: main, image: none, resources: {requests: {cpu: 16}}}]}}}}}]`
	progress := func(active, succeeded int) string {
		return fmt.Sprintf("restarts: 0, replicatedJobsStatus: [{name: work, active: %d, ready: %[1]d, succeeded: %d, failed: 0, suspended: 0}]", active, succeeded)
	}
	// twoSucceed starts a JobSet that fills its queue, with a Job of 32 behind it.
	twoSucceed := func(edits ...string) (*rig.Team, job, *rig.Job) {
		team := cluster.Team("cpu=48")
		j := submit(sample(team, "jobset", append(edits, threeOf16)...)).starts()
		next := team.Submit("next", 2, "cpu=16")
		next.Workload().Has("QuotaReserved=False")
		j.reports(progress(1, 2))
		j.Workload().Has("PodsReady=True")
		return team, j, next
	}

	It("starts, stops and ends", func() {
		team := cluster.Team(plenty)
		j := goesRound(team, sample(team, "jobset"), "cpu=9 ephemeral-storage=0 memory=34Gi nvidia.com/gpu=4")
		j.reports("restarts: 0, " + condition("Completed"))
		j.Workload().Has("Finished=True Succeeded: so it is")
	})

	Describe("whose Job has no pods yet, and is not in its status", func() {
		var j job
		var child, next *rig.Job
		BeforeEach(func() {
			team := cluster.Team("cpu=48")
			j = submit(sample(team, "jobset", threeOf16)).starts()
			made := team.NewJob("child", 1, "cpu=16")
			made.Labels, made.OwnerReferences = nil, []metav1.OwnerReference{*metav1.NewControllerRef(j.created, j.created.GroupVersionKind())}
			made.Spec.Template.Labels = map[string]string{kueue.PodSetLabel: "work"}
			made.Spec.Template.Annotations = map[string]string{kueue.WorkloadAnnotation: j.Workload().Name}
			child, next = cluster.Submit(made), team.Submit("next", 1, "cpu=16")
			next.Workload().Has("QuotaReserved=False")
		})

		It("keeps its quota, once deleted, until that Job is deleted too", func() {
			j.Delete(client.PropagationPolicy(metav1.DeletePropagationBackground))
			next.StaysHeld()
			child.Delete(client.PropagationPolicy(metav1.DeletePropagationBackground))
			next.Starts()
		})

		It("keeps its quota, once evicted, until that Job is suspended too", func() {
			j.Workload().Patch("spec: {active: false}")
			next.Starts()
			Expect(child.Now()).To(rig.BeSuspended())
		})
	})

	It("keeps the quota of finished Jobs that a restart would run again", func() {
		team, j, next := twoSucceed("/spec/failurePolicy: {maxRestarts: 1}")
		next.StaysHeld()
		j.reports(progress(3, 0))
		team.Uses("cpu=48")
		Expect(j.Now()).NotTo(Satisfy(held))
		j.reports(condition("Failed"))
		j.reports(progress(0, 0))
		next.Starts()
	})

	It("gives it back if there can be no restart, and queues at its full size if they run again after all", func() {
		team, j, next := twoSucceed()
		next.Starts()
		j.reports(progress(3, 0))
		Eventually(j.Get).Should(Satisfy(held))
		j.reports(progress(0, 0))
		j.Says("Waiting", "needs 48 cpu")
		team.Uses("cpu=32")
		next.Complete()
		j.starts()
		team.Uses("cpu=48")
	})
})
