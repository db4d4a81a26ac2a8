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

// Toward changes the hold and the placement in separate writes, as Trainer lets a patch change only while the job is
// suspended and none of its Jobs is active.
func (j *job) Toward(state jobs.State) (client.Object, bool) {
	next := j.obj.DeepCopy()
	if state.Held && !j.Held() {
		// Nothing is active in a job that is only now being created.
		if j.obj.GetResourceVersion() == "" {
			setPatch(next, nil)
		}
		setSuspend(next, true)
		return next, false
	}

	if state.PodSets != nil {
		changed := setPatch(next, j.placement(state))
		if changed && j.Progress().Active {
			return nil, false
		}
		if changed {
			return next, false
		}
	}

	if state.Held == j.Held() {
		return nil, false
	}
	setSuspend(next, state.Held)
	return next, false
}

func setSuspend(obj *unstructured.Unstructured, suspend bool) {
	_ = unstructured.SetNestedField(obj.Object, suspend, "spec", "suspend") // the schema makes spec an object
}

// placement returns the replicated jobs of the patch that gives the job's pods their placement. A held job has none.
func (j *job) placement(state jobs.State) []any {
	if state.Held {
		return nil
	}
	ours := func(p runtimePatch) bool { return p.Manager == manager }
	stages, _ := j.render(slices.DeleteFunc(slices.Clone(j.Spec.RuntimePatches), ours))

	var patches []any
	for i := range min(len(stages), len(state.PodSets)) {
		template := difference(&state.PodSets[i], &stages[i].listed)
		patches = append(patches, map[string]any{
			"name":     stages[i].name,
			"template": map[string]any{"spec": map[string]any{"template": template}},
		})
	}
	return patches
}

// difference returns the placement that a pod set has beyond that of the base, as a patch of a pod template.
func difference(wanted *kueue.PodSet, base *corev1.PodTemplateSpec) map[string]any {
	var patch corev1.PodTemplateSpec
	jobs.Place(&patch, &wanted.Template)
	for _, pair := range [][2]map[string]string{
		{patch.Labels, base.Labels},
		{patch.Annotations, base.Annotations},
		{patch.Spec.NodeSelector, base.Spec.NodeSelector},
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

// isOurs reports whether an item of spec.runtimePatches is our entry.
func isOurs(patch any) bool {
	fields, _ := patch.(map[string]any)
	return fields["manager"] == manager
}

// setPatch makes ours the last of the job's patches, so that no other undoes it. It reports whether that was a change.
func setPatch(obj *unstructured.Unstructured, replicatedJobs []any) (changed bool) {
	patches, _, _ := unstructured.NestedSlice(obj.Object, "spec", "runtimePatches")
	if at := slices.IndexFunc(patches, isOurs); at >= 0 {
		fields, _ := patches[at].(map[string]any)
		stored, _, _ := unstructured.NestedSlice(fields, "trainingRuntimeSpec", "template", "spec", "replicatedJobs")
		// An empty patch may stand anywhere.
		if equality.Semantic.DeepEqual(stored, replicatedJobs) && (replicatedJobs == nil || at == len(patches)-1) {
			return false
		}
		patches = slices.Delete(patches, at, at+1)
	}

	spec := map[string]any{}
	if replicatedJobs != nil {
		spec["replicatedJobs"] = replicatedJobs
	}
	ours := map[string]any{
		"manager":             manager,
		"trainingRuntimeSpec": map[string]any{"template": map[string]any{"spec": spec}},
	}
	err := unstructured.SetNestedSlice(obj.Object, append(patches, ours), "spec", "runtimePatches")
	return err == nil
}
