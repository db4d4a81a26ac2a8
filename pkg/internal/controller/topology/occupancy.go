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

// seating is a placed pod set with the pods that it has.
type seating struct {
	*model.Placement
	seats []seats
	// gated wait for a domain. strays were sent to one that the placement does not have.
	gated, strays []*corev1.Pod
}

// seats are one domain's.
type seats struct {
	// taken counts the pods that were sent there, ending those that are being deleted, and running those that are on a node and are not.
	taken, ending, running int32
	// gone is true if the domain is a node that no longer exists, and closed also if it takes no more pods.
	gone, closed bool
}

// newSeating looks at the nodes, and counts no pods yet.
func newSeating(c *store.Cluster, p *model.Placement) *seating {
	s := &seating{Placement: p, seats: make([]seats, len(p.Domains))}
	if !p.ByHost() || !c.NodesKnown() {
		return s
	}
	var tolerations []corev1.Toleration
	if flavor := c.Flavors.Spec(store.Key{Name: p.Flavor}); flavor != nil {
		tolerations = flavor.Spec.Tolerations
	}
	for i, d := range p.Domains {
		nodes := c.NodesByHostname.List(d.Values[0])
		s.seats[i].gone = len(nodes) == 0
		s.seats[i].closed = len(nodes) == 0 || translate.Closed(nodes[0]) || model.UntoleratedTaint(nodes[0].Spec.Taints, p.Pods.Tolerations, tolerations) != nil
	}
	return s
}

func (s *seating) count(t *loop.Turn, pods []*corev1.Pod) {
	places := make(map[string]int, len(s.Domains))
	for i, d := range s.Domains {
		places[strings.Join(d.Values, " ")] = i
	}
	for _, pod := range pods {
		if pod.Labels[kueue.PodSetLabel] != s.Pods.Name || pod.DeletionTimestamp != nil && t.Reached(pod.DeletionTimestamp.Time) {
			continue
		}
		values := make([]string, len(s.Levels))
		for i, level := range s.Levels {
			values[i] = pod.Spec.NodeSelector[level]
		}
		switch at, placed := places[strings.Join(values, " ")]; {
		case gated(pod) && pod.DeletionTimestamp == nil:
			s.gated = append(s.gated, pod)
		case gated(pod):
		case !placed && !slices.Contains(values, ""):
			s.strays = append(s.strays, pod)
		case placed:
			if s.seats[at].taken++; pod.DeletionTimestamp != nil {
				s.seats[at].ending++
			} else if pod.Spec.NodeName != "" && !s.seats[at].gone {
				s.seats[at].running++
			}
		}
	}
}

func gated(pod *corev1.Pod) bool { return workload.TopologyGate.Holds(&pod.Spec) }

func (s *seating) free(domain int) bool {
	return !s.seats[domain].closed && s.seats[domain].taken < s.Domains[domain].Count
}

// Placements returns a Workload's admission with its placements.
func Placements(c *store.Cluster, wl *kueue.Workload, env *translate.Environment) *model.Admission {
	admission := translate.Admission(wl)
	translate.AddPlacements(admission, wl, env, func(name string) bool {
		flavor := c.Flavors.Spec(store.Key{Name: name})
		return flavor != nil && flavor.Spec.TopologyName != nil
	})
	return admission
}

// Vacated returns a pod set's placement without the seats of the pods that have done their work, or nil if it stays.
//
// Which seats those are shows only once every other pod has one. Slices stay whole until the pod set ends:
// a pod that is made anew finds its slice by its rank among all the seats.
func Vacated(t *loop.Turn, c *store.Cluster, wl *kueue.Workload, a model.Assignment) *model.Placement {
	p := a.Placement
	if p == nil || p.Size() <= int64(a.Count) || p.Pods.Topology != nil && len(p.Pods.Topology.Slices) > 0 {
		return nil
	}
	s := &seating{Placement: p, seats: make([]seats, len(p.Domains))}
	s.count(t, c.PodsByWorkload.List(store.KeyOf(wl).String()))
	rest := *p
	rest.Domains = nil
	for i, d := range p.Domains {
		if taken := min(s.seats[i].taken, d.Count); taken > 0 {
			rest.Domains = append(rest.Domains, model.Domain{Values: d.Values, Count: taken})
		}
	}
	if len(s.gated) > 0 || rest.Size() != int64(a.Count) {
		return nil
	}
	return &rest
}

// Lost returns the nodes of a running job that must be replaced: they take no pods, none of the job's runs on
// them, and it still has pods for them. So a node is not missed once the job's pods on it have done their work.
func Lost(t *loop.Turn, c *store.Cluster, wl *kueue.Workload, admission *model.Admission) (hostnames []string) {
	for _, a := range admission.PodSets {
		if a.Placement == nil {
			continue
		}
		s := newSeating(c, a.Placement)
		if !slices.ContainsFunc(s.seats, func(s seats) bool { return s.closed }) {
			continue
		}
		s.count(t, c.PodsByWorkload.List(store.KeyOf(wl).String()))
		unseated := int64(len(s.gated))
		for i, seats := range s.seats {
			if !seats.closed {
				unseated -= int64(max(0, s.Domains[i].Count-seats.taken+seats.ending))
			}
		}
		for i, seats := range s.seats {
			if hostname := s.Domains[i].Values[0]; seats.closed && seats.running == 0 && (seats.taken > 0 || unseated > 0) {
				unseated -= int64(s.Domains[i].Count)
				hostnames = append(hostnames, hostname)
			}
		}
	}
	slices.Sort(hostnames)
	return slices.Compact(hostnames)
}
