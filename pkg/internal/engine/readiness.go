package engine

import (
	"slices"

	"allot.dev/allot/pkg/internal/engine/pending"
	"allot.dev/allot/pkg/internal/engine/state"
)

// This file is blockAdmission: no reservation is made while the pods of another are not ready.

// blocked reports whether reservations must wait for pods to become ready.
func (e *Engine) blocked() bool { return e.options.BlockAdmission && e.unready > 0 }

// unblocks reports whether a victim's pods are not ready. Under blockAdmission, evicting others would only idle their nodes.
func (e *Engine) unblocks(victims []state.Victim) bool {
	for _, v := range victims {
		if a := e.workloads[v.ID].admission; a != nil && !a.ready {
			return true
		}
	}
	return false
}

// holdUntilReady has a tree woken once no admission is unready.
func (e *Engine) holdUntilReady(t *tree) {
	if !t.held {
		t.held, e.held = true, append(e.held, t)
	}
}

// orderTrees gives the first turn to the tree with the best head. Only under blockAdmission do trees compete.
func (e *Engine) orderTrees() {
	if !e.blocked() {
		for _, t := range e.held {
			t.held = false
			e.wake(t)
		}
		e.held = nil
	}
	best := map[*tree]*pending.Rank{}
	for _, t := range e.busy {
		if t.Stale {
			continue
		}
		consider := func(r *pending.Rank) {
			if best[t] == nil || r.Outranks(best[t]) {
				best[t] = r
			}
		}
		for _, c := range t.claims {
			consider(&c.Rank)
		}
		for _, q := range t.queues {
			for _, p := range q.line.Places() {
				consider(p.Class.Rank())
			}
		}
	}
	slices.SortStableFunc(e.busy, func(a, b *tree) int {
		switch x, y := best[a], best[b]; {
		case x == y:
			return 0
		case y == nil || x != nil && x.Outranks(y):
			return -1
		}
		return 1
	})
}
