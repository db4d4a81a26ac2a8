package review

import (
	"cmp"
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// liveRelated implements jobs.Related for one request. After a failed read, no answer may be trusted.
type liveRelated struct {
	get   func(client.ObjectKey, client.Object) error
	list  func(client.ObjectList, string) error
	reads []store.Resource
	err   error
}

func (r *Reviewer) related(ctx context.Context, kind jobs.Kind) *liveRelated {
	return &liveRelated{
		reads: kind.Reads(),
		get:   func(key client.ObjectKey, obj client.Object) error { return r.Live.Get(ctx, key, obj) },
		list: func(list client.ObjectList, namespace string) error {
			return r.Live.List(ctx, list, client.InNamespace(namespace))
		},
	}
}

func (r *liveRelated) versioned(kind schema.GroupKind) (schema.GroupVersionKind, bool) {
	at := slices.IndexFunc(r.reads, func(resource store.Resource) bool { return resource.Kind.GroupKind() == kind })
	if at < 0 {
		return schema.GroupVersionKind{}, false
	}
	return r.reads[at].Kind, true
}

func (r *liveRelated) Get(kind schema.GroupKind, key store.Key) *unstructured.Unstructured {
	versioned, read := r.versioned(kind)
	if !read || key.Name == "" {
		return nil
	}
	obj := &unstructured.Unstructured{}
	obj.SetGroupVersionKind(versioned)
	if err := r.get(key, obj); err != nil {
		r.err = cmp.Or(r.err, client.IgnoreNotFound(err))
		return nil
	}
	return obj
}

func (r *liveRelated) Owned(kind schema.GroupKind, owner client.Object) []*unstructured.Unstructured {
	versioned, read := r.versioned(kind)
	if !read || owner.GetResourceVersion() == "" {
		return nil
	}
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(versioned)
	r.err = cmp.Or(r.err, r.list(list, owner.GetNamespace()))
	var owned []*unstructured.Unstructured
	for i := range list.Items {
		if metav1.IsControlledBy(&list.Items[i], owner) {
			owned = append(owned, &list.Items[i])
		}
	}
	return owned
}
