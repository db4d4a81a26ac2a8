//go:build integration

package cli_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/integration/internal/rig"
)

type suggestion struct {
	Change, Name, Flavor, Message string
	Count                         int32
	Seconds, Preempts             int
	Amounts                       corev1.ResourceList
}

// follow does what a user who read the suggestion would, and returns the job that should then start.
func (s suggestion) follow(team *rig.Team, job *rig.Job) *rig.Job {
	GinkgoHelper()
	resubmit := func(change func(*batchv1.JobSpec, *corev1.PodSpec)) {
		old := job.Now()
		next := team.NewJob("again", *old.Spec.Parallelism, "")
		next.Spec.Template.Spec = old.Spec.Template.Spec
		change(&next.Spec, &next.Spec.Template.Spec)
		job.Delete()
		job = live.Submit(next)
	}
	switch s.Change {
	case "FewerPods":
		resubmit(func(spec *batchv1.JobSpec, _ *corev1.PodSpec) { spec.Parallelism = &s.Count })
	case "SmallerPods":
		resubmit(func(_ *batchv1.JobSpec, pod *corev1.PodSpec) { pod.Containers[0].Resources.Requests = s.Amounts })
	case "NoNodeSelector":
		resubmit(func(_ *batchv1.JobSpec, pod *corev1.PodSpec) { pod.NodeSelector = nil })
	case "NoNodeAffinity":
		resubmit(func(_ *batchv1.JobSpec, pod *corev1.PodSpec) { pod.Affinity = nil })
	case "Tolerations":
		resubmit(func(_ *batchv1.JobSpec, pod *corev1.PodSpec) {
			pod.Tolerations = []corev1.Toleration{{Key: "spot", Value: "yes", Effect: corev1.TaintEffectNoSchedule}}
		})
	case "LocalQueue", "PriorityClass", "TimeLimit":
		_, label, _ := strings.Cut(s.Message, "the label ")
		key, value, _ := strings.Cut(strings.Fields(label)[0], "=")
		job.Patch("%s", rig.WithLabel(key, value))
	case "MoreQuota":
		team.SetQuota("cpu="+s.Amounts.Cpu().String(), s.Flavor)
	default:
		allot(live, strings.Fields(strings.Split(s.Message, `"`)[1])[1:]...)
	}
	return job
}

func suggestionSpecs() {
	// Each of a scene's suggestions gets a team of its own to be followed in.
	scene := func(name string, setUp func() (*rig.Team, *rig.Job), messages ...string) {
		for i, message := range messages {
			It("starts "+name+" "+message, func() {
				team, job := setUp()
				suggestions := explained(job).Suggestions
				Expect(suggestions).To(HaveLen(len(messages)))
				Expect(suggestions[i].Message).To(ContainSubstring(message))
				suggestions[i].follow(team, job).Starts()
			})
		}
	}
	scene("a job that is short of quota", func() (*rig.Team, *rig.Job) {
		team := live.Team("cpu=8", withinQueue)
		team.AddQueue("spare", live.Team("cpu=6").Name).Has("Active=True")
		team.Submit("first", 1, "cpu=4").Starts()
		return team, queued(team, "second", 3, "cpu=2")
	}, "with at most 2 pods", "with at most 1 cpu a pod", "priority-class=urgent (preempts 1 job)", "queue-name=spare")

	scene("a job that never fits", func() (*rig.Team, *rig.Job) {
		team := live.Team("cpu=4")
		return team, queued(team, "huge", 1, "cpu=6")
	}, "with at most 4 cpu a pod", "gets a nominalQuota of 6 cpu in flavor plain")

	placed := func(podSpec string) func() (*rig.Team, *rig.Job) {
		return func() (*rig.Team, *rig.Job) {
			team := live.Team("cpu=1")
			team.SetQuota("cpu=1", "east", "west", "spot")
			team.Submit("first", 1, "cpu=1", rig.WithPodSpec("nodeSelector: {zone: east}")).Starts()
			return team, queued(team, "second", 1, "cpu=1", rig.WithPodSpec(podSpec))
		}
	}
	scene("a job that is kept out of flavors", placed("nodeSelector: {zone: east}"), "without the nodeSelector", "with a toleration of spot=yes:NoSchedule")
	scene("a job that is drawn to a flavor",
		placed("affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [east]}]}]}}}"),
		"without the node affinity", "with a toleration")

	scene("a job behind a booking", func() (*rig.Team, *rig.Job) {
		team := live.Team("cpu=4")
		policy(team, "backfill: {}")
		team.Submit("first", 1, "cpu=2", limit(3*3600)).Starts()
		large := team.Submit("large", 1, "cpu=4")
		large.Says("(Booked)")
		return team, queued(team, "small", 1, "cpu=1")
	}, "priority-class=urgent", "with a time limit of 2h")

	mislabelled := func(key, value string) func() (*rig.Team, *rig.Job) {
		return func() (*rig.Team, *rig.Job) {
			team := live.Team("cpu=1")
			job := team.Submit("slip", 1, "cpu=1", rig.WithLabel(key, value))
			job.Says("Blocked")
			return team, job
		}
	}
	scene("a job with a misspelt queue", mislabelled(kueue.QueueLabel, "mian"), "queue-name=main")
	scene("a job with a misspelt class", mislabelled(kueue.WorkloadPriorityClassLabel, "urgnet"), "priority-class=urgent")
	scene("a job with no queue", func() (*rig.Team, *rig.Job) {
		team := live.Team("cpu=1")
		return team, unlabelled(team)
	}, "queue-name=main")

	for _, kind := range []string{"workload", "localqueue", "clusterqueue"} {
		scene("a job that was stopped", func() (*rig.Team, *rig.Job) {
			team := live.Team("cpu=1")
			job := team.Submit("stopped", 1, "cpu=1").Starts()
			allot(live, "stop", kind, map[string]string{"workload": job.Workload().Name, "localqueue": rig.Queue, "clusterqueue": team.Name}[kind], "-n", team.Name)
			job.Workload().Has("QuotaReserved=False")
			return team, job
		}, `after "allot resume `+kind)
	}
}
