package scheduler_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"allot.dev/allot/pkg/internal/model"
	"allot.dev/allot/pkg/internal/quota"
	"allot.dev/allot/pkg/internal/scheduler"
)

// farm is one large tree of like queues, under three levels of cohorts.
type farm struct {
	engine    *scheduler.Engine
	queues    []model.LocalQueueID
	random    *rand.Rand
	now       model.Time
	submitted int
}

func newFarm(options model.Options, queues int, cpu int64, preemption model.Preemption) *farm {
	f := &farm{engine: scheduler.New(options), random: rand.New(rand.NewPCG(1, 2))}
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

func eachSharing(b *testing.B, run func(*testing.B, model.Options)) {
	b.Run("classic", func(b *testing.B) { run(b, model.Options{}) })
	b.Run("fair", func(b *testing.B) { run(b, model.Options{FairSharing: bothStrategies}) })
}

// BenchmarkAdmit submits a backlog and runs it through a tree that holds a tenth of it at a time.
// The time covers every submission, reason, admission and finish.
func BenchmarkAdmit(b *testing.B) {
	for _, size := range []struct{ workloads, queues int }{{15_000, 30}, {100_000, 200}, {1_000_000, 2000}} {
		b.Run(fmt.Sprintf("%d in %d queues", size.workloads, size.queues), func(b *testing.B) {
			eachSharing(b, func(b *testing.B, options model.Options) {
				var deciding time.Duration
				for b.Loop() {
					b.StopTimer()
					f := newFarm(options, size.queues, 200, model.Preemption{})
					backlog := f.backlog(size.workloads)
					b.StartTimer()
					f.submit(backlog)
					for left := size.workloads; left > 0; {
						start := time.Now()
						decisions := f.step(math.MaxInt).Decisions
						deciding += time.Since(start)
						if left -= len(decisions); len(decisions) == 0 {
							b.Fatal("stuck")
						}
						for _, d := range decisions {
							f.engine.Apply(model.DeleteWorkload(d.Workload))
						}
					}
				}
				b.ReportMetric(float64(b.N*size.workloads)/b.Elapsed().Seconds(), "admissions/s")
				b.ReportMetric(float64(b.N*size.workloads)/deciding.Seconds(), "admissions/s-of-Step")
			})
		})
	}
}

// BenchmarkHandOver ends one job in a full tree where any queue could borrow what it frees. It reports the time to the
// next admission, and the memory of a workload with its event. The time per operation runs on until the tree rests.
func BenchmarkHandOver(b *testing.B) {
	for _, queues := range []int{200, 2000} {
		b.Run(fmt.Sprintf("%d in %d queues", 500*queues, queues), func(b *testing.B) {
			before := heapInUse()
			f := newFarm(model.Options{}, queues, 50, model.Preemption{})
			f.submit(f.backlog(500 * queues))
			running := f.step(math.MaxInt).Decisions
			bytes := float64(heapInUse()-before) / float64(500*queues)
			var waits []time.Duration
			for b.Loop() {
				i := f.random.IntN(len(running))
				start, ended := time.Now(), running[i].Workload
				f.engine.Apply(model.DeleteWorkload(ended))
				running[i], running = running[len(running)-1], running[:len(running)-1]
				for more, first := true, true; more; {
					out := f.step(1)
					if first && len(out.Decisions) > 0 {
						waits, first = append(waits, time.Since(start)), false
					}
					running, more = append(running, out.Decisions...), out.More
				}
			}
			slices.Sort(waits)
			b.ReportMetric(float64(waits[len(waits)/2].Microseconds()), "median-µs")
			b.ReportMetric(float64(waits[len(waits)*99/100].Microseconds()), "p99-µs")
			b.ReportMetric(bytes, "B/workload")
		})
	}
}

func heapInUse() uint64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

// BenchmarkPreempt has half the queues reclaim their quota from the other half, which run everything.
// Preemptors arrive a hundred at a time, and the time runs from their submission to their start. Victims wait again.
func BenchmarkPreempt(b *testing.B) {
	for _, queues := range []int{200, 2000} {
		b.Run(fmt.Sprintf("%d running in %d queues", 25*queues, queues), func(b *testing.B) {
			eachSharing(b, func(b *testing.B, options model.Options) {
				preemptors := 5 * queues
				for b.Loop() {
					b.StopTimer()
					f := newFarm(options, queues, 25, model.Preemption{WithinQueue: model.LowerPriority, Reclaim: model.Any})
					byID := map[model.WorkloadID]*model.Workload{}
					for i := range 25 * queues {
						w := f.workload(2*i%queues, 1, 0)
						byID[w.ID] = w
						f.engine.Apply(w)
					}
					f.step(math.MaxInt)
					b.StartTimer()
					evictions := 0
					for i := range preemptors {
						if f.engine.Apply(f.workload((2*i+1)%queues, 1, 1)); i%100 < 99 {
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
					if evictions != preemptors {
						b.Fatalf("%d evictions for %d preemptors", evictions, preemptors)
					}
				}
				b.ReportMetric(float64(b.N*preemptors)/b.Elapsed().Seconds(), "preemptions/s")
			})
		})
	}
}

// Counts, unlike times, are the same on every machine.
func TestBudgets(t *testing.T) {
	const count = 20_000
	before := heapInUse()
	f := newFarm(model.Options{}, 40, 50, model.Preemption{})
	backlog := f.backlog(count)
	f.submit(backlog)
	running := f.step(math.MaxInt).Decisions
	if bytes := (heapInUse() - before) / count; bytes > 1024 {
		t.Errorf("a workload takes %d bytes", bytes)
	}
	if n := testing.AllocsPerRun(100, func() { f.engine.Apply(backlog[count-1]); f.step(1) }); n > 0 {
		t.Errorf("a repeated event and an idle step make %v allocations", n)
	}
	admitted := 0
	allocations := testing.AllocsPerRun(1, func() {
		for _, d := range running {
			f.engine.Apply(model.DeleteWorkload(d.Workload))
		}
		running = f.step(math.MaxInt).Decisions
		admitted = len(running)
	})
	if each := allocations / float64(admitted); each > 10 {
		t.Errorf("an admission makes %.1f allocations", each)
	}
}
