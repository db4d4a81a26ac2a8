package multicluster

import (
	"errors"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/multicluster/workers"
	"allot.dev/allot/pkg/internal/runtime/loop"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// roster watches all the workers for the Workloads that wait for one, so that each of those need watch only it.
type roster struct {
	set   *workers.Set
	rooms *rooms
	// state sums up which workers can be used, and for what.
	state string
	// unsettled is true while a worker has yet to be heard from.
	unsettled bool
	changed   *store.Signals[rosterChange]
}

type rosterChange uint8

const (
	clustersChanged rosterChange = iota
	stateChanged
	settledChanged
)

func newRoster(l *loop.Loop, set *workers.Set, rooms *rooms) *roster {
	r := &roster{set: set, rooms: rooms, unsettled: true, changed: store.NewSignals[rosterChange](l.Tracker)}
	set.Clusters.OnChange(func(_, _ *kueue.MultiKueueCluster) { r.changed.Raise(clustersChanged) })
	l.Spawner("Roster", func(store.Key) loop.Task { return r.run }).Ensure(store.Key{})
	return r
}

func (r *roster) run(*loop.Turn) bool {
	r.changed.Await(clustersChanged)
	unsettled := !r.known()
	for _, key := range r.set.Clusters.Keys() {
		if r.set.Get(key.Name) == nil {
			unsettled = true
		}
	}

	all := r.set.All()
	r.rooms.follow(all)
	var state strings.Builder
	for _, w := range all {
		fmt.Fprint(&state, "\n", w.Name, w.Retired(), w.HonoursGates(), w.LocalName(""))
		tables := []store.Objects{w.Workloads, w.ClusterQueues, w.LocalQueues}
		for _, kind := range w.Kinds() {
			tables = append(tables, w.Jobs(kind))
		}
		// A worker that has lost its link may get tables that nobody will list.
		reach, _ := w.State()
		for _, table := range tables {
			err := w.Current(table)
			unlisted := errors.Is(err, loop.ErrNotListed)
			unsettled = unsettled || unlisted && reach != workers.Unreachable
			fmt.Fprint(&state, err == nil, unlisted, apierrors.IsNotFound(err) || apierrors.IsForbidden(err))
		}
	}

	if state.String() != r.state {
		r.state = state.String()
		r.changed.Raise(stateChanged)
	}
	if unsettled != r.unsettled {
		r.unsettled = unsettled
		r.changed.Raise(settledChanged)
	}
	return true
}

// await wakes the reader when a worker comes or goes, or gains or loses the use of a table.
func (r *roster) await() { r.changed.Await(stateChanged) }

// known reports whether the clusters and their configs have been read.
func (r *roster) known() bool { return r.set.Clusters.Listed() && r.set.Configs.Listed() }

// connecting reports whether any worker has yet to be heard from, and wakes the reader when that changes.
func (r *roster) connecting() bool {
	r.changed.Await(settledChanged)
	return r.unsettled
}

// expects reports whether a cluster that has no worker is about to get one.
func (r *roster) expects(name string) bool {
	return !r.known() || r.set.Get(name) == nil && r.set.Clusters.Spec(store.Key{Name: name}) != nil
}
