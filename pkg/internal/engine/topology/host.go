package topology

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
)

// host is a node, with what is counted on it.
type host struct {
	*model.Node
	// index numbers the hosts from 0, anew in each epoch.
	index int
	// since is the first epoch in which it has its present labels, or is gone.
	since    uint64
	hostname string
	// used is taken by the pods that Allot did not place, and placed, for each ledger, by those that it did.
	allocatable, used vector
	placed            [Empty]vector
	// hidden is true if it may be given no pods: another node has its hostname, or Repair knows it to be lost.
	hidden bool
}

// room returns how many pods that each take the parts fit on the host.
func (h *host) room(parts []part, l Ledger) int64 {
	room := int64(maxAmount)
	for _, p := range parts {
		room = min(room, h.free(p.column, l)/p.amount)
	}
	return max(0, room)
}

// free returns what is left of a resource. It is negative if the host is overcommitted.
func (h *host) free(column int, l Ledger) int64 {
	if l == Empty {
		return h.allocatable.at(column)
	}
	return h.allocatable.at(column) - h.used.at(column) - h.placed[l].at(column)
}

func (h *host) hasLabels(labels map[string]string) bool {
	for key, want := range labels {
		if value, has := h.Labels[key]; !has || value != want {
			return false
		}
	}
	return true
}

// maxAmount is more than any node has of anything, and small enough to add up over a cluster in 64 bits.
const maxAmount = 1 << 46

// part is an amount, above zero, of the resource that has this column.
type part struct {
	column int
	amount int64
}

// parts converts requests, and gives a column to each resource that is new to the map.
func (m *Map) parts(requests []model.Request) []part {
	parts := make([]part, 0, len(requests)+1)
	for _, r := range requests {
		column, known := m.columns[r.Resource]
		if !known {
			column = len(m.columns)
			m.columns[r.Resource] = column
		}
		if amount, _ := r.Amount.Min(quota.Units(maxAmount)).Int64(); amount > 0 {
			parts = append(parts, part{column, amount})
		}
	}
	return parts
}

// footprint returns what one pod takes of a node, which includes one of its "pods".
func (m *Map) footprint(p *model.PodSet) []part {
	slot := model.Request{Resource: corev1.ResourcePods, Amount: quota.Units(1)}
	return m.parts(append(slices.Clip(p.OnNode()), slot))
}

// vector has an amount for each column. Those beyond its end are zero.
type vector []int64

func (v vector) at(column int) int64 {
	if column < len(v) {
		return v[column]
	}
	return 0
}

// plus adds a multiple of the parts. Like append, it may change v.
func (v vector) plus(parts []part, times int64) vector {
	for _, p := range parts {
		if missing := p.column + 1 - len(v); missing > 0 {
			v = append(v, make(vector, missing)...)
		}
		v[p.column] += p.amount * times
	}
	return v
}
