package topology

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
)

// ShortfallCause tells too little room from room in the wrong places.
type ShortfallCause uint8

// The causes of a Shortfall.
const (
	// NotTogether means that each pod set has room alone. No other field of the Shortfall is set.
	NotTogether ShortfallCause = iota
	// NoNodes means that the flavor covers no node.
	NoNodes
	// TooLittle means that all the nodes that the pods can use have less than they need.
	TooLittle
	// NoDomain means that the nodes have enough, but no one domain of the required level has.
	NoDomain
	// NoWholeSlices means that a domain has enough, but too little of it in whole slices.
	NoWholeSlices
	// NoWholePod means that a domain has enough, but no node has room for one pod.
	NoWholePod
	// TooFewPods means that a domain has enough, but its nodes have room for only some of the pods.
	TooFewPods
)

// Shortfall is why the nodes have no room for a workload.
type Shortfall struct {
	Cause  ShortfallCause
	Ledger Ledger
	// Want is the first that does not fit even alone. OneOfMany is true if the workload has others.
	Want      Want
	OneOfMany bool

	// Resource is the one in which the amounts are stated.
	Resource corev1.ResourceName
	// Total is the room on all the nodes that the pods can use, and InDomain that in the best required domain.
	Need, Total, InDomain quota.Amount
	// Pods is how many of the pods the best required domain holds.
	Pods int64
}

// Shortfall finds out why wants do not fit.
func (m *Map) Shortfall(wants []Want, l Ledger) Shortfall {
	at := slices.IndexFunc(wants, func(w Want) bool { return !m.Fits([]Want{w}, l) })
	if at < 0 {
		return Shortfall{Cause: NotTogether}
	}
	w := wants[at]
	s := Shortfall{Ledger: l, Want: w, OneOfMany: len(wants) > 1}

	request := w.request()
	pods := m.roomCount(w.Flavor, w.Pods, request.Slices, l)
	if len(pods.leaves) == 0 {
		s.Cause = NoNodes
		return s
	}
	depth := 0
	if request.Required {
		depth = pods.depth(request.Level)
	}
	s.Pods = pods.most(depth)

	// The room for pods that each take one unit of a resource is the amount of it that is free.
	main := mainRequest(w.Pods.OnNode())
	oneUnit := m.parts([]model.Request{{Resource: main.Resource, Amount: quota.Units(1)}})
	units := m.newRoomCount(w.Flavor, w.Pods, oneUnit, l)
	units.update()
	s.Resource = main.Resource
	s.Need = main.Amount.Times(w.Count)
	s.Total = quota.Units(units.most(0))
	s.InDomain = quota.Units(units.most(depth))

	switch {
	case s.Total.IsZero() || s.Total.Less(s.Need):
		s.Cause = TooLittle
	case s.InDomain.Less(s.Need):
		s.Cause = NoDomain
	case len(request.Slices) > 0:
		s.Cause = NoWholeSlices
	case pods.most(0) == 0:
		s.Cause = NoWholePod
	default:
		s.Cause = TooFewPods
	}
	return s
}

// mainRequest returns the request that people think in: a device, or else the first, or else the pod itself.
func mainRequest(requests []model.Request) model.Request {
	requests = slices.DeleteFunc(slices.Clone(requests), func(r model.Request) bool { return r.Amount.IsZero() })
	isDevice := func(r model.Request) bool { return strings.Contains(string(r.Resource), "/") }
	if at := slices.IndexFunc(requests, isDevice); at >= 0 {
		return requests[at]
	}
	if len(requests) > 0 {
		return requests[0]
	}
	return model.Request{Resource: corev1.ResourcePods, Amount: quota.Units(1)}
}

// String puts the shortfall into words, for the reason of a waiting workload.
func (s Shortfall) String() string {
	switch s.Cause {
	case NotTogether:
		return "each pod set has room alone, but not all together"
	case NoNodes:
		return fmt.Sprintf("no node has the labels of flavor %s and of each level of its topology", s.Want.Flavor)
	default:
		return s.needed() + "; " + s.found()
	}
}

func (s Shortfall) needed() string {
	who := "it"
	if s.OneOfMany {
		who = "pod set " + s.Want.Pods.Name
	}
	return fmt.Sprintf("%s needs %s %s%s in flavor %s", who, s.format(s.Need), s.Resource, s.where(), s.Want.Flavor)
}

func (s Shortfall) found() string {
	state := "are free"
	if s.Ledger == Empty {
		state = "exist"
	}
	total := s.format(s.Total) + " " + state
	somePods := fmt.Sprintf("the nodes have room for at most %d of its %d pods%s", s.Pods, s.Want.Count, s.where())

	switch s.Cause {
	case TooLittle:
		if s.Total.IsZero() {
			return "none " + state + " on the nodes that it can use"
		}
		return "only " + total + " on the nodes that it can use"
	case NoDomain:
		return total + ", but at most " + s.format(s.InDomain) + s.where()
	case NoWholePod:
		return total + ", but no node has room for a whole pod"
	case NoWholeSlices:
		return total + ", but " + somePods + " in whole slices"
	default:
		return total + ", but " + somePods
	}
}

func (s Shortfall) where() string {
	if request := s.Want.request(); request.Required {
		return " in one " + request.Level
	}
	return ""
}

func (s Shortfall) format(a quota.Amount) string { return new(a.Quantity(s.Resource)).String() }
