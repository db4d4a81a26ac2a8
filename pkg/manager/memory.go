package manager

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// The heap may grow past what is live by this much, or by this share of it if that is more.
const leastHeadroom, headroomPercent = 24 << 20, 25

// paceCollector keeps the garbage collector at that pace, unless GOGC sets one. By default the heap
// doubles, which wastes CPU while it is small, and memory under a long backlog, where little of it changes.
func paceCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	liveBytes := max(live[0].Value.Uint64(), leastHeadroom/4)
	debug.SetGCPercent(max(headroomPercent, int(100*leastHeadroom/liveBytes))) //nolint:gosec // at most 400

	// This object is collected in the next cycle, which has the pace set again.
	// It holds a pointer so that it is not batched with other small objects.
	runtime.AddCleanup(new(*int), func(struct{}) { paceCollector() }, struct{}{})
}
