package rehearsal

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"allot.dev/allot/pkg/internal/analysis/snapshot"
)

// reader lets the webhooks read a snapshot.
type reader struct{ *snapshot.Snapshot }

func (r reader) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	kind, err := apiutil.GVKForObject(into, snapshot.Scheme)
	if err != nil {
		return err
	}
	e := r.Find(kind.GroupKind(), key.Namespace, key.Name)
	if e == nil {
		return apierrors.NewNotFound(schema.GroupResource{Group: kind.Group, Resource: kind.Kind}, key.Name)
	}
	raw, err := json.Marshal(snapshot.Unstructured(e.Object))
	if err != nil {
		return err
	}
	return json.Unmarshal(raw, into)
}

// List finds nothing: webhooks list only a running job's children, and none are played.
func (reader) List(context.Context, client.ObjectList, ...client.ListOption) error { return nil }
