package trainjob

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
)

// manager names our entry in spec.runtimePatches. Kueue uses the same, and expects to find it there.
const manager = "kueue.x-k8s.io/manager"

// Toward changes the hold and the placement in separate writes, as Trainer lets a patch change
// only while the job is suspended and none of its Jobs is active.
func (j *job) Toward(state jobs.State) (client.Object, bool) {
	next := j.obj.DeepCopy()
	switch {
	case state.Held && !j.Held():
		// Nothing is active in a job that is only now being created.
		if j.obj.GetResourceVersion() == "" {
			setPatch(next, nil)
		}
	case state.PodSets != nil && setPatch(next, j.placement(state)):
		if j.Progress().Active {
			return nil, false
		}
		return next, false
	case state.Held == j.Held():
		return nil, false
	}
	_ = unstructured.SetNestedField(next.Object, state.Held, "spec", "suspend") // the schema makes spec an object
	return next, false
}

// placement returns the replicated jobs of the patch that gives the job's pods their places.
func (j *job) placement(state jobs.State) []any {
	if state.Held {
		return nil
	}
	stages, _ := j.render(slices.DeleteFunc(slices.Clone(j.Spec.RuntimePatches), func(p runtimePatch) bool { return p.Manager == manager }))
	var patches []any
	for i := range min(len(stages), len(state.PodSets)) {
		patches = append(patches, map[string]any{
			"name":     stages[i].name,
			"template": map[string]any{"spec": map[string]any{"template": difference(&state.PodSets[i], &stages[i].listed)}},
		})
	}
	return patches
}

func difference(wanted *kueue.PodSet, base *corev1.PodTemplateSpec) map[string]any {
	var patch corev1.PodTemplateSpec
	jobs.Place(&patch, &wanted.Template)
	for _, pair := range [][2]map[string]string{
		{patch.Labels, base.Labels}, {patch.Annotations, base.Annotations}, {patch.Spec.NodeSelector, base.Spec.NodeSelector},
	} {
		maps.DeleteFunc(pair[0], func(key, value string) bool {
			existing, set := pair[1][key]
			return set && existing == value
		})
	}
	// Tolerations stay whole: a patch's list replaces the runtime's.
	fields, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(&patch) // fails only for other types
	unstructured.RemoveNestedField(fields, "spec", "containers")
	return fields
}

// setPatch makes ours the last of the job's patches, so that no other undoes it, and reports whether that changed it.
func setPatch(obj *unstructured.Unstructured, replicatedJobs []any) bool {
	path := []string{"trainingRuntimeSpec", "template", "spec", "replicatedJobs"}
	patches, _, _ := unstructured.NestedSlice(obj.Object, "spec", "runtimePatches")
	for i, patch := range patches {
		if fields, _ := patch.(map[string]any); fields["manager"] == manager {
			stored, _, _ := unstructured.NestedSlice(fields, path...)
			if equality.Semantic.DeepEqual(stored, replicatedJobs) && (replicatedJobs == nil || i == len(patches)-1) {
				return false
			}
			patches = slices.Delete(patches, i, i+1)
			break
		}
	}
	ours := map[string]any{"manager": manager, path[0]: map[string]any{path[1]: map[string]any{path[2]: map[string]any{}}}}
	if replicatedJobs != nil {
		_ = unstructured.SetNestedSlice(ours, replicatedJobs, path...) // the objects on the way were just made
	}
	return unstructured.SetNestedSlice(obj.Object, append(patches, ours), "spec", "runtimePatches") == nil
}
