package model

import (
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Topology is the node labels by which pods are kept together.
type Topology struct {
	Name string
	// Levels are widest first.
	Levels []string
	// Unusable, if set, makes every queue with a flavor of this topology inactive.
	Unusable *Problem
}

// Node is a machine that a flavor with a topology may cover.
type Node struct {
	Name   string
	Labels map[string]string
	Taints []corev1.Taint
	// Unschedulable is true while it is not ready, or is cordoned.
	Unschedulable bool
	// Allocatable is what the node has, and Used is what the pods take that are in no Placement.
	// Both count the resource "pods" too.
	Allocatable, Used []Request
}

// TopologyRequest says how close to each other a pod set's pods must be.
type TopologyRequest struct {
	// Level is empty if they may be anywhere.
	Level string
	// Required is false if the level is only preferred.
	Required bool
	// Slices are widest first, and each size divides the one before.
	Slices []Slice
}

// Slice keeps each run of Size pods within one domain of a level.
type Slice struct {
	Level string
	Size  int32
}

// Placement is where an admitted pod set's pods run.
type Placement struct {
	Flavor string
	Pods   *PodSet
	// Pending is true until the nodes that an autoscaler is asked for exist. There are no domains then.
	Pending bool
	// Levels is only the hostname, if the topology ends with that.
	Levels []string
	// Domains are in the order of the pods' ranks.
	Domains []Domain
}

// ByHost reports whether each domain is one node.
func (p *Placement) ByHost() bool { return len(p.Levels) == 1 && p.Levels[0] == corev1.LabelHostname }

// Size returns how many pods have a place.
func (p *Placement) Size() (pods int64) {
	for _, d := range p.Domains {
		pods += int64(d.Count)
	}
	return pods
}

// Union returns a placement that has, in each domain, as many pods as the one of the two with more. Either may be nil.
func (p *Placement) Union(other *Placement) *Placement {
	if p == nil {
		return other
	}
	same := func(a, b Domain) bool { return a.Count == b.Count && slices.Equal(a.Values, b.Values) }
	if other == nil || other.Pending || slices.EqualFunc(p.Domains, other.Domains, same) {
		return p
	}

	union := *other
	union.Domains = slices.Clone(other.Domains)
	places := make(map[string]int, len(other.Domains))
	for i, d := range other.Domains {
		places[strings.Join(d.Values, " ")] = i
	}
	for _, d := range p.Domains {
		if i, shared := places[strings.Join(d.Values, " ")]; shared {
			union.Domains[i].Count = max(union.Domains[i].Count, d.Count)
		} else {
			union.Domains = append(union.Domains, d)
		}
	}
	return &union
}

// Domain is a number of pods on the nodes that have a value for each level.
type Domain struct {
	Values []string
	Count  int32
}

// UntoleratedTaint returns the first taint that keeps a pod with all these tolerations away, or nil.
func UntoleratedTaint(taints []corev1.Taint, tolerations ...[]corev1.Toleration) *corev1.Taint {
	for i, taint := range taints {
		if taint.Effect == corev1.TaintEffectPreferNoSchedule {
			continue
		}
		tolerated := slices.ContainsFunc(tolerations, func(some []corev1.Toleration) bool {
			return slices.ContainsFunc(some, func(t corev1.Toleration) bool { return tolerates(t, taint) })
		})
		if !tolerated {
			return &taints[i]
		}
	}
	return nil
}

// tolerates follows Toleration.ToleratesTaint, which cannot be called without a logger.
func tolerates(t corev1.Toleration, taint corev1.Taint) bool {
	if t.Effect != "" && t.Effect != taint.Effect || t.Key != "" && t.Key != taint.Key {
		return false
	}
	switch t.Operator {
	case corev1.TolerationOpExists:
		return true
	case corev1.TolerationOpLt, corev1.TolerationOpGt:
		bound, boundErr := strconv.ParseInt(t.Value, 10, 64)
		value, valueErr := strconv.ParseInt(taint.Value, 10, 64)
		if boundErr != nil || valueErr != nil {
			return false
		}
		if t.Operator == corev1.TolerationOpLt {
			return value < bound
		}
		return value > bound
	case corev1.TolerationOpEqual, "":
		return t.Value == taint.Value
	}
	return false
}
