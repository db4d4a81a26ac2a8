// Package ageing is the policy that moves a workload up its line as it waits.
//
// It sets the workload's Boost, which counts in the order of the line and nowhere else. So ageing never lets a workload
// preempt, or take over a claim. The boost follows from the time and from when the workload was queued, so nothing is
// stored or written.
//
// Invariant: after BeginStep, every workload in a line has the boost that its wait has earned.
package ageing

import (
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/pending"
	"allot.dev/allot/pkg/internal/engine/policy"
	"allot.dev/allot/pkg/internal/engine/queues"
)

// Policy meets the round at Changes, Boost and Wake.
type Policy struct {
	queues.IgnoreChanges
	set *queues.Set
	// now is the time of the current or last step.
	now model.Time
	// terms has each queue that ages its workloads, as of its last tree.
	terms map[*queues.ClusterQueue]model.Ageing
	// raises has an entry for each workload in a line whose boost has yet to change, and due the same by time.
	raises map[*queues.Workload]*raise
	due    pending.Heap[*raise]
}

// raise is when a workload's boost next changes.
type raise struct {
	at       model.Time
	workload *queues.Workload
	index    int
}

// Before implements pending.Ordered.
func (r *raise) Before(other *raise) bool {
	return r.at < other.at || r.at == other.at && r.workload.ID < other.workload.ID
}

// Moved implements pending.Ordered.
func (r *raise) Moved(index int) { r.index = index }

// New returns the policy.
func New(set *queues.Set) *Policy {
	return &Policy{set: set, terms: map[*queues.ClusterQueue]model.Ageing{}, raises: map[*queues.Workload]*raise{}}
}

// TreeBuilt implements queues.Observer. Under new terms, the next step works out every boost anew.
func (p *Policy) TreeBuilt(t *queues.Tree) {
	for _, q := range t.Queues {
		terms := q.Policy.Ageing
		if terms.Every <= 0 || terms.By <= 0 || terms.UpTo <= 0 {
			terms = model.Ageing{}
		} else {
			q.Reorders = true
		}
		if terms == p.terms[q] {
			continue
		}

		p.terms[q] = terms
		if terms == (model.Ageing{}) {
			delete(p.terms, q)
		}
		for _, l := range q.LocalQueues {
			for _, w := range l.Waiting {
				if w.Class != nil {
					p.Dequeued(w, q)
					p.schedule(w, 0)
				}
			}
		}
	}
}

// Boost implements queues.Booster.
func (p *Policy) Boost(w *queues.Workload, q *queues.ClusterQueue) int32 {
	terms, ages := p.terms[q]
	if !ages || p.now <= w.QueuedAt {
		return 0
	}
	steps := min(int64(p.now-w.QueuedAt)/int64(terms.Every), int64(terms.UpTo))
	return int32(min(steps*int64(terms.By), int64(terms.UpTo))) //nolint:gosec // at most UpTo
}

// ClusterQueueForgotten implements queues.Observer.
func (p *Policy) ClusterQueueForgotten(q *queues.ClusterQueue) { delete(p.terms, q) }

// Enqueued implements queues.Observer.
func (p *Policy) Enqueued(w *queues.Workload, q *queues.ClusterQueue) {
	if terms, ages := p.terms[q]; ages && p.Boost(w, q) < terms.UpTo {
		waited := model.Duration(max(0, p.now-w.QueuedAt))
		p.schedule(w, w.QueuedAt.Add(waited-waited%terms.Every).Add(terms.Every))
	}
}

// Dequeued implements queues.Observer.
func (p *Policy) Dequeued(w *queues.Workload, _ *queues.ClusterQueue) {
	if r := p.raises[w]; r != nil {
		p.due.Remove(r.index)
		delete(p.raises, w)
	}
}

func (p *Policy) schedule(w *queues.Workload, at model.Time) {
	r := &raise{at: at, workload: w}
	p.raises[w] = r
	p.due.Push(r)
}

// BeginStep implements policy.Timer. Moving a workload takes it out of line and back, which sets its next raise.
func (p *Policy) BeginStep(now model.Time) {
	p.now = now
	for len(p.due) > 0 && p.due[0].at <= now {
		p.set.Requeue(p.due[0].workload)
	}
}

// EndStep implements policy.Timer.
func (p *Policy) EndStep() policy.Alarm {
	if len(p.due) == 0 {
		return policy.Alarm{At: model.Forever}
	}
	return policy.Alarm{At: p.due[0].at}
}
