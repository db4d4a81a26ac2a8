package state

import "allot.dev/allot/pkg/internal/engine/quota"

// Balances reports whether the queues have just these holders, and every ledger their sum. It follows a Refresh.
func (c *Cache) Balances(holders []*Holder) bool {
	trees, surplus := map[*Tree]bool{}, -len(holders)
	for _, q := range c.queues {
		trees[q.Node.Tree] = true
		surplus += len(q.holders)
	}
	for t := range trees {
		defer t.Undo(t.Mark())
	}
	for _, h := range holders {
		n := h.Queue.Node
		use := n.Tree.use(h.Charges)
		if h.state == Claiming {
			n.TrySub(quota.Held, h.kept)
		} else {
			n.TrySub(quota.Held, use)
		}
		if h.state != Stopping {
			n.TrySub(quota.Planned, use)
			n.TrySub(quota.Round, use)
		}
	}
	for t := range trees {
		if !t.Root.Idle() {
			return false
		}
	}
	return surplus == 0
}

// Recharge leaves the queues with just these holders, and has the next Refresh build every tree anew.
func (c *Cache) Recharge(holders []*Holder) {
	for _, q := range c.queues {
		c.invalidate(q.Node)
		q.holders = nil
		q.sorted = nil
		q.Claims = nil
	}
	for _, h := range holders {
		h.enter()
	}
}
