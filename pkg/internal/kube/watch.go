package kube

import (
	"context"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"allot.dev/allot/pkg/internal/store"
)

// Watch implements loop.Server. It uses a bare reflector: an informer would keep a second copy
// of every object, and does not say at which version a list was read.
func (s *Server) Watch(ctx context.Context, table store.Objects, listed func([]client.Object, string), changed func(client.Object, bool)) {
	resource := table.Resource()
	c, err := s.client(use{table: table})
	if err != nil {
		log.FromContext(ctx).Error(err, "Cannot watch", "kind", resource.Kind.Kind)
		return
	}
	source := cache.NewFilteredListWatchFromClient(c, resource.Plural, metav1.NamespaceAll, func(options *metav1.ListOptions) {
		options.LabelSelector, options.FieldSelector = resource.Labels, resource.Fields
		// A reflector settles for a list from a cache, which may lack the latest reservations.
		if !options.Watch || options.SendInitialEvents != nil {
			options.ResourceVersion = ""
		}
	})
	ctx = logr.NewContext(ctx, logr.New(untilEnded{log.FromContext(ctx), ctx.Err}))
	cache.NewReflectorWithOptions(source, store.Blank(table), relay{table, listed, changed},
		cache.ReflectorOptions{Name: resource.Plural}).RunWithContext(ctx)
}

// relay passes on what a reflector would store.
type relay struct {
	table   store.Objects
	listed  func([]client.Object, string)
	changed func(obj client.Object, deleted bool)
}

var _ cache.TransformingStore = relay{}

func (r relay) Add(item any) error    { r.changed(r.object(item), false); return nil }
func (r relay) Update(item any) error { r.changed(r.object(item), false); return nil }
func (r relay) Delete(item any) error { r.changed(r.object(item), true); return nil }
func (r relay) Resync() error         { return nil }

func (r relay) Replace(items []any, version string) error {
	list := make([]client.Object, len(items))
	for i, item := range items {
		if done, streamed := item.(shrunk); streamed {
			list[i] = done.Object
		} else {
			list[i] = r.object(item)
		}
	}
	r.listed(list, version)
	return nil
}

// shrunk marks an object that the Transformer has seen.
type shrunk struct{ client.Object }

// Transformer shrinks a streamed list as it arrives, so that it is never in memory whole.
func (r relay) Transformer() cache.TransformFunc {
	return func(item any) (any, error) { return shrunk{r.table.Shrink(r.object(item))}, nil }
}

func (r relay) object(item any) client.Object {
	obj, _ := item.(client.Object) // the reflector has checked the type
	strip(r.table, obj)
	return obj
}
