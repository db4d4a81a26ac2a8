package audit

import (
	"slices"
	"strings"
	"testing"
)

func TestTheRulesOfAFleetCatchWhatBreaksThem(t *testing.T) {
	held, started := job("spec: {suspend: true}"), job("spec: {}")
	complete := job(`status: {conditions: [{type: Complete, status: "True"}]}`)
	once := write{held.key, strings.Replace(held.object, "uid: a,", "uid: a, annotations: {"+AtMostOnce+`: "true"},`, 1)}
	run := []write{held, started, started, complete, gone(held)}

	for name, c := range map[string]struct {
		manager, first, second []write
		broken                 []Rule
	}{
		"one run":                      {manager: []write{once, complete}, first: run},
		"an ordinary job runs twice":   {manager: []write{held, complete}, first: run, second: run},
		"a second run elsewhere":       {[]write{once, complete}, run, run, []Rule{RanTwice}},
		"a second run in the same one": {[]write{once, complete}, slices.Concat(run, run), nil, []Rule{RanTwice}},
		"a success without one":        {[]write{held, complete}, []write{held, started}, nil, []Rule{NeverRan}},
		"a pod on the manager's node":  {[]write{held, pod("{uid: a}", "cpu-1", "Running")}, nil, nil, []Rule{RanOnManager}},
	} {
		var broken []Rule
		for _, v := range Fleet(recorded(t, c.manager...), recorded(t, c.first...), recorded(t, c.second...)).Violations {
			broken = append(broken, v.Rule)
		}
		if !slices.Equal(broken, c.broken) {
			t.Errorf("%s: the audit finds %q, want %q", name, broken, c.broken)
		}
	}
}
