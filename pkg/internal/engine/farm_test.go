package engine_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"allot.dev/allot/pkg/internal/engine"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
)

// farm is one large tree of like queues, under three levels of cohorts.
type farm struct {
	engine    *engine.Engine
	queues    []model.LocalQueueID
	random    *rand.Rand
	now       model.Time
	submitted int
	// running is kept by fill and handOver.
	running []model.Decision
}

func newFarm(options model.Options, queues int, cpu int64, preemption model.Preemption) *farm {
	f := &farm{engine: engine.New(options), random: rand.New(rand.NewPCG(1, 2))}
	f.engine.Apply(&model.Flavor{Name: "default"})
	groups := []model.ResourceGroup{{
		Resources: []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory},
		Flavors:   []model.FlavorQuota{{Flavor: "default", Quotas: []model.Quota{{Nominal: quota.Units(cpu * 1000)}, {Nominal: quota.Units(cpu << 32)}}}},
	}}
	for i := range queues {
		name, team, division := fmt.Sprint("queue-", i), fmt.Sprint("team-", i/20), fmt.Sprint("division-", i/200)
		f.queues = append(f.queues, model.LocalQueueID{Namespace: name, Name: "main"})
		f.engine.Apply(&model.Cohort{Name: division, Parent: "root", Weight: model.DefaultWeight()})
		f.engine.Apply(&model.Cohort{Name: team, Parent: division, Weight: model.DefaultWeight()})
		f.engine.Apply(&model.ClusterQueue{
			Name: name, Cohort: team, Groups: groups, Weight: model.DefaultWeight(), Namespaces: labels.Everything(), Preemption: preemption,
		})
		f.engine.Apply(&model.LocalQueue{ID: f.queues[i], ClusterQueue: name, Weight: model.DefaultWeight()})
	}
	f.step(math.MaxInt)
	return f
}

func (f *farm) workload(queue int, cpu int64, priority int32) *model.Workload {
	f.submitted++
	return &model.Workload{
		ID: model.WorkloadID(fmt.Sprintf("%016x%020d", f.random.Uint64(), f.submitted)), Name: fmt.Sprint("job-", f.submitted),
		Queue: f.queues[queue], Priority: priority, QueuedAt: model.Time(f.submitted),
		PodSets: []model.PodSet{{Name: "main", Count: 1, Requests: []model.Request{
			{Resource: corev1.ResourceCPU, Amount: quota.Units(cpu * 1000)}, {Resource: corev1.ResourceMemory, Amount: quota.Units(cpu << 30)},
		}}},
	}
}

// backlog makes workloads of 1, 2, 4 or 8 cpu and three priorities, spread over the queues.
func (f *farm) backlog(count int) (workloads []*model.Workload) {
	for i := range count {
		workloads = append(workloads, f.workload(i%len(f.queues), 1<<f.random.IntN(4), f.random.Int32N(3)))
	}
	return workloads
}

func (f *farm) submit(workloads []*model.Workload) {
	for _, w := range workloads {
		f.engine.Apply(w)
	}
}

func (f *farm) step(budget int) model.Output {
	f.now = f.now.Add(model.Second)
	return f.engine.Step(f.now, budget)
}

// fill submits a backlog, and starts what fits.
func (f *farm) fill(workloads []*model.Workload) {
	f.submit(workloads)
	f.running = f.step(math.MaxInt).Decisions
}

func (f *farm) anyRunning() int { return f.random.IntN(len(f.running)) }

// handOver ends a running job, and steps until the tree rests. It calls decided after each step that starts another.
func (f *farm) handOver(i int, decided func()) {
	last := len(f.running) - 1
	f.engine.Apply(model.DeleteWorkload(f.running[i].Workload))
	f.running[i], f.running = f.running[last], f.running[:last]
	for more := true; more; {
		out := f.step(1)
		if f.running, more = append(f.running, out.Decisions...), out.More; len(out.Decisions) > 0 {
			decided()
		}
	}
}

// newBlockedFarm has 100 queues that are full of jobs of 1 cpu. No two of the larger ones that wait have the same shape.
func newBlockedFarm(blocked int, preemption model.Preemption) *farm {
	const queues, cpu = 100, 10
	f := newFarm(model.Options{}, queues, cpu, preemption)
	var workloads []*model.Workload
	for i := range queues * cpu {
		workloads = append(workloads, f.workload(i%queues, 1, 0))
	}
	f.fill(workloads)
	for i := range blocked {
		w := f.workload(i%queues, 2+f.random.Int64N(7), 0)
		w.PodSets[0].Requests[1].Amount = quota.Units(int64(i+1) << 16)
		f.engine.Apply(w)
	}
	f.step(math.MaxInt)
	return f
}

// submitHeir adds a job of 1 cpu, which waits behind all others in the queue of a running job.
func (f *farm) submitHeir(i int) *model.Workload {
	w := f.workload(0, 1, 0)
	w.Queue.Namespace = f.running[i].Admit.ClusterQueue
	f.engine.Apply(w)
	f.step(math.MaxInt)
	return w
}

// newBorrowedFarm has 25 jobs running for each queue, all of them in the even queues. It returns those by ID.
func newBorrowedFarm(options model.Options, queues int) (*farm, map[model.WorkloadID]*model.Workload) {
	f, byID := newFarm(options, queues, 25, preemptAll), map[model.WorkloadID]*model.Workload{}
	for i := range 25 * queues {
		w := f.workload(2*i%queues, 1, 0)
		byID[w.ID] = w
		f.engine.Apply(w)
	}
	f.step(math.MaxInt)
	return f, byID
}

var preemptAll = model.Preemption{WithinQueue: model.LowerPriority, Reclaim: model.Any}

// reclaim submits preemptors to the odd queues, a hundred at a time, and runs until they have started.
// Victims wait again. It returns how many there were.
func (f *farm) reclaim(preemptors int, byID map[model.WorkloadID]*model.Workload) (evictions int) {
	for i := range preemptors {
		if f.engine.Apply(f.workload((2*i+1)%len(f.queues), 1, 1)); i%100 < 99 {
			continue
		}
		for _, d := range f.step(math.MaxInt).Decisions {
			if d.Evict != nil {
				f.engine.Apply(byID[d.Workload])
				evictions++
			}
		}
		f.step(math.MaxInt)
	}
	return evictions
}

func heapInUse() uint64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

// newFarmOfUsers is one full queue with fair share, whose backlog comes from random users.
func newFarmOfUsers(users, waiting int, backfill bool) *farm {
	const cpu = 4000
	f := newFarm(model.Options{}, 1, cpu, model.Preemption{})
	f.engine.Apply(&model.QueuePolicy{ClusterQueue: "queue-0", Backfill: backfill, Users: model.UserPolicy{
		FairShare: true, Limits: []model.Request{{Resource: corev1.ResourceCPU, Amount: quota.Units(2 * cpu * 1000)}},
	}})
	f.step(math.MaxInt)
	backlog := f.backlog(waiting)
	for _, w := range backlog {
		w.User = fmt.Sprint("user-", f.random.IntN(users))
	}
	f.fill(backlog)
	return f
}
