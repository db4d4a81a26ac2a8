package jobs

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	// discoveryTimeout is how long a request may wait for the loop to hear of its kind's CRD.
	discoveryTimeout  = 3 * time.Second
	discoveryInterval = 20 * time.Millisecond
)

// Directory tells the webhooks, which run beside the loop, which kinds it manages.
// The zero value is empty and ready for use, by any goroutine.
type Directory struct {
	// kinds has a directoryEntry for each GroupKind that the loop has decided on.
	kinds sync.Map
	// behind is true while there are CRDs that the loop has yet to look at.
	behind atomic.Bool
}

// directoryEntry has no kind if the loop has decided not to manage it.
type directoryEntry struct{ kind Kind }

// Await returns the kind, or nil if it is not managed. It is an error if that is not known soon.
func (d *Directory) Await(ctx context.Context, name schema.GroupKind) (Kind, error) {
	err := awaitDiscovery(ctx, func() bool {
		_, decided := d.kinds.Load(name)
		return decided
	})
	if err != nil {
		return nil, err
	}
	if kind := d.kind(name); !isExternal(kind) {
		return kind, nil
	}
	return nil, nil
}

// CatchUp waits until Follows can be trusted. Before that a child could be taken for a job of its own, and held with
// nobody to resume it. It is an error if that is not soon.
func (d *Directory) CatchUp(ctx context.Context) error {
	return awaitDiscovery(ctx, func() bool { return !d.behind.Load() })
}

// Follows reports whether jobs of the kind are queued, by us or by an external controller.
func (d *Directory) Follows(name schema.GroupKind) bool { return d.kind(name) != nil }

func (d *Directory) kind(name schema.GroupKind) Kind {
	value, _ := d.kinds.Load(name)
	entry, _ := value.(directoryEntry)
	return entry.kind
}

func awaitDiscovery(ctx context.Context, done func() bool) error {
	condition := func(context.Context) (bool, error) { return done(), nil }
	return wait.PollUntilContextTimeout(ctx, discoveryInterval, discoveryTimeout, true, condition)
}
