package jobs

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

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
	return &external{resource}
}

type external struct{ resource store.Resource }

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
