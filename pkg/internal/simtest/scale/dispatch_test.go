package scale

import (
	"flag"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

var (
	manyWorkers = flag.Int("workers", 100, "how many workers the larger fleet of the benchmark has")
	jobsEach    = flag.Int("jobs", 500, "how many Jobs the benchmark has for each worker, of which a fifth run")
)

// churn replaces so many running Jobs, one at each interval, and returns the writes that this took.
func (f *fleet) churn(jobs int, interval time.Duration) tally {
	before := f.writes()
	began := time.Now()
	for i := range jobs {
		time.Sleep(time.Until(began.Add(time.Duration(i) * interval)))
		f.replaceOne()
	}
	f.awaitFull()
	f.settle()
	if len(f.delays) != jobs {
		f.tb.Fatalf("%d Jobs ended, and %d started in their place", jobs, len(f.delays))
	}
	return f.writes().since(before)
}

// rest returns what is written while nothing happens.
func (f *fleet) rest(period time.Duration) tally {
	before := f.writes()
	time.Sleep(period)
	return f.writes().since(before)
}

// toJobs leaves out Events and queues' statuses, of which fewer are written the more jobs share a queue's half second.
func (t tally) toJobs() int { return t["Job"] + t["Workload"] }

func BenchmarkDispatch(b *testing.B) {
	const jobs, interval = 500, 20 * time.Millisecond
	for _, workers := range []int{2, *manyWorkers} {
		b.Run(fmt.Sprint("workers=", workers), func(b *testing.B) {
			f := startFleet(b, size{workers: workers, queues: 10, slots: max(1, *jobsEach/50), jobs: *jobsEach * workers})
			b.ResetTimer()
			writes := f.churn(jobs, interval)
			b.StopTimer()
			b.Log(writes)

			slices.Sort(f.delays)
			b.ReportMetric(f.delays[jobs/2].Seconds()*1000, "p50-ms")
			b.ReportMetric(f.delays[jobs*99/100].Seconds()*1000, "p99-ms")
			b.ReportMetric(float64(writes.toJobs())/jobs, "writes/job")
			b.ReportMetric(float64(f.rest(11*time.Second).total()), "writes-at-rest")
		})
	}
}

// The clock is virtual here, so that rest takes no time, and no count depends on the machine's load.
// A job takes about 22 writes. The budget allows for a few that lose a race.
func TestAJobTakesNoMoreWritesWithManyWorkersAndRestTakesNone(t *testing.T) {
	const jobs, budget = 20, 24
	for _, workers := range []int{2, 20} {
		synctest.Test(t, func(t *testing.T) {
			f := startFleet(t, size{workers: workers, queues: 2, slots: 2, jobs: 10 * workers})
			writes := f.churn(jobs, 2*time.Second)
			t.Log(workers, "workers:", writes)
			if writes.toJobs() > budget*jobs {
				t.Errorf("with %d workers, %d jobs took the writes %v; want at most %d each", workers, jobs, writes, budget)
			}
			if writes := f.rest(5 * time.Minute); writes.total() > 0 {
				t.Errorf("with %d workers, rest took the writes %v", workers, writes)
			}
		})
	}
}
