package jobs

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/runtime/loop"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// External returns the kind of jobs whose Workloads another controller makes. They have no task. Only their metadata is
// read, to know that their children are paid for.
func External(resource store.Resource) Kind {
	resource.Strip = func(obj client.Object) {
		if u, ok := obj.(*unstructured.Unstructured); ok {
			u.Object = map[string]any{
				"apiVersion": u.GetAPIVersion(), "kind": u.GetKind(), "metadata": u.Object["metadata"],
			}
		}
	}
	return &external{resource: resource}
}

type external struct {
	resource store.Resource
	// dispatched is true if its jobs are sent to worker clusters.
	dispatched bool
}

func (e *external) Table(t *store.Tracker) store.Objects {
	return store.NewTable[*unstructured.Unstructured](t, e.resource)
}

func (*external) Reads() []store.Resource { return nil }

// Job returns nil, so check isExternal before asking a kind for a job.
func (*external) Job(client.Object, Related) Job { return nil }

func isExternal(kind Kind) bool {
	_, is := kind.(*external)
	return is
}

// DispatchedExternal is External for a kind that is also sent to worker clusters. Its jobs are read whole.
func DispatchedExternal(resource store.Resource) Kind {
	return &external{resource: resource, dispatched: true}
}

// externalJob is the Dispatchable of such a job. Its metadata and spec go out, and all of its status comes back.
type externalJob struct {
	registry *Registry
	table    store.Objects
	object   *unstructured.Unstructured
}

func (r *Registry) externalJob(kind *registeredKind, obj client.Object) (Dispatchable, *model.Reason) {
	object, _ := obj.(*unstructured.Unstructured)
	managedBy, _, _ := unstructured.NestedString(object.Object, "spec", "managedBy")
	if managedBy != kueue.MultiKueueControllerName {
		return nil, notDispatchable("the job would run here too; create it again with spec.managedBy: " +
			kueue.MultiKueueControllerName)
	}
	return &externalJob{registry: r, table: kind.table, object: object}, nil
}

func (e *externalJob) Table() store.Objects                { return e.table }
func (e *externalJob) Objects() []client.Object            { return []client.Object{e.object} }
func (e *externalJob) Siblings() ([]*kueue.Workload, bool) { return nil, true }
func (e *externalJob) Renamable() bool                     { return true }
func (e *externalJob) Stopped(client.Object) bool          { return true }
func (e *externalJob) ProgressOf(client.Object) Progress   { return Progress{} }

func (e *externalJob) Follow(_, _ client.Object, _ *kueue.Workload) client.Object { return nil }

func (e *externalJob) Copy(_ client.Object, wlCopy *kueue.Workload) client.Object {
	remote := e.object.DeepCopy()
	delete(remote.Object, "status")
	unstructured.RemoveNestedField(remote.Object, "spec", "managedBy")
	MarkCopy(remote, wlCopy)
	return remote
}

func (e *externalJob) Mirror(t *loop.Turn, local, remote client.Object) bool {
	// The status may be how the job ended, which only its own controller can tell. So it outlasts the copy.
	if remote == nil {
		return true
	}
	next := WithStatusOf(e.object, remote)
	if next == nil {
		return true
	}
	return WriteMirror(t, e.registry.statusWrite(e.table, local, next))
}
