package backfill

import (
	"cmp"
	"slices"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/queues"
)

// offer is a workload that the queue may put forward.
type offer struct {
	*queues.Workload
	turn turn
}

// turn orders the offers of one priority.
type turn uint8

const (
	expressTurn turn = iota
	bookedTurn
	laterTurn
)

// chooseCandidates lists the first and the shortest of each class: if neither can start, no other could.
// The classes are in order.
func (q *queue) chooseCandidates(classes []*queues.Class) {
	q.offers = q.offers[:0]
	for _, c := range classes {
		q.offer(c.First(), classes)
		if c.Shortest() != c.First() {
			q.offer(c.Shortest(), classes)
		}
	}
	slices.SortFunc(q.offers, compareOffers)

	q.candidates = q.candidates[:0]
	for _, o := range q.offers {
		q.candidates = append(q.candidates, o.Workload)
	}
}

func (q *queue) offer(w *queues.Workload, classes []*queues.Class) {
	o := offer{w, laterTurn}
	if q.isExpress(w) && !passesSmaller(w, classes) {
		o.turn = expressTurn
	} else if q.IsFirst(w) {
		o.turn = bookedTurn
	}
	q.offers = append(q.offers, o)
}

// compareOffers follows the line, except that peers go by their turn, then by their users' shares, then shortest first.
func compareOffers(a, b offer) int {
	const unlimited = model.Duration(model.Forever)
	byRank := a.Compare(&b.Rank)
	if !a.Peer(&b.Rank) {
		return byRank
	}
	byShare := 0
	if a.Standing != nil && b.Standing != nil {
		byShare = cmp.Compare(a.Standing.Share, b.Standing.Share)
	}
	byLimit := cmp.Compare(cmp.Or(a.Limit, unlimited), cmp.Or(b.Limit, unlimited))
	return cmp.Or(cmp.Compare(a.turn, b.turn), byShare, byLimit, byRank)
}

// isExpress reports whether a workload may use the express lane. Behind admission checks, nothing is sure to be brief.
func (q *queue) isExpress(w *queues.Workload) bool {
	return w.Limit > 0 && w.Limit <= q.Policy.ExpressLimit && len(q.Spec.Checks) == 0
}

// passesSmaller reports whether an older peer of w is smaller. The classes are in order.
func passesSmaller(w *queues.Workload, classes []*queues.Class) bool {
	for _, c := range classes {
		if !c.Rank().Precedes(&w.Rank) {
			break
		}
		if c.Rank().Peer(&w.Rank) && !w.Class.Notes.Demand.NoLargerThan(c.Notes.Demand) {
			return true
		}
	}
	return false
}
