package simulator_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"allot.dev/allot/pkg/internal/analysis/manifest"
	"allot.dev/allot/pkg/internal/analysis/simulator"
	"allot.dev/allot/pkg/internal/analysis/trace"
	"allot.dev/allot/pkg/internal/object/config"
)

// queue returns a ClusterQueue with a LocalQueue of its name. spec is more fields, each with a comma after it.
func queue(name string, gpus int, spec string) string {
	return fmt.Sprintf(`
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: gpu}, spec: {nodeTaints: [{key: gpu, effect: NoSchedule}]}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: %[1]s, namespace: team}, spec: {clusterQueue: %[1]s}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: ClusterQueue, metadata: {name: %[1]s}, spec: {%[3]s namespaceSelector: {}, resourceGroups: [
  {coveredResources: [nvidia.com/gpu], flavors: [{name: gpu, resources: [{name: nvidia.com/gpu, nominalQuota: %[2]d}]}]}]}}
`, name, gpus, spec)
}

func policy(spec string) string {
	return "---\n{apiVersion: allot.dev/v1alpha1, kind: QueuePolicy, metadata: {name: a}, spec: {" + spec + "}}\n"
}

const (
	strict   = "queueingStrategy: StrictFIFO,"
	preempts = "preemption: {withinClusterQueue: LowerPriority},"
	shares   = "cohortName: all, preemption: {reclaimWithinCohort: Any},"
	header   = "name,submit,duration,nvidia.com/gpu,time_limit,priority,queue,user\n"
)

func must[T any](value T, err error) func(testing.TB) T {
	return func(tb testing.TB) T {
		tb.Helper()
		if err != nil {
			tb.Fatal(err)
		}
		return value
	}
}

func load(tb testing.TB, manifests, jobs string) (*simulator.Setup, *trace.Trace) {
	tb.Helper()
	objects := must(manifest.Reader{}.Parse("queues.yaml", strings.NewReader(manifests)))(tb)
	return must(simulator.NewSetup("queues.yaml", objects, config.Default()))(tb),
		must(trace.Read("jobs.csv", strings.NewReader(header+strings.Join(strings.Fields(jobs), "\n")), trace.Options{}))(tb)
}

func play(tb testing.TB, manifests, jobs string) *simulator.Result {
	tb.Helper()
	setup, tr := load(tb, manifests, jobs)
	return must(simulator.Simulate(tb.Context(), setup, tr, simulator.Options{}))(tb)
}

// story spells each job's runs in seconds. One that is cut short ends in ! for an eviction, or T for its limit.
func story(r *simulator.Result) string {
	var text strings.Builder
	for i, outcome := range r.Jobs {
		fmt.Fprintf(&text, " %s:", r.Trace.Jobs[i].Name)
		for _, run := range r.Evicted {
			if run.Job == i {
				fmt.Fprintf(&text, "%s-%s!", trace.Seconds(run.Start), trace.Seconds(run.End))
			}
		}
		if outcome.Ran {
			fmt.Fprintf(&text, "%s-%s", trace.Seconds(outcome.Start), trace.Seconds(outcome.End))
		}
		if outcome.TimedOut {
			text.WriteString("T")
		}
	}
	return strings.TrimSpace(text.String())
}

func TestStories(t *testing.T) {
	const (
		blocked = "run,0,100,3,100 big,1,10,4,10 long,2,500,1,500 short,3,50,1,50"
		checked = "admissionChecksStrategy: {admissionChecks: [{name: slow}]},"
		check   = "---\n{apiVersion: kueue.x-k8s.io/v1beta2, kind: AdmissionCheck, metadata: {name: slow}, spec: {controllerName: example.com/slow}}\n"
		class   = "---\n{apiVersion: kueue.x-k8s.io/v1beta2, kind: WorkloadPriorityClass, metadata: {name: urgent}, value: 5}\n"
		budget  = "budgets: [{resource: nvidia.com/gpu, hours: 4, period: %s, whenExhausted: %s}]"
	)
	for _, tc := range []struct{ name, manifests, jobs, want string }{
		{"rows need not be in order", queue("a", 1, ""), "late,130,10,1 early,100,50,1", "late:50-60 early:0-50"},
		{"equal times keep the file's order", queue("a", 1, ""), "z,0,10,1 y,0,10,1 x,0,10,1", "z:0-10 y:10-20 x:20-30"},
		{"jobs end, then arrive, then start", queue("a", 1, preempts), "run,0,10,1 old,5,10,1 new,10,10,1,,9", "run:0-10 old:20-30 new:10-20"},
		{"no time and fractions", queue("a", 1, ""), "x,0,0,1 y,0,0.25,1 z,0.1,1,1", "x:0-0 y:0-0.25 z:0.25-1.25"},
		{"StrictFIFO", queue("a", 4, strict), blocked, "run:0-100 big:100-110 long:110-610 short:110-160"},
		{"BestEffortFIFO", queue("a", 4, ""), blocked, "run:0-100 big:502-512 long:2-502 short:100-150"},
		{"backfill", queue("a", 4, "") + policy("backfill: {}"), blocked, "run:0-100 big:100-110 long:110-610 short:3-53"},
		{"admission checks pass at once", queue("a", 4, checked) + check, blocked, "run:0-100 big:502-512 long:2-502 short:100-150"},
		{"but the engine cannot count on that", queue("a", 4, checked) + check + policy("backfill: {}"), blocked, "run:0-100 big:100-110 long:110-610 short:110-160"},
		{"a job is stopped at its limit", queue("a", 1, ""), "over,0,100,1,30 exact,0,30,1,30", "over:0-30T exact:30-60"},
		{"the default limit", queue("a", 2, "") + policy("defaultTimeLimit: 1m"), "none,0,100,1 own,0,100,1,200", "none:0-60T own:0-100"},
		{"an evicted job starts over", queue("a", 1, preempts) + class, "low,0,100,1 high,40,10,1,,urgent", "low:0-40!50-150 high:40-50"},
		{"all runs count against a limit", queue("a", 1, preempts), "low,0,100,1,120 high,40,10,1,,1", "low:0-40!50-130T high:40-50"},
		{"minimum runtime", queue("a", 1, preempts) + policy("minimumRuntime: 1m"), "low,0,100,1 high,40,10,1,,1", "low:0-60!70-170 high:60-70"},
		{"reclaim", queue("a", 1, shares) + queue("b", 1, shares), "borrows,0,100,2,,,a owns,30,10,1,,,team/b", "borrows:0-30!40-140 owns:30-40"},
		{
			"a spent budget holds jobs until the next period", queue("a", 2, "") + policy(fmt.Sprintf(budget, "Month", "Hold")),
			"spends,2026-03-02T00:00,3h,2 held,2026-03-02T04:00,1h,1", "spends:0-10800 held:2592000-2595600",
		},
		{
			"or only warns", queue("a", 2, "") + policy(fmt.Sprintf(budget, "Day", "Warn")),
			"spends,0,3h,2 free,14400,1h,1", "spends:0-10800 free:14400-18000",
		},
		{"a job that never fits", queue("a", 1, ""), "huge,0,10,2 small,0,10,1", "huge: small:0-10"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			if got := story(play(t, tc.manifests, tc.jobs)); got != tc.want {
				t.Errorf("got  %s\nwant %s", got, tc.want)
			}
		})
	}
}

func TestJobsThatTheSetupCannotPlace(t *testing.T) {
	two := queue("vision", 1, "") + queue("speech", 1, "")
	for _, tc := range []struct{ jobs, queue, want string }{
		{"x,0,1,1,,,speech y,0,1,1,,,vison", "", `jobs.csv: line 3, column 7 (queue): queues.yaml has no LocalQueue "vison" (did you mean "vision"?); add it`},
		{"x,0,1,1", "", "jobs.csv: line 2, column 7 (queue): the job names no queue, and queues.yaml has several (speech, vision); choose one with --queue"},
		{"x,0,1,1", "other", `--queue: queues.yaml has no LocalQueue "other"`},
		{"x,0,1,1,,high", "speech", `jobs.csv: line 2, column 6 (priority): queues.yaml has no WorkloadPriorityClass "high"; add it`},
		{strings.Repeat("x,0,3000d,1 ", 20), "speech", "the jobs would take more than 150 years"},
	} {
		setup, jobs := load(t, two, tc.jobs)
		if _, err := simulator.Simulate(t.Context(), setup, jobs, simulator.Options{Queue: tc.queue}); err == nil || !strings.HasPrefix(err.Error(), tc.want) {
			t.Errorf("error = %v, want %s", err, tc.want)
		}
	}
}

func TestSetupsThatWouldMislead(t *testing.T) {
	for manifests, want := range map[string]string{
		queue("b", 1, "") + policy("backfill: {}"):                                      "queues.yaml:10: QueuePolicy a: there is no ClusterQueue of this name",
		queue("a", 1, "") + policy("budgets: [{resource: cpu, hours: 4, period: Day}]"): "queues.yaml:10: QueuePolicy a: spec.budgets[0].resource",
		queue("a", 1, "") + policy("users: {limits: {cpu: 4}}"):                         "queues.yaml:10: QueuePolicy a: spec.users.limits",
		"{apiVersion: v1, kind: Namespace, metadata: {name: team}}":                     "queues.yaml has no LocalQueue",
	} {
		objects := must(manifest.Reader{}.Parse("queues.yaml", strings.NewReader(manifests)))(t)
		if _, err := simulator.NewSetup("queues.yaml", objects, config.Default()); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("error = %v, want %s", err, want)
		}
	}
}

func TestProgressAndCancellation(t *testing.T) {
	setup, jobs := load(t, queue("a", 64, ""), randomJobs(3000))
	ended, reports := 0, 0
	must(simulator.Simulate(t.Context(), setup, jobs, simulator.Options{Progress: func(more int) { ended, reports = ended+more, reports+1 }}))(t)
	if ended != 3000 || reports < 3 {
		t.Errorf("told of %d jobs in %d reports, want 3000 in several", ended, reports)
	}
	ctx, cancel := context.WithCancel(t.Context())
	if _, err := simulator.Simulate(ctx, setup, jobs, simulator.Options{Progress: func(int) { cancel() }}); !errors.Is(err, context.Canceled) {
		t.Errorf("error = %v, want it cancelled", err)
	}
}

// randomJobs keeps 64 GPUs about 90% busy.
func randomJobs(count int) string {
	random := rand.New(rand.NewPCG(1, 2))
	var rows strings.Builder
	for i := range count {
		duration := 1 + random.IntN(600)
		fmt.Fprintf(&rows, "job-%d,%d,%d,%d,%d\n", i, random.IntN(count)*55, duration, 1<<random.IntN(6), duration+random.IntN(600))
	}
	return rows.String()
}

// TestFIFOAgainstArithmetic steps a clock by the second, with no engine.
func TestFIFOAgainstArithmetic(t *testing.T) {
	const gpus = 64
	for _, strategy := range []string{strict, ""} {
		r := play(t, queue("a", gpus, strategy), randomJobs(500))
		size := func(job int) int64 { return r.Trace.Shapes[r.Trace.Jobs[job].Shape].Requests[0].Value() }
		arrive, release := map[time.Duration][]int{}, map[time.Duration]int64{}
		for job, spec := range r.Trace.Jobs {
			arrive[spec.Submit] = append(arrive[spec.Submit], job)
		}
		var waiting []int
		for now, free, left := time.Duration(0), int64(gpus), len(r.Jobs); left > 0; now += time.Second {
			var passed []int
			free += release[now]
			for _, job := range append(waiting, arrive[now]...) {
				if size(job) > free || strategy == strict && len(passed) > 0 {
					passed = append(passed, job)
					continue
				}
				free, left = free-size(job), left-1
				release[now+r.Trace.Jobs[job].Duration] += size(job)
				if r.Jobs[job].Start != now {
					t.Fatalf("%s job %d started at %s, want %s", strategy, job, r.Jobs[job].Start, now)
				}
			}
			waiting = passed
		}
	}
}

func BenchmarkSimulate(b *testing.B) {
	for name, manifests := range map[string]string{
		"StrictFIFO": queue("a", 64, strict), "BestEffortFIFO": queue("a", 64, ""), "backfill": queue("a", 64, "") + policy("backfill: {}"),
	} {
		for _, count := range []int{10_000, 100_000} {
			jobs := randomJobs(count)
			b.Run(fmt.Sprintf("%s/%d", name, count), func(b *testing.B) {
				for b.Loop() {
					play(b, manifests, jobs)
				}
			})
		}
	}
}

func TestNodes(t *testing.T) {
	manifests := strings.Replace(queue("a", 8, ""), "spec: {nodeTaints", "spec: {topologyName: flat, nodeLabels: {pool: gpu}, nodeTaints", 1) +
		"---\n{apiVersion: kueue.x-k8s.io/v1beta2, kind: Topology, metadata: {name: flat}, spec: {levels: [{nodeLabel: kubernetes.io/hostname}]}}\n"
	const node = "---\n{apiVersion: v1, kind: Node, metadata: {name: %s, labels: {pool: gpu, kubernetes.io/hostname: %[1]s}}, status: {capacity: {nvidia.com/gpu: 4}}}\n"
	manifests += fmt.Sprintf(node, "one") + fmt.Sprintf(node, "two")
	// The third has quota at once, but its two GPUs are on two nodes.
	expect(t, story(play(t, manifests, "x,0,10,3,,,a y,0,20,3,,,a z,1,5,2,,,a")), "x:0-10 y:0-20 z:10-15")
}
