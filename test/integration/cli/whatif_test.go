//go:build integration

package cli_test

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/integration/internal/rig"
)

type (
	prediction struct {
		Started, Evicted, Waiting, Blocked, NeverFit, Deleted []predicted
	}
	predicted struct {
		Job     struct{ Namespace, Name string }
		Cause   string
		Running bool
	}
)

// fates returns in one word how each of the teams' jobs stands.
func fates(teams []*rig.Team) map[string]string {
	GinkgoHelper()
	all := map[string]string{}
	for _, team := range teams {
		var jobs batchv1.JobList
		Expect(live.Client.List(GinkgoT().Context(), &jobs, client.InNamespace(team.Name))).To(Succeed())
		for _, job := range jobs.Items {
			status := job.Annotations[rig.StatusAnnotation]
			all[job.Name], _, _ = strings.Cut(status, " ")
			if strings.Contains(status, "Evicted (") {
				all[job.Name] = "Evicted"
			} else if !*job.Spec.Suspend {
				all[job.Name] = "Running"
			}
		}
	}
	return all
}

// foretell changes the fates to those that are predicted.
func (p prediction) foretell(fates map[string]string) {
	for i, jobs := range [][]predicted{p.Waiting, p.Blocked, p.NeverFit, p.Evicted, p.Started} {
		for _, job := range jobs {
			if !job.Running {
				fates[job.Job.Name] = []string{"Waiting", "Blocked", "NeverFits", "Evicted", "Running"}[i]
			}
		}
	}
}

// expectPrediction has what-if print the parts, applies the change, and checks that every job does as it said, or stays as it was.
func expectPrediction(change string, teams []*rig.Team, parts ...string) {
	GinkgoHelper()
	Eventually(fates).WithArguments(teams).ShouldNot(ContainElement(""))
	expected, path := fates(teams), file(change)
	Expect(printed("what-if", "-f", path)).To(containAll(parts...))
	p := decoded[prediction]("what-if", "-f", path)
	Expect(fates(teams)).To(Equal(expected), "what-if changes nothing")
	p.foretell(expected)
	live.Must("%s", change)
	Eventually(fates).WithArguments(teams).Should(Equal(expected))
	Consistently(fates).WithArguments(teams).Should(Equal(expected))
}

// edited returns the manifest of the team's ClusterQueue with another quota.
func edited(team *rig.Team, quota string, changes ...func(*kueue.ClusterQueueSpec)) string {
	GinkgoHelper()
	queue := &kueue.ClusterQueue{ObjectMeta: metav1.ObjectMeta{Name: team.Name}, Spec: team.ClusterQueue.Now().Spec}
	queue.Spec.ResourceGroups = rig.Groups(quota, rig.Flavor)
	for _, change := range changes {
		change(&queue.Spec)
	}
	return manifest(queue)
}

func whatIfSpecs() {
	It("predicts who starts with more quota", func() {
		team := live.Team("cpu=2")
		team.Submit("first", 1, "cpu=2").Starts()
		queued(team, "second", 1, "cpu=2", urgent)
		queued(team, "third", 1, "cpu=2")
		queued(team, "huge", 1, "cpu=4")
		expectPrediction(edited(team, "cpu=4"), []*rig.Team{team}, "1 job would START\nJob "+team.Name+"/second with 2 cpu in flavor plain", "1 job would WAIT\nJob "+team.Name+"/huge")
	})

	It("predicts who never fits after a cut, and who is over quota", func() {
		team, lender := lenders("cpu=4")
		team.Submit("large", 1, "cpu=7").Starts()
		queued(team, "next", 1, "cpu=6")
		queued(lender, "small", 1, "cpu=2")
		expectPrediction(edited(lender, "cpu=1"), []*rig.Team{team, lender},
			"2 jobs would NEVER FIT", "/large it runs on, but once stopped it can never fit",
			fmt.Sprintf("ClusterQueue %s holds 7 cpu in flavor plain, and may hold 5", team.Name))
	})

	It("predicts whom a new policy evicts", func() {
		team, owner := lenders("cpu=2")
		team.Submit("own", 1, "cpu=2", urgent).Starts()
		team.Submit("borrower", 1, "cpu=2").Starts()
		queued(owner, "rightful", 1, "cpu=2")
		expectPrediction(edited(owner, "cpu=2", func(spec *kueue.ClusterQueueSpec) { spec.Preemption.ReclaimWithinCohort = kueue.PreemptionPolicyAny }),
			[]*rig.Team{team, owner}, "/rightful with 2 cpu", "1 job would be EVICTED\nJob "+team.Name+"/borrower preempted by")
	})

	It("predicts what becomes of new jobs, and of an edited one", func() {
		team := live.Team("cpu=4", withinQueue)
		team.Submit("victim", 1, "cpu=4").Starts()
		queued(team, "promoted", 1, "cpu=2")
		expectPrediction(manifest(team.NewJob("promoted", 1, "cpu=2", urgent))+manifest(team.NewJob("new", 2, "cpu=1", urgent))+
			manifest(team.NewJob("late", 1, "cpu=3"))+manifest(team.NewJob("huge", 1, "cpu=5"))+
			manifest(team.NewJob("lost", 1, "cpu=1", rig.WithLabel(kueue.WorkloadPriorityClassLabel, "none"))),
			[]*rig.Team{team}, "2 jobs would START", "1 job would be EVICTED", "1 job would WAIT", "1 job would be BLOCKED", "1 job would NEVER FIT")
	})

	It("predicts the start of a job whose class is created", func() {
		team := live.Team("cpu=1")
		team.Submit("early", 1, "cpu=1", rig.WithLabel(kueue.WorkloadPriorityClassLabel, "future"))
		expectPrediction("{apiVersion: kueue.x-k8s.io/v1beta2, kind: WorkloadPriorityClass, metadata: {name: future}, value: -1}", []*rig.Team{team}, "1 job would START")
	})

	It("predicts what draining a queue does", func() {
		team := live.Team("cpu=1")
		team.Submit("running", 1, "cpu=1").Starts()
		queued(team, "waiting", 1, "cpu=1")
		expectPrediction(edited(team, "cpu=1", func(spec *kueue.ClusterQueueSpec) { spec.StopPolicy = new(kueue.HoldAndDrain) }),
			[]*rig.Team{team}, "1 job would be EVICTED", "1 job would be BLOCKED", "1 queue would be INACTIVE")
	})

	It("says that nothing would happen, and what would be refused", func() {
		team := live.Team("cpu=1")
		Expect(printed("what-if", "-f", file(edited(team, "cpu=2")))).To(HavePrefix("No job would start"))
		Expect(refusal(live, "what-if", "-f", file(edited(team, "cpu=-1")))).To(containAll("objects.yaml:1: ClusterQueue "+team.Name, "nominalQuota"))
		Expect(refusal(live, "what-if", "-f", file(edited(team, "cpu=2")), "-n", team.Name, member(team))).To(
			ContainSubstring("you lack the right to list clusterqueues"))
	})
}
