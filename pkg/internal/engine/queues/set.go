package queues

import (
	"iter"
	"maps"

	"allot.dev/allot/pkg/internal/engine/looprule"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/state"
)

// Set holds all queues and their workloads.
type Set struct {
	Options model.Options
	// Cache has the configuration, and the ledgers of quota and of nodes.
	Cache  *state.Cache
	Agenda Agenda
	// Policies is set once, before the first event.
	Policies Policies

	clusterQueues map[string]*ClusterQueue
	localQueues   map[model.LocalQueueID]*LocalQueue
	namespaces    map[string]*namespace
	workloads     map[model.WorkloadID]*Workload

	loops looprule.Clock
	// unready counts the admissions whose pods are not ready.
	unready int
	// expiring lists the claims that have nothing left to wait for.
	expiring []*Claim
	// unrouted lists the workloads that are due a reason because their LocalQueue leads nowhere.
	unrouted []*Workload
	touched  touched

	// leading is false until the first step. Until then, compactIn counts down the events before the next compaction.
	leading   bool
	compactIn int
	// changing counts the calls that are changing the state, for good or on trial. A panic leaves it above 0.
	changing int
	// shape is scratch space.
	shape []byte
}

// New returns a set that knows no objects.
func New(options model.Options) *Set {
	return &Set{
		Options:       options,
		Cache:         state.New(),
		clusterQueues: map[string]*ClusterQueue{},
		localQueues:   map[model.LocalQueueID]*LocalQueue{},
		namespaces:    map[string]*namespace{},
		workloads:     map[model.WorkloadID]*Workload{},
	}
}

// Apply takes in the whole new state of one object, so a repeated event changes nothing.
func (s *Set) Apply(event model.Event) {
	s.BeginChange()
	switch ev := event.(type) {
	case *model.Workload:
		s.setWorkload(ev)
	case model.DeleteWorkload:
		s.deleteWorkload(model.WorkloadID(ev))
	case *model.LocalQueue:
		s.setLocalQueue(ev.ID, ev)
	case model.DeleteLocalQueue:
		s.setLocalQueue(model.LocalQueueID(ev), nil)
	case *model.ClusterQueue:
		s.Cache.SetQueue(s.clusterQueue(ev.Name).Queue, ev)
	case model.DeleteClusterQueue:
		if q := s.clusterQueues[string(ev)]; q != nil {
			s.Cache.SetQueue(q.Queue, nil)
		}
	case *model.QueuePolicy:
		s.setPolicy(s.clusterQueue(ev.ClusterQueue), *ev)
	case model.DeleteQueuePolicy:
		if q := s.clusterQueues[string(ev)]; q != nil {
			s.setPolicy(q, model.QueuePolicy{})
		}
	case *model.Namespace:
		s.setNamespace(ev.Name, ev.Labels)
	case model.DeleteNamespace:
		s.setNamespace(string(ev), nil)
	default:
		s.Cache.Apply(event)
	}
	if !s.leading {
		s.compactIfDue()
	}
	s.EndChange()
}

// BeginChange and EndChange enclose all that changes the state, even on trial.
// EndChange is never deferred, because a panic must skip it.
func (s *Set) BeginChange() { s.changing++ }

// EndChange ends what BeginChange began.
func (s *Set) EndChange() { s.changing-- }

// Intact reports whether every change that was begun has been finished.
func (s *Set) Intact() bool { return s.changing == 0 }

// Workload returns a workload, or nil.
func (s *Set) Workload(id model.WorkloadID) *Workload { return s.workloads[id] }

// ClusterQueue returns a ClusterQueue, or nil. One that is missing but still referred to has no Spec.
func (s *Set) ClusterQueue(name string) *ClusterQueue { return s.clusterQueues[name] }

// LocalQueue returns a LocalQueue, or nil. One that is missing but has workloads has no Spec.
func (s *Set) LocalQueue(id model.LocalQueueID) *LocalQueue { return s.localQueues[id] }

// Workloads yields all workloads, in no order.
func (s *Set) Workloads() iter.Seq[*Workload] { return maps.Values(s.workloads) }

// ClusterQueues yields all ClusterQueues, in no order.
func (s *Set) ClusterQueues() iter.Seq[*ClusterQueue] { return maps.Values(s.clusterQueues) }

// LocalQueues yields all LocalQueues, in no order.
func (s *Set) LocalQueues() iter.Seq[*LocalQueue] { return maps.Values(s.localQueues) }

// Unready returns the number of admissions whose pods are not ready.
func (s *Set) Unready() int { return s.unready }

// AdmissionBlocked reports whether blockAdmission forbids a reservation now, because the pods of another are not ready.
func (s *Set) AdmissionBlocked() bool { return s.Options.BlockAdmission && s.unready > 0 }
