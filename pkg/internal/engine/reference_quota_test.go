package engine_test

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
)

// The reference scheduler is the rules written down plainly, for small clusters. It shares no code with the engine,
// recounts usage for every question, sorts whole lists, and has no classes, heaps or undo log.
// This file is its arithmetic.

var (
	flavorNames   = []string{"f0", "f1", "f2"}
	resourceNames = []corev1.ResourceName{"a.dev/cpu", "a.dev/gpu"}
)

const (
	pairs    = 6
	maxNodes = 12
	unset    = -1
)

type vector [pairs]int64

func pairOf(flavor string, resource corev1.ResourceName) int {
	return slices.Index(flavorNames, flavor)*len(resourceNames) + slices.Index(resourceNames, resource)
}

func small(a quota.Amount) int64 {
	n, _ := a.Int64()
	return n
}

func vectorOf(charges []model.Charge) (v vector) {
	for _, c := range charges {
		v[pairOf(c.Flavor, c.Resource)] += small(c.Amount)
	}
	return v
}

func totalOf(podSets []model.Assignment) (v vector) {
	for _, p := range podSets {
		for _, c := range p.Charges {
			v[pairOf(c.Flavor, c.Resource)] += small(c.Amount)
		}
	}
	return v
}

// pairSet has a bit for each pair.
type pairSet uint8

const allPairs pairSet = 1<<pairs - 1

func (s pairSet) has(p int) bool { return s&(1<<p) != 0 }

func (s pairSet) any(test func(p int) bool) bool {
	for p := range pairs {
		if s.has(p) && test(p) {
			return true
		}
	}
	return false
}

type node struct {
	name     string
	index    int
	parent   *node
	children []*node
	// spec is nil for a cohort.
	spec   *model.ClusterQueue
	active bool
	// listed, on a root, is the pairs that someone in the tree has. Usage of others counts for nothing.
	listed pairSet
	// weight is in halves.
	weight                 int64
	nominal, borrow, lend  vector
	subtreeQuota, keptBack vector
}

// forest builds the trees, and returns the queues by name. A queue under a cycle stands alone.
func (s *stored) forest() map[string]*node {
	var all []*node
	add := func(name string, parent *node, weight model.Weight, groups []model.ResourceGroup) *node {
		n := &node{name: name, index: len(all), parent: parent, weight: small(weight) / 5e8}
		for p := range pairs {
			n.borrow[p], n.lend[p] = unset, unset
		}
		for _, g := range groups {
			for _, f := range g.Flavors {
				for i, q := range f.Quotas {
					p := pairOf(f.Flavor, g.Resources[i])
					n.nominal[p] = small(q.Nominal)
					n.root().listed |= 1 << p
					if q.BorrowingLimit != nil {
						n.borrow[p] = small(*q.BorrowingLimit)
					}
					if q.LendingLimit != nil {
						n.lend[p] = small(*q.LendingLimit)
					}
				}
			}
		}
		if all = append(all, n); parent != nil {
			parent.children = append(parent.children, n)
		}
		return n
	}
	cohorts, queues := map[string]*node{}, map[string]*node{}
	var cohort func(name string) *node
	cohort = func(name string) *node {
		if name != "" && cohorts[name] == nil && !s.underCycle(name) {
			spec := cmp.Or(s.cohorts[name], &model.Cohort{Weight: model.DefaultWeight()})
			cohorts[name] = add(name, cohort(spec.Parent), spec.Weight, spec.Groups)
		}
		return cohorts[name]
	}
	for name := range s.cohorts {
		cohort(name)
	}
	for _, name := range slices.Sorted(maps.Keys(s.queues)) {
		q := s.queues[name]
		n := add(name, cohort(q.Cohort), q.Weight, q.Groups)
		n.spec, n.active, queues[name] = q, !q.Stopped && !s.underCycle(q.Cohort), n
		for _, g := range q.Groups {
			for _, f := range g.Flavors {
				n.active = n.active && s.flavors[f.Flavor] != nil
			}
		}
	}
	for _, n := range slices.Backward(all) {
		for p := range pairs {
			n.subtreeQuota[p] = n.nominal[p]
			for _, c := range n.children {
				n.subtreeQuota[p] += c.subtreeQuota[p] - c.keptBack[p]
			}
			if n.lend[p] != unset {
				n.keptBack[p] = max(0, n.subtreeQuota[p]-n.lend[p])
			}
		}
	}
	return queues
}

func (s *stored) underCycle(cohort string) bool {
	for range maxNodes {
		if s.cohorts[cohort] == nil {
			return false
		}
		cohort = s.cohorts[cohort].Parent
	}
	return true
}

func (n *node) root() *node {
	for n.parent != nil {
		n = n.parent
	}
	return n
}

func (n *node) holds(other *node) bool { return other != nil && (n == other || n.holds(other.parent)) }

func (n *node) height() (h int) {
	for _, c := range n.children {
		h = max(h, c.height()+1)
	}
	return h
}

func (n *node) capacity(p int) int64 {
	if n.parent == nil {
		return n.subtreeQuota[p]
	}
	most := n.keptBack[p] + n.parent.capacity(p)
	if n.borrow[p] != unset {
		most = min(most, n.subtreeQuota[p]+n.borrow[p])
	}
	return most
}

// usage is what each queue uses, by node.
type usage [maxNodes]vector

func (u *usage) add(n *node, v vector, sign int64) {
	for p, amount := range n.counted(v) {
		u[n.index][p] += sign * amount
	}
}

func (n *node) counted(v vector) vector {
	listed := n.root().listed
	for p := range pairs {
		if !listed.has(p) {
			v[p] = 0
		}
	}
	return v
}

func (u *usage) of(n *node, p int) int64 {
	sum := u[n.index][p]
	for _, c := range n.children {
		sum += max(0, u.of(c, p)-c.keptBack[p])
	}
	return sum
}

func (u *usage) balance(n *node, p int) int64 {
	used, s, g := u.of(n, p), n.subtreeQuota[p], n.keptBack[p]
	if n.parent == nil {
		return s - used
	}
	above := u.balance(n.parent, p)
	if n.borrow[p] != unset {
		above = min(above, s-g-max(0, used-g)+n.borrow[p])
	}
	return max(0, g-used) + above
}

func (u *usage) free(n *node, p int) int64 { return max(0, u.balance(n, p)) }

func (u *usage) fits(n *node, v vector) bool {
	return !n.root().listed.any(func(p int) bool { return v[p] > 0 && v[p] > u.free(n, p) })
}

func (u *usage) borrows(n *node, in pairSet) bool {
	return in.any(func(p int) bool { return u.of(n, p) > n.subtreeQuota[p] })
}

// housedAt reports whether a queue's request is within the quota of n, which is the queue or above it.
func (u usage) housedAt(n, queue *node, v vector, in pairSet) bool {
	u.add(queue, v, 1)
	return !u.borrows(n, in)
}

func (u *usage) level(queue *node, p int, x int64) (level int, belowRoot bool) {
	var v vector
	v[p] = x
	n := queue
	for n.parent != nil && !u.housedAt(n, queue, v, 1<<p) {
		n = n.parent
	}
	return n.height(), n.parent != nil
}

type fraction struct{ over, lendable, weight int64 }

func (u *usage) share(n *node) fraction {
	best := fraction{0, 1, n.weight}
	for r := 0; n.parent != nil && r < len(resourceNames); r++ {
		f := fraction{weight: n.weight}
		for p := r; p < pairs; p += len(resourceNames) {
			f.over += max(0, u.of(n, p)-n.subtreeQuota[p])
			f.lendable += n.parent.capacity(p)
		}
		if f.lendable > 0 && f.over*best.lendable > best.over*f.lendable {
			best = f
		}
	}
	return best
}

func (f fraction) compare(g fraction) int {
	if f.over == 0 || g.over == 0 || f.weight == 0 && g.weight == 0 {
		return cmp.Compare(f.over*g.lendable, g.over*f.lendable)
	}
	return cmp.Compare(f.over*g.lendable*g.weight, g.over*f.lendable*f.weight)
}
