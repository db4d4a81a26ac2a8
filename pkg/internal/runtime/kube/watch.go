package kube

import (
	"context"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"allot.dev/allot/pkg/internal/runtime/store"
)

// pageSize bounds how many objects of a list are in memory whole.
const pageSize = 500

// Watch implements loop.Server. It uses a bare reflector: an informer would keep a second copy
// of every object, and does not say at which version a list was read.
func (s *Server) Watch(
	ctx context.Context, table store.Objects, listed func([]client.Object, string), changed func(client.Object, bool),
) {
	s.watch(ctx, relay{table, listed, changed}, func(error) {})
}

// watch runs a reflector until ctx ends. It calls failed when a list or a watch cannot be made, and tries again.
func (s *Server) watch(ctx context.Context, to relay, failed func(error)) {
	table := to.table
	resource := table.Resource()
	c, err := s.client(clientKey{table: table})
	if err != nil {
		failed(err)
		log.FromContext(ctx).Error(err, "Cannot watch", "kind", resource.Kind.Kind)
		return
	}
	ctx = logr.NewContext(ctx, logr.New(untilEnded{log.FromContext(ctx), ctx.Err}))

	get := func(options metav1.ListOptions) *rest.Request {
		options.LabelSelector = resource.Labels
		options.FieldSelector = resource.Fields
		// Left alone, a reflector accepts a list from a cache, which may lack the latest reservations.
		if !options.Watch || options.SendInitialEvents != nil {
			options.ResourceVersion = ""
		}
		request := c.Get().NamespaceIfScoped(resource.Namespace, resource.Namespace != "")
		return request.Resource(resource.Plural).VersionedParams(&options, metav1.ParameterCodec)
	}
	source := &cache.ListWatch{
		// The reflector lists where the server cannot stream a list. The context that it passes never ends.
		ListWithContextFunc: func(_ context.Context, options metav1.ListOptions) (runtime.Object, error) {
			page, err := shrinkPage(table, get(options).Do(ctx))
			if err != nil && !apierrors.IsResourceExpired(err) {
				failed(err)
			}
			return page, err
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.Watch = true
			events, err := get(options).Watch(ctx)
			if err != nil && !listHelps(err, options) {
				failed(err)
			}
			return events, err
		},
	}

	reflector := cache.NewReflectorWithOptions(source, store.Blank(table), to,
		cache.ReflectorOptions{Name: resource.Plural})
	reflector.WatchListPageSize = pageSize
	reflector.RunWithContext(ctx)
}

// listHelps reports whether the reflector will get past a watch's error with a plain list: the watch began too far
// back, or the server cannot stream a list.
func listHelps(err error, options metav1.ListOptions) bool {
	answered := apierrors.ReasonForError(err) != metav1.StatusReasonUnknown
	return apierrors.IsResourceExpired(err) || options.SendInitialEvents != nil && answered
}

// shrinkPage does for a page of a list what the Transformer does for a streamed one.
func shrinkPage(table store.Objects, result rest.Result) (runtime.Object, error) {
	items, position, err := readList(table, result)
	if err != nil {
		return nil, err
	}
	page := &metainternalversion.List{ListMeta: position}
	for _, item := range items {
		page.Items = append(page.Items, shrunk{table.Shrink(item)})
	}
	return page, nil
}

// relay is the reflector's store. It keeps nothing, and passes each call on.
type relay struct {
	table   store.Objects
	listed  func([]client.Object, string)
	changed func(obj client.Object, deleted bool)
}

var _ cache.TransformingStore = relay{}

func (r relay) Add(item any) error { return r.Update(item) }

func (r relay) Update(item any) error {
	r.changed(stripped(r.table, item), false)
	return nil
}

func (r relay) Delete(item any) error {
	r.changed(stripped(r.table, item), true)
	return nil
}

func (r relay) Resync() error { return nil }

func (r relay) Replace(items []any, version string) error {
	list := make([]client.Object, len(items))
	for i, item := range items {
		done, _ := item.(shrunk) // every item has been through shrinkPage or the Transformer
		list[i] = done.Object
	}
	r.listed(list, version)
	return nil
}

// shrunk is an item of a list, in the form that its table keeps.
type shrunk struct{ client.Object }

// Transformer shrinks a streamed list as it arrives, so that it is never in memory whole.
func (r relay) Transformer() cache.TransformFunc {
	return func(item any) (any, error) { return shrunk{r.table.Shrink(stripped(r.table, item))}, nil }
}

// stripped returns a decoded item without what the manager does not need.
func stripped(table store.Objects, item any) client.Object {
	obj, _ := item.(client.Object) // the decoder has made it of the table's type
	strip(table, obj)
	return obj
}
