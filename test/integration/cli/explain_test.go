//go:build integration

package cli_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	allotv1 "allot.dev/allot/apis/allot/v1alpha1"
	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/integration/internal/rig"
)

type explanation struct {
	Verdict, Cause string
	Position       int
	Start          struct {
		By        time.Time
		Unlimited int
	}
	Suggestions []suggestion
}

func explained(job *rig.Job, flags ...string) explanation {
	GinkgoHelper()
	return decoded[explanation](append(flags, "explain", "job/"+job.Name, "-n", job.Namespace)...)
}

// expectVerdict checks both forms of the answer.
func expectVerdict(job *rig.Job, verdict, cause string, parts ...string) {
	GinkgoHelper()
	Expect(printed("explain", job.Name, "-n", job.Namespace)).To(containAll(parts...))
	Expect(explained(job)).To(And(HaveField("Verdict", verdict), HaveField("Cause", cause)))
}

// latestEnd is when a running job's limit and its pods' grace period are over.
func latestEnd(job *rig.Job, limit time.Duration) time.Time {
	GinkgoHelper()
	return meta.FindStatusCondition(job.Workload().Now().Status.Conditions, kueue.WorkloadAdmitted).LastTransitionTime.Add(limit + 30*time.Second)
}

func explainSpecs() {
	It("says that a job runs, by the name of the job, its Workload or a pod; and then that it has finished", func() {
		team := live.Team("cpu=2")
		job := team.Submit("train", 2, "cpu=1").RunPods()
		for _, pod := range job.Pods {
			pod.EditStatus(func(pod *corev1.Pod) { pod.Status.Phase = corev1.PodRunning })
		}
		expectVerdict(job, "Running", "", "job/train is RUNNING: in "+team.Name+"/main", "flavor plain", "needs 2 cpu")
		for _, name := range []string{"jobs.batch/train", job.Workload().Name, "pod/" + job.Pods[1].Name} {
			Expect(printed("explain", name, "-n", team.Name)).To(HavePrefix("job/train is RUNNING"))
		}
		Expect(refusal(live, "explain", "trian", "-n", team.Name)).To(ContainSubstring("did you mean train?"))

		job.RemovePods()
		job.Complete()
		job.Workload().Has("Finished=True")
		expectVerdict(job, "Finished", "Succeeded", "job/train has FINISHED")
	})

	It("says who holds the quota that a job waits for, and when their limits free it", func() {
		team, other := lenders("cpu=4")
		first := team.Submit("first", 1, "cpu=2", limit(3600)).Starts()
		other.Submit("secret", 1, "cpu=6").Starts()
		queued(team, "earlier", 1, "cpu=3")
		job := queued(team, "later", 2, "cpu=1", urgent)
		expectVerdict(job, "Waiting", "InsufficientQuota",
			"job/later is WAITING for quota: 1st in "+team.Name+"/main", "needs 2 cpu (2 pods x 1)", "flavor plain 0 cpu free, 2 short",
			other.Name+" borrows 2, and reclaimWithinCohort is Never", "start estimated at ")
		Expect(explained(job).Start.By).To(BeTemporally("~", latestEnd(first, time.Hour), time.Second))
		Expect(printed("explain", "earlier", "-n", team.Name)).To(And(
			containAll("2nd in", "start unknown: it waits for 2 jobs with no time limit; in this namespace, job/later"), Not(ContainSubstring("secret"))))
	})

	It("names the job that a strict queue waits for", func() {
		team := live.Team("cpu=2", "queueingStrategy: StrictFIFO")
		queued(team, "huge", 1, "cpu=3", urgent)
		expectVerdict(queued(team, "small", 1, "cpu=1"), "Waiting", "BehindOthers", "2nd in", "first in line is job/huge: it can never fit")
	})

	It("tells of a booking, and of the job of another queue that it keeps from borrowing", func() {
		team, other := lenders("cpu=4")
		policy(team, "backfill: {}")
		other.Submit("filler", 1, "cpu=4").Starts()
		first := team.Submit("first", 1, "cpu=2", limit(7200)).Starts()
		job := team.Submit("large", 1, "cpu=4")
		job.Says("(Booked)")
		expectVerdict(job, "Waiting", "Booked", "it has booked 4 cpu", "start estimated at ")
		Expect(explained(job).Start.By).To(BeTemporally("~", latestEnd(first, 2*time.Hour), time.Second))
		expectVerdict(queued(other, "borrower", 1, "cpu=2"), "Waiting", "BookedForOthers", "is booked for a job of the queue that owns it")
	})

	It("names the jobs without a limit that quota is saved up from", func() {
		team := live.Team("cpu=4")
		policy(team, "backfill: {}")
		team.Submit("endless", 1, "cpu=2").Starts()
		expectVerdict(queued(team, "large", 1, "cpu=4"), "Waiting", "SavingUp", "is saving up 4 cpu", "start unknown: it waits for 1 job with no time limit: job/endless")
	})

	It("says when a victim's minimum runtime ends", func() {
		team := live.Team("cpu=2", withinQueue)
		policy(team, "minimumRuntime: 1h")
		young := team.Submit("young", 1, "cpu=2").Starts()
		job := queued(team, "urgent", 1, "cpu=2", urgent)
		expectVerdict(job, "Waiting", "VictimsProtected", "minimum runtime", "start estimated at ")
		Expect(explained(job).Start.By).To(BeTemporally("~", latestEnd(young, time.Hour), time.Second))
	})

	It("says when a spent budget is renewed", func() {
		team := live.Team("cpu=10")
		policy(team, "budgets: [{resource: cpu, hours: 1m, period: Month, whenExhausted: Hold}]")
		team.Submit("spender", 1, "cpu=8").Starts()
		rig.Find(live, &allotv1.QueuePolicy{ObjectMeta: metav1.ObjectMeta{Name: team.Name}}).Has("BudgetSpent=True")
		job := queued(team, "next", 1, "cpu=1")
		expectVerdict(job, "Waiting", "BudgetSpent", "budget 0.001 hours of cpu a month: spent")
		year, month, _ := time.Now().UTC().Date()
		Expect(explained(job).Start.By).To(BeTemporally("==", time.Date(year, month+1, 1, 0, 0, 0, 0, time.UTC)))
	})

	It("finds the mistake that blocks a job, and the name that was meant", func() {
		team := live.Team("cpu=2")
		expectVerdict(queued(team, "a", 1, "cpu=1", rig.WithLabel(kueue.QueueLabel, "mian")), "Blocked", "LocalQueueNotFound", "job/a is BLOCKED", `did you mean "main"`)
		expectVerdict(team.Submit("b", 1, "cpu=1", rig.WithLabel(kueue.WorkloadPriorityClassLabel, "urgnet")), "Blocked", "PriorityClassNotFound", `did you mean "urgent"`)
		expectVerdict(unlabelled(team), "Blocked", "NoQueueLabel", "has no label "+kueue.QueueLabel, "there are these LocalQueues: main")

		team.SetQuota("cpu=2", "eats")
		team.ClusterQueue.Has("Active=False")
		expectVerdict(queued(team, "c", 1, "cpu=1"), "Blocked", "ClusterQueueInactive", `ResourceFlavor "eats" does not exist`, `did you mean "east"`)

		picky := live.Team("cpu=2", "namespaceSelector: {matchLabels: {tier: gold}}")
		expectVerdict(queued(picky, "d", 1, "cpu=1"), "Blocked", "NamespaceNotSelected", "does not select namespace "+picky.Name)
	})

	It("says the most that a queue could hold of a job that never fits", func() {
		team, _ := lenders("cpu=4")
		expectVerdict(queued(team, "huge", 3, "cpu=3"), "NeverFits", "ExceedsMaximumQuota", "job/huge NEVER FITS", "can hold at most 8 cpu (1 short)")
		expectVerdict(queued(team, "odd", 1, "memory=1Gi"), "NeverFits", "ResourceNotCovered", "has no quota for memory")
	})

	It("says what an admitted job still lacks", func() {
		team := live.Team("cpu=2")
		job := team.Submit("homeless", 2, "cpu=1").RunPods()
		job.Pods[0].EditStatus(func(pod *corev1.Pod) {
			pod.Status.Conditions = []corev1.PodCondition{{
				Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable, Message: "0/4 nodes are available",
			}}
		})
		expectVerdict(job, "AdmittedButNotRunning", "PodsUnschedulable", "is ADMITTED BUT NOT RUNNING", "1 of its 2 pods", "0/4 nodes are available")

		check := rig.Create(live, &kueue.AdmissionCheck{ObjectMeta: metav1.ObjectMeta{Name: "approval"}, Spec: kueue.AdmissionCheckSpec{ControllerName: "example.com/approval"}})
		check.EditStatus(func(check *kueue.AdmissionCheck) {
			meta.SetStatusCondition(&check.Status.Conditions, metav1.Condition{Type: "Active", Status: metav1.ConditionTrue, Reason: "Active"})
		})
		job = live.Team("cpu=2", "admissionChecksStrategy: {admissionChecks: [{name: approval}]}").Submit("checked", 1, "cpu=1")
		job.Workload().Has("QuotaReserved=True")
		expectVerdict(job, "AdmittedButNotRunning", "AdmissionChecks", "approval is Pending")
	})

	It("says for whom a job was evicted, while it stops and afterwards", func() {
		team := live.Team("cpu=2", withinQueue)
		victim := team.Submit("victim", 1, "cpu=2").RunPods()
		winner := team.Submit("winner", 1, "cpu=2", urgent)
		victim.Stops()
		expectVerdict(victim, "Evicted", "Preempted", "job/victim was EVICTED", "preempted by Job winner", "it is stopping")
		expectVerdict(winner, "Waiting", "VictimsStopping", "it has claimed 2 cpu")

		victim.RemovePods()
		winner.Starts()
		expectVerdict(victim, "Evicted", "Preempted", "preempted by Job winner", "0 cpu free, 2 short")
		winner.Delete()
		victim.Starts().Workload().Reports("Normal EvictedDueToPreempted")
		Eventually(func() string { return printed("explain", "victim", "-n", team.Name, "--history") }).Should(
			MatchRegexp(`(?s)history .* Queued in main\n.* Admitted.* Evicted: preempted by Job winner`))
	})

	It("answers a user with rights in one namespace, and names no other's job", func() {
		team, other := lenders("cpu=2", "preemption: {reclaimWithinCohort: Any}")
		user := member(team)
		job := team.Submit("borrower", 1, "cpu=4").Starts()
		other.Submit("secret", 1, "cpu=2").Starts().Workload().Reports("Normal PreemptedWorkload")
		job.Says("Waiting (InsufficientQuota)")
		Expect(printed("explain", "borrower", "-n", team.Name, "--history", user)).To(And(
			containAll("job/borrower was EVICTED", "in ClusterQueue "+other.Name, "it needs 4 cpu in flavor plain, with 2 free", "what the manager last wrote"),
			Not(ContainSubstring("secret"))))
		Expect(refusal(live, "explain", "secret", "-n", other.Name, user)).To(ContainSubstring("forbidden"))

		for verdict, job := range map[string]*rig.Job{
			"Waiting": team.Submit("waits", 1, "cpu=3"), "NeverFits": team.Submit("huge", 1, "cpu=5"),
			"Blocked": team.Submit("lost", 1, "cpu=1", rig.WithLabel(kueue.QueueLabel, "mian")),
		} {
			job.Says(verdict)
			Expect(explained(job, user).Verdict).To(Equal(verdict))
		}
	})

	It("gives the same answer from a dump, with no cluster", func(ctx SpecContext) {
		team := live.Team("cpu=2", withinQueue)
		team.Submit("first", 1, "cpu=2", limit(600)).Starts()
		job := queued(team, "second", 1, "cpu=1")
		dump, err := live.Kubectl(ctx, "get", "resourceflavors,clusterqueues,localqueues,workloadpriorityclasses,workloads", "-n", team.Name, "-o", "yaml").Output()
		Expect(err).NotTo(HaveOccurred())
		Expect(explained(job, "-f", file(string(dump)), "--context=none")).To(And(Equal(explained(job)), HaveField("Suggestions", HaveLen(1))))
	})

	It("completes the names of jobs", func() {
		team := live.Team("cpu=1")
		queued(team, "train", 1, "cpu=1")
		GinkgoT().Setenv("KUBECONFIG", live.Kubeconfig)
		stdout, _, err := run(GinkgoT().Context(), "", "__complete", "explain", "-n", team.Name, "job/t")
		Expect(err).NotTo(HaveOccurred())
		Expect(stdout).To(HavePrefix("job/train\n:"))
	})
}

func unlabelled(team *rig.Team) *rig.Job {
	GinkgoHelper()
	job := team.NewJob("unlabelled", 1, "cpu=1", "spec: {suspend: true}")
	job.Labels = nil
	return live.Submit(job)
}
