package report

import (
	"fmt"
	"testing"
	"time"

	"allot.dev/allot/pkg/internal/analysis/simulator"
)

func TestQuietQueuesAreAddedUp(t *testing.T) {
	for queues, last := range map[int]string{mostQueues: "{h 2 [1] [3]}", mostQueues + 2: "{other queues 6 [3] [9]}"} {
		timelines := map[string]*simulator.Timeline{}
		var names []string
		for i := range queues {
			names = append(names, string(rune('a'+i)))
			timelines[names[i]] = &simulator.Timeline{Quota: 2, Used: []float64{1}, Waiting: []float64{3}}
		}
		if all := seriesOf(timelines, names); len(all) != mostQueues || fmt.Sprint(all[mostQueues-1]) != last {
			t.Errorf("%d queues are drawn as %v, want %d that end in %s", queues, all, mostQueues, last)
		}
	}
}

func TestIntervals(t *testing.T) {
	const day = 24 * time.Hour
	for span, want := range map[time.Duration]time.Duration{0: time.Second, 14 * day: time.Hour, 109 * day: 12 * time.Hour, 4000 * day: 11 * day} {
		if got := intervalFor(span); got != want {
			t.Errorf("a span of %s has intervals of %s, want %s", span, got, want)
		}
	}
}
