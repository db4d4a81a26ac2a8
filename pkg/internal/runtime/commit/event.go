package commit

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"allot.dev/allot/pkg/internal/object/spelling"
	"allot.dev/allot/pkg/internal/runtime/store"
)

const (
	// maxEvents is how many Events may wait. Beyond it the oldest are dropped.
	maxEvents = 512
	// maxEventMessage is what the events.k8s.io API allows.
	maxEventMessage = 1024
)

// eventTable is never watched: it only tells the sender where Events go.
var eventTable = store.NewTable[*corev1.Event](nil, store.Resource{
	Kind:   corev1.SchemeGroupVersion.WithKind("Event"),
	Plural: "events",
})

// Publish queues an Event. It is sent once at most, and not at all if newer ones crowd it out.
func (p *Pipeline) Publish(now time.Time, note Note) {
	if p.home != nil {
		p.home.Publish(now, note)
		return
	}
	if p.Depth(Events) >= maxEvents {
		p.lanes[Events].take(func(flow) bool { return true })
	}

	// The count keeps apart the Events of one turn, which all have the same time.
	p.events++
	about := note.Object
	prefix := strings.TrimRight(spelling.Clip(about.GetName(), 200), ".-")
	name := fmt.Sprintf("%s.%x%04x", prefix, now.UnixNano(), p.events&0xffff)

	apiVersion, kind := note.Table.Resource().Kind.ToAPIVersionAndKind()
	// Kubernetes keeps the Events of cluster-wide objects in the default namespace.
	namespace := cmp.Or(about.GetNamespace(), metav1.NamespaceDefault)
	event := &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		InvolvedObject: corev1.ObjectReference{
			APIVersion: apiVersion,
			Kind:       kind,
			Namespace:  about.GetNamespace(),
			Name:       about.GetName(),
			UID:        about.GetUID(),
		},
		Type:           corev1.EventTypeNormal,
		Reason:         note.Reason,
		Message:        spelling.Clip(note.Message, maxEventMessage),
		Source:         corev1.EventSource{Component: "allot"},
		FirstTimestamp: metav1.NewTime(now),
		LastTimestamp:  metav1.NewTime(now),
		Count:          1,
	}
	if note.Warning {
		event.Type = corev1.EventTypeWarning
	}
	p.enqueue(nil, Write{Lane: Events, Verb: Create, Table: eventTable, New: event})
}
