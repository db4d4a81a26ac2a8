package kube

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/pkg/internal/runtime/store"
)

// readList returns the items of a reply to a LIST, each as a watch would have delivered it.
func readList(table store.Objects, result rest.Result) ([]client.Object, metav1.ListMeta, error) {
	_, untyped := table.Example().(*unstructured.Unstructured)
	list, err := decodeList(result, untyped)
	if err != nil {
		return nil, metav1.ListMeta{}, err
	}
	position, err := meta.ListAccessor(list)
	if err != nil {
		return nil, metav1.ListMeta{}, fmt.Errorf("the reply to a list is a %T", list)
	}

	var items []client.Object
	err = meta.EachListItemWithAlloc(list, func(item runtime.Object) error {
		if !untyped {
			item.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
		}
		items = append(items, stripped(table, item))
		return nil
	})
	listMeta := metav1.ListMeta{ResourceVersion: position.GetResourceVersion(), Continue: position.GetContinue()}
	return items, listMeta, err
}

func decodeList(result rest.Result, untyped bool) (runtime.Object, error) {
	if !untyped {
		return result.Get()
	}
	// Left to choose, the decoder takes a list of a kind that it does not know for one object.
	list := &unstructured.UnstructuredList{}
	return list, result.Into(list)
}
