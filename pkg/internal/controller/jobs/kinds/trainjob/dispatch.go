package trainjob

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
)

// Portability implements jobs.Portable.
func (j *job) Portability() jobs.Portability {
	p := jobs.Portability{Field: specPath.Child("managedBy")}
	if name, _, _ := unstructured.NestedString(j.obj.Object, "spec", "managedBy"); name != operator {
		p.ManagedBy = name
	}
	return p
}

// HandOver implements jobs.Portable.
func (j *job) HandOver() client.Object {
	next := j.obj.DeepCopy()
	// The schema makes spec an object.
	_ = unstructured.SetNestedField(next.Object, kueue.MultiKueueControllerName, "spec", "managedBy")
	return next
}

// ValidateDispatch implements jobs.Portable.
func (*job) ValidateDispatch() field.ErrorList { return nil }

// ForWorker implements jobs.Portable. The worker's webhook adds an entry of its own to the patches.
func (j *job) ForWorker() client.Object {
	remote := j.obj.DeepCopy()
	delete(remote.Object, "status")
	spec, _ := remote.Object["spec"].(map[string]any)
	patches, _ := spec["runtimePatches"].([]any)
	delete(spec, "managedBy")
	delete(spec, "runtimePatches")
	if others := slices.DeleteFunc(patches, isOurs); len(others) > 0 {
		spec["runtimePatches"] = others
	}
	return remote
}

// Follow implements jobs.Portable. Trainer lets nothing change in a job that runs.
func (*job) Follow(client.Object, bool) client.Object { return nil }

// Mirror implements jobs.Portable.
func (j *job) Mirror(remote client.Object) client.Object { return jobs.WithStatusOf(j.obj, remote) }
