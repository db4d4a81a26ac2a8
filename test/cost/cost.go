// Package cost checks how work grows with its input. It counts allocations, which unlike time do not depend on the machine's load.
package cost

import (
	"runtime"
	"strconv"
	"strings"
	"testing"
)

// Of returns how many objects and bytes the work allocates once its caches are warm. Do not run other tests in parallel.
func Of(work func()) (objects, bytes float64) {
	var before, after runtime.MemStats
	work()
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return float64(after.Mallocs - before.Mallocs), float64(after.TotalAlloc - before.TotalAlloc)
}

// Linear fails if eight times the input costs over twice as much for each item. Quadratic work would cost eight times as much.
func Linear(t *testing.T, n int, prepare func(n int) (work func())) {
	t.Helper()
	objects, bytes := Of(prepare(n))
	moreObjects, moreBytes := Of(prepare(8 * n))
	t.Logf("8 times the input takes %.1f times the allocations and %.1f times the bytes", moreObjects/objects, moreBytes/bytes)
	if moreObjects > 16*objects || moreBytes > 16*bytes {
		t.Error("the cost is not linear")
	}
}

// Repeat returns n copies of the text, each with its number in place of "#".
func Repeat(n int, text string) string {
	var all strings.Builder
	for i := range n {
		all.WriteString(strings.ReplaceAll(text, "#", strconv.Itoa(i)))
	}
	return all.String()
}
