// Package status answers questions about what the engine holds: for the status of queues and cohorts, for metrics, and
// for the command line. It keeps no state, and leaves the ledgers as they were.
package status

import (
	"fmt"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/queues"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/engine/reason"
	"allot.dev/allot/pkg/internal/engine/state"
)

// Reader answers as of the last event, even if no step has followed it.
type Reader struct{ set *queues.Set }

// NewReader returns a reader of a set.
func NewReader(set *queues.Set) Reader { return Reader{set} }

// ClusterQueueStatus returns the state of a ClusterQueue, if it exists.
func (r Reader) ClusterQueueStatus(name string) (model.QueueStatus, bool) {
	r.set.Refresh()
	q := r.set.ClusterQueue(name)
	if q == nil || q.Spec == nil {
		return model.QueueStatus{}, false
	}

	status := counts(&q.Tally)
	status.Inactive = q.Inactive
	status.Share = r.share(q.Node)
	for _, l := range q.LocalQueues {
		if !l.Spec.Stopped {
			status.Pending += pendingIn(l)
		}
	}
	status.Usage = q.Tally.Usage(q.Spec.Groups)
	if q.Spec.Cohort == "" {
		return status, true
	}
	for i := range status.Usage {
		u := &status.Usage[i]
		column, _ := q.Tree.Column(quota.Pair{Flavor: u.Flavor, Resource: u.Resource})
		u.ReservedBorrowed = u.Reserved.Above(q.Node.Quota(column))
		u.AdmittedBorrowed = u.Admitted.Above(q.Node.Quota(column))
	}
	return status, true
}

// LocalQueueStatus returns the state of a LocalQueue, if it exists.
func (r Reader) LocalQueueStatus(id model.LocalQueueID) (model.QueueStatus, bool) {
	r.set.Refresh()
	l := r.set.LocalQueue(id)
	if l == nil || l.Spec == nil {
		return model.QueueStatus{}, false
	}

	status := counts(&l.Tally)
	status.Pending = pendingIn(l)
	status.History = l.History
	status.Inactive = whyInactive(l)
	if spec := l.ClusterQueue.Spec; spec != nil {
		status.Usage = l.Tally.Usage(spec.Groups)
	}
	return status, true
}

func whyInactive(l *queues.LocalQueue) *model.Problem {
	switch q := l.ClusterQueue; {
	case l.Spec.Stopped:
		return &model.Problem{Reason: "Stopped", Message: "it is stopped; set its stopPolicy to None"}
	case q.Spec == nil:
		message := fmt.Sprintf("ClusterQueue %q does not exist", q.Name)
		return &model.Problem{Reason: "ClusterQueueDoesNotExist", Message: message}
	case q.Inactive != nil:
		return &model.Problem{Reason: "ClusterQueueIsInactive", Message: reason.Barrier(l).Message}
	}
	return nil
}

// counts leaves out stray pods, which are charged but are no Workloads.
func counts(t *state.Tally) model.QueueStatus {
	return model.QueueStatus{Reserving: t.Reserving - t.Strays, Admitted: t.Admitted - t.Strays}
}

func pendingIn(l *queues.LocalQueue) int32 {
	return int32(len(l.Waiting)) //nolint:gosec // memory runs out first
}

// PastUsage returns the figure by which admission fair sharing orders a LocalQueue.
func (r Reader) PastUsage(id model.LocalQueueID) float64 {
	r.set.Refresh()
	if l := r.set.LocalQueue(id); l != nil {
		return l.Account.Usage()
	}
	return 0
}
