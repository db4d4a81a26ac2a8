package topology_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/engine/topology"
	"allot.dev/allot/test/property"
)

func TestMain(m *testing.M) { property.Main(m, 2000) }

const host = corev1.LabelHostname

var levels = []string{"block", "rack", host}

// newMap has two flavors that overlap: "all" covers every node, and "east" those of block 0.
func newMap() *topology.Map {
	return topology.New(func(name string) (*model.Flavor, []string) {
		if name == "east" {
			return &model.Flavor{NodeLabels: map[string]string{"block": "0"}}, levels
		}
		return &model.Flavor{}, levels
	})
}

func gpus(n int) []model.Request {
	return []model.Request{{Resource: "gpu", Amount: quota.Units(int64(n))}}
}

// node is in a rack whose name other blocks use too.
func node(name string, block, rack, size int) *model.Node {
	return &model.Node{
		Name: name, Labels: map[string]string{"block": fmt.Sprint(block), "rack": fmt.Sprint(rack), host: name},
		Allocatable: append(gpus(size), model.Request{Resource: corev1.ResourcePods, Amount: quota.Units(110)}),
	}
}

func TestOrderOfFilling(t *testing.T) {
	m := newMap()
	for i, size := range []int{3, 3, 2, 1} {
		m.Set(fmt.Sprint("n", i), node(fmt.Sprint("n", i), 0, 0, size))
	}
	m.Refresh()
	for level, want := range map[string]string{"rack": "[{[n0] 3} {[n1] 3} {[n3] 1}]", "": "[{[n0] 3} {[n1] 1} {[n2] 2} {[n3] 1}]"} {
		pods := &model.PodSet{Requests: gpus(1), Topology: &model.TopologyRequest{Level: level}}
		if got := fmt.Sprint(m.Place([]topology.Want{{Pods: pods, Count: 7}}, topology.Now)[0].Domains); got != want {
			t.Errorf("level %q: got %s, want %s", level, got, want)
		}
	}
}

// world is the plain model: every question is answered by trying all ways.
type world struct {
	*rapid.T
	m      *topology.Map
	nodes  map[string]*model.Node
	placed []*model.Placement
	spots  []*topology.Allocation
}

func (w *world) upTo(n int) int { return rapid.IntRange(0, n).Draw(w.T, "n") }

func (w *world) changeNode(name string) {
	n := node(name, w.upTo(1), w.upTo(1), w.upTo(4))
	n.Used = gpus(w.upTo(3) / 3)
	switch w.upTo(19) {
	case 5:
		n.Unschedulable = true
	case 6:
		n.Taints = []corev1.Taint{{Key: "broken", Effect: corev1.TaintEffectNoSchedule}}
	case 7:
		delete(n.Labels, "rack")
	case 8:
		n = nil
	}
	w.nodes[name] = n
	w.m.Set(name, n)
	w.m.Refresh()
}

func amount(requests []model.Request) int { return int(requests[0].Amount.Float()) }

func (w *world) room(name string, want topology.Want) int {
	n := w.nodes[name]
	if n == nil || n.Unschedulable || n.Taints != nil || n.Labels["rack"] == "" || want.Flavor == "east" && n.Labels["block"] != "0" {
		return 0
	}
	free := amount(n.Allocatable) - amount(n.Used)
	for _, p := range w.placed {
		free -= counts(p)[name] * amount(p.Pods.Requests)
	}
	return max(0, free) / amount(want.Pods.Requests)
}

func counts(p *model.Placement) map[string]int {
	byNode := map[string]int{}
	for _, d := range p.Domains {
		byNode[d.Values[0]] += int(d.Count)
	}
	return byNode
}

// honours reports whether pods on nodes are what the request asks for.
func (w *world) honours(byNode map[string]int, request *model.TopologyRequest) bool {
	at := func(level string) map[string]int {
		byDomain := map[string]int{}
		for name, count := range byNode {
			var domain []string
			for _, label := range levels[:slices.Index(levels, level)+1] {
				if count > 0 {
					domain = append(domain, w.nodes[name].Labels[label])
				}
			}
			byDomain[strings.Join(domain, "/")] += count
		}
		delete(byDomain, "")
		return byDomain
	}
	for _, run := range request.Slices {
		for _, count := range at(run.Level) {
			if count%int(run.Size) != 0 {
				return false
			}
		}
	}
	return !request.Required || len(at(request.Level)) == 1
}

// possible tries every way to add so many pods to those that are there.
func (w *world) possible(names []string, byNode map[string]int, pods int, want topology.Want) bool {
	if len(names) == 0 {
		return pods == 0 && w.honours(byNode, want.Pods.Topology)
	}
	for n := range min(pods, w.room(names[0], want)) + 1 {
		byNode[names[0]] += n
		found := w.possible(names[1:], byNode, pods-n, want)
		if byNode[names[0]] -= n; found {
			return true
		}
	}
	return false
}

func (w *world) want() topology.Want {
	request, count := &model.TopologyRequest{}, 1+w.upTo(4)
	first := w.upTo(3) - 1
	if first >= 0 {
		request.Level, request.Required = levels[first], w.upTo(2) > 0
	}
	if w.upTo(2) == 0 {
		at := max(0, first) + w.upTo(2-max(0, first))
		request.Slices, count = []model.Slice{{Level: levels[at], Size: 2}}, 2+2*w.upTo(2)
		if at > max(0, first) && w.upTo(1) == 0 {
			request.Slices, count = append([]model.Slice{{Level: levels[at-1], Size: 4}}, request.Slices...), 4+4*w.upTo(1)
		}
	}
	return topology.Want{Flavor: []string{"all", "east"}[w.upTo(3)/3], Count: int32(count), Pods: &model.PodSet{Requests: gpus(1 + w.upTo(3)/3), Topology: request}}
}

// check holds a placement against the request, and against the room that was free.
func (w *world) check(p *model.Placement, want topology.Want, before map[string]int) {
	total := 0
	for name, count := range counts(p) {
		if total += count; count-before[name] > w.room(name, want) || count < before[name] {
			w.Fatalf("%v overfills %s, or moves its pods", p.Domains, name)
		}
	}
	if total != int(want.Count) || !w.honours(counts(p), want.Pods.Topology) {
		w.Fatalf("%v is not %d pods as in %+v", p.Domains, want.Count, want.Pods.Topology)
	}
}

var names = []string{"a", "b", "c", "d", "e", "f"}

func (w *world) place() {
	want := w.want()
	got := w.m.Place([]topology.Want{want}, topology.Now)
	if possible := w.possible(names, map[string]int{}, int(want.Count), want); possible != (got != nil) {
		w.Fatalf("%d pods as in %+v: possible is %v, but got %v", want.Count, want.Pods.Topology, possible, got)
	} else if !possible {
		return
	}
	w.check(got[0], want, nil)
	if request := want.Pods.Topology; request.Level != "" && !request.Required {
		request.Required = true
		if w.possible(names, map[string]int{}, int(want.Count), want) && !w.honours(counts(got[0]), request) {
			w.Fatalf("%v could have been in one %s", got[0].Domains, request.Level)
		}
		request.Required = false
	}
	if w.upTo(2) == 0 {
		w.lose(got[0], want)
	}
	spot := w.m.NewAllocation([]model.Assignment{{Placement: got[0]}}, topology.Now)
	spot.CountIn(true, true)
	w.placed, w.spots = append(w.placed, got[0]), append(w.spots, spot)
}

// lose checks what would become of a placement if one of its nodes failed.
func (w *world) lose(p *model.Placement, want topology.Want) {
	lost := p.Domains[w.upTo(len(p.Domains)-1)]
	staying := counts(p)
	delete(staying, lost.Values[0])
	others := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == lost.Values[0] })
	w.placed = append(w.placed, p)
	possible := w.possible(others, staying, int(lost.Count), want)
	mended := w.m.Repair([]model.Assignment{{Count: want.Count, Placement: p}}, lost.Values[0])
	if possible != (mended != nil) {
		w.Fatalf("%v as in %+v without %s: possible is %v, but got %v", p.Domains, want.Pods.Topology, lost.Values[0], possible, mended)
	} else if possible {
		if w.check(mended[0].Placement, want, staying); counts(mended[0].Placement)[lost.Values[0]] > 0 {
			w.Fatalf("%v still has the lost node", mended[0].Placement.Domains)
		}
	}
	w.placed = w.placed[:len(w.placed)-1]
}

func TestAgainstBruteForce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := &world{T: t, m: newMap(), nodes: map[string]*model.Node{}}
		for _, name := range names {
			w.changeNode(name)
		}
		for range 12 {
			switch n := w.upTo(5); {
			case n == 4:
				w.changeNode(names[w.upTo(len(names)-1)])
			case n == 5 && len(w.placed) > 0:
				w.spots[0].CountIn(false, false)
				w.placed, w.spots = w.placed[1:], w.spots[1:]
			default:
				w.place()
			}
		}
	})
}

func TestNodesWithOneHostnameCountOnce(t *testing.T) {
	m, twin := newMap(), node("a", 0, 0, 4)
	twin.Name = "twin"
	m.Set("a", node("a", 0, 0, 4))
	m.Set("twin", twin)
	m.Refresh()
	for count, want := range map[int32]bool{4: true, 5: false} {
		if got := m.Fits([]topology.Want{{Pods: &model.PodSet{Requests: gpus(1)}, Count: count}}, topology.Now); got != want {
			t.Errorf("%d pods: fits is %v", count, got)
		}
	}
}
