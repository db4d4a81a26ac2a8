package simulator_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"allot.dev/allot/pkg/internal/analysis/simulator"
	"allot.dev/allot/pkg/internal/command/simulate/report"
)

const gpu = "nvidia.com/gpu"

// In hours: borrows runs 0-1, is evicted, and runs 2-4; owns runs 1-2; the last is stopped after 4-5.
func sharing(t *testing.T) *simulator.Result {
	return play(t, queue("a", 16, shares)+queue("b", 16, shares),
		"borrows,0,2h,32,,,a owns,3600,1h,4,,,b =cmd(),10800,2h,1,1h,,a huge,3600,1h,64,,,b")
}

func expect(t *testing.T, got, want string) {
	t.Helper()
	if got, want = strings.TrimSpace(got), strings.TrimSpace(want); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestSummary(t *testing.T) {
	out := report.Page(must(simulator.Summarize([]*simulator.Result{sharing(t)}, simulator.Grouping{}))(t))
	table, stuck, _ := strings.Cut(out.String(), "\nUnder queues.yaml:\n")
	expect(t, table, `
4 jobs from jobs.csv, measured in nvidia.com/gpu

GROUP     JOBS  MEAN WAIT  MEDIAN  P95    LONGEST  UTILISATION  GPU-HOURS  EVICTIONS  HOURS LOST  TIMED OUT  NEVER STARTED
all jobs  4     1h00m      1h00m   1h54m  2h00m    63.1%        101        1          32          1          1
queue a   2     1h30m      1h30m   1h57m  2h00m    121.2%       97         1          32          1          0
queue b   2     0s         0s      0s     0s       5.0%         4          0          0           0          1
1 GPU     1     1h00m      1h00m   1h00m  1h00m    0.6%         1          0          0           1          0
2-7 GPUs  1     0s         0s      0s     0s       2.5%         4          0          0           0          0
32+ GPUs  2     2h00m      2h00m   2h00m  2h00m    60.0%        96         1          32          0          1`)
	if !strings.HasPrefix(stuck, `  1 never started, such as "huge": `) || !strings.Contains(stuck, "64") {
		t.Errorf("the job that never started is described as %q", stuck)
	}
	if _, err := simulator.Summarize([]*simulator.Result{sharing(t)}, simulator.Grouping{Resource: "cpu"}); err == nil || !strings.Contains(err.Error(), gpu) {
		t.Errorf("error = %v, want one that lists the resources", err)
	}
}

func TestWriteJobs(t *testing.T) {
	var out strings.Builder
	if err := report.WriteJobs(&out, sharing(t)); err != nil {
		t.Fatal(err)
	}
	expect(t, out.String(), `
name,queue,submit,start,end,wait,evictions
borrows,a,0,7200,14400,7200,1
owns,b,3600,3600,7200,0,0
'=cmd(),a,10800,14400,18000,3600,0
huge,b,3600,,,,0`)
}

func TestTimelines(t *testing.T) {
	timelines := sharing(t).Timelines(gpu, 2*time.Hour, 3)
	for name, want := range map[string]simulator.Timeline{
		"a": {Quota: 16, Used: []float64{16, 32, 0.5}, Waiting: []float64{0.5, 0.5, 0}},
		"b": {Quota: 16, Used: []float64{2, 0, 0}, Waiting: []float64{0.5, 1, 1}},
	} {
		if got := timelines[name]; got.Quota != want.Quota || !slices.Equal(got.Used, want.Used) || !slices.Equal(got.Waiting, want.Waiting) {
			t.Errorf("queue %s: got %v, want %v", name, *got, want)
		}
	}
}
