package faults

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
)

const rackLabel = "example.com/rack"

// host is a Node of a flavor with a topology. Only placed pods run on it.
type host struct {
	name, rack string
	flavor     int
	cpus       int64
	// shaken is true if it has been cordoned or gone since the last rest.
	shaken bool
}

// drawHosts gives a topology to the last flavor or to all, with about as many CPUs as the queues have quota.
func (w *world) drawHosts() {
	for f := w.IntN(w.flavors); f < w.flavors; f++ {
		for i := range 2 + w.IntN(3) {
			h := &host{name: fmt.Sprint(flavors[f], "-", i), rack: fmt.Sprint("rack-", i%2), flavor: f, cpus: 2 + w.Int64N(3)}
			w.hosts = append(w.hosts, h)
		}
	}
}

func (w *world) places(flavor int) bool {
	return slices.ContainsFunc(w.hosts, func(h *host) bool { return h.flavor == flavor })
}

// host returns the named one, or nil.
func (w *world) host(name string) *host {
	if at := slices.IndexFunc(w.hosts, func(h *host) bool { return h.name == name }); at >= 0 {
		return w.hosts[at]
	}
	return nil
}

func (w *world) installHosts() {
	if len(w.hosts) == 0 {
		return
	}
	levels := []kueue.TopologyLevel{{NodeLabel: rackLabel}, {NodeLabel: corev1.LabelHostname}}
	w.create(&kueue.Topology{ObjectMeta: inUse("racks"), Spec: kueue.TopologySpec{Levels: levels}})
	for _, h := range w.hosts {
		w.reopen(h)
	}
}

func (w *world) isOpen(name string) bool {
	stored := get[*corev1.Node](w.server, name)
	return stored != nil && !stored.Spec.Unschedulable
}

func (w *world) reopen(h *host) {
	if stored := get[*corev1.Node](w.server, h.name); stored != nil {
		edit(w, stored, func(next *corev1.Node) { next.Spec.Unschedulable = false })
		return
	}
	labels := map[string]string{flavorLabel: flavors[h.flavor], rackLabel: h.rack, corev1.LabelHostname: h.name}
	room := corev1.ResourceList{corev1.ResourceCPU: cpus(h.cpus), corev1.ResourcePods: cpus(110)}
	w.put(nil, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: h.name, Labels: labels}, Status: corev1.NodeStatus{Allocatable: room}})
}

// shakeHost cordons or deletes a node, or brings one back.
func (w *world) shakeHost() {
	h := oneOf(w, w.hosts...)
	if h == nil {
		return
	}
	h.shaken = true
	switch stored := get[*corev1.Node](w.server, h.name); {
	case !w.isOpen(h.name):
		w.reopen(h)
	case w.chance(0.5):
		edit(w, stored, func(next *corev1.Node) { next.Spec.Unschedulable = true })
	default:
		w.delete(stored)
	}
}

// askForPlacement has most jobs ask for one, where there is a topology.
func (w *world) askForPlacement(template *corev1.PodTemplateSpec) {
	if len(w.hosts) == 0 {
		return
	}
	template.Annotations = oneOf(w, nil,
		map[string]string{kueue.PodSetRequiredTopologyAnnotation: rackLabel},
		map[string]string{kueue.PodSetRequiredTopologyAnnotation: corev1.LabelHostname},
		map[string]string{kueue.PodSetPreferredTopologyAnnotation: rackLabel},
		map[string]string{kueue.PodSetUnconstrainedTopologyAnnotation: "true"})
}

func hostOf(pod *corev1.Pod) string { return pod.Spec.NodeSelector[corev1.LabelHostname] }

// awaitsPlace reports whether a pod has been started, and has only to be sent to its host.
func awaitsPlace(pod *corev1.Pod) bool {
	return slices.Equal(pod.Spec.SchedulingGates, []corev1.PodSchedulingGate{{Name: kueue.TopologySchedulingGate}})
}

// placement returns how many pods a Workload's admission has on each host, or nil.
func placement(wl *kueue.Workload) map[string]int64 {
	if !holds(wl) || wl.Status.Admission.PodSetAssignments[0].TopologyAssignment == nil {
		return nil
	}
	pods := map[string]int64{}
	for _, slice := range wl.Status.Admission.PodSetAssignments[0].TopologyAssignment.Slices {
		names := slice.ValuesPerLevel[0]
		for i := range slice.DomainCount {
			name, count := ptr.Deref(names.Universal, ""), ptr.Deref(slice.PodCounts.Universal, 0)
			if each := names.Individual; each != nil {
				name = ptr.Deref(each.Prefix, "") + each.Roots[i] + ptr.Deref(each.Suffix, "")
			}
			if slice.PodCounts.Universal == nil {
				count = slice.PodCounts.Individual[i]
			}
			pods[name] += int64(count)
		}
	}
	return pods
}

// placedCPUs returns what an admission takes of each host. A placement keeps its size until all its pods are done.
func placedCPUs(wl *kueue.Workload) map[string]int64 {
	pods, size := paidFor(wl)
	if pods == 0 {
		return nil
	}
	taken := placement(wl)
	for name := range taken {
		taken[name] *= size
	}
	return taken
}

func (l ledger) on(h *host) (cpus int64) {
	for _, c := range l {
		cpus += c.hosts[h.name]
	}
	return cpus
}

// domain returns the name of the one that a host is in, at the level that the Workload's pods must keep to.
func domain(wl *kueue.Workload, h *host) string {
	switch wl.Spec.PodSets[0].Template.Annotations[kueue.PodSetRequiredTopologyAnnotation] {
	case rackLabel:
		return h.rack
	case corev1.LabelHostname:
		return h.name
	}
	return ""
}

// hasRoom reports whether a flavor's open hosts could take a Workload's pods of so many CPUs in all.
func (w *world) hasRoom(l ledger, wl *kueue.Workload, flavor int, cpus int64) bool {
	if !w.places(flavor) || cpus == 0 {
		return true
	}
	size, room := cpuOf(&wl.Spec.PodSets[0].Template.Spec), map[string]int64{}
	for _, h := range w.hosts {
		if h.flavor != flavor || !w.isOpen(h.name) {
			continue
		}
		room[domain(wl, h)] += max(0, h.cpus-l.on(h)) / size * size
		if room[domain(wl, h)] >= cpus {
			return true
		}
	}
	return false
}

// mayUse reports whether a Workload can have a flavor. One with a topology is kept for the jobs that need it.
func (w *world) mayUse(wl *kueue.Workload, q *node, flavor int) bool {
	switch {
	case len(wl.Spec.PodSets[0].Template.Annotations) > 0:
		return w.places(flavor)
	case elastic(wl) || !w.places(flavor):
		return !w.places(flavor)
	}
	return w.places(0) || least(wl) > max(0, ledger(nil).free(q, 0))
}

// checkPlacement checks an admission that is new, or has had a node replaced.
func (w *world) checkPlacement(wl *kueue.Workload) {
	pods, flavor := placement(wl), w.held(wl).flavor
	if !w.places(flavor) {
		if len(wl.Spec.PodSets[0].Template.Annotations) > 0 {
			w.failf(ignored, "%s asks for a placement, and has none", summary(wl))
		}
		return
	}
	w.count("placements")
	all, domains := w.recount(every), map[string]bool{}
	var count int64
	for _, name := range slices.Sorted(maps.Keys(pods)) {
		h := w.host(name)
		switch {
		case h == nil || h.flavor != flavor:
			w.failf(overAdmission, "%s is placed outside its flavor", summary(wl))
		case all.on(h) > h.cpus:
			w.failf(overfilled, "%s brings %s to %d CPUs of %d", summary(wl), name, all.on(h), h.cpus)
		}
		count += pods[name]
		domains[domain(wl, h)] = true
	}
	if paid, _ := paidFor(wl); count < paid || len(domains) > 1 {
		w.failf(ignored, "%s is not placed whole, or not within one domain", summary(wl))
	}
}

// checkSeated checks that a pod which may start has been sent to a host, and one with room for it.
func (w *world) checkSeated(pod *corev1.Pod) {
	if !w.holdsNode(pod) || !w.places(slices.Index(flavors[:], pod.Spec.NodeSelector[flavorLabel])) {
		return
	}
	h := w.host(hostOf(pod))
	if h == nil {
		w.failf(overfilled, "pod %s may start on any node: %v", pod.Name, pod.Spec.NodeSelector)
	}
	var sent int64
	for _, other := range all[*corev1.Pod](w.server) {
		if hostOf(other) == h.name && w.holdsNode(other) {
			sent += cpuOf(&other.Spec)
		}
	}
	// A pod that waits for a lost node is deleted only after its place has been given up.
	if sent > h.cpus && !h.shaken {
		w.failf(overfilled, "pod %s brings the pods on %s to %d CPUs of %d", pod.Name, h.name, sent, h.cpus)
	}
}

// checkAllSeated checks that, at rest, a running job's pods are where its placement says, and none waits in vain.
func (w *world) checkAllSeated(wl *kueue.Workload) {
	places := placement(wl)
	if places == nil {
		return
	}
	// A cordoned node is not replaced while one of the job's pods runs on it.
	hindered := slices.ContainsFunc(w.podsOf(wl), func(pod *corev1.Pod) bool {
		return pod.Status.Phase == corev1.PodRunning && !w.isOpen(hostOf(pod))
	})
	for _, pod := range w.podsOf(wl) {
		switch {
		case pod.Status.Phase == corev1.PodPending && !hindered:
			w.failf(stuck, "%s waits for a node, with %s", summary(pod), summary(wl))
		case pod.Status.Phase == corev1.PodRunning && places[hostOf(pod)] == 0:
			w.failf(overfilled, "%s runs outside the placement of %s", summary(pod), summary(wl))
		case pod.Status.Phase == corev1.PodRunning:
			places[hostOf(pod)]--
		}
	}
}
