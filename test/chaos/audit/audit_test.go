package audit

import (
	"slices"
	"strings"
	"testing"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	etcd "go.etcd.io/etcd/client/v3"
	"sigs.k8s.io/yaml"
)

// A write is a key under /registry, and the object as YAML, which is empty for a deletion.
type write struct{ key, object string }

func job(rest string) write {
	return write{"jobs/ns/a", "{apiVersion: batch/v1, kind: Job, metadata: {uid: a, labels: {" + JobLabel + ": a}}, " + rest + "}"}
}

const twoCPUs = "containers: [{resources: {requests: {cpu: 2}}}]"

func pod(owners, node, phase string) write {
	return write{"pods/ns/a", "{apiVersion: v1, kind: Pod, metadata: {uid: pod-a, labels: {" + JobLabel + ": a}, ownerReferences: [" + owners + "]}," +
		"spec: {nodeName: " + node + ", " + twoCPUs + "}, status: {phase: " + phase + "}}"}
}

// workload holds 4 CPUs of the flavor cpu, if it has a queue.
func workload(name, owner, queue string, conditions ...string) write {
	var items []string
	for _, condition := range conditions {
		items = append(items, "{type: "+condition+`, status: "True"}`)
	}
	status := "conditions: [" + strings.Join(items, ", ") + "]"
	if queue != "" {
		status += ", admission: {clusterQueue: " + queue + ", podSetAssignments: [{name: main, count: 2, flavors: {cpu: cpu}}]}"
	}
	return write{"kueue.x-k8s.io/workloads/ns/" + name, "{metadata: {uid: wl-" + name + ", ownerReferences: [{uid: " + owner + "}]}," +
		"spec: {podSets: [{name: main, count: 2, template: {spec: {" + twoCPUs + "}}}]}, status: {" + status + "}}"}
}

func gone(w write) write { return write{key: w.key} }

func event(t *testing.T, revision int64, w write) *etcd.Event {
	value, err := yaml.YAMLToJSON([]byte(w.object))
	if err != nil {
		t.Fatal(err)
	}
	e := &etcd.Event{Kv: &mvccpb.KeyValue{Key: []byte("/registry/" + w.key), Value: value, ModRevision: revision}}
	if w.object == "" {
		e.Type = etcd.EventTypeDelete
	}
	return e
}

func audited(t *testing.T, writes ...write) *Auditor {
	auditor := New(Limits{Queue: 7, Cohort: 8})
	auditor.Read(recorded(t, writes...))
	return auditor
}

func recorded(t *testing.T, writes ...write) []Change {
	history := &History{}
	for i, w := range writes {
		if err := history.add(event(t, int64(i+1), w)); err != nil {
			t.Fatal(err)
		}
	}
	return history.changes
}

func TestEachRuleIsCaughtWhenBroken(t *testing.T) {
	var (
		held, started = job("spec: {suspend: true}"), job("spec: {}")
		complete      = job(`status: {conditions: [{type: Complete, status: "True"}]}`)
		admitted      = workload("a", "a", "red", "Admitted")
		finished      = workload("a", "a", "red", "Admitted", "Finished")
		running       = pod("{uid: a}", "cpu-1", "Running")
		bare          = pod("", "cpu-1", "Running")
		gated         = write{bare.key, strings.Replace(bare.object, "nodeName: cpu-1", "schedulingGates: [{name: gate}]", 1)}
		stopping      = func(grace string) write {
			return write{running.key, strings.Replace(running.object, "metadata: {", `metadata: {deletionTimestamp: "2026-01-01T00:00:00Z", deletionGracePeriodSeconds: `+grace+", ", 1)}
		}
		other  = func(name, queue string) write { return workload(name, name, queue, "Admitted") }
		ofBare = func(conditions ...string) write { return workload("a", "pod-a", "red", conditions...) }
	)
	for name, c := range map[string]struct {
		writes []write
		closed bool
		want   []Rule
	}{
		"a whole life":                 {[]write{held, admitted, started, running, gone(running), complete, finished, gone(held), gone(admitted)}, true, nil},
		"a full cohort":                {[]write{other("b", "red"), other("c", "blue")}, false, nil},
		"quota that was given back":    {[]write{held, finished, other("b", "red")}, false, nil},
		"a queue too full":             {[]write{other("b", "red"), other("c", "red")}, false, []Rule{QueueOverLimit}},
		"a cohort too full":            {[]write{other("b", "red"), other("c", "blue"), other("d", "green")}, false, []Rule{CohortOverLimit}},
		"two reservations":             {[]write{held, admitted, workload("twin", "a", "blue", "Admitted")}, false, []Rule{ChargedTwice}},
		"a start without a Workload":   {[]write{started}, false, []Rule{Unadmitted}},
		"a start on a reservation":     {[]write{held, workload("a", "a", "red"), started}, false, []Rule{Unadmitted}},
		"a gate lifted early":          {[]write{gated, bare}, false, []Rule{Unadmitted, Uncharged}},
		"a release before the stop":    {[]write{held, admitted, started, workload("a", "a", "")}, false, []Rule{Unadmitted}},
		"a release before pods end":    {[]write{held, admitted, started, running, held, gone(admitted)}, false, []Rule{Uncharged}},
		"a release in a grace period":  {[]write{held, admitted, started, running, held, stopping("30"), gone(admitted)}, false, []Rule{Uncharged}},
		"a release with none":          {[]write{held, admitted, started, running, held, stopping("0"), gone(admitted)}, false, nil},
		"a release after pods end":     {[]write{held, admitted, started, running, held, pod("{uid: a}", "cpu-1", "Failed"), gone(admitted)}, false, nil},
		"a pod of a job never started": {[]write{held, running}, false, []Rule{Uncharged}},
		"a pod on another flavor":      {[]write{held, admitted, started, pod("{uid: a}", "gpu-1", "Running")}, false, []Rule{Uncharged}},
		"a job that vanishes":          {[]write{held, gone(held)}, true, []Rule{Lost}},
		"a pod deleted for nothing":    {[]write{gated, ofBare("Admitted"), bare, gone(bare), gone(admitted)}, true, []Rule{Lost}},
		"a pod that is evicted":        {[]write{gated, ofBare("Admitted"), bare, ofBare("Admitted", "Evicted"), gone(bare), gone(admitted)}, true, nil},
		"a Workload that stays":        {[]write{complete, finished, gone(held)}, true, []Rule{LeftBehind}},
	} {
		t.Run(name, func(t *testing.T) {
			auditor := audited(t, c.writes...)
			if c.closed {
				auditor.Close(nil)
			}
			if !slices.EqualFunc(auditor.Violations, c.want, func(v Violation, rule Rule) bool { return v.Rule == rule }) {
				t.Errorf("found %v, want %q", auditor.Violations, c.want)
			}
		})
	}
}

func TestPodsBeyondAReservationCountOnceTheyCouldHaveBeenSeen(t *testing.T) {
	running := pod("{uid: a}", "cpu-1", "Running")
	withSidecar := write{running.key, strings.Replace(running.object, "}}}]", "}}}, {name: sidecar, resources: {requests: {cpu: 3}}}]", 1)}
	held, admitted, started := job("spec: {suspend: true}"), workload("a", "a", "red", "Admitted"), job("spec: {}")
	admit := func(name, queue string, after time.Duration) write {
		w := workload(name, name, queue, "Admitted")
		reserved := `{type: QuotaReserved, status: "True", lastTransitionTime: "` + time.Now().Add(after).Format(time.RFC3339) + `"}, `
		return write{w.key, strings.Replace(w.object, "conditions: [", "conditions: ["+reserved, 1)}
	}
	const later = time.Minute
	for name, c := range map[string]struct {
		writes []write
		outage bool
		want   int
	}{
		"a sidecar":               {[]write{held, admitted, started, withSidecar, admit("b", "blue", later)}, false, 1},
		"one that is new":         {[]write{held, admitted, started, withSidecar, admit("b", "blue", 0)}, false, 0},
		"one made in an outage":   {[]write{held, admitted, started, withSidecar, admit("b", "blue", later)}, true, 0},
		"one that has ended":      {[]write{held, admitted, started, withSidecar, gone(running), admit("b", "blue", later)}, false, 0},
		"a pod made after a stop": {[]write{held, admitted, started, held, gone(admitted), running, admit("b", "blue", later), admit("c", "green", later)}, false, 1},
	} {
		t.Run(name, func(t *testing.T) {
			auditor := New(Limits{Queue: 7, Cohort: 8})
			if c.outage {
				auditor.Outage(time.Now())(time.Now().Add(2 * later))
			}
			auditor.Read(recorded(t, c.writes...))
			other := func(v Violation) bool { return v.Rule != AdmittedIntoPods }
			if len(auditor.Violations) != c.want || slices.ContainsFunc(auditor.Violations, other) {
				t.Errorf("found %v, want %d", auditor.Violations, c.want)
			}
		})
	}
}

func TestOnlyPodsThatNoSpecAskedForMayOverrunAReservation(t *testing.T) {
	held, admitted := job("spec: {suspend: true}"), workload("a", "a", "red", "Admitted")
	running := func(name string) write {
		return write{"pods/ns/" + name, strings.Replace(pod("{uid: a}", "cpu-1", "Running").object, "pod-a", name, 1)}
	}
	threePods := func(parallelism string) []write {
		return []write{held, admitted, job("spec: {parallelism: " + parallelism + "}"), running("first"), running("second"), running("third")}
	}
	for name, c := range map[string]struct {
		writes []write
		stray  bool
	}{
		"one made after the stop":              {[]write{held, admitted, job("spec: {}"), held, gone(admitted), running("first")}, true},
		"one beyond the parallelism":           {threePods("2"), true},
		"a parallelism beyond what is charged": {threePods("3"), false},
	} {
		t.Run(name, func(t *testing.T) {
			auditor := audited(t, c.writes...)
			if auditor.Overruns["a"] != c.stray || (len(auditor.Violations) == 0) != c.stray {
				t.Errorf("found %v, and the overruns %v", auditor.Violations, auditor.Overruns)
			}
		})
	}
}

func TestAGapInTheHistoryIsAnError(t *testing.T) {
	history := &History{revision: 5}
	if err := history.add(event(t, 7, job("spec: {}"))); err == nil || !strings.Contains(err.Error(), "gap after revision 5") {
		t.Errorf("got %v", err)
	}
}
