package health

import (
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"allot.dev/allot/pkg/internal/controller/multicluster/workers"
	"allot.dev/allot/pkg/internal/runtime/loop"
)

// MissingKind is a kind of job that a connected worker cannot take.
type MissingKind struct {
	Kind, Resource string
	Why            KindFault
}

// KindFault is why a kind is missing, in a few words.
type KindFault string

// The faults of a kind.
const (
	NoCRD      KindFault = "no CRD"
	NoRight    KindFault = "no right"
	Unreadable KindFault = "cannot be listed"
)

// MissingKinds returns those found so far. They are settled once every kind has been listed, or has failed.
func MissingKinds(w *workers.Worker) (missing []MissingKind, settled bool) {
	settled = true
	for _, kind := range w.Kinds() {
		table := w.Jobs(kind)
		resource := schema.GroupResource{Group: kind.Group, Resource: table.Resource().Plural}
		lack := MissingKind{Kind: kind.Kind, Resource: resource.String(), Why: Unreadable}
		switch err := w.Current(table); {
		case err == nil:
			continue
		case errors.Is(err, loop.ErrNotListed):
			settled = false
			continue
		case apierrors.IsNotFound(err):
			lack.Why = NoCRD
		case apierrors.IsForbidden(err):
			lack.Why = NoRight
		}
		missing = append(missing, lack)
	}
	return missing, settled
}

// HidesQueues reports whether a worker is connected, but does not let the manager read its queues.
func HidesQueues(w *workers.Worker) bool {
	state, _ := w.State()
	return state == workers.Connected &&
		(apierrors.IsForbidden(w.Current(w.ClusterQueues)) || apierrors.IsForbidden(w.Current(w.LocalQueues)))
}
