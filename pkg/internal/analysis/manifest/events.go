package manifest

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/translate"
)

// translators has a row for each kind that sets up the engine.
var translators = map[schema.GroupVersionKind]func(*Object) (model.Event, error){
	corev1.SchemeGroupVersion.WithKind("Namespace"): decodeWith(translate.Namespace),
	kueue.GroupVersion.WithKind("ResourceFlavor"):   decodeWith(translate.Flavor),
	corev1.SchemeGroupVersion.WithKind("Node"):      decodeWith(translate.Node),
	kueue.GroupVersion.WithKind("Topology"):         decodeWith(translate.Topology),
	kueue.GroupVersion.WithKind("AdmissionCheck"):   decodeWith(translate.Check),
	kueue.GroupVersion.WithKind("Cohort"):           decodeWith(translate.Cohort),
	kueue.GroupVersion.WithKind("ClusterQueue"):     decodeWith(translate.ClusterQueue),
	kueue.GroupVersion.WithKind("LocalQueue"):       decodeWith(translate.LocalQueue),
	allot.GroupVersion.WithKind("QueuePolicy"):      decodeWith(translate.QueuePolicy),
}

func decodeWith[T any, E model.Event](translate func(*T) E) func(*Object) (model.Event, error) {
	return func(o *Object) (model.Event, error) {
		typed := new(T)
		if err := o.Into(typed); err != nil {
			return nil, err
		}
		return translate(typed), nil
	}
}

// Events returns what sets up an engine with the objects' queues, or the first thing that the API
// server would refuse. A namespace that is only referred to has its name as its only label.
// Of two objects with one name the later counts, as it would with kubectl apply.
func Events(objects []*Object) ([]model.Event, error) {
	var implied, events []model.Event
	for _, o := range objects {
		if o.GetKind() == "Workload" {
			continue
		}
		if err := o.Valid(); err != nil {
			return nil, err
		}
		translator := translators[o.GroupVersionKind()]
		if translator == nil {
			continue
		}
		event, err := translator(o)
		if err != nil {
			return nil, err
		}
		events = append(events, event)
		if name := o.GetNamespace(); name != "" {
			implied = append(implied, translate.Namespace(Namespace(name)))
		}
	}
	return append(implied, events...), nil
}

// Namespace returns a namespace of which only the name is known.
func Namespace(name string) *corev1.Namespace {
	ns := &corev1.Namespace{}
	ns.Name = name
	ns.Labels = map[string]string{corev1.LabelMetadataName: name}
	return ns
}

// All returns the objects of one kind, in its Go type.
func All[T any](objects []*Object, kind schema.GroupVersionKind) ([]*T, error) {
	var all []*T
	for _, o := range objects {
		if o.GroupVersionKind() == kind {
			typed := new(T)
			if err := o.Into(typed); err != nil {
				return nil, err
			}
			all = append(all, typed)
		}
	}
	return all, nil
}
