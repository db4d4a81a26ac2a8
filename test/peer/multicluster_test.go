//go:build e2e

package peer_test

import (
	"context"
	"slices"

	"github.com/google/go-cmp/cmp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
)

var _ = Describe("A manager with a worker of each make", Ordered, ContinueOnFailure, func() {
	var (
		f *fleet
		// running has a job of each kind on each worker, and waiting a Job whose copy waits on each.
		running, waiting []*dispatched
	)

	// restarting returns the running jobs that an eviction does not end for good.
	restarting := func() []*dispatched {
		return slices.DeleteFunc(slices.Clone(running), func(j *dispatched) bool { return j.bare })
	}
	drain := func(ctx context.Context, queueOf func(*dispatched) *team, drained jobState) {
		GinkgoHelper()
		setAll := func(ctx context.Context, policy kueue.StopPolicy) {
			for _, job := range restarting() {
				queueOf(job).setStopPolicy(ctx, policy)
			}
		}
		func() {
			defer setAll(ctx, kueue.None)
			setAll(ctx, kueue.HoldAndDrain)
			awaitAll(ctx, restarting(), drained)
		}()
		awaitAll(ctx, running, (*dispatched).runs)
	}
	evictOnManager := func(ctx context.Context) {
		drain(ctx, func(j *dispatched) *team { return j.local }, (*dispatched).stopped)
	}

	// dispatches is what either manager must be able to do. other returns the worker that is not of its make.
	dispatches := func(other func() *workerSite) {
		It("runs every kind of job on either worker", func(ctx context.Context) {
			running, waiting = nil, nil
			for _, w := range f.workers() {
				running = append(running, f.dispatch(ctx, w, 2, chosenKinds()...)...)
				waiting = append(waiting, f.dispatch(ctx, w, 0, batchJob)...)
			}
			// On a worker that runs Kueue, the manual says that the move back restarts such a job.
			running = append(running, f.dispatchAmongFlavors(ctx, f.allot))
			awaitAll(ctx, running, (*dispatched).runs)
			awaitAll(ctx, waiting, (*dispatched).waitsOnWorker)
		})
		It("stops a job that the manager evicts, and runs it again", evictOnManager)
		It("queues a job that its worker evicts, and runs it again", func(ctx context.Context) {
			drain(ctx, func(j *dispatched) *team { return j.remote }, (*dispatched).waitsOnWorker)
		})
		It("ends the pods and groups that the manager evicts", func(ctx context.Context) {
			bare := slices.DeleteFunc(chosenKinds(), func(kind dispatchedKind) bool { return !kind.bare })
			jobs := f.dispatch(ctx, other(), 2, bare...)
			awaitAll(ctx, jobs, (*dispatched).runs)
			for _, job := range jobs {
				job.local.setStopPolicy(ctx, kueue.HoldAndDrain)
			}
			awaitAll(ctx, jobs, (*dispatched).stopped)
		})
		It("preempts on either worker, and on only one of the two", func(ctx context.Context) {
			Expect(f.preempt(ctx, f.kueue.name)).To(ConsistOf(f.kueue.name))
			Expect(f.preempt(ctx, f.allot.name)).To(ConsistOf(f.allot.name))
			Expect(f.preempt(ctx, eitherWorker)).To(HaveLen(1))
		})
	}

	move := func(ctx context.Context, heading string, to *deployment) {
		now := func(ctx context.Context) (facts []string) {
			for _, job := range slices.Concat(running, waiting) {
				facts = append(facts, job.facts(ctx)...)
			}
			return facts
		}
		before := now(ctx)
		f.manager.follow(ctx, heading)
		to.awaitLead(ctx)
		// Once it has run a job on each worker, the new manager has seen every copy.
		probes := slices.Concat(f.dispatch(ctx, f.kueue, 1, batchJob), f.dispatch(ctx, f.allot, 1, batchJob))
		awaitAll(ctx, probes, (*dispatched).runs)
		Consistently(ctx, func(ctx context.Context) string { return cmp.Diff(before, now(ctx)) }).Should(BeEmpty())
	}
	// takesOver is what either manager must be able to do with the jobs that the other dispatched.
	takesOver := func() {
		It("starts the jobs whose copies waited", func(ctx context.Context) {
			for _, job := range waiting {
				job.remote.setQuota(ctx, 1)
			}
			awaitAll(ctx, waiting, (*dispatched).runs)
		})
		It("reports the end of a running job, and removes its copies", func(ctx context.Context) {
			ending := slices.DeleteFunc(slices.Clone(running), func(j *dispatched) bool { return j.succeeded == "" })
			// The batch Jobs are left for the eviction, and those that waited end in their place.
			ending = slices.DeleteFunc(ending, func(j *dispatched) bool { return j.name == batchJob.name })
			running = slices.DeleteFunc(running, func(j *dispatched) bool { return slices.Contains(ending, j) })
			ending = append(ending, waiting...)
			for _, job := range ending {
				job.endPods(ctx)
			}
			awaitAll(ctx, ending, (*dispatched).done)
		})
		It("evicts a running job, and runs it again", evictOnManager)
		It("removes the copies of a job that is deleted", func(ctx context.Context) {
			for _, job := range running {
				job.withdraw(ctx)
			}
			awaitAll(ctx, running, (*dispatched).stopped)
		})
	}

	BeforeAll(func(ctx context.Context) { f = startFleet(ctx) })

	Context("where Kueue", func() { dispatches(func() *workerSite { return f.allot }) })
	It("moves to Allot with no pod restarted", func(ctx context.Context) {
		f.manager.follow(ctx, "If Kueue dispatches to other clusters")
		move(ctx, "To Allot", f.manager.allot)
	})
	Context("where Allot takes over, and", takesOver)
	Context("where Allot", func() { dispatches(func() *workerSite { return f.kueue }) })
	It("moves back with no pod restarted", func(ctx context.Context) { move(ctx, "Back to Kueue", f.manager.kueue) })
	Context("where Kueue takes over, and", takesOver)
})

// preempt fills both workers with jobs of their own, and submits an urgent Job through the check. It returns the
// workers that evicted for it.
func (f *fleet) preempt(ctx context.Context, check string) []string {
	GinkgoHelper()
	namespace := f.newNamespace("contested")
	local := f.manager.team(ctx, namespace, 1, through(check))
	remotes := map[string]*team{}
	for _, w := range f.workers() {
		remotes[w.name] = w.team(ctx, namespace, 1, "preemption: {withinClusterQueue: LowerPriority}")
		remotes[w.name].submit(ctx, "job-patient")
	}
	for _, remote := range remotes {
		Eventually(ctx, remote.podsOnNodes).Should(HaveLen(1))
	}
	evicting := func(ctx context.Context) (names []string) {
		for name, remote := range remotes {
			if slices.ContainsFunc(remote.allWorkloads(ctx), wasEvicted) {
				names = append(names, name)
			}
		}
		return names
	}

	local.awaitQueue(ctx)
	local.submit(ctx, "job-urgent", "kueue.x-k8s.io/priority-class: urgent")
	Eventually(ctx, func(ctx context.Context) bool {
		return is(local.workloads(ctx)["job-urgent"], kueue.WorkloadAdmitted)
	}).Should(BeTrue(), func() string {
		local.print(ctx, "the manager")
		for name, remote := range remotes {
			remote.print(ctx, name)
		}
		return "the urgent Job was not admitted"
	})
	evicted := evicting(ctx)
	Expect(evicted).To(ContainElement(*local.workloads(ctx)["job-urgent"].Status.ClusterName))
	Consistently(ctx, evicting).Should(ConsistOf(evicted))
	return evicted
}

// wasEvicted stays true of a Workload that has been admitted again.
func wasEvicted(wl kueue.Workload) bool {
	return slices.ContainsFunc(wl.Status.Conditions, func(c metav1.Condition) bool { return c.Type == kueue.WorkloadEvicted })
}
