package faults

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
)

const claimCondition = "allot.dev/QuotaClaimed"

// charge is what a Workload holds or claims. Every job here has one pod set, and asks for CPUs only.
type charge struct {
	queue  *node
	flavor int
	cpus   int64
	// hosts has the CPUs of a placement.
	hosts map[string]int64
}

// podsAsked returns how many pods a Workload is for, less those that have done their work.
func podsAsked(wl *kueue.Workload) int32 {
	pods := wl.Spec.PodSets[0].Count
	if text := wl.Annotations["allot.dev/charged-pod-sets"]; text != "" {
		var charged []struct{ Count int32 }
		check(json.Unmarshal([]byte(text), &charged))
		pods = charged[0].Count
	}
	for _, done := range wl.Status.ReclaimablePods {
		pods -= done.Count
	}
	return pods
}

// paidFor returns the number of pods that a Workload's admission still covers, and their size.
func paidFor(wl *kueue.Workload) (pods, size int64) {
	assignment := &wl.Status.Admission.PodSetAssignments[0]
	if *assignment.Count == 0 {
		return 0, 0
	}
	return int64(min(*assignment.Count, podsAsked(wl))), assignment.ResourceUsage.Cpu().Value() / int64(*assignment.Count)
}

// held leaves out what an elastic Job's earlier Workload still holds.
func (w *world) held(wl *kueue.Workload) charge {
	pods, size := paidFor(wl)
	if before := w.predecessor(wl); before != nil {
		running, _ := paidFor(before)
		pods = max(0, pods-running)
	}
	flavor := string(wl.Status.Admission.PodSetAssignments[0].Flavors[corev1.ResourceCPU])
	queue := w.queue(string(wl.Status.Admission.ClusterQueue))
	return charge{queue, max(0, slices.Index(flavors[:], flavor)), pods * size, placedCPUs(wl)}
}

// claimed reads "Kept in ClusterQueue NAME: FLAVOR/cpu=AMOUNT".
func (w *world) claimed(wl *kueue.Workload) charge {
	message := meta.FindStatusCondition(wl.Status.Conditions, claimCondition).Message
	words := strings.FieldsFunc(message, func(r rune) bool { return strings.ContainsRune(" :/=", r) })
	return charge{w.queue(words[3]), slices.Index(flavors[:], words[4]), must(strconv.ParseInt(words[6], 10, 64)), nil}
}

// ledger is a sum of charges.
type ledger []charge

// recount adds up the stored reservations that pass the test.
func (w *world) recount(counts func(*kueue.Workload) bool) (l ledger) {
	for _, wl := range all[*kueue.Workload](w.server) {
		if holds(wl) && counts(wl) {
			l = append(l, w.held(wl))
		}
	}
	return l
}

func every(*kueue.Workload) bool { return true }

func staying(wl *kueue.Workload) bool { return !is(wl, kueue.WorkloadEvicted) }

// tally returns what a node has, what it uses, and how much it keeps from its parent.
func (l ledger) tally(n *node, flavor int) (quota, used, kept int64) {
	quota = n.high[flavor]
	for _, c := range l {
		if c.queue == n && c.flavor == flavor {
			used += c.cpus
		}
	}
	for _, child := range n.children {
		theirs, usedThere, keptThere := l.tally(child, flavor)
		quota, used = quota+theirs-keptThere, used+max(0, usedThere-keptThere)
	}
	return quota, used, max(0, quota-n.lending[flavor])
}

func (l ledger) used(n *node, flavor int) int64 {
	_, used, _ := l.tally(n, flavor)
	return used
}

// exceeded returns the queue or cohort that one more charge would take past what it may use, or nil.
func (l ledger) exceeded(c charge) *node {
	l = append(slices.Clip(l), c)
	for n := c.queue; n != nil && c.cpus > 0; n = n.parent {
		switch quota, used, kept := l.tally(n, c.flavor); {
		case n.parent == nil && used > quota, used > quota+n.borrowing[c.flavor]:
			return n
		case used <= kept:
			return nil
		}
	}
	return nil
}

// free returns how much more a node may take. A cohort's debt, after its quota was cut, eats into what its children keep.
func (l ledger) free(n *node, flavor int) int64 {
	quota, used, kept := l.tally(n, flavor)
	if n.parent == nil {
		return quota - used
	}
	return min(max(0, kept-used)+l.free(n.parent, flavor), quota+n.borrowing[flavor]-used)
}

// fits reports whether a Workload has quota in the queue, and room on the nodes, in any flavor that it may use.
func (w *world) fits(l ledger, q *node, wl *kueue.Workload) bool {
	for f := range w.flavors {
		if w.mayUse(wl, q, f) && least(wl) <= max(0, l.free(q, f)) && w.hasRoom(l, wl, f, least(wl)) {
			return true
		}
	}
	return false
}

// least returns the fewest CPUs with which a Workload can start.
func least(wl *kueue.Workload) int64 {
	podSet := &wl.Spec.PodSets[0]
	pods := podsAsked(wl)
	if podSet.MinCount != nil {
		pods = min(pods, *podSet.MinCount)
	}
	return int64(pods) * cpuOf(&podSet.Template.Spec)
}
