package described_test

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	resourcehelper "k8s.io/component-helpers/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/controller/jobs/kinds/described"
	"allot.dev/allot/pkg/internal/runtime/store"
)

var samples = []string{"raycluster", "rayjob", "jobset", "pytorchjob", "tfjob", "xgboostjob", "paddlejob", "jaxjob", "mpijob", "mpijob-v1"}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// sample reads one of the shipped samples. Each edit is "/json/pointer: YAML value", or a pointer alone to remove.
func sample(name string, edits ...string) *unstructured.Unstructured {
	data := must(yaml.YAMLToJSON(must(os.ReadFile("../../../../../../config/samples/kinds/" + name + ".yaml"))))
	options := jsonpatch.NewApplyOptions()
	options.EnsurePathExistsOnAdd = true
	for _, edit := range edits {
		path, value, adds := strings.Cut(edit, ": ")
		operation := fmt.Sprintf(`[{"op": "remove", "path": %q}]`, path)
		if adds {
			operation = fmt.Sprintf(`[{"op": "add", "path": %q, "value": %s}]`, path, must(yaml.YAMLToJSON([]byte(value))))
		}
		data = must(must(jsonpatch.DecodePatch([]byte(operation))).ApplyWithOptions(data, options))
	}
	obj := &unstructured.Unstructured{}
	if err := json.Unmarshal(data, obj); err != nil {
		panic(err)
	}
	return obj
}

var compiled = map[schema.GroupVersionKind]*described.Kind{}

// view returns the job of a built-in kind, which can read the others.
func view(obj client.Object, others ...*unstructured.Unstructured) jobs.Job {
	kind := obj.GetObjectKind().GroupVersionKind()
	if compiled[kind] == nil {
		compiled[kind] = must(described.CompileBuiltin(strings.ToLower(kind.Kind)+"s."+kind.Group, kind.Version))
	}
	return compiled[kind].Job(obj, related(others))
}

type related []*unstructured.Unstructured

func (r related) Get(kind schema.GroupKind, key store.Key) *unstructured.Unstructured {
	for _, obj := range r {
		if obj.GroupVersionKind().GroupKind() == kind && store.KeyOf(obj) == key {
			return obj
		}
	}
	return nil
}

func (related) Owned(schema.GroupKind, client.Object) []*unstructured.Unstructured { return nil }

// spell gives each pod set as "2 name: cpu=1 memory=1Gi", with what the scheduler sees of one pod.
func spell(podSets []kueue.PodSet) []string {
	var lines []string
	for _, podSet := range podSets {
		pod := &corev1.Pod{Spec: *podSet.Template.Spec.DeepCopy()}
		for i := range pod.Spec.Containers {
			resources := &pod.Spec.Containers[i].Resources
			requests := corev1.ResourceList{}
			maps.Copy(requests, resources.Limits)
			maps.Copy(requests, resources.Requests)
			resources.Requests = requests
		}
		words := []string{fmt.Sprintf("%d %s:", podSet.Count, podSet.Name)}
		requests := resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})
		for _, name := range slices.Sorted(maps.Keys(requests)) {
			words = append(words, fmt.Sprintf("%s=%s", strings.TrimPrefix(string(name), "nvidia.com/"), new(requests[name])))
		}
		lines = append(lines, strings.Join(words, " "))
	}
	return lines
}

// Places in the samples, and edits of them.
const (
	group    = "/spec/workerGroupSpecs/0"
	jobGroup = "/spec/rayClusterSpec/workerGroupSpecs/0"
	elastic  = `/metadata/annotations: {kueue.x-k8s.io/elastic-job: "true"}`
	barePod  = "{spec: {containers: [{name: c, image: i}]}}"
)

// What the samples' two sizes of pod request.
const (
	small = ": cpu=1 memory=2Gi"
	large = ": cpu=2 memory=8Gi gpu=1"
)
