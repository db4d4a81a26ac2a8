package flavor

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"allot.dev/allot/pkg/internal/engine/model"
)

// Excludes says why a pod set cannot run on a flavor's nodes, or returns nil.
// Only labels that the flavor defines are compared: it says nothing about the others.
func Excludes(p *model.PodSet, f *model.Flavor) Mismatch {
	if len(p.Flavors) > 0 && !slices.Contains(p.Flavors, f.Name) {
		return OtherPodsElsewhere{}
	}
	if taint := model.UntoleratedTaint(f.Taints, p.Tolerations, f.Tolerations); taint != nil {
		return UntoleratedTaint{taint}
	}
	for _, key := range slices.Sorted(maps.Keys(p.NodeSelector)) {
		if value, defined := f.NodeLabels[key]; defined && value != p.NodeSelector[key] {
			return SelectorConflict{Key: key, FlavorValue: value, PodValue: p.NodeSelector[key]}
		}
	}
	if !attracts(p.Affinity, f.NodeLabels) {
		return AffinityConflict{}
	}
	return nil
}

func attracts(affinity *corev1.NodeSelector, labels map[string]string) bool {
	if affinity == nil || len(affinity.NodeSelectorTerms) == 0 {
		return true
	}
	var known corev1.NodeSelector
	for _, term := range affinity.NodeSelectorTerms {
		expressions := slices.DeleteFunc(slices.Clone(term.MatchExpressions), func(e corev1.NodeSelectorRequirement) bool {
			_, defined := labels[e.Key]
			return !defined
		})
		if len(expressions) == 0 {
			return true
		}
		known.NodeSelectorTerms = append(known.NodeSelectorTerms, corev1.NodeSelectorTerm{MatchExpressions: expressions})
	}
	// A malformed term matches no node, as in the cluster's scheduler.
	matches, _ := nodeaffinity.NewLazyErrorNodeSelector(&known).Match(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: labels}})
	return matches
}
