package pods

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/podgate"
	"allot.dev/allot/pkg/internal/object/translate"
	"allot.dev/allot/pkg/internal/object/workload"
)

// An admission cannot grow, and a pod cannot move to another. So a StatefulSet that needs more pods
// than it has quota for, or larger ones, gets a further Workload for those, and the others run on.
//
// Shares go by number and not by ordinal: a set's first ordinal can move, and any of its pods can be
// the first to come back larger.

// share is the part of a StatefulSet that one Workload pays for.
type share struct {
	index int
	// wl is nil until it has been made.
	wl *kueue.Workload
	// count is how many pods it should pay for, whether or not they exist.
	count int32
	// members are the pods that were started under it, and then the gated ones in the order of their turns.
	members []*corev1.Pod
}

// takeShare narrows a group that has all of a StatefulSet's pods to those of its own Workload.
func (g *group) takeShare() {
	g.shares = g.divide()
	g.members = nil
	for _, s := range g.shares {
		if s.index == g.id.index {
			g.members, g.replicas = s.members, s.count
			continue
		}
		g.contended = g.contended || slices.ContainsFunc(s.members, g.starting)
	}
}

// divide returns the StatefulSet's shares by index. There is always one with the index 0.
func (g *group) divide() []*share {
	shares, byWorkload := g.storedShares()
	var missing int32
	if g.parent != nil {
		missing = g.parent.replicas
	}
	var unstarted []*corev1.Pod
	for _, pod := range g.members {
		if gated(pod) {
			unstarted = append(unstarted, pod)
			continue
		}
		name := pod.Annotations[kueue.WorkloadAnnotation]
		s := cmp.Or(byWorkload[name], shares[0])
		s.members = append(s.members, pod)
		if live(pod) && s.wl != nil && cmp.Or(name, s.wl.Name) == s.wl.Name {
			s.count++
			missing -= count(g.needs(pod))
		}
	}

	// The controller takes up a set's pods in order, so the first must get whatever quota there is.
	needed := func(pod *corev1.Pod) bool { return live(pod) && g.needs(pod) }
	slices.SortStableFunc(unstarted, func(a, b *corev1.Pod) int {
		return cmp.Or(cmp.Compare(count(needed(b)), count(needed(a))), cmp.Compare(ordinal(a), ordinal(b)))
	})
	last := shares[0]
	allot := func(s *share, places int32) {
		if places = min(places, missing); places <= 0 {
			return
		}
		existing := min(int(places), len(unstarted))
		s.members = append(s.members, unstarted[:existing]...)
		s.count += places
		unstarted, missing, last = unstarted[existing:], missing-places, s
	}
	for _, s := range inTurn(shares) {
		switch {
		case !sizeIsSettled(s.wl):
			allot(s, missing)
		case s.count == 0 || !g.tooSmall(s.wl, unstarted):
			allot(s, s.wl.Spec.PodSets[0].Count-s.count)
		}
	}
	if missing > 0 {
		var next *share
		if shares, next = extend(shares); next != nil {
			allot(next, missing)
		}
	}
	last.members = append(last.members, unstarted...)
	return shares
}

// storedShares returns an empty share for each index that has a Workload, by index and by the Workloads' names.
func (g *group) storedShares() ([]*share, map[string]*share) {
	byIndex := map[int][]*kueue.Workload{0: nil}
	for _, wl := range g.workloadsOfSet.List(g.id.first().String()) {
		i, _ := idOfWorkload(wl)
		byIndex[i.index] = append(byIndex[i.index], wl)
	}
	var shares []*share
	byWorkload := map[string]*share{}
	for _, index := range slices.Sorted(maps.Keys(byIndex)) {
		s := &share{index: index, wl: g.current(byIndex[index])}
		shares = append(shares, s)
		for _, wl := range byIndex[index] {
			byWorkload[wl.Name] = s
		}
	}
	return shares, byWorkload
}

// inTurn returns the shares that have a Workload: first those whose pods may run, and last those that can still grow.
func inTurn(shares []*share) []*share {
	turn := func(s *share) int32 { return count(!workload.MayRun(s.wl)) + count(!sizeIsSettled(s.wl)) }
	stored := slices.DeleteFunc(slices.Clone(shares), func(s *share) bool { return s.wl == nil })
	slices.SortStableFunc(stored, func(a, b *share) int { return cmp.Compare(turn(a), turn(b)) })
	return stored
}

// sizeIsSettled reports whether the Workload has or had quota. One that was evicted comes back at the
// size that it ran at: with all that an autoscaler has asked for meanwhile, it might never fit again.
func sizeIsSettled(wl *kueue.Workload) bool {
	return len(wl.Spec.PodSets) == 1 && !workload.Finished(wl) && (workload.Reserved(wl) || workload.Evicted(wl))
}

// extend returns the shares with one for a new Workload, and that one. A set grows only while all of it runs.
func extend(shares []*share) ([]*share, *share) {
	if shares[0].wl == nil {
		return shares, shares[0]
	}
	if slices.ContainsFunc(shares, func(s *share) bool { return s.wl != nil && !workload.MayRun(s.wl) }) {
		return shares, nil
	}
	index := 1
	for index < len(shares) && shares[index].index == index {
		if shares[index].wl == nil {
			return shares, shares[index]
		}
		index++
	}
	next := &share{index: index}
	return slices.Insert(shares, index, next), next
}

// tooSmall reports whether a pod that the StatefulSet needs is larger than those that the Workload pays for.
func (g *group) tooSmall(wl *kueue.Workload, unstarted []*corev1.Pod) bool {
	if len(unstarted) == 0 || !workload.MayRun(wl) {
		return false
	}
	size := g.paidFor(wl, &workload.Charged(wl)[0])
	return slices.ContainsFunc(unstarted, func(pod *corev1.Pod) bool {
		return live(pod) && g.needs(pod) && excess(g.sizeOf(pod), size) != nil
	})
}

// needs reports whether the pod is one of the StatefulSet's replicas, and not one that its controller will remove.
func (g *group) needs(pod *corev1.Pod) bool {
	if g.parent == nil {
		return false
	}
	place := ordinal(pod) - int(g.parent.firstOrdinal)
	return 0 <= place && place < int(g.parent.replicas)
}

// ordinal returns the number that ends the name of a StatefulSet's pod, or -1.
func ordinal(pod *corev1.Pod) int {
	n, err := strconv.Atoi(pod.Name[strings.LastIndexByte(pod.Name, '-')+1:])
	if err != nil {
		return -1
	}
	return n
}

// keepTogether has the pods of a share go to the domain that the StatefulSet's others are required to be in.
func (g *group) keepTogether(template *corev1.PodTemplateSpec) {
	level := template.Annotations[kueue.PodSetRequiredTopologyAnnotation]
	if level == "" {
		return
	}
	for _, s := range g.shares {
		if s.index == g.id.index || s.wl == nil || !workload.MayRun(s.wl) {
			continue
		}
		if domain := g.domainOf(s.wl, level); domain != "" {
			selector := map[string]string{level: domain}
			maps.Copy(selector, template.Spec.NodeSelector)
			template.Spec.NodeSelector = selector
			return
		}
	}
}

// domainOf returns the value that the nodes of the Workload's placement have for a level, or "".
func (g *group) domainOf(wl *kueue.Workload, level string) string {
	for _, assignment := range wl.Status.Admission.PodSetAssignments {
		placement := assignment.TopologyAssignment
		if placement == nil {
			continue
		}
		for _, domain := range translate.Domains(placement) {
			if at := slices.Index(placement.Levels, level); at >= 0 {
				return domain.Values[at]
			}
			// A placement on single nodes names only those.
			if nodes := g.cluster.NodesByHostname.List(domain.Values[len(domain.Values)-1]); len(nodes) > 0 {
				return nodes[0].Labels[level]
			}
		}
	}
	return ""
}

// starting reports whether a write that is on the wire may be the one that lifts the pod's gate.
func (g *group) starting(pod *corev1.Pod) bool {
	return g.gate.State(g.Turn, pod) == podgate.Lifting
}
