//go:build integration

package cli_test

import (
	"encoding/json"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/integration/internal/rig"
)

func inSweep(index string) string {
	return "metadata: {labels: {allot.dev/array: sweep, allot.dev/array-index: '" + index + "'}}"
}

func controlSpecs() {
	It("keep a held job out of the queue through a restart, and release it to the back", func() {
		ann := join(live.Team("cpu=1"), "ann")
		running, held, later := ann.submits("running").Starts(), ann.submits("held"), ann.submits("later")
		last := ann.submits("last")
		Expect(ann.does("hold held")).To(Equal("job/held held"))
		held.Says("Blocked (HeldByUser)", "allot release")
		Expect(ann.does("hold job/held")).To(Equal("job/held not held: it is held already"))

		live.Crash(func() {
			Expect(ann.cannot("release held")).To(ContainSubstring("job/held not released: the manager of Allot does not answer"))
			running.Complete()
		})
		later.Starts()
		Expect(ann.does("release held")).To(Equal("job/held released"))
		held.Says("Waiting (InsufficientQuota)")
		later.Complete()
		last.Starts().Complete()
		held.Starts()
	})

	It("leave a held job running, and requeue it to the back with its time used", func() {
		ann := join(live.Team("cpu=1"), "ann")
		first, next := ann.submits("first", limit(3600)).RunPods(), ann.submits("next")
		Expect(ann.does("requeue next")).To(Equal("job/next not requeued: it is not running"))
		Expect(ann.does("hold first")).To(ContainSubstring("keeps running"))
		Expect(ann.does("release first")).To(Equal("job/first released"))
		admitted := meta.FindStatusCondition(first.Workload().Now().Status.Conditions, kueue.WorkloadAdmitted)
		Eventually(func() time.Duration { return time.Since(admitted.LastTransitionTime.Time) }).Should(BeNumerically(">", time.Second))
		Expect(first.Now()).NotTo(rig.BeSuspended())

		Expect(ann.does("requeue first")).To(Equal("job/first requeued"))
		first.Stops()
		next.StaysHeld()
		first.RemovePods()
		next.Starts()
		first.Says("Evicted (RequeuedByUser)")
		Expect(first.Workload().Now().Status.AccumulatedPastExecutionTimeSeconds).To(HaveValue(BeNumerically(">=", 1)))

		By("starting again, although the annotation stays")
		Expect(ann.does("requeue --hold next")).To(Equal("job/next requeued and held"))
		first.Starts()
		next.Says("Blocked (HeldByUser)")
		Consistently(first.Get).ShouldNot(rig.BeSuspended())
		Expect(first.Workload().Now().Status.SchedulingStats.Evictions).To(ConsistOf(HaveField("Count", int32(1))))
	})

	It("give up the quota of a job that is held while it waits for a check", func() {
		live.Must("{apiVersion: kueue.x-k8s.io/v1beta2, kind: AdmissionCheck, metadata: {name: slow}, spec: {controllerName: example.com/slow}}")
		check := &kueue.AdmissionCheck{}
		check.Name = "slow"
		rig.Find(live, check).EditStatus(func(check *kueue.AdmissionCheck) {
			meta.SetStatusCondition(&check.Status.Conditions, metav1.Condition{Type: "Active", Status: "True", Reason: "Ready"})
		})
		ann := join(live.Team("cpu=1", "admissionChecksStrategy: {admissionChecks: [{name: slow}]}"), "ann")
		job := ann.submits("checked")
		job.Says("AdmissionChecks")
		ann.does("hold checked")
		ann.Uses("cpu=0")
		job.Says("Blocked (HeldByUser)")
	})

	It("undo neither an administrator's stop nor a time limit", func() {
		ann := join(live.Team("cpu=2"), "ann")
		stopped, late := ann.submits("stopped").Starts(), ann.submits("late", limit(1))
		stopped.Workload().Patch("spec: {active: false}")
		stopped.Says("Deactivated")
		late.Says("timed out")

		for name, why := range map[string]string{"stopped": "an administrator has stopped it", "late": "used up its time limit"} {
			Expect(ann.cannot("release " + name)).To(ContainSubstring(why))
			Expect(ann.cannot("requeue " + name)).To(ContainSubstring(why))
			ann.does("hold " + name)
			Expect(ann.does("release " + name)).To(containAll("it stays stopped", why))
		}
		stopped.StaysHeld()
		Expect(late.Now()).To(rig.BeSuspended())

		By("keeping a hold when the administrator resumes the job")
		ann.does("hold stopped")
		stopped.Workload().Patch("spec: {active: true}")
		stopped.Says("Blocked (HeldByUser)")
		ann.Uses("cpu=0")
	})

	It("give a job that was held before its queue existed that queue's default time limit", func() {
		ann := join(live.Team("cpu=1"), "ann")
		policy(ann.Team, "defaultTimeLimit: 1h")
		job := ann.submits("early", rig.WithLabel(kueue.QueueLabel, "new"))
		ann.does("hold early")
		job.Says("HeldByUser")
		ann.AddQueue("new", ann.Name).Has("Active=True")
		ann.does("release early")
		job.Starts()
		Expect(job.Workload().Now().Annotations).To(HaveKeyWithValue("allot.dev/default-time-limit-seconds", "3600"))
	})

	It("leave a teammate's jobs alone, unless told otherwise", func() {
		team := live.Team("cpu=1")
		ann, bob := join(team, "ann"), join(team, "bob")
		lr := rig.WithLabel("experiment", "lr")
		done := ann.submits("sweep-1", lr, inSweep("1")).Starts()
		done.Complete()
		own := []*rig.Job{ann.submits("sweep-2", lr, inSweep("2")), ann.submits("sweep-3", lr, inSweep("3"))}
		others := bob.submits("sweep-4", lr, inSweep("4"))

		Expect(ann.cannot("cancel sweep-4")).To(containAll("belongs to "+bob.user, "--all-users"))
		Expect(ann.cannot("cancel sweep-2 swep-3")).To(ContainSubstring("did you mean sweep-3?"))
		Expect(ann.cannot("cancel")).To(ContainSubstring("name a job"))
		for _, selection := range []string{"sweep", "array/sweep", "-l experiment=lr", "--all"} {
			Expect(ann.does("cancel --dry-run " + selection)).To(Equal("job/sweep-1 not cancelled: it has ended\n" +
				"2 jobs of array/sweep would be cancelled\nnote: left out 1 job of other users; --all-users includes those"))
		}
		Expect(own[0].Gone()).To(BeFalse())

		var report struct {
			Results []struct{ User, Outcome string }
		}
		cancel := ann.start("cancel", "sweep", "-o=json")
		cancel.exits(0)
		Expect(json.Unmarshal(cancel.out.Contents(), &report)).To(Succeed())
		Expect(report.Results).To(HaveExactElements(HaveField("Outcome", "Unchanged"), HaveField("Outcome", "Done"), HaveField("Outcome", "Done")))
		Expect([]bool{done.Gone(), own[0].Gone(), own[1].Gone(), others.Gone()}).To(Equal([]bool{false, true, true, false}))

		Expect(ann.does("cancel --all --user " + bob.user)).To(HavePrefix("job/sweep-4 cancelled"))
		Expect(others.Gone()).To(BeTrue())
	})

	It("find a job that has no Workload, and refuse one that is in no queue", func() {
		ann := join(live.Team("cpu=1"), "ann")
		job := ann.Submit("classless", 1, "cpu=1", rig.WithLabel(kueue.WorkloadPriorityClassLabel, "none"), rig.WithAnnotation("allot.dev/user", ann.user))
		job.Says("PriorityClassNotFound")
		Expect(ann.does("cancel classless")).To(Equal("job/classless cancelled"))

		plain := ann.NewJob("plain", 1, "cpu=1")
		plain.Labels = nil
		live.Submit(plain)
		Expect(ann.cannot("cancel plain --all-users")).To(ContainSubstring("it is in no queue"))
	})

	It("hold pods, pod groups and services, and refuse what would lose them", func() {
		team := live.Team("cpu=1")
		ann := join(team, "ann", editing...)
		blocker := ann.submits("blocker").Starts()
		pod, set := ann.creates(plainPod, "alone"), ann.creates(service, "StatefulSet", "index")
		ann.creates(service, "Deployment", "web")
		group := []string{"etl-a", "etl-b"}
		for _, name := range group {
			ann.creates(groupedPod, name)
		}
		member := rig.Find(live, &corev1.Pod{ObjectMeta: team.Meta("etl-a")})
		for _, says := range []func(...string){pod.Says, set.Says, member.Says} {
			says("(")
		}

		Expect(ann.does("hold alone sts/index etl")).To(Equal("pod/alone held\nstatefulset/index held\npodgroup/etl held"))
		team.SetQuota("cpu=8")
		for _, says := range []func(...string){pod.Says, set.Says, member.Says} {
			says("Blocked (HeldByUser)")
		}
		blocker.Complete()
		team.Uses("cpu=0")
		ann.does("release alone index podgroup/etl")
		team.Uses("cpu=4")

		Expect(ann.cannot("hold web")).To(ContainSubstring("scale it down"))
		Expect(ann.cannot("requeue alone etl index")).To(containAll(
			"pod/alone not requeued: a pod that is stopped cannot start again", "podgroup/etl not requeued", "statefulset/index not requeued: it serves"))
		Expect(ann.cannot("cancel etl-a")).To(ContainSubstring("it is part of podgroup/etl"))
		Expect(ann.cannot("wait index")).To(ContainSubstring("has no end to wait for"))

		By("naming the right that the user role lacks")
		Expect(join(team, "bob").cannot("cancel --all-users alone index")).To(containAll(
			"you lack the right to delete pods in namespace", "you lack the right to delete statefulsets.apps in namespace"))

		Expect(ann.does("cancel --all")).To(containAll("pod/alone cancelled", "podgroup/etl cancelled", "left out 2 serving jobs"))
		Eventually(member.Gone).Should(BeTrue())
		Expect(set.Gone()).To(BeFalse())
	})

	It("work on a kind that only a JobKind describes", func() {
		describeWidgets()
		ann := join(live.Team("cpu=1"), "ann", editing...)
		job := ann.creates(widget, "gadget")
		job.Workload().Has("Admitted=True")
		ann.submits("gadget")
		Expect(ann.cannot("hold gadget")).To(ContainSubstring("name one: job/gadget, widget/gadget"))
		ann.does("cancel job/gadget")

		Expect(ann.does("requeue --hold widget/gadget")).To(Equal("widget/gadget requeued and held"))
		job.Says("HeldByUser")
		ann.does("release gadget")
		job.Workload().Has("Admitted=True")
		waiting := ann.start("wait", "gadget")
		job.Patch("status: {conditions: [{type: Done, status: 'True'}]}")
		Expect(waiting.exits(0)).To(Equal("widget/gadget succeeded"))
	})

	It("say which right is missing", func() {
		team := live.Team("cpu=1")
		submitAs(team, "reader-"+team.Name, "train", "cpu=1")
		reader := person{team, "reader-" + team.Name}
		rules := without(shipped(userRole), schema.GroupResource{Group: batchv1.GroupName, Resource: "jobs"})
		grant(reader.user, team.Name, rules)
		Expect(reader.cannot("hold train")).To(ContainSubstring("you lack the right to patch jobs.batch in namespace " + team.Name))
		Expect(person{team, "visitor"}.cannot("cancel train")).To(Equal(
			"Error: you lack the right to list workloads.kueue.x-k8s.io in namespace " + team.Name))
	})

	It("complete the names of jobs and arrays", func() {
		ann := join(live.Team("cpu=1"), "ann")
		ann.submits("sweep-1", inSweep("1"))
		ann.submits("train")
		Expect(ann.does("__complete cancel s")).To(HavePrefix("sweep\nsweep-1\n:4\n"))
		Expect(ann.does("__complete logs job/t")).To(HavePrefix("job/train\n:4\n"))
		Expect(ann.does("__complete get lq m")).To(HavePrefix("main\n:4\n"))
	})
}
