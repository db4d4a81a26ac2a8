package engine_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/translate"
)

// scenario is a recording of Kueue's decisions. testdata/README.md describes the format.
type scenario struct {
	Name    string
	Objects []json.RawMessage
	Steps   []struct {
		Submit *job
		Finish model.WorkloadID
		Edit   json.RawMessage
		Expect *outcome
	}
}

type job struct {
	Name            model.WorkloadID
	Queue           string
	Priority        int32
	Count, MinCount int32
	Requests        corev1.ResourceList
	NodeSelector    map[string]string
	Tolerations     []corev1.Toleration
}

type outcome struct {
	Admitted map[model.WorkloadID]placement
	Evicted  []model.WorkloadID
}

type placement struct {
	Count   int32
	Flavors map[corev1.ResourceName]string
}

// releaseOrders are the ways in which the releases of several victims can reach the engine.
var releaseOrders = map[string]func([]model.WorkloadID) []model.WorkloadID{
	"together":    together,
	"first first": func(ids []model.WorkloadID) []model.WorkloadID { return ids[:1] },
	"last first":  func(ids []model.WorkloadID) []model.WorkloadID { return ids[len(ids)-1:] },
}

const manual = "../../../site/"

var bothStrategies = []model.FairStrategy{model.LessThanOrEqualToFinalShare, model.LessThanInitialShare}

func must[T any](value T, err error) func(failer) T {
	return func(t failer) T {
		t.Helper()
		if err != nil {
			t.Fatalf("%v", err)
		}
		return value
	}
}

func decode[T any](t failer, manifest []byte) *T {
	t.Helper()
	var object T
	if err := yaml.UnmarshalStrict(manifest, &object); err != nil {
		t.Fatalf("%v in:\n%s", err, manifest)
	}
	return &object
}

func header(t failer, manifest []byte) (meta metav1.PartialObjectMetadata) {
	if err := yaml.Unmarshal(manifest, &meta); err != nil {
		t.Fatalf("%v in:\n%s", err, manifest)
	}
	return meta
}

func eventOf(t failer, manifest []byte) model.Event {
	switch kind := header(t, manifest).Kind; kind {
	case "ResourceFlavor":
		return translate.Flavor(decode[kueue.ResourceFlavor](t, manifest))
	case "Cohort":
		return translate.Cohort(decode[kueue.Cohort](t, manifest))
	case "ClusterQueue":
		return translate.ClusterQueue(decode[kueue.ClusterQueue](t, manifest))
	case "LocalQueue":
		return translate.LocalQueue(decode[kueue.LocalQueue](t, manifest))
	default:
		t.Fatalf("unknown kind %q", kind)
		return nil
	}
}

func readScenarios(t *testing.T, pattern string) (scenarios []*scenario) {
	for _, path := range must(filepath.Glob(pattern))(t) {
		for line := range bytes.Lines(must(os.ReadFile(path))(t)) {
			s := &scenario{}
			if err := json.Unmarshal(line, s); err != nil {
				t.Fatalf("%s: %v", path, err)
			}
			scenarios = append(scenarios, s)
		}
	}
	return scenarios
}

func (j *job) workload(t failer, namespace string, now model.Time) *model.Workload {
	pod := &corev1.PodSpec{Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: j.Requests}}}}
	return &model.Workload{
		ID: j.Name, Name: string(j.Name), Queue: model.LocalQueueID{Namespace: namespace, Name: j.Queue}, Priority: j.Priority, QueuedAt: now,
		PodSets: []model.PodSet{{
			Name: "main", Count: j.Count, MinCount: j.MinCount, Requests: must((&translate.Environment{}).Requests(pod))(t),
			NodeSelector: j.NodeSelector, Tolerations: j.Tolerations,
		}},
	}
}

// play returns the first step at which the engine differs from the recording and how, or -1.
func (s *scenario) play(t *testing.T, events []model.Event, pick func([]model.WorkloadID) []model.WorkloadID) (int, string) {
	var options model.Options
	if strings.HasPrefix(s.Name, "fair") {
		options.FairSharing = bothStrategies
	}
	c := newCluster(t, options)
	c.send(events...)
	manifests := slices.Clone(s.Objects)
	for i, step := range s.Steps {
		var decisions []model.Decision
		switch c.now = c.now.Add(3 * model.Second); {
		case step.Submit != nil:
			c.send(step.Submit.workload(t, s.Name, c.now))
		case step.Edit != nil:
			name := header(t, step.Edit).Name
			at := slices.IndexFunc(events, func(e model.Event) bool { q, ok := e.(*model.ClusterQueue); return ok && q.Name == name })
			manifests[at] = must(jsonpatch.MergePatch(manifests[at], step.Edit))(t)
			edited := decode[kueue.ClusterQueue](t, manifests[at])
			c.send(translate.ClusterQueue(edited))
			if policy := edited.Spec.StopPolicy; policy != nil && *policy == kueue.HoldAndDrain {
				decisions = c.drain(name)
			}
		default:
			c.send(model.DeleteWorkload(step.Finish))
		}
		decisions = append(decisions, c.settle(pick)...)
		if step.Expect == nil { // Kueue never settles here
			t.Logf("%s:\n%s", s.Name, strings.Join(describe(decisions), "\n"))
			if made := len(slices.DeleteFunc(decisions, func(d model.Decision) bool { return d.Evict == nil })); made > len(c.workloads) {
				return i, fmt.Sprintf("%d evictions among %d workloads", made, len(c.workloads))
			}
			continue
		}
		if got := c.outcome(decisions); !got.equal(step.Expect) {
			return i, fmt.Sprintf("%s\n(-Kueue +Allot)\n%s", strings.Join(describe(decisions), "\n"), cmp.Diff(step.Expect, got, cmpopts.EquateEmpty()))
		}
	}
	return -1, ""
}

// drain evicts a queue's workloads, which is the manager's work and not the engine's.
func (c *cluster) drain(queue string) (evictions []model.Decision) {
	for _, w := range c.sorted() {
		if w.Admission != nil && w.Admission.ClusterQueue == queue {
			evictions = append(evictions, model.Decision{Workload: w.ID, Evict: &model.Eviction{}})
		}
	}
	c.store(evictions)
	return evictions
}

func (o *outcome) equal(other *outcome) bool { return fmt.Sprint(o) == fmt.Sprint(other) }

func (c *cluster) outcome(decisions []model.Decision) *outcome {
	o := &outcome{Admitted: map[model.WorkloadID]placement{}}
	for _, d := range decisions {
		if d.Evict != nil {
			o.Evicted = append(o.Evicted, d.Workload)
		}
	}
	o.Evicted = slices.Compact(slices.Sorted(slices.Values(o.Evicted)))
	for id, w := range c.workloads {
		if w.Admission != nil {
			p := placement{Count: w.Admission.PodSets[0].Count, Flavors: map[corev1.ResourceName]string{}}
			for _, charge := range w.Admission.PodSets[0].Charges {
				p.Flavors[charge.Resource] = charge.Flavor
			}
			o.Admitted[id] = p
		}
	}
	return o
}

func (s *scenario) events(t *testing.T) (events []model.Event) {
	for _, manifest := range s.Objects {
		events = append(events, eventOf(t, manifest))
	}
	return events
}

// A scenario must give the same result however its victims' releases interleave, or a real cluster could give either.
func TestConformance(t *testing.T) {
	differences := *decode[map[string]struct {
		Step   int
		Reason string
	}](t, must(os.ReadFile("testdata/differences.yaml"))(t))
	page := must(os.ReadFile(manual + "differences.md"))(t)
	scenarios := readScenarios(t, "testdata/conformance/*.jsonl")
	if len(scenarios) == 0 || 100*len(differences) > 3*len(scenarios) {
		t.Errorf("%d of %d scenarios differ; at least 97%% must match", len(differences), len(scenarios))
	}
	for _, s := range scenarios {
		t.Run(s.Name, func(t *testing.T) {
			listed, differs := differences[s.Name]
			if differs && !bytes.Contains(page, []byte(s.Name)) {
				t.Error("the manual does not list this difference")
			}
			events := s.events(t)
			for order, pick := range releaseOrders {
				switch step, diff := s.play(t, events, pick); {
				case differs && step != listed.Step:
					t.Errorf("releasing %s: listed as differing at step %d, but the first difference is at %d\n%s", order, listed.Step, step, diff)
				case !differs && step >= 0:
					t.Errorf("releasing %s: step %d:\n%s", order, step, diff)
				}
			}
		})
	}
}

func TestLoopsSettle(t *testing.T) {
	for _, s := range readScenarios(t, "testdata/loops.jsonl") {
		for order, pick := range releaseOrders {
			if step, diff := s.play(t, s.events(t), pick); step >= 0 {
				t.Errorf("%s, releasing %s: step %d:\n%s", s.Name, order, step, diff)
			}
		}
	}
}
