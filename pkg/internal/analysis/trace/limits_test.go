package trace_test

import (
	"strings"
	"testing"

	"allot.dev/allot/pkg/internal/analysis/trace"
)

func TestAssumedLimits(t *testing.T) {
	limits, err := trace.ParseLimits([]string{"1d", "3600"})
	if err != nil {
		t.Fatal(err)
	}
	tr := read(t, "name,submit,duration,time_limit,pods\nexact,0,1h,,1\nover,0,3601,,1\nown,0,1m,2m,1\nlong,0,25h,,1\n", "")
	tr.Assume(limits)
	expect(t, describe(tr), `
exact q= p=0 at=0s for=1h0m0s limit=1h0m0s 1x
over q= p=0 at=0s for=1h0m1s limit=24h0m0s 1x
own q= p=0 at=0s for=1m0s limit=2m0s 1x
long q= p=0 at=0s for=25h0m0s limit=0s 1x`)
	expect(t, strings.Join(tr.Notes, "\n"), "jobs given an assumed time limit: 2; too long for any: 1")

	for _, text := range []string{"", "0", "soon", "-1h"} {
		if _, err := trace.ParseLimits([]string{text}); err == nil {
			t.Errorf("%q was taken for a limit", text)
		}
	}
}
