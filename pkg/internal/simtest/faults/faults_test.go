// Package faults runs the manager's own loop, engine and tasks in a simulated cluster where everything fails.
// It has tests only. Start reading at story_test.go; site/faults.md says what is simulated and checked.
package faults

import (
	"flag"
	"fmt"
	"hash/crc32"
	"maps"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

var (
	seeds  = flag.Uint64("seeds", fixedSeeds, "how many seeds to run")
	fresh  = flag.String("fresh", "", "any text, such as a commit's ID, that decides the first seed; without it that is 1")
	seed   = flag.Uint64("seed", 0, "run only this seed, and print its trace")
	enough = flag.Int("failures", 10, "stop after so many seeds have failed")
)

// fixedSeeds are played by every run of the tests, and are enough to meet each kind of event.
const fixedSeeds = 80

// firstSeed is far from the fixed ones if it is fresh, and short enough to type.
func firstSeed() uint64 {
	if *fresh == "" {
		return 1
	}
	return 1e6 + uint64(crc32.ChecksumIEEE([]byte(*fresh)))
}

// hung is thousands of times what a seed takes. A task that wakes itself for ever can be caught in no other way.
const hung = 5 * time.Minute

// story is a kind of world, and what happens in it.
type story struct {
	draw func(seed uint64) *world
	live func(*world)
	// replay is what to add to "make simulate" to play only this story.
	replay string
}

var (
	oneCluster   = story{newWorld, (*world).live, "CLUSTERS=one"}
	manyClusters = story{newFleet, (*world).liveWithWorkers, "CLUSTERS=many"}
)

// simulate lives one seed's story to its end, or to the first broken rule.
func (s story) simulate(seed uint64, traced bool) (*world, error) {
	w := s.draw(seed)
	w.records = drawRecords(seed)
	if traced {
		w.trace = []string{fmt.Sprintf("seed %d, with %+v and %s", seed, w.options.Scheduling, w.options.MultiKueue.Dispatcher)}
	}
	defer time.AfterFunc(hung, func() {
		debug.SetTraceback("all")
		panic(fmt.Sprint("seed ", seed, " hangs"))
	}).Stop()
	return w, w.play(func() { s.live(w) })
}

// play returns the first rule that is broken.
func (w *world) play(story func()) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case *violation:
			err = cause
		default:
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	story()
	return nil
}

func (w *world) print(t *testing.T) { fmt.Fprintln(t.Output(), strings.Join(w.trace, "\n")) }

func TestInvariantsHoldInOneCluster(t *testing.T) {
	oneCluster.playSeeds(t, []string{
		"lost replies", "late writes", "429s", "conflicts", "refusals", "delays", "repeated events", "expired watches", "clock steps",
		"restarts", "failovers", "edits", "deletions", "admissions that borrow", "preemptions InClusterQueue", "victims judged exactly",
		"placements", "bookings", "admissions of growth", "growths that wait",
		"replaced nodes", "arrivals behind a booking",
		"preemptions TimeSlice", "turns judged by priority", "admissions after a turn", "jobs that wait at a user's limit",
		"admissions up to a user's limit", "admissions ahead of another user's older job",
		"admissions ahead of a higher priority, with ageing", "records",
	})
}

func TestInvariantsHoldInManyClusters(t *testing.T) {
	manyClusters.playSeeds(t, []string{
		"partitions", "lost workers", "broken watches of workers", "lost replies", "restarts", "failovers", "deleted copies",
		"jobs that run on a worker", "jobs that wait for a worker", "jobs that wait for their lost worker",
		"second runs beside a lost worker", "preemptions InClusterQueue",
	})
}

// playSeeds plays the seeds that the flags ask for. The fixed ones must meet each of the wanted events.
func (s story) playSeeds(t *testing.T, wanted []string) {
	if *seed != 0 {
		w, err := s.simulate(*seed, true)
		if w.print(t); err != nil {
			t.Fatalf("seed %d: %v", *seed, err)
		}
		return
	}
	first := firstSeed()
	t.Logf("playing seeds %d to %d; replay one with: make simulate %s SEED=%[1]d", first, first+*seeds-1, s.replay)
	defer debug.SetGCPercent(debug.SetGCPercent(1000)) // little is live, so the default would collect all the time
	var (
		workers  sync.WaitGroup
		mu       sync.Mutex
		played   atomic.Uint64
		failures int
		counts   = map[string]int{}
	)
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for more := true; more; {
				nth := played.Add(1)
				if nth > *seeds {
					return
				}
				seed := first + nth - 1
				w, err := s.simulate(seed, false)
				mu.Lock()
				if err != nil {
					failures++
					t.Errorf("seed %d: %v\nreplay it: make simulate %s SEED=%d", seed, err, s.replay, seed)
				}
				for what, n := range w.counts {
					counts[what] += n
				}
				counts["steps"] += w.steps
				counts["jobs"] += w.submitted
				more = failures < *enough
				mu.Unlock()
			}
		})
	}
	workers.Wait()
	for _, what := range slices.Sorted(maps.Keys(counts)) {
		t.Logf("%9d %s", counts[what], what)
	}
	for _, what := range wanted {
		if counts[what] == 0 && *seeds >= fixedSeeds && *fresh == "" && !t.Failed() {
			t.Errorf("there were no %s, so the seeds show less than they should", what)
		}
	}
}

func TestSeedReplaysExactly(t *testing.T) {
	for seed := range max(4, *seeds/50) {
		s := []story{oneCluster, manyClusters}[seed%2]
		first, _ := s.simulate(seed+1, true)
		again, _ := s.simulate(seed+1, true)
		for i, line := range first.trace {
			if i >= len(again.trace) || again.trace[i] != line {
				t.Fatalf("seed %d differs at line %d:\n%s\nand then:\n%s", seed+1, i, line, again.trace[min(i, len(again.trace)-1)])
			}
		}
		if untraced, _ := s.simulate(seed+1, false); untraced.steps != first.steps || untraced.version != first.version {
			t.Fatalf("tracing changes seed %d", seed+1)
		}
	}
}
