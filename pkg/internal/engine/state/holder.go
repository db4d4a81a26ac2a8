package state

import (
	"slices"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/pending"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/engine/topology"
)

// State says in which ledgers a holder counts.
type State uint8

// The states of a holder.
const (
	// Gone counts nowhere.
	Gone State = iota
	// Running counts everywhere.
	Running
	// Stopping counts only in Held.
	Stopping
	// Claiming counts in full in Planned, and in Held with what has been kept for it.
	Claiming
)

// Holder is an admission or a claim. Its fields may change only while it is Gone.
type Holder struct {
	// Rank has an Account whether or not the queue is ordered by usage. It counts only against a rank with one too.
	pending.Rank
	// At is in whole seconds, as stored, so that a restart does not change the victim order.
	At model.Time
	// idStart is the first bytes of ID, which settle most ties without a cache miss; or 0 before it is sorted.
	idStart uint64
	Queue   *Queue
	Charges []model.Charge
	// Allocation is its room on nodes, or nil.
	Allocation *topology.Allocation
	// Started is when it began to run, and Ends when its Limit guarantees that it is gone. Either may be Forever.
	Started, Ends model.Time
	Limit         model.Duration
	// Ended is set while a policy looks at a later time, by which it has gone. It is then nobody's victim.
	Ended bool

	// Use is Charges in the queue's tree, without zeros and pairs that the tree lacks.
	Use   quota.Use
	kept  quota.Use
	state State
	// index is its place among the queue's holders.
	index int32
}

// State returns the holder's state.
func (h *Holder) State() State { return h.state }

// Become changes the holder's state, and the ledgers with it.
func (h *Holder) Become(state State) {
	if h.state != Gone {
		h.discharge()
		h.leave()
	}
	h.state = state
	if state != Gone {
		h.enter()
		h.charge()
	}
	h.Allocation.Commit(state != Gone, h.planned())
}

// planned reports whether the holder counts in the Planned ledgers.
func (h *Holder) planned() bool { return h.state == Running || h.state == Claiming }

func (h *Holder) enter() {
	q := h.Queue
	h.index = int32(len(q.holders)) //nolint:gosec // memory runs out first
	q.holders = append(q.holders, h)
	if q.sorted != nil && h.state != Stopping {
		q.sort(h)
	}
	if h.state == Claiming {
		q.Claims = append(q.Claims, h)
	}
}

func (h *Holder) leave() {
	q := h.Queue
	last := len(q.holders) - 1
	moved := q.holders[last]
	moved.index = h.index
	q.holders[h.index] = moved
	q.holders[last] = nil
	q.holders = q.holders[:last]

	if q.sorted != nil && h.state != Stopping {
		q.sorted.Delete(h)
	}
	if h.state == Claiming {
		i := slices.Index(q.Claims, h)
		q.Claims = slices.Delete(q.Claims, i, i+1)
	}
}

// RestoreAllocation has the holder's room on nodes count as its state says, after a trial.
func (h *Holder) RestoreAllocation() { h.Allocation.CountIn(h.state != Gone, h.planned()) }

func (t *Tree) use(charges []model.Charge) quota.Use {
	use := make(quota.Use, 0, len(charges))
	for _, c := range charges {
		if column, ok := t.Column(quota.Pair{Flavor: c.Flavor, Resource: c.Resource}); ok && !c.Amount.IsZero() {
			use = use.Plus(column, c.Amount)
		}
	}
	return use
}

func (h *Holder) charge() {
	n := h.Queue.Node
	if n == nil {
		return
	}
	h.Use = n.Tree.use(h.Charges)
	h.kept = nil
	for _, index := range n.Tree.indexes {
		index.Add(h)
	}
	n.Add(quota.Held, h.held())
	if h.state == Stopping {
		n.Tree.stopping.ReplaceOrInsert(h)
		return
	}
	n.Add(quota.Planned, h.Use)
	n.Add(quota.Round, h.Use)
	for ; n != nil; n = n.Parent {
		if n.firstKnown && (n.first == nil || Cheaper(h, n.first)) {
			n.first = h
		}
	}
}

func (h *Holder) discharge() {
	n := h.Queue.Node
	if n == nil {
		return
	}
	for _, index := range n.Tree.indexes {
		index.Remove(h)
	}
	n.Sub(quota.Held, h.held())
	if h.state == Stopping {
		n.Tree.stopping.Delete(h)
		return
	}
	n.Sub(quota.Planned, h.Use)
	n.Sub(quota.Round, h.Use)
	for ; n != nil; n = n.Parent {
		if n.first == h {
			n.first = nil
			n.firstKnown = false
		}
	}
}

func (h *Holder) held() quota.Use {
	if h.state == Claiming {
		return h.kept
	}
	return h.Use
}

// Kept returns the part of a claim that counts in Held.
func (h *Holder) Kept() quota.Use { return h.kept }

// Keep sets the part of a claim that counts in Held.
func (h *Holder) Keep(u quota.Use) {
	h.Queue.Node.Sub(quota.Held, h.kept)
	h.kept = u
	h.Queue.Node.Add(quota.Held, u)
}
