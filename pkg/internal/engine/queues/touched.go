package queues

import (
	"slices"

	"allot.dev/allot/pkg/internal/engine/model"
)

// touched lists the objects whose status may have changed since the last step.
type touched struct {
	clusterQueues []*ClusterQueue
	localQueues   []*LocalQueue
	cohorts       []string
}

func (s *Set) touchClusterQueue(q *ClusterQueue) {
	if !q.touched {
		q.touched = true
		s.touched.clusterQueues = append(s.touched.clusterQueues, q)
	}
}

// TouchLocalQueue notes that a LocalQueue's status may have changed.
func (s *Set) TouchLocalQueue(l *LocalQueue) {
	if !l.touched {
		l.touched = true
		s.touched.localQueues = append(s.touched.localQueues, l)
	}
}

func (s *Set) touchWithClusterQueue(l *LocalQueue) {
	s.TouchLocalQueue(l)
	if l.ClusterQueue != nil {
		s.touchClusterQueue(l.ClusterQueue)
	}
}

// ReportTouched lists in out the objects whose status may have changed. It also forgets the missing queues that nothing
// refers to any more.
func (s *Set) ReportTouched(out *model.Output) {
	for _, l := range s.touched.localQueues {
		l.touched = false
		if l.Spec != nil {
			out.LocalQueues = append(out.LocalQueues, l.ID)
		}
		s.forgetLocalQueue(l)
	}

	cohorts := s.touched.cohorts
	for _, q := range s.touched.clusterQueues {
		q.touched = false
		if q.Spec != nil {
			out.ClusterQueues = append(out.ClusterQueues, q.Name)
		}
		s.forgetClusterQueue(q)
		if len(s.Options.FairSharing) > 0 { // only its share makes a cohort's status depend on usage
			for n := q.Node.Parent; n != nil; n = n.Parent {
				cohorts = append(cohorts, n.Name)
			}
		}
	}
	slices.Sort(cohorts)
	out.Cohorts = slices.Compact(cohorts)

	s.touched = touched{clusterQueues: s.touched.clusterQueues[:0], localQueues: s.touched.localQueues[:0]}
}

// forgetLocalQueue drops a LocalQueue if it is missing and has no workloads, and reports whether it did.
func (s *Set) forgetLocalQueue(l *LocalQueue) bool {
	if l.Spec != nil || len(l.Waiting) > 0 || l.Tally.Reserving > 0 {
		return false
	}
	l.namespace.localQueues = without(l.namespace.localQueues, l)
	delete(s.localQueues, l.ID)
	s.forgetNamespace(l.ID.Namespace)
	for _, o := range s.Policies.Observers {
		o.LocalQueueForgotten(l)
	}
	return true
}

// forgetClusterQueue drops a ClusterQueue if it is missing and nothing refers to it, and reports whether it did.
func (s *Set) forgetClusterQueue(q *ClusterQueue) bool {
	if len(q.LocalQueues) > 0 || !q.Unused() {
		return false
	}
	s.Cache.Forget(q.Queue)
	delete(s.clusterQueues, q.Name)
	for _, o := range s.Policies.Observers {
		o.ClusterQueueForgotten(q)
	}
	return true
}
