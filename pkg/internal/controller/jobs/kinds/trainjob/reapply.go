package trainjob

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
)

// Keep implements jobs.Keeper. All of the placement is in our patch, so the pod sets add nothing.
func (j *job) Keep(old jobs.Job, _ []kueue.PodSet) client.Object {
	was, _ := old.(*job)
	next := j.obj.DeepCopy()
	spec, isMap := next.Object["spec"].(map[string]any)
	if !isMap {
		return next
	}
	if j.Held() != was.Held() || spec["suspend"] == nil {
		spec["suspend"] = was.Held()
	}

	before, _, _ := unstructured.NestedSlice(was.obj.Object, "spec", "runtimePatches")
	if at := slices.IndexFunc(before, isOurs); at >= 0 {
		patches, _ := spec["runtimePatches"].([]any)
		spec["runtimePatches"] = append(slices.DeleteFunc(patches, isOurs), before[at])
	}
	return next
}
