package queues

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/pending"
	"allot.dev/allot/pkg/internal/engine/state"
)

// LocalQueue is a LocalQueue, or the name of one that is missing but has workloads.
type LocalQueue struct {
	ID model.LocalQueueID
	// Spec and ClusterQueue are nil if it is missing.
	Spec         *model.LocalQueue
	ClusterQueue *ClusterQueue
	// Waiting has its workloads without an admission, in no order. Tally sums the others.
	Waiting []*Workload
	Tally   state.Tally
	Route   Route

	// Account and History are kept by admission fair sharing. History is replaced, never changed, so it can be shared.
	Account pending.Account
	History *model.History

	namespace *namespace
	// touched is true while it is in touched.localQueues.
	touched bool
}

// Route is where a LocalQueue's waiting workloads go: into a line, or nowhere because of a Barrier.
type Route struct {
	Into *ClusterQueue
	// Account, if set, orders them in that line.
	Account *pending.Account
	// Grouped is true if that line tells users apart.
	Grouped bool
	Barrier Barrier
}

// Barrier is a mistake that keeps a LocalQueue's workloads out of every line.
type Barrier struct {
	Cause model.Cause
	// ClusterQueue is set if the fault is with that queue, and Inactive if it has said why.
	ClusterQueue, Inactive string
}

type namespace struct {
	labels      labels.Set
	localQueues []*LocalQueue
}

func (s *Set) namespace(name string) *namespace {
	if s.namespaces[name] == nil {
		s.namespaces[name] = &namespace{}
	}
	return s.namespaces[name]
}

func (s *Set) setNamespace(name string, set labels.Set) {
	ns := s.namespace(name)
	if !maps.Equal(ns.labels, set) {
		ns.labels = set
		for _, l := range ns.localQueues {
			s.reroute(l)
		}
	}
	s.forgetNamespace(name)
}

// forgetNamespace drops a namespace that has neither labels nor queues.
func (s *Set) forgetNamespace(name string) {
	if ns := s.namespaces[name]; len(ns.labels)+len(ns.localQueues) == 0 {
		delete(s.namespaces, name)
	}
}

// localQueue returns the queue with that ID, which starts out missing.
func (s *Set) localQueue(id model.LocalQueueID) *LocalQueue {
	l := s.localQueues[id]
	if l == nil {
		l = &LocalQueue{ID: id, namespace: s.namespace(id.Namespace)}
		s.localQueues[id] = l
		l.namespace.localQueues = append(l.namespace.localQueues, l)
		s.reroute(l)
	}
	return l
}

// setLocalQueue sets a LocalQueue, or with nil deletes it.
func (s *Set) setLocalQueue(id model.LocalQueueID, spec *model.LocalQueue) {
	l := s.localQueue(id)
	old := l.Spec
	l.Spec = spec

	edited := old == nil || spec == nil ||
		old.ClusterQueue != spec.ClusterQueue || old.Stopped != spec.Stopped || old.Weight != spec.Weight
	if edited {
		s.relink(l)
		s.reroute(l)
		s.TouchLocalQueue(l)
	}
	for _, o := range s.Policies.Observers {
		o.LocalQueueSet(l, old)
	}
	if edited && l.Route.Account != nil { // its weight may have changed the order
		s.Agenda.Wake(l.ClusterQueue.Tree)
	}
}

// relink moves a LocalQueue to the ClusterQueue that its spec names.
func (s *Set) relink(l *LocalQueue) {
	if q := l.ClusterQueue; q != nil {
		q.LocalQueues = without(q.LocalQueues, l)
		l.ClusterQueue = nil
		s.touchClusterQueue(q)
	}
	if l.Spec != nil {
		q := s.clusterQueue(l.Spec.ClusterQueue)
		q.LocalQueues = append(q.LocalQueues, l)
		l.ClusterQueue = q
		s.touchClusterQueue(q)
	}
}

// reroute works out a LocalQueue's route anew, and moves its waiting workloads if that has changed.
func (s *Set) reroute(l *LocalQueue) {
	route := Route{Barrier: l.barrier()}
	if route.Barrier.Cause == "" {
		q := l.ClusterQueue
		route = Route{Into: q, Account: s.Policies.account(l), Grouped: q.Grouping != nil}
	}
	if route == l.Route {
		return
	}

	for _, w := range l.Waiting {
		s.dequeue(w)
	}
	l.Route = route
	for _, w := range l.Waiting {
		if w.Claim != nil { // it may be in a queue that the workload can no longer enter
			s.Agenda.Wake(w.Claim.ClusterQueue.Tree)
		}
		s.Enqueue(w)
	}
}

// barrier returns the first mistake on the way to a ClusterQueue, or the zero value.
func (l *LocalQueue) barrier() Barrier {
	switch q := l.ClusterQueue; {
	case l.ID.Name == "" || l.Spec == nil:
		return Barrier{Cause: model.LocalQueueNotFound}
	case l.Spec.Stopped:
		return Barrier{Cause: model.LocalQueueStopped}
	case q.Spec == nil:
		return Barrier{Cause: model.ClusterQueueNotFound, ClusterQueue: q.Name}
	case q.Inactive != nil:
		return Barrier{Cause: model.ClusterQueueInactive, ClusterQueue: q.Name, Inactive: q.Inactive.Message}
	case !q.Spec.Namespaces.Matches(l.namespace.labels):
		return Barrier{Cause: model.NamespaceNotSelected, ClusterQueue: q.Name}
	}
	return Barrier{}
}

// without removes x, which is in the list, and keeps the order.
func without[T comparable](list []T, x T) []T {
	i := slices.Index(list, x)
	return slices.Delete(list, i, i+1)
}
