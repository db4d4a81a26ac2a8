package jobs

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/pkg/internal/runtime/store"
)

// discoveryPatience is how long a request may wait for the loop to hear of its kind's CRD.
const discoveryPatience = 3 * time.Second

// Directory tells the webhooks, which run beside the loop, which kinds it manages.
// The zero value is empty and ready for use.
type Directory struct {
	kinds sync.Map
	// behind is true while there are CRDs that the loop has yet to look at.
	behind atomic.Bool
}

type listing struct{ kind Kind }

// Await returns the kind, or nil if it is not managed. It is an error if that is not known soon.
func (d *Directory) Await(ctx context.Context, name schema.GroupKind) (Kind, error) {
	var found listing
	err := wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, discoveryPatience, true, func(context.Context) (bool, error) {
		value, known := d.kinds.Load(name)
		found, _ = value.(listing)
		return known, nil
	})
	if isExternal(found.kind) {
		return nil, err
	}
	return found.kind, err
}

// CatchUp waits until Follows can be trusted. Before that a child could be taken for a job of its
// own, and held with nobody to resume it. It is an error if that is not soon.
func (d *Directory) CatchUp(ctx context.Context) error {
	return wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, discoveryPatience, true, func(context.Context) (bool, error) {
		return !d.behind.Load(), nil
	})
}

// Follows reports whether jobs of the kind are queued, by us or by an external controller.
func (d *Directory) Follows(name schema.GroupKind) bool {
	value, _ := d.kinds.Load(name)
	found, _ := value.(listing)
	return found.kind != nil
}

// External returns the kind of jobs whose Workloads another controller makes. We read them only to
// know that their children are paid for.
func External(resource store.Resource) Kind {
	resource.Strip = func(obj client.Object) {
		if u, ok := obj.(*unstructured.Unstructured); ok {
			u.Object = map[string]any{"apiVersion": u.GetAPIVersion(), "kind": u.GetKind(), "metadata": u.Object["metadata"]}
		}
	}
	return &external{resource}
}

type external struct{ resource store.Resource }

func (e *external) Table(t *store.Tracker) store.Objects {
	return store.NewTable[*unstructured.Unstructured](t, e.resource)
}
func (*external) Reads() []store.Resource        { return nil }
func (*external) Job(client.Object, Related) Job { return nil }

func isExternal(kind Kind) bool {
	_, is := kind.(*external)
	return is
}
