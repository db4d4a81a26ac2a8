package queues

import "slices"

// minCompactPause is the fewest events between two compactions.
const minCompactPause = 1024

// Lead notes that the engine has begun to take steps.
func (s *Set) Lead() { s.leading = true }

// Leading is false in a replica that only follows the leader's decisions.
func (s *Set) Leading() bool { return s.leading }

// compactIfDue drops what is of no more use from the lists that only a step empties. A follower takes no steps, and
// would otherwise keep every workload that it has ever seen. The pause grows with the state, so each event pays the
// same.
func (s *Set) compactIfDue() {
	s.compactIn--
	if s.compactIn >= 0 {
		return
	}
	s.compactIn = minCompactPause + len(s.workloads) + len(s.clusterQueues) + len(s.localQueues)

	s.unrouted = stillWaiting(s.unrouted)
	for _, q := range s.clusterQueues {
		q.Review.Workloads = stillWaiting(q.Review.Workloads)
		q.Review.Groups = nil // every workload that waits is among the above
	}
	s.Agenda.busy = slices.DeleteFunc(s.Agenda.busy, isStale)
	for _, t := range s.Agenda.busy {
		t.Claims = slices.DeleteFunc(t.Claims, (*Claim).Ended)
	}

	s.touched.localQueues = slices.DeleteFunc(s.touched.localQueues, s.forgetLocalQueue)
	s.touched.clusterQueues = slices.DeleteFunc(s.touched.clusterQueues, s.forgetClusterQueue)
	slices.Sort(s.touched.cohorts)
	s.touched.cohorts = slices.Compact(s.touched.cohorts)
}

// stillWaiting leaves in a list each workload that waits, once.
func stillWaiting(list []*Workload) []*Workload {
	listed := make(map[*Workload]bool, len(list))
	return slices.DeleteFunc(list, func(w *Workload) bool {
		needless := w.Spec == nil || w.Admission != nil || listed[w]
		listed[w] = true
		return needless
	})
}
