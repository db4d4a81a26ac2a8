package faults

import (
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/pkg/internal/runtime/store"
)

// watch is a list of some objects, and a place in their history.
type watch struct {
	resource store.Resource
	labels   labels.Selector
	fields   fields.Selector
	from     *collection
	// list was read at version, when the history had start changes. Of the history, next is the first not yet sent.
	list        []client.Object
	version     string
	start, next int
}

func (s *server) watch(resource store.Resource) *watch {
	c := s.collection(resource.Kind.Kind)
	w := &watch{
		resource: resource, labels: must(labels.Parse(resource.Labels)), fields: must(fields.ParseSelector(resource.Fields)),
		from: c, version: strconv.Itoa(s.version), start: len(c.history), next: len(c.history),
	}
	for _, obj := range c.objects {
		if w.selects(obj) {
			w.list = append(w.list, decoded(resource, obj))
		}
	}
	return w
}

func (w *watch) behind() bool { return w.next < len(w.from.history) }

// receive returns the next event, or nil if there is none. An object that is no longer selected counts as deleted.
func (w *watch) receive() (obj client.Object, gone bool) {
	for w.behind() {
		c := w.from.history[w.next]
		w.next++
		if w.selects(c.new) {
			return decoded(w.resource, c.new), false
		} else if w.selects(c.old) {
			last := decoded(w.resource, c.old)
			last.SetResourceVersion(strconv.Itoa(c.version))
			return last, true
		}
	}
	return nil, false
}

func (w *watch) selects(obj client.Object) bool {
	if obj == nil || !w.labels.Matches(labels.Set(obj.GetLabels())) {
		return false
	}
	pod, ok := obj.(*corev1.Pod)
	return !ok || w.fields.Matches(fields.Set{"status.phase": string(pod.Status.Phase), "spec.nodeName": pod.Spec.NodeName})
}

// decoded returns the manager's own copy of a stored object.
func decoded(resource store.Resource, stored client.Object) client.Object {
	obj := clone(stored)
	if resource.Strip != nil {
		resource.Strip(obj)
	}
	return obj
}
