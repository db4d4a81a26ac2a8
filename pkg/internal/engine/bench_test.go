package engine_test

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"testing"
	"time"

	"allot.dev/allot/pkg/internal/engine/model"
)

// Each benchmark does a fixed amount of work in one iteration: run them with -benchtime 1x.

func eachSize(b *testing.B, full int, run func(b *testing.B, size int)) {
	b.Run("tenth", func(b *testing.B) { run(b, full/10) })
	b.Run("full", func(b *testing.B) { run(b, full) })
}

func eachSharing(b *testing.B, run func(*testing.B, model.Options)) {
	b.Run("classic", func(b *testing.B) { run(b, model.Options{}) })
	b.Run("fair", func(b *testing.B) { run(b, model.Options{FairSharing: bothStrategies}) })
}

// untimed runs a set-up, and collects its garbage.
func untimed(b *testing.B, setUp func()) {
	b.StopTimer()
	setUp()
	runtime.GC()
	b.StartTimer()
}

func micros(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }

// BenchmarkAdmit submits 500 workloads a queue, and runs them through a tree that holds a tenth of them at a time.
// The time covers every submission, reason, admission and finish.
func BenchmarkAdmit(b *testing.B) {
	eachSize(b, 2000, func(b *testing.B, queues int) {
		eachSharing(b, func(b *testing.B, options model.Options) {
			for b.Loop() {
				var f *farm
				var backlog []*model.Workload
				untimed(b, func() {
					f = newFarm(options, queues, 200, model.Preemption{})
					backlog = f.backlog(500 * queues)
				})
				f.submit(backlog)
				for left := len(backlog); left > 0; {
					decisions := f.step(math.MaxInt).Decisions
					if left -= len(decisions); len(decisions) == 0 {
						b.Fatal("stuck")
					}
					for _, d := range decisions {
						f.engine.Apply(model.DeleteWorkload(d.Workload))
					}
				}
			}
			b.ReportMetric(float64(b.N*500*queues)/b.Elapsed().Seconds(), "admissions/s")
		})
	})
}

// BenchmarkHandOver ends jobs one at a time, in a full tree where any queue could borrow what they free. It reports the
// time to the next admission, the time until the tree rests, and the memory of a workload with its event.
func BenchmarkHandOver(b *testing.B) {
	const finishes = 2000
	eachSize(b, 2000, func(b *testing.B, queues int) {
		before := heapInUse()
		f := newFarm(model.Options{}, queues, 50, model.Preemption{})
		f.fill(f.backlog(500 * queues))
		bytes := float64(heapInUse()-before) / float64(500*queues)
		var waits []time.Duration
		for b.Loop() {
			for range finishes {
				start, known := time.Now(), len(waits)
				f.handOver(f.anyRunning(), func() {
					if len(waits) == known {
						waits = append(waits, time.Since(start))
					}
				})
			}
		}
		slices.Sort(waits)
		b.ReportMetric(micros(waits[len(waits)/2]), "p50-us")
		b.ReportMetric(micros(waits[len(waits)*99/100]), "p99-us")
		b.ReportMetric(micros(b.Elapsed())/float64(b.N*finishes), "rest-us")
		b.ReportMetric(bytes, "B/workload")
	})
}

// BenchmarkBacklog ends jobs one at a time behind a backlog of which only the last can then start.
func BenchmarkBacklog(b *testing.B) { benchmarkBacklog(b, model.Preemption{}) }

// BenchmarkBacklogThatMayPreempt is the same in queues that look for victims, and find none.
func BenchmarkBacklogThatMayPreempt(b *testing.B) { benchmarkBacklog(b, preemptAll) }

func benchmarkBacklog(b *testing.B, preemption model.Preemption) {
	const finishes = 50
	eachSize(b, 30_000, func(b *testing.B, blocked int) {
		f := newBlockedFarm(blocked, preemption)
		var spent time.Duration
		for b.Loop() {
			for range finishes {
				i := f.anyRunning()
				f.submitHeir(i)
				start := time.Now()
				f.handOver(i, func() {})
				spent += time.Since(start)
			}
		}
		b.ReportMetric(micros(spent)/float64(b.N*finishes), "rest-us")
	})
}

// BenchmarkPreempt has half the queues reclaim a fifth of the tree from the other half, which run everything.
// The time runs from the preemptors' submission to their start.
func BenchmarkPreempt(b *testing.B) {
	eachSize(b, 2000, func(b *testing.B, queues int) {
		eachSharing(b, func(b *testing.B, options model.Options) {
			preemptors := 5 * queues
			for b.Loop() {
				var f *farm
				var byID map[model.WorkloadID]*model.Workload
				untimed(b, func() { f, byID = newBorrowedFarm(options, queues) })
				if evictions := f.reclaim(preemptors, byID); evictions != preemptors {
					b.Fatalf("%d evictions for %d preemptors", evictions, preemptors)
				}
			}
			b.ReportMetric(float64(b.N*preemptors)/b.Elapsed().Seconds(), "preemptions/s")
		})
	})
}

// BenchmarkUsers ends jobs one at a time in a queue with fair share and limits, behind which a million wait.
// It reports the time of a finish, with the admission that follows and its reasons.
func BenchmarkUsers(b *testing.B) {
	const waiting, finishes = 1_000_000, 20_000
	for _, backfill := range []bool{false, true} {
		for _, users := range []int{1, 10_000} {
			b.Run(fmt.Sprintf("backfill=%v/users=%d", backfill, users), func(b *testing.B) {
				decisions := 0
				for b.Loop() {
					var f *farm
					untimed(b, func() { f = newFarmOfUsers(users, waiting, backfill) })
					for range finishes {
						f.handOver(f.anyRunning(), func() { decisions++ })
					}
				}
				b.ReportMetric(micros(b.Elapsed())/float64(decisions), "µs/decision")
			})
		}
	}
}
