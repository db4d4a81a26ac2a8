package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/convert"
	"allot.dev/allot/pkg/internal/object/quantity"
	"allot.dev/allot/pkg/internal/runtime/kube"
)

const pageSize = 500

// Query selects objects of one kind. Empty fields select all. Name takes the place of Fields.
type Query struct {
	Kind                            schema.GroupKind
	Namespace, Name, Labels, Fields string
}

// Named returns the query for one object.
func Named(kind schema.GroupKind, namespace, name string) Query {
	return Query{Kind: kind, Namespace: namespace, Name: name}
}

// List returns a query's objects. Those of an older Kueue are converted.
func (c Cluster) List(ctx context.Context, query Query) ([]*Entry, error) {
	mapping, err := c.Client.RESTMapper().RESTMapping(query.Kind)
	if err != nil {
		return nil, err
	}
	options := client.ListOptions{Namespace: query.Namespace, Limit: pageSize}
	var labelsErr, fieldsErr error
	options.LabelSelector, labelsErr = labels.Parse(query.Labels)
	options.FieldSelector, fieldsErr = fields.ParseSelector(query.Fields)
	if err := cmp.Or(labelsErr, fieldsErr); err != nil {
		return nil, fmt.Errorf("invalid selector: %w", err)
	}

	if query.Name != "" {
		options.FieldSelector = fields.OneTermEqualSelector(metav1.ObjectNameField, query.Name)
	}
	var entries []*Entry
	empty := &unstructured.UnstructuredList{}
	empty.SetGroupVersionKind(mapping.GroupVersionKind)
	err = Pages(ctx, c.Client, empty, options, func(page *unstructured.UnstructuredList) error {
		for i := range page.Items {
			e, err := stored(&page.Items[i])
			if err != nil {
				return fmt.Errorf("reading %s: %w", e.Ref(), err)
			}
			entries = append(entries, e)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return entries, nil
}

func stored(content *unstructured.Unstructured) (*Entry, error) {
	unstructured.RemoveNestedField(content.Object, "metadata", "managedFields")
	if content.GroupVersionKind().Group == kueue.GroupVersion.Group {
		_ = convert.To(kueue.GroupVersion.String(), content) // a version that we do not know stays unstructured
	}
	if content.GroupVersionKind().GroupKind() == KindOf[*corev1.Node]() {
		quantity.Screen(content.Object) // amounts that would take hours to add up count as none
	}

	e := &Entry{Object: content, Stored: content, Kind: content.GroupVersionKind()}
	typed := blank(e.Kind)
	if typed == nil {
		return e, nil
	}
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(content.Object, typed)
	if err != nil {
		kube.MarkMalformed(content.Object)
		typed = blank(e.Kind)
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(content.Object, typed)
	}
	e.Object, e.Stored = typed, typed
	return e, err
}

// Pages lists objects, options.Limit at a time. Each page begins as a copy of the empty one.
//
// The API server forgets a list's version when etcd is compacted, by default after 5 to 10 minutes. It then offers to
// go on at the latest version, and that will do: no object comes twice, and no two kinds are read at the same version
// anyway.
func Pages[L client.ObjectList](
	ctx context.Context, c client.Reader, empty L, options client.ListOptions, each func(L) error,
) error {
	for {
		page, _ := empty.DeepCopyObject().(L)
		err := c.List(ctx, page, &options)
		if expired, ok := errors.AsType[*apierrors.StatusError](err); ok && apierrors.IsResourceExpired(err) {
			if rest := expired.ErrStatus.Continue; rest != "" && rest != options.Continue {
				options.Continue = rest
				continue
			}
		}
		if err == nil {
			err = each(page)
		}
		options.Continue = page.GetContinue()
		if err != nil || options.Continue == "" {
			return err
		}
	}
}
