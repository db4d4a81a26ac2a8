package trainjob

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	"allot.dev/allot/pkg/internal/object/quantity"
	"allot.dev/allot/pkg/internal/runtime/store"
)

const snapshotSuffix = "-runtime-snapshot"

var (
	clusterRuntimes = store.Resource{
		Kind: version.WithKind("ClusterTrainingRuntime"), Plural: "clustertrainingruntimes",
	}
	namespacedRuntimes = store.Resource{Kind: version.WithKind("TrainingRuntime"), Plural: "trainingruntimes"}
	// Trainer puts no label on its snapshots, so the server cannot select them for us.
	snapshots = store.Resource{
		Kind: corev1.SchemeGroupVersion.WithKind("ConfigMap"), Plural: "configmaps", ByName: true,
	}

	specPath    = field.NewPath("spec")
	runtimePath = specPath.Child("runtimeRef")
)

// Fetches implements jobs.Fetcher. Trainer never changes a snapshot, so one that has been found is read again
// only when the job is edited, started or stopped. One that has not may have been taken since any change to
// the job, and must be looked for before an edit of the runtime is believed.
func (j *job) Fetches() (name, trigger string) {
	if j.end() != nil {
		return "", ""
	}
	name = j.obj.GetName() + snapshotSuffix
	if j.snapshot() != nil {
		return name, fmt.Sprint(j.obj.GetUID(), "/", j.obj.GetGeneration())
	}
	trigger = j.obj.GetResourceVersion()
	if live, _ := j.namedRuntime(); live != nil {
		trigger += "/" + live.GetResourceVersion()
	}
	return name, trigger
}

// snapshot returns the job's own copy of its runtime, or nil.
func (j *job) snapshot() *unstructured.Unstructured {
	key := store.Key{Namespace: j.obj.GetNamespace(), Name: j.obj.GetName() + snapshotSuffix}
	snapshot := j.related.Get(snapshots.Kind.GroupKind(), key)
	if snapshot == nil || !metav1.IsControlledBy(snapshot, j.obj) {
		return nil
	}
	return snapshot
}

// runtime returns the runtime that Trainer uses for the job: the copy that it took when it first
// saw the job, or until then the one that the job names.
func (j *job) runtime() (*runtimeSpec, *field.Error) {
	ref := j.Spec.RuntimeRef
	unreadable := func(source *unstructured.Unstructured, err error) *field.Error {
		message := fmt.Sprintf("%s %s cannot be read: %v", source.GetKind(), source.GetName(), err)
		return field.Invalid(runtimePath, ref.Name, message)
	}
	read := func(source *unstructured.Unstructured, content map[string]any) (*runtimeSpec, *field.Error) {
		spec, invalid := quantity.Decode[runtimeSpec](content["spec"], specPath)
		if invalid != nil {
			return nil, unreadable(source, invalid)
		}
		return &spec, nil
	}

	if snapshot := j.snapshot(); snapshot != nil {
		text, _, _ := unstructured.NestedString(snapshot.Object, "data", "runtime")
		var content map[string]any
		if err := yaml.Unmarshal([]byte(text), &content); err != nil {
			return nil, unreadable(snapshot, err)
		}
		return read(snapshot, content)
	}
	live, problem := j.namedRuntime()
	if problem != nil {
		return nil, problem
	}
	return read(live, live.Object)
}

// namedRuntime returns the runtime that the job names, as it is now.
func (j *job) namedRuntime() (*unstructured.Unstructured, *field.Error) {
	ref := j.Spec.RuntimeRef
	resource := clusterRuntimes
	key := store.Key{Name: ref.Name}
	if ref.Kind == namespacedRuntimes.Kind.Kind {
		resource = namespacedRuntimes
		key.Namespace = j.obj.GetNamespace()
	}
	kind := resource.Kind
	if cmp.Or(ref.Kind, kind.Kind) != kind.Kind || cmp.Or(ref.APIGroup, kind.Group) != kind.Group {
		rule := "must be a ClusterTrainingRuntime or TrainingRuntime of " + kind.Group
		return nil, field.Invalid(runtimePath, ref.Kind+"."+ref.APIGroup, rule)
	}

	live := j.related.Get(kind.GroupKind(), key)
	if live == nil {
		return nil, j.invalidRuntime("there is no such " + kind.Kind + "; create it, or name another")
	}
	return live, nil
}
