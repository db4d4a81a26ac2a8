package flavor

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/state"
)

// exclusion returns why the first of the pod sets that cannot use a flavor cannot. Its Why is nil if all can.
// With placedElsewhere, the pods are placed in a flavor of another resource group, so this one needs no topology.
func (d *Demand) exclusion(
	c *state.Cache, g model.ResourceGroup, f *model.Flavor, members []int, placedElsewhere bool,
) Exclusion {
	for _, i := range members {
		p := &d.podSets[i]
		why := Excludes(p, f)
		if why == nil && chargedElsewhere(p, g, f) {
			why = NotCharged{}
		}
		if why == nil && !placedElsewhere {
			why = topologyMismatch(c, p, f)
		}
		if why != nil {
			return Exclusion{PodSet: p.Name, Flavor: f.Name, Why: why}
		}
	}
	return Exclusion{}
}

// chargedElsewhere reports whether a manager cluster has charged the pods to another flavor of the group.
// A group that has none of its flavors names them in its own way, and is free to choose.
func chargedElsewhere(p *model.PodSet, g model.ResourceGroup, f *model.Flavor) bool {
	charged := func(other model.FlavorQuota) bool { return slices.Contains(p.Charged, other.Flavor) }
	return len(p.Charged) > 0 && !slices.Contains(p.Charged, f.Name) && slices.ContainsFunc(g.Flavors, charged)
}

// Excludes says why a pod set cannot run on a flavor's nodes, or returns nil (site/quota.md, "Flavors").
// Only the labels that the flavor defines are compared, since its nodes may have any value for the others.
func Excludes(p *model.PodSet, f *model.Flavor) Mismatch {
	if len(p.Flavors) > 0 && !slices.Contains(p.Flavors, f.Name) {
		return OtherPodsElsewhere{}
	}

	// The flavor's own tolerations count, because they are added to the pods when the job starts.
	if taint := model.UntoleratedTaint(f.Taints, p.Tolerations, f.Tolerations); taint != nil {
		return UntoleratedTaint{taint}
	}

	// The keys are sorted so that the message names the same one each time.
	for _, key := range slices.Sorted(maps.Keys(p.NodeSelector)) {
		if value, defined := f.NodeLabels[key]; defined && value != p.NodeSelector[key] {
			return SelectorConflict{Key: key, FlavorValue: value, PodValue: p.NodeSelector[key]}
		}
	}

	if !affinityAllows(p.Affinity, f.NodeLabels) {
		return AffinityConflict{}
	}
	return nil
}

// affinityAllows reports whether a node that has these labels, and perhaps others, could meet a required affinity.
// It drops matchFields and the expressions on other keys. A term that is left empty matches.
func affinityAllows(affinity *corev1.NodeSelector, labels map[string]string) bool {
	if affinity == nil || len(affinity.NodeSelectorTerms) == 0 {
		return true
	}

	undefined := func(e corev1.NodeSelectorRequirement) bool {
		_, defined := labels[e.Key]
		return !defined
	}
	var known corev1.NodeSelector
	for _, term := range affinity.NodeSelectorTerms {
		kept := slices.DeleteFunc(slices.Clone(term.MatchExpressions), undefined)
		if len(kept) == 0 {
			return true
		}
		known.NodeSelectorTerms = append(known.NodeSelectorTerms, corev1.NodeSelectorTerm{MatchExpressions: kept})
	}

	// A malformed term matches no node, as in the cluster's scheduler.
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: labels}}
	matches, _ := nodeaffinity.NewLazyErrorNodeSelector(&known).Match(node)
	return matches
}

// topologyMismatch says why a flavor's topology, or the lack of one, does not suit a pod set, or returns nil
// (site/topology.md, "Asking for a placement").
func topologyMismatch(c *state.Cache, p *model.PodSet, f *model.Flavor) Mismatch {
	switch {
	case f.Topology == "" && p.Topology == nil:
		return nil
	case f.Topology == "":
		return NoTopology{}
	case p.Elastic:
		return ElasticInTopology{}
	case p.Topology == nil:
		return nil
	}

	// The pod set's own level comes first, then those of its slices. The first slice may share the pod set's level,
	// and each further one must be narrower than the one before.
	_, levels := c.Levels(f.Name)
	widestAllowed := 0
	for _, slice := range append([]model.Slice{{Level: p.Topology.Level}}, p.Topology.Slices...) {
		if slice.Level == "" {
			continue
		}
		at := slices.Index(levels, slice.Level)
		if at < 0 {
			return MissingLevel{Level: slice.Level, Topology: f.Topology, Levels: levels}
		}
		if at < widestAllowed {
			return LevelOutOfOrder{slice.Level}
		}

		widestAllowed = at
		if slice.Size > 0 {
			widestAllowed++
		}
	}
	return nil
}

// placedElsewhere reports whether a resource group has no topology, and the pod sets use another group that has.
func (d *Demand) placedElsewhere(c *state.Cache, g model.ResourceGroup, members []int) bool {
	hasTopology := func(f model.FlavorQuota) bool { return c.Flavor(f.Flavor).Topology != "" }
	if slices.ContainsFunc(g.Flavors, hasTopology) {
		return false
	}

	for _, other := range d.Node.Queue.Spec.Groups {
		drawsOnOther := func(i int) bool { return drawsOn(&d.podSets[i], other) }
		if slices.ContainsFunc(other.Flavors, hasTopology) && slices.ContainsFunc(members, drawsOnOther) {
			return true
		}
	}
	return false
}

func drawsOn(p *model.PodSet, g model.ResourceGroup) bool {
	return slices.ContainsFunc(g.Resources, func(resource corev1.ResourceName) bool {
		_, requested := request(p, resource)
		return requested
	})
}
