package multicluster

import (
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/controller/multicluster/workers"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// Stored formats of a copy.
const (
	// reservationAnnotation says which reservation of which Workload the copy was made for.
	reservationAnnotation = "allot.dev/copy-for"
	// suffixAnnotation is what was added to the copy's name, where the manager is its own worker.
	suffixAnnotation = "allot.dev/copy-suffix"
)

// reservation tells wl's reservation from its earlier ones, and from those of an earlier Workload of its name.
// One that ended without an eviction, within its second, differs only in its flavors.
func reservation(wl *kueue.Workload) string {
	flavors := fnv.New32a()
	for _, a := range wl.Status.Admission.PodSetAssignments {
		fmt.Fprint(flavors, a.Flavors) // which prints a map in the order of its keys
	}
	reserved := workload.True(wl, kueue.WorkloadQuotaReserved).LastTransitionTime.Unix()
	return fmt.Sprintf("%s/%d/%d/%x", wl.UID, reserved, workload.Evictions(wl), flavors.Sum32())
}

// newCopy returns the copy of a reserved Workload for a worker. With gated, it may not preempt until it is told to.
func (d *Dispatcher) newCopy(wl *kueue.Workload, w *workers.Worker, gated bool) *kueue.Workload {
	remote := jobs.CopyWorkload(wl, d.options.Origin)
	jobs.Annotate(remote, reservationAnnotation, reservation(wl))
	jobs.Annotate(remote, workload.ChargedFlavorsAnnotation, strings.Join(d.heldFlavors(wl), ","))
	if !d.holdsByName(w, wl) {
		d.selectChargedNodes(remote, wl)
	}

	// The Workload's own gates are about preempting here.
	remote.Spec.PreemptionGates = nil
	if gated {
		remote.Spec.PreemptionGates = []kueue.PreemptionGate{{Name: kueue.MultiKueueControllerName}}
	}

	if suffix := w.LocalName(""); suffix != "" {
		remote.Name += suffix
		remote.Spec.QueueName += kueue.LocalQueueName(suffix)
		jobs.Annotate(remote, suffixAnnotation, suffix)
		for _, key := range []string{kueue.WorkloadSliceNameAnnotation, kueue.WorkloadSliceReplacementForAnnotation} {
			if name := remote.Annotations[key]; name != "" {
				remote.Annotations[key] = name + suffix
			}
		}
	}
	return remote
}

// heldFlavors returns the flavors that were charged for wl and that its queue chose from several, sorted.
// A queue's only flavor stands for whatever the workers have.
func (d *Dispatcher) heldFlavors(wl *kueue.Workload) (held []string) {
	queue := d.cluster.ClusterQueues.Spec(store.Key{Name: string(wl.Status.Admission.ClusterQueue)})
	if queue == nil {
		return nil
	}
	for _, a := range wl.Status.Admission.PodSetAssignments {
		for resource, flavor := range a.Flavors {
			chosen := slices.ContainsFunc(queue.Spec.ResourceGroups, func(g kueue.ResourceGroup) bool {
				return len(g.Flavors) > 1 && slices.Contains(g.CoveredResources, resource)
			})
			if chosen {
				held = append(held, string(flavor))
			}
		}
	}
	slices.Sort(held)
	return slices.Compact(held)
}

// holdsByName reports whether the worker will hold a copy to its flavors by their names. The copy's spec then stays the
// same as the Workload's, as a Kueue that took this manager's place would want.
func (d *Dispatcher) holdsByName(w *workers.Worker, wl *kueue.Workload) (holds bool) {
	d.tracker.Unwatched(func() {
		queue := w.ClusterQueues.Get(store.Key{Name: clusterQueueOn(w, wl)})
		if queue == nil || !w.RunsAllot() {
			return
		}
		missing := d.heldFlavors(wl)
		for pair := range quotas(queue) {
			missing = slices.DeleteFunc(missing, func(flavor string) bool { return flavor == pair.Flavor })
		}
		holds = len(missing) == 0
	})
	return holds
}

// selectChargedNodes gives the copy's pod sets the node labels of the flavors that are held. Any worker, Kueue too,
// then passes over a flavor of its own whose labels differ.
func (d *Dispatcher) selectChargedNodes(remote, wl *kueue.Workload) {
	held := d.heldFlavors(wl)
	for i := range remote.Spec.PodSets {
		podSet := &remote.Spec.PodSets[i]
		assignment := workload.Assignment(wl, podSet.Name)
		if assignment == nil {
			continue
		}
		for _, name := range slices.Sorted(maps.Values(assignment.Flavors)) {
			flavor := d.cluster.Flavors.Spec(store.Key{Name: string(name)})
			if flavor == nil || len(flavor.Spec.NodeLabels) == 0 || !slices.Contains(held, string(name)) {
				continue
			}
			selector := maps.Clone(flavor.Spec.NodeLabels)
			maps.Copy(selector, podSet.Template.Spec.NodeSelector)
			podSet.Template.Spec.NodeSelector = selector
		}
	}
}

// followedAnnotations are those that may change while a Workload has quota, and that a worker acts on.
var followedAnnotations = []string{workload.CorrectionsAnnotation, workload.ExtensionAnnotation}

// updatedCopy returns a copy with the edits that a reserved Workload may have, or nil if it has them.
// Nothing else is compared. It cannot change here, and what a worker's webhook adds must not have the copy made anew.
func updatedCopy(remote, wl *kueue.Workload, origin string) *kueue.Workload {
	wanted := jobs.CopyWorkload(wl, origin)
	next := remote.DeepCopy()
	next.Spec.Priority = wanted.Spec.Priority
	next.Spec.PriorityClassRef = wanted.Spec.PriorityClassRef
	for i := range min(len(next.Spec.PodSets), len(wanted.Spec.PodSets)) {
		podSet := &next.Spec.PodSets[i]
		if podSet.MinCount == nil {
			podSet.Count = min(podSet.Count, wanted.Spec.PodSets[i].Count)
		}
	}
	if !workload.Admitted(remote) {
		next.Spec.MaximumExecutionTimeSeconds = wanted.Spec.MaximumExecutionTimeSeconds
	}
	for _, key := range followedAnnotations {
		if value := wanted.Annotations[key]; value != "" {
			jobs.Annotate(next, key, value)
		}
	}

	if equality.Semantic.DeepEqual(&next.Spec, &remote.Spec) && maps.Equal(next.Annotations, remote.Annotations) {
		return nil
	}
	return next
}

// gateOf returns the state of the manager's preemption gate on a copy, or nil.
func gateOf(remote *kueue.Workload) *kueue.PreemptionGateState {
	for i := range remote.Status.PreemptionGates {
		if gate := &remote.Status.PreemptionGates[i]; gate.Name == kueue.MultiKueueControllerName {
			return gate
		}
	}
	return nil
}
