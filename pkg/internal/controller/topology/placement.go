package topology

import (
	"slices"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/translate"
	"allot.dev/allot/pkg/internal/runtime/loop"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// Placements returns a Workload's admission with its placements.
func Placements(c *store.Cluster, wl *kueue.Workload, env *translate.Environment) *model.Admission {
	admission := translate.Admission(wl)
	translate.AddPlacements(admission, wl, env, func(name string) bool {
		flavor := c.Flavors.Spec(store.Key{Name: name})
		return flavor != nil && flavor.Spec.TopologyName != nil
	})
	return admission
}

// Vacated returns a pod set's placement without the room of the pods that have done their work, or nil if it stays.
//
// Which room that is shows only once every other pod has its domain. Slices stay whole until the pod set ends:
// a pod that is made anew finds its slice by its rank in the whole placement.
func Vacated(t *loop.Turn, c *store.Cluster, wl *kueue.Workload, a model.Assignment) *model.Placement {
	p := a.Placement
	if p == nil || p.Size() <= int64(a.Count) || p.Pods.Topology != nil && len(p.Pods.Topology.Slices) > 0 {
		return nil
	}
	o := newOccupancy(p)
	o.countPods(t, c.PodsByWorkload.List(store.KeyOf(wl).String()))

	rest := *p
	rest.Domains = nil
	for i, d := range p.Domains {
		if used := min(o.usage[i].sent, d.Count); used > 0 {
			rest.Domains = append(rest.Domains, model.Domain{Values: d.Values, Count: used})
		}
	}
	if len(o.gated) > 0 || rest.Size() != int64(a.Count) {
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
		o := newOccupancy(a.Placement)
		o.checkNodes(c)
		// Pods are read only now, or each change of one would wake the Workload's task.
		if slices.ContainsFunc(o.usage, func(u domainUsage) bool { return u.closed }) {
			o.countPods(t, c.PodsByWorkload.List(store.KeyOf(wl).String()))
			hostnames = append(hostnames, o.lostNodes()...)
		}
	}
	slices.Sort(hostnames)
	return slices.Compact(hostnames)
}

func (o *occupancy) lostNodes() (hostnames []string) {
	// The gated pods for which the open domains have no room, now or once their terminating pods have gone.
	unplaced := int64(len(o.gated))
	for i, u := range o.usage {
		if !u.closed {
			unplaced -= int64(max(0, o.Domains[i].Count-u.sent+u.terminating))
		}
	}

	for i, u := range o.usage {
		if u.closed && u.running == 0 && (u.sent > 0 || unplaced > 0) {
			unplaced -= int64(o.Domains[i].Count)
			hostnames = append(hostnames, o.Domains[i].Values[0])
		}
	}
	return hostnames
}
