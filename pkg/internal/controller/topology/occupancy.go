package topology

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/translate"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/loop"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// occupancy is a pod set's placement, with where its pods really are.
type occupancy struct {
	*model.Placement
	// usage has an entry for each of the placement's Domains.
	usage []domainUsage
	// gated wait for a domain. misplaced were sent to one that the placement does not have.
	gated, misplaced []*corev1.Pod
}

type domainUsage struct {
	// sent counts the pods that were sent to the domain. Of those, terminating are being deleted,
	// and running are on a node and are not.
	sent, terminating, running int32
	// gone is true if the domain is a node that no longer exists, and closed also if it takes no more pods.
	gone, closed bool
}

func newOccupancy(p *model.Placement) *occupancy {
	return &occupancy{Placement: p, usage: make([]domainUsage, len(p.Domains))}
}

// checkNodes marks the domains that are gone or closed. Call it before countPods.
func (o *occupancy) checkNodes(c *store.Cluster) {
	if !o.ByHost() || !c.NodesKnown() {
		return
	}
	var tolerations []corev1.Toleration
	if flavor := c.Flavors.Spec(store.Key{Name: o.Flavor}); flavor != nil {
		tolerations = flavor.Spec.Tolerations
	}

	for i, d := range o.Domains {
		nodes := c.NodesByHostname.List(d.Values[0])
		o.usage[i].gone = len(nodes) == 0
		o.usage[i].closed = len(nodes) == 0 || translate.Closed(nodes[0]) ||
			model.UntoleratedTaint(nodes[0].Spec.Taints, o.Pods.Tolerations, tolerations) != nil
	}
}

// countPods counts those of a Workload's pods that are of this pod set, and not past their grace period.
// A pod's node selector says which domain it was sent to.
func (o *occupancy) countPods(t *loop.Turn, pods []*corev1.Pod) {
	domains := make(map[string]int, len(o.Domains))
	for i, d := range o.Domains {
		domains[strings.Join(d.Values, " ")] = i
	}

	for _, pod := range pods {
		deleted := pod.DeletionTimestamp != nil
		if pod.Labels[kueue.PodSetLabel] != o.Pods.Name || deleted && t.Reached(pod.DeletionTimestamp.Time) {
			continue
		}
		values := make([]string, len(o.Levels))
		for i, level := range o.Levels {
			values[i] = pod.Spec.NodeSelector[level]
		}

		switch domain, placed := domains[strings.Join(values, " ")]; {
		case gated(pod) && deleted:
		case gated(pod):
			o.gated = append(o.gated, pod)
		case placed:
			o.usage[domain].add(pod)
		case !slices.Contains(values, ""):
			o.misplaced = append(o.misplaced, pod)
		}
	}
}

func (u *domainUsage) add(pod *corev1.Pod) {
	u.sent++
	if pod.DeletionTimestamp != nil {
		u.terminating++
	} else if pod.Spec.NodeName != "" && !u.gone {
		u.running++
	}
}

func (o *occupancy) hasRoom(domain int) bool {
	return !o.usage[domain].closed && o.usage[domain].sent < o.Domains[domain].Count
}

func gated(pod *corev1.Pod) bool { return workload.TopologyGate.Holds(&pod.Spec) }
