package engine

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/pending"
	"allot.dev/allot/pkg/internal/engine/state"
)

// localQueue is a LocalQueue, or the name of one that is missing but has workloads.
type localQueue struct {
	id model.LocalQueueID
	// spec and queue are nil if it is missing.
	spec      *model.LocalQueue
	queue     *clusterQueue
	namespace *namespace
	waiting   []*workload
	tally     state.Tally
	path      path

	account pending.Account
	// entered sums what has been admitted since the last step.
	entered *state.Tally
	touched bool
}

// path is where a LocalQueue's waiting workloads go: into a line, or nowhere, for a reason.
type path struct {
	into    *clusterQueue
	byUsage bool
	barrier model.Reason
}

type namespace struct {
	labels labels.Set
	locals []*localQueue
}

func (e *Engine) namespace(name string) *namespace {
	if e.namespaces[name] == nil {
		e.namespaces[name] = &namespace{}
	}
	return e.namespaces[name]
}

func (e *Engine) setNamespace(name string, spec *model.Namespace) {
	var set labels.Set
	if spec != nil {
		set = spec.Labels
	}
	if ns := e.namespace(name); !maps.Equal(ns.labels, set) {
		ns.labels = set
		for _, l := range ns.locals {
			e.route(l)
		}
	}
	e.forgetNamespace(name)
}

func (e *Engine) forgetNamespace(name string) {
	if ns := e.namespaces[name]; len(ns.labels)+len(ns.locals) == 0 {
		delete(e.namespaces, name)
	}
}

func (e *Engine) localQueue(id model.LocalQueueID) *localQueue {
	l := e.locals[id]
	if l == nil {
		l = &localQueue{id: id, namespace: e.namespace(id.Namespace)}
		e.locals[id], l.namespace.locals = l, append(l.namespace.locals, l)
		e.route(l)
	}
	return l
}

func (e *Engine) setLocalQueue(id model.LocalQueueID, spec *model.LocalQueue) {
	l := e.localQueue(id)
	old := l.spec
	l.spec = spec
	if spec != nil && (old == nil || !e.stepped) { // a follower's leader is still adding to the history
		e.openAccount(l)
	}
	if old != nil && spec != nil &&
		old.ClusterQueue == spec.ClusterQueue && old.Stopped == spec.Stopped && old.Weight == spec.Weight {
		e.weigh(l)
		return
	}
	if q := l.queue; q != nil {
		q.locals, l.queue = without(q.locals, l), nil
		e.touchQueue(q)
	}
	if spec != nil {
		l.queue = e.clusterQueue(spec.ClusterQueue)
		l.queue.locals = append(l.queue.locals, l)
		e.touchQueue(l.queue)
	}
	e.route(l)
	if e.weigh(l); l.path.byUsage {
		e.wake(l.queue.tree)
	}
	e.touchLocal(l)
}

// route finds a LocalQueue's path anew, and moves its waiting workloads if that has changed.
func (e *Engine) route(l *localQueue) {
	p := e.pathOf(l)
	if p == l.path {
		return
	}
	for _, w := range l.waiting {
		e.dequeue(w)
	}
	l.path = p
	for _, w := range l.waiting {
		if w.claim != nil {
			e.wake(w.claim.queue.tree)
		}
		e.enqueue(w)
	}
}

func (e *Engine) pathOf(l *localQueue) path {
	barred := func(cause model.Cause, format string, args ...any) path {
		return path{barrier: model.Reason{Verdict: model.Blocked, Cause: cause, Message: fmt.Sprintf(format, args...)}}
	}
	switch q := l.queue; {
	case l.id.Name == "":
		return barred(model.LocalQueueNotFound, "the job names no queue; set its label kueue.x-k8s.io/queue-name to a LocalQueue of its namespace")
	case l.spec == nil:
		return barred(model.LocalQueueNotFound,
			"LocalQueue %q does not exist in namespace %s; create it, or name another queue", l.id.Name, l.id.Namespace)
	case l.spec.Stopped:
		return barred(model.LocalQueueStopped, "LocalQueue %s is stopped; set its stopPolicy to None", l.id.Name)
	case q.Spec == nil:
		return barred(model.ClusterQueueNotFound,
			"LocalQueue %s names ClusterQueue %q, which does not exist; create it, or use another queue", l.id.Name, q.Name)
	case q.Inactive != nil:
		return barred(model.ClusterQueueInactive, "ClusterQueue %s is inactive: %s", q.Name, clause(q.Inactive.Message))
	case !q.Spec.Namespaces.Matches(l.namespace.labels):
		return barred(model.NamespaceNotSelected,
			"ClusterQueue %s does not select namespace %s; label the namespace, or change the queue's namespaceSelector",
			q.Name, l.id.Namespace)
	default:
		return path{into: q, byUsage: q.Spec.OrderByUsage && e.options.AdmissionFairSharing != nil}
	}
}

// without removes x, which is in the list, keeping the order.
func without[T comparable](list []T, x T) []T {
	i := slices.Index(list, x)
	return slices.Delete(list, i, i+1)
}
