package queues

import "allot.dev/allot/pkg/internal/engine/model"

// Review is those in a ClusterQueue who may need a new reason. Package reason works through it when the tree is at
// rest. Looking at every waiting workload then would make each finish cost as much as the backlog.
type Review struct {
	// Workloads have joined the line, and Classes have a new cause.
	Workloads []*Workload
	Classes   []*Class
	// Groups may have been held, or have ceased to be.
	Groups []*Group
	// First is who was first in line when reasons were last given.
	First []*Workload
}

// SetCause notes why the first workload of a class did not start.
func (q *ClusterQueue) SetCause(c *Class, cause model.Cause) {
	if c.Notes.Cause != cause {
		c.Notes.Cause = cause
		q.review(c)
	}
}

// NeedsReview has the queue's Review worked through when its tree next comes to rest.
func (q *ClusterQueue) NeedsReview() {
	if !q.unreviewed {
		q.unreviewed = true
		q.Tree.unreviewed = append(q.Tree.unreviewed, q)
	}
}

func (q *ClusterQueue) review(c *Class) {
	q.Review.Classes = append(q.Review.Classes, c)
	q.NeedsReview()
}

// untold is no cause at all, so it differs from every Held.
const untold model.Cause = "-"

// reviewGroup has a group's members told anew if, at rest, its Held is not what they were last Told.
func (q *ClusterQueue) reviewGroup(g *Group) {
	q.Review.Groups = append(q.Review.Groups, g)
	q.NeedsReview()
}

func (q *ClusterQueue) reviewAll() {
	q.Review.Classes = q.Review.Classes[:0]
	for _, p := range q.Line.Places() {
		q.Review.Classes = append(q.Review.Classes, p.Class)
	}
	for _, g := range q.Line.HeldGroups() {
		g.Told = untold
		q.reviewGroup(g)
	}
	q.NeedsReview()
}

// reviewProtected is for those that were told when they can preempt, which other jobs may have changed since.
func (q *ClusterQueue) reviewProtected() {
	for _, p := range q.Line.Places() {
		if p.Class.Notes.Cause == model.VictimsProtected {
			q.review(p.Class)
		}
	}
}

// TakeUnreviewed returns the queues that need a review. The result holds until another does.
func (t *Tree) TakeUnreviewed() []*ClusterQueue {
	taken := t.unreviewed
	t.unreviewed = taken[:0]
	for _, q := range taken {
		q.unreviewed = false
	}
	return taken
}

// TakeUnrouted returns the workloads that have met a Barrier since the last call. Some may have passed it since.
func (s *Set) TakeUnrouted() []*Workload {
	taken := s.unrouted
	s.unrouted = nil
	return taken
}
