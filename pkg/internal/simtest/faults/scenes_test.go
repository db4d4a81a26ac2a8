package faults

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/config"
)

// These are faults that seeds have found, written out, since what a seed does changes with the code.

// scene plays a script in a cohort whose queues have the given quotas and may preempt all they can.
// The invariants are checked throughout.
func scene(t *testing.T, quotas []int64, script func(*WithT, *world)) {
	t.Helper()
	placedScene(t, quotas, nil, script)
}

// placedScene is a scene whose flavor has a topology, on nodes with so many CPUs each.
func placedScene(t *testing.T, quotas, nodes []int64, script func(*WithT, *world)) {
	t.Helper()
	w := newWorld(1)
	w.options, w.flavors, w.queues, w.cohorts, w.trace = config.Default(), 1, nil, []*node{{name: "all"}}, []string{}
	w.hosts, w.limits, w.elasticJobs, w.people = nil, nil, false, nil
	for i, cpus := range nodes {
		w.hosts = append(w.hosts, &host{name: fmt.Sprint("node-", i), rack: "rack", cpus: cpus})
	}
	w.options.Scheduling.FairSharing = []model.FairStrategy{model.LessThanOrEqualToFinalShare, model.LessThanInitialShare}
	for i, quota := range quotas {
		w.queues = append(w.queues, &node{name: string(rune('a' + i)), parent: w.cohorts[0], nominal: amounts{quota}, spec: kueue.ClusterQueueSpec{
			NamespaceSelector: &metav1.LabelSelector{},
			Preemption:        &kueue.ClusterQueuePreemption{WithinClusterQueue: kueue.PreemptionPolicyLowerPriority, ReclaimWithinCohort: kueue.PreemptionPolicyAny},
		}})
	}
	w.cohorts[0].children = w.queues
	for _, n := range w.nodes() {
		n.borrowing, n.lending = amounts{unlimited}, amounts{unlimited}
	}
	t.Cleanup(func() {
		if t.Failed() || *seed != 0 {
			w.print(t)
		}
	})
	if err := w.play(func() {
		w.install()
		w.leader = w.newReplica()
		w.leader.lead()
		w.rest()
		script(NewWithT(t), w)
	}); err != nil {
		t.Fatal(err)
	}
}

func (w *world) submitJob(name, queue, class string, size int64) {
	job := w.drawJob(name, map[string]string{kueue.QueueLabel: queue, kueue.WorkloadPriorityClassLabel: class})
	job.Annotations, job.Spec.Parallelism, job.Spec.Completions, job.Spec.Template.Spec = nil, new(int32(1)), new(int32(1)), template(size).Spec
	w.create(job)
}

func (w *world) job(name string) *batchv1.Job { return get[*batchv1.Job](w.server, name) }

func TestAJobSaysThatItsAdmissionIsRefused(t *testing.T) {
	scene(t, []int64{1}, func(g *WithT, w *world) {
		w.submitJob(banned, "a", "low", 1)
		w.rest()
		g.Expect(job{Object: w.job(banned)}.says()).To(And(HavePrefix("Blocked (WriteRefused)"), ContainSubstring("a policy bans it")))
	})
}

// stallPods holds up the leader's watch of pods until the next rest.
func (w *world) stallPods() {
	for _, s := range w.leader.streams {
		if s.resource.Plural == "pods" {
			s.stalled = unlimited
		}
	}
}

func TestQuotaWaitsForPodsThatTheWatchHasYetToShow(t *testing.T) {
	for name, stop := range map[string]func(*world){
		"preempted": func(w *world) { w.submitJob("urgent", "a", "high", 1) },
		"deleted":   func(w *world) { w.delete(w.job("first")) },
	} {
		t.Run(name, func(t *testing.T) {
			scene(t, []int64{1}, func(g *WithT, w *world) {
				w.stallPods()
				w.submitJob("first", "a", "low", 1)
				w.pass(200)
				w.stubborn = w.running()[0].UID
				stop(w)
				w.pass(200)
				g.Expect(w.recount(every)).To(HaveLen(1))
				g.Expect(w.collection("Pod").objects).To(HaveExactElements(Satisfy(deleted)))

				w.now = w.now.Add(gracePeriod * time.Second)
				w.rest()
			})
		})
	}
}

// The claim of "inside" passes to "outside" before the eviction is stored, and "outside" could not evict anyone itself.
func TestAnEvictionStandsWhenItsClaimPassesOn(t *testing.T) {
	scene(t, []int64{1, 6, 3}, func(g *WithT, w *world) {
		w.submitJob("victim", "a", "low", 3)
		w.submitJob("peer", "b", "high", 2)
		w.rest()
		w.submitJob("outside", "b", "high", 6)
		w.rest()
		g.Expect(suspended(w.job("victim"))).To(BeFalse())
		w.submitJob("inside", "a", "high", 6)
		w.rest()
		g.Expect(suspended(w.job("victim"))).To(BeTrue())
		g.Expect(suspended(w.job("outside"))).To(BeFalse())
	})
}

// stallWrite goes on until the leader sends such a Workload, and holds up that write until the next rest.
func (w *world) stallWrite(such func(*kueue.Workload) bool) *call {
	for range patience {
		for _, c := range w.leader.calls {
			if wl, ok := c.request.New.(*kueue.Workload); ok && such(wl) {
				c.stalled = unlimited
				return c
			}
		}
		w.pass(1)
	}
	w.failf(stuck, "the write that the scene waits for is never sent")
	return nil
}

func TestAClaimOutlastsARestartAtWhichJobsAreReadLast(t *testing.T) {
	scene(t, []int64{1}, func(g *WithT, w *world) {
		w.submitJob("victim", "a", "low", 1)
		w.rest()
		w.stubborn = w.running()[0].UID
		w.submitJob("urgent", "a", "high", 1)
		w.pass(200)

		w.crash()
		restart := len(w.trace)
		for _, s := range w.leader.streams {
			if s.table.Resource().Plural == "jobs" {
				s.stalled = w.steps + 100
			}
		}
		w.pass(200)
		g.Expect(w.leader.Loop.Deciding()).To(BeTrue())
		g.Expect(w.trace[restart:]).NotTo(ContainElement(ContainSubstring("the engine decides")))
		w.rest()
		g.Expect(suspended(w.job("urgent"))).To(BeFalse())
	})
}

// stallClaim submits the banned job, and holds up the write of its claim until the next rest.
func (w *world) stallClaim(queue string, size int64) {
	w.submitJob(banned, queue, "high", size)
	w.stallWrite(func(wl *kueue.Workload) bool { return is(wl, claimCondition) })
}

// Only beside the banned job's claim does "small" need a victim.
func TestNobodyIsEvictedOverAClaimThatIsThenRefused(t *testing.T) {
	scene(t, []int64{4, 0}, func(g *WithT, w *world) {
		w.submitJob("bystander", "b", "low", 1)
		w.submitJob("large", "a", "low", 2)
		w.rest()
		w.stallClaim("a", 3)
		w.submitJob("small", "b", "high", 1)
		w.pass(60)
		w.rest()
		g.Expect(w.counts).NotTo(HaveKey(HavePrefix("preemptions")))
		g.Expect(suspended(w.job("small"))).To(BeFalse())
	})
}

func TestAWriteThatHangsHoldsUpOtherPreemptionsOnlyForSeconds(t *testing.T) {
	scene(t, []int64{1, 1}, func(g *WithT, w *world) {
		w.submitJob("first", "a", "low", 1)
		w.submitJob("second", "b", "low", 1)
		w.rest()
		w.stallClaim("a", 1)
		w.submitJob("urgent", "b", "high", 1)
		w.pass(300)
		g.Expect(suspended(w.job("urgent"))).To(BeFalse())
	})
}

func TestAPreemptorKeepsItsQuotaThroughARefusalThatPasses(t *testing.T) {
	scene(t, []int64{1}, func(g *WithT, w *world) {
		w.submitJob("victim", "a", "low", 1)
		w.rest()
		w.submitJob(bannedLate, "a", "high", 1)
		w.pass(400)
		g.Expect(w.recount(every)).To(BeEmpty())
		w.amnesty = true
		w.rest()
		g.Expect(suspended(w.job(bannedLate))).To(BeFalse())
		g.Expect(w.counts).To(HaveKeyWithValue("preemptions InClusterQueue", 1))
	})
}

func TestAPreemptorThatIsRefusedEvictsNoMoreUntilItWouldBeAccepted(t *testing.T) {
	scene(t, []int64{1}, func(g *WithT, w *world) {
		w.submitJob("victim", "a", "low", 1)
		w.rest()
		w.submitJob(bannedLate, "a", "high", 1)
		w.settle(time.Hour)
		g.Expect(w.counts).To(HaveKeyWithValue("preemptions InClusterQueue", 1))
		g.Expect(suspended(w.job("victim"))).To(BeFalse())
		g.Expect(job{Object: w.job(bannedLate)}.says()).To(HavePrefix("Blocked (WriteRefused)"))

		w.amnesty = true
		w.rest()
		g.Expect(suspended(w.job(bannedLate))).To(BeFalse())
	})
}

// Each retry of the one that is banned outright takes the other's quota, before that one's minute is over.
func TestTwoRefusedPreemptorsDoNotKeepEvictionsGoing(t *testing.T) {
	scene(t, []int64{1}, func(g *WithT, w *world) {
		w.submitJob("victim", "a", "low", 1)
		w.rest()
		w.submitJob(banned, "a", "high", 1)
		w.rest()
		w.submitJob(bannedLate, "a", "middle", 1)
		w.settle(time.Hour)
		g.Expect(w.counts).To(HaveKeyWithValue("preemptions InClusterQueue", 1))
		g.Expect(suspended(w.job("victim"))).To(BeFalse())
	})
}
