package snapshot

import (
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/pkg/internal/object/config"
)

// Stored is an object as the API server has it. It must have a UID, a version and a time of creation.
type Stored struct {
	Kind   schema.GroupVersionKind
	Object client.Object
}

// OfManager returns the snapshot that a running manager makes of some of its own objects, which it only reads.
func OfManager(now time.Time, options config.Options, objects []Stored) *Snapshot {
	s := empty(now)
	s.Live = true
	s.Options = options
	s.Configuration = &Configuration{Settings: config.Settings{Options: options}, Given: true, OwnedByAllot: true}
	s.podLevelDropped = options.Resources.PodLevelDropped
	for _, o := range objects {
		s.put(&Entry{Object: o.Object, Stored: o.Object, Kind: o.Kind})
	}
	s.assumeNamespaces()
	return s
}

// Only returns the snapshot with just some of its entries.
func (s *Snapshot) Only(keep func(*Entry) bool) *Snapshot {
	next := s.clone()
	for _, entries := range next.entries {
		maps.DeleteFunc(entries, func(_ types.NamespacedName, e *Entry) bool { return !keep(e) })
	}
	return next
}
