package quota

import (
	"math"
	"math/big"
)

// Share is how much a node borrows of its dominant resource, over its weight
// (site/fair-sharing.md, "Between ClusterQueues"). The zero value borrows nothing.
//
// It is kept as a fraction, because a rounded share would make a large weight read as no borrowing at all.
type Share struct {
	// The share is over / (lendable × weight), where over is what the node uses above its quota.
	over, lendable, weight Amount
	// rough is the fraction as a float, which settles all comparisons but close ones.
	rough float64
}

// PlannedShare is Share(Planned), but remembered. The result holds until the node's usage changes.
func (n *Node) PlannedShare() *Share {
	if !n.shareKnown {
		n.share = n.Share(Planned)
		n.shareKnown = true
	}
	return &n.share
}

// Share returns the node's share. That of a root is 0.
func (n *Node) Share(l Ledger) Share {
	var dominant Share
	if n.parent == nil {
		return dominant
	}
	for r, columns := range n.tree.resources {
		var over Amount
		for _, column := range columns {
			c := &n.cells[column]
			over = over.Add(c.used[l].Above(c.quota))
		}
		if s := NewShare(over, n.parent.lendable[r], n.weight); dominant.Compare(&s) < 0 {
			dominant = s
		}
	}
	return dominant
}

// NewShare returns the share of a node that borrows over out of lendable. The weight is in billionths.
func NewShare(over, lendable, weight Amount) Share {
	if over.IsZero() || lendable.IsZero() {
		return Share{}
	}
	s := Share{over: over, lendable: lendable, weight: weight}
	s.rough = over.Float() / (lendable.Float() * s.divisor().Float())
	return s
}

// divisor is the weight, but never 0, so that two shares of weight 0 compare by what they borrow.
func (s *Share) divisor() Amount { return s.weight.Max(Units(1)) }

// IsZero reports whether nothing is borrowed.
func (s *Share) IsZero() bool { return s.over.IsZero() }

// infinite reports whether the node borrows with a weight of 0, which puts it above all that have a weight.
func (s *Share) infinite() bool { return !s.IsZero() && s.weight.IsZero() }

// Compare returns -1, 0 or 1 as s is exactly below, equal to or above t.
func (s *Share) Compare(t *Share) int {
	const margin = 1 - 1e-12 // far wider than the error of rough
	switch {
	case s.infinite() != t.infinite():
		if s.infinite() {
			return 1
		}
		return -1
	case s.rough < t.rough*margin:
		return -1
	case t.rough < s.rough*margin:
		return 1
	case *s == *t:
		return 0
	}

	// The floats are too close to trust, so the fractions are compared exactly.
	return product(s.over, t.lendable, t.divisor()).Cmp(product(t.over, s.lendable, s.divisor()))
}

// Report returns the share in thousandths at weight 1: rounded up, and as a float.
func (s *Share) Report() (ceiling int64, value float64) {
	const scale = 1000 * 1e9
	switch {
	case s.IsZero():
		return 0, 0
	case s.infinite():
		return math.MaxInt64, math.Inf(1)
	}

	num, den := product(s.over, Units(scale)), product(s.lendable, s.weight)
	value, _ = new(big.Rat).SetFrac(num, den).Float64()

	// Rounding up is (num + den − 1) / den.
	num.Add(num, den)
	num.Sub(num, big.NewInt(1))
	num.Quo(num, den)
	if !num.IsInt64() {
		return math.MaxInt64, value
	}
	return num.Int64(), value
}

func product(factors ...Amount) *big.Int {
	p := big.NewInt(1)
	for _, f := range factors {
		p.Mul(p, f.Big())
	}
	return p
}
