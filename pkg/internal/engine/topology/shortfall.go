package topology

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
)

// Shortfall says why wants do not fit, and tells too little room from room in the wrong places.
func (m *Map) Shortfall(wants []Want, l Ledger) string {
	at := slices.IndexFunc(wants, func(w Want) bool { return !m.Fits([]Want{w}, l) })
	if at < 0 {
		return "each pod set has room alone, but not all together"
	}
	w, request := wants[at], wants[at].request()
	who, state, where, depth := "it", "are free", "", 0
	if len(wants) > 1 {
		who = "pod set " + w.Pods.Name
	}
	if l == Bare {
		state = "exist"
	}
	c := m.census(w.Flavor, w.Pods, request.Slices, l)
	if len(c.members) == 0 {
		return fmt.Sprintf("no node has the labels of flavor %s and of each level of its topology", w.Flavor)
	}
	if request.Required {
		where, depth = " in one "+request.Level, c.depth(request.Level)
	}
	// A census of pods that take one unit is one of amounts.
	key := telling(w.Pods.OnNode())
	amounts := m.newCensus(w.Flavor, w.Pods, m.parts([]model.Request{{Resource: key.Resource, Amount: quota.Units(1)}}), l)
	amounts.update()
	need, total, most := key.Amount.Times(w.Count), quota.Units(amounts.most(0)), quota.Units(amounts.most(depth))
	spell := func(a quota.Amount) string { return new(a.Quantity(key.Resource)).String() }
	asks := fmt.Sprintf("%s needs %s %s%s in flavor %s", who, spell(need), key.Resource, where, w.Flavor)
	switch {
	case total.IsZero():
		return fmt.Sprintf("%s; none %s on the nodes that it can use", asks, state)
	case total.Less(need):
		return fmt.Sprintf("%s; only %s %s on the nodes that it can use", asks, spell(total), state)
	case most.Less(need):
		return fmt.Sprintf("%s; %s %s, but at most %s%s", asks, spell(total), state, spell(most), where)
	case len(request.Slices) > 0:
		where += " in whole slices"
	case c.most(0) == 0:
		return fmt.Sprintf("%s; %s %s, but no node has room for a whole pod", asks, spell(total), state)
	}
	return fmt.Sprintf("%s; %s %s, but the nodes have room for at most %d of its %d pods%s", asks, spell(total), state, c.most(depth), w.Count, where)
}

// telling returns the request that people think in: a device, or else the first.
func telling(requests []model.Request) model.Request {
	requests = slices.DeleteFunc(slices.Clone(requests), func(r model.Request) bool { return r.Amount.IsZero() })
	requests = append(requests, model.Request{Resource: corev1.ResourcePods, Amount: quota.Units(1)})
	return requests[max(0, slices.IndexFunc(requests, func(r model.Request) bool { return strings.Contains(string(r.Resource), "/") }))]
}
