package engine_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
)

var podSlots = model.Request{Resource: corev1.ResourcePods, Amount: quota.Units(110)}

// rack is the script's action: a rack of nodes, named after it, with so many GPUs each. Flavor f gets a topology.
func (s *script) rack(name string, sizes []string) {
	if s.topologies["dc"] == nil {
		s.send(&model.Topology{Name: "dc", Levels: []string{"rack", corev1.LabelHostname}})
	}
	s.send(&model.Flavor{Name: "f", Topology: "dc"})
	for i, size := range sizes {
		node := fmt.Sprint(name, i+1)
		s.send(&model.Node{
			Name: node, Labels: map[string]string{"rack": name, corev1.LabelHostname: node},
			Allocatable: []model.Request{{Resource: "gpu", Amount: s.amount("gpu", size)}, podSlots},
		})
	}
}

func spellPlacement(p *model.Placement) (text string) {
	if p == nil {
		return ""
	} else if p.Pending {
		return " on nodes to come"
	}
	for _, d := range p.Domains {
		text += fmt.Sprintf(" %s:%d", strings.Join(d.Values, "/"), d.Count)
	}
	return " on" + text
}

// Flavors f0 and f1 cover the same nodes, and queues in different cohorts use them. One flavor may have no topology.
func TestHistoriesOnNodes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		h := newHistory(t, true)
		h.placing = true
		h.event(&model.Topology{Name: "dc", Levels: []string{"rack", corev1.LabelHostname}})
		for _, name := range flavorNames {
			h.event(&model.Flavor{Name: name, Topology: "dc"})
		}
		if h.oneIn(2) {
			h.event(&model.Flavor{Name: pick(h, flavorNames...)})
		}
		for range 6 {
			h.changeNode()
		}
		h.unfold()
	})
}

func (h *history) changeNode() {
	name := fmt.Sprint("n", h.number(5))
	if h.oneIn(8) {
		h.event(model.DeleteNode(name))
		return
	}
	node := &model.Node{
		Name: name, Labels: map[string]string{"rack": pick(h, "r0", "r1"), "pool": pick(h, flavorNames[:2]...), corev1.LabelHostname: name},
		Unschedulable: h.oneIn(10), Used: []model.Request{{Resource: resourceNames[0], Amount: quota.Units(pick[int64](h, 0, 0, 1))}},
	}
	if old := h.nodes[name]; old != nil && !h.oneIn(4) {
		node.Labels = old.Labels
	}
	for _, resource := range resourceNames {
		node.Allocatable = append(node.Allocatable, model.Request{Resource: resource, Amount: quota.Units(pick[int64](h, 2, 3, 4, 4))})
	}
	node.Allocatable = append(node.Allocatable, podSlots)
	h.event(node)
}

// checkPlacement holds a new admission against what the stored ones, stopping or not, leave of its nodes.
func (h *history) checkPlacement(id model.WorkloadID, admitted *model.Admission) {
	type place struct {
		node     string
		resource corev1.ResourceName
	}
	add := func(to map[place]int64, a *model.Admission) {
		for _, p := range a.PodSets {
			if p.Placement == nil {
				continue
			}
			for _, d := range p.Placement.Domains {
				for _, r := range p.Placement.Pods.Requests {
					to[place{d.Values[0], r.Resource}] += small(r.Amount) * int64(d.Count)
				}
			}
		}
	}
	own := map[place]int64{}
	add(own, admitted)
	all := maps.Clone(own)
	for _, w := range h.workloads {
		if w.Admission != nil {
			add(all, w.Admission)
		}
	}
	for at, amount := range own {
		of := func(requests []model.Request) int64 {
			if i := slices.IndexFunc(requests, func(r model.Request) bool { return r.Resource == at.resource }); i >= 0 {
				return small(requests[i].Amount)
			}
			return 0
		}
		if node := h.nodes[at.node]; node == nil || node.Unschedulable || amount > 0 && all[at]+of(node.Used) > of(node.Allocatable) {
			h.t.Fatalf("%s overfills %v", id, at)
		}
	}
}
