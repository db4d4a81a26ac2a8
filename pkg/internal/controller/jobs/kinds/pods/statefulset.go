package pods

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/translate"
	"allot.dev/allot/pkg/internal/object/workload"
)

// An admission cannot grow, and a pod cannot move to another. So a StatefulSet that needs more pods than it has quota
// for, or larger ones, gets a further Workload for those, and the others run on.
//
// Each Workload pays for a number of pods, and not for certain ordinals: a set's first ordinal can move, and any of its
// pods can be the first to come back larger.

// share is the part of a StatefulSet that one Workload pays for.
type share struct {
	index int
	// wl is nil until it has been made.
	wl *kueue.Workload
	// count is how many pods it should pay for, whether or not they exist.
	count int32
	// members are the pods that were started under it, and then the gated ones in the order in which they are to start.
	members []*corev1.Pod
}

// narrowToShare narrows a group that has all of a StatefulSet's pods to those of its own Workload.
func (g *group) narrowToShare() {
	g.shares = g.divide()
	g.members = nil
	for _, s := range g.shares {
		if s.index == g.id.index {
			g.members = s.members
			g.replicas = s.count
		} else {
			g.otherShareStarting = g.otherShareStarting || slices.ContainsFunc(s.members, g.starting)
		}
	}
}

// divide returns the StatefulSet's shares by index. There is always one with the index 0.
//
// A pod that has started stays with its Workload. The other replicas go to the Workloads that have room for them, and
// what is left to a new one.
func (g *group) divide() []*share {
	shares, byWorkload := g.storedShares()
	rest := unassigned{last: shares[0]}
	if g.parent != nil {
		rest.replicas = g.parent.replicas
	}
	for _, pod := range g.members {
		if gated(pod) {
			rest.pods = append(rest.pods, pod)
			continue
		}
		name := pod.Annotations[kueue.WorkloadAnnotation]
		s := cmp.Or(byWorkload[name], shares[0])
		s.members = append(s.members, pod)
		if live(pod) && s.wl != nil && cmp.Or(name, s.wl.Name) == s.wl.Name {
			s.count++
			rest.replicas -= oneIf(g.isLiveReplica(pod))
		}
	}

	// The StatefulSet's controller waits for its pods in order, so the first must get whatever quota there is.
	slices.SortStableFunc(rest.pods, func(a, b *corev1.Pod) int {
		replicasFirst := cmp.Compare(oneIf(g.isLiveReplica(b)), oneIf(g.isLiveReplica(a)))
		return cmp.Or(replicasFirst, cmp.Compare(ordinal(a), ordinal(b)))
	})
	for _, s := range inFillOrder(shares) {
		switch {
		case !sizeIsFixed(s.wl):
			rest.assign(s, rest.replicas)
		case s.count == 0 || !g.tooSmall(s.wl, rest.pods):
			rest.assign(s, s.wl.Spec.PodSets[0].Count-s.count)
		}
	}
	if rest.replicas > 0 {
		var next *share
		shares, next = withNewShare(shares)
		if next != nil {
			rest.assign(next, rest.replicas)
		}
	}
	// A pod that no share has room for still needs a task to say why it waits.
	rest.last.members = append(rest.last.members, rest.pods...)
	return shares
}

// unassigned is the part of a StatefulSet that has no share yet.
type unassigned struct {
	// replicas is their number, and pods are the gated pods that exist.
	replicas int32
	pods     []*corev1.Pod
	// last is the share that most recently got any.
	last *share
}

// assign moves up to that many replicas to the share.
func (u *unassigned) assign(s *share, limit int32) {
	replicas := min(limit, u.replicas)
	if replicas <= 0 {
		return
	}
	existing := min(int(replicas), len(u.pods))
	s.members = append(s.members, u.pods[:existing]...)
	s.count += replicas

	u.pods = u.pods[existing:]
	u.replicas -= replicas
	u.last = s
}

// storedShares returns an empty share for each index that has a Workload, by index and by the Workloads' names.
func (g *group) storedShares() ([]*share, map[string]*share) {
	byIndex := map[int][]*kueue.Workload{0: nil}
	for _, wl := range g.workloadsOfParent.List(g.id.first().String()) {
		i, _ := idOfWorkload(wl)
		byIndex[i.index] = append(byIndex[i.index], wl)
	}
	var shares []*share
	byWorkload := map[string]*share{}
	for _, index := range slices.Sorted(maps.Keys(byIndex)) {
		s := &share{index: index, wl: g.currentWorkload(byIndex[index])}
		shares = append(shares, s)
		for _, wl := range byIndex[index] {
			byWorkload[wl.Name] = s
		}
	}
	return shares, byWorkload
}

// inFillOrder returns the shares that have a Workload: first those whose pods may run, and last those that can grow.
func inFillOrder(shares []*share) []*share {
	order := func(s *share) int32 { return oneIf(!workload.MayRun(s.wl)) + oneIf(!sizeIsFixed(s.wl)) }
	stored := slices.DeleteFunc(slices.Clone(shares), func(s *share) bool { return s.wl == nil })
	slices.SortStableFunc(stored, func(a, b *share) int { return cmp.Compare(order(a), order(b)) })
	return stored
}

// sizeIsFixed reports whether the Workload has or had quota. One that was evicted comes back at the size that it ran
// at: with all that an autoscaler has asked for meanwhile, it might never fit again.
func sizeIsFixed(wl *kueue.Workload) bool {
	return len(wl.Spec.PodSets) == 1 && !workload.Finished(wl) && (workload.Reserved(wl) || workload.Evicted(wl))
}

// withNewShare returns the shares with one for a new Workload, which has the lowest free index, and that one.
// A set grows only while all of it runs. Until then the new share is nil.
func withNewShare(shares []*share) ([]*share, *share) {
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
func (g *group) tooSmall(wl *kueue.Workload, pods []*corev1.Pod) bool {
	if len(pods) == 0 || !workload.MayRun(wl) {
		return false
	}
	size := g.admittedSize(wl, &workload.Charged(wl)[0])
	return slices.ContainsFunc(pods, func(pod *corev1.Pod) bool {
		return g.isLiveReplica(pod) && !fitsIn(g.podSize(pod), size)
	})
}

// isLiveReplica reports whether the pod is live, and not one that the StatefulSet's controller will remove.
func (g *group) isLiveReplica(pod *corev1.Pod) bool {
	if g.parent == nil || !live(pod) {
		return false
	}
	position := ordinal(pod) - int(g.parent.firstOrdinal)
	return 0 <= position && position < int(g.parent.replicas)
}

// ordinal returns the number that ends the name of a StatefulSet's pod, or -1.
func ordinal(pod *corev1.Pod) int {
	n, err := strconv.Atoi(pod.Name[strings.LastIndexByte(pod.Name, '-')+1:])
	if err != nil {
		return -1
	}
	return n
}

// joinSharesDomain has a share's pods go to the topology domain that the StatefulSet's others are required to be in.
func (g *group) joinSharesDomain(template *corev1.PodTemplateSpec) {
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
