package jobs

import (
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/podgate"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// An elastic job's pods are created behind a gate, which is lifted for only as many as are admitted. So the job need
// not stop to grow: a second Workload asks for the new size, and takes over once it is admitted. To shrink is to edit
// the current one. The slices of counts below have an item for each pod set.

// Gated returns the job's pod sets with the gate that lets an elastic job's pods start one by one.
func Gated(job Job) []kueue.PodSet {
	podSets := job.PodSets()
	for i := range podSets {
		workload.ElasticGate.Put(&podSets[i].Template.Spec)
	}
	return podSets
}

// resize starts the pods that a running elastic job has quota for, and has its Workloads follow its size.
func (rc *reconciler) resize(owned ownedWorkloads) {
	current, next := owned.current, owned.next
	admitted := chargedCounts(current)
	wanted := countsOf(chargedSizes(rc.job))
	running := rc.startPods(current, admitted, wanted)

	grows := false
	for i := range wanted {
		// Pods that are still there keep their quota.
		wanted[i] = max(wanted[i], min(running[i], admitted[i]))
		grows = grows || wanted[i] > admitted[i]
	}

	switch {
	case next != nil && grows && slices.Max(admitted) == 0 && rc.mayFitAnotherFlavor(owned):
		// Only a stop takes the flavor's labels out of the template, and that costs a job without pods nothing.
		rc.deleteWorkload(current, "the job has no pods, and may grow sooner in another flavor")
	case next != nil && !grows:
		// The current one shrinks only after that, as the next was admitted for just the difference.
		rc.deleteWorkload(next, "the job no longer asks for that size")
	case next != nil:
		// One that is evicted or deactivated stays. A new one would forget a check's back-off, or its refusal.
		matches := rc.updateWorkload(next)
		if matches && !workload.Reserved(next) && !slices.Equal(wanted, chargedCounts(next)) {
			rc.writeCounts(commit.Creations, next, wanted)
		}
	case grows:
		rc.createNext(current, wanted)
	case !slices.Equal(wanted, admitted):
		event := rc.event("UpdatedWorkload", "Shrank Workload %s to match the job", current.Name)
		rc.writeCounts(commit.Releases, current, wanted, event...)
	}
}

// mayFitAnotherFlavor reports whether the job's growth has found no quota in its flavors, and its queue has others.
func (rc *reconciler) mayFitAnotherFlavor(owned ownedWorkloads) bool {
	reason := workload.Reason(owned.next)
	if reason == nil || reason.Verdict != model.NeverFits && reason.Cause != model.InsufficientQuota {
		return false
	}
	queue := rc.cluster.ClusterQueues.Spec(store.Key{Name: string(owned.current.Status.Admission.ClusterQueue)})
	hasChoice := func(g kueue.ResourceGroup) bool { return len(g.Flavors) > 1 }
	return queue != nil && slices.ContainsFunc(queue.Spec.ResourceGroups, hasChoice)
}

// createNext creates the Workload that asks for the job's larger size.
func (rc *reconciler) createNext(current *kueue.Workload, wanted []int32) {
	generation := strconv.FormatInt(rc.job.Object().GetGeneration(), 10)
	key := rc.workloadKey(generation)
	// The name is taken if the job has grown without a new generation, as it does when an autoscaler edits its child.
	if rc.cluster.Workloads.Get(key) != nil || key == workload.Chain(current) {
		key = rc.workloadKey(generation + "_" + string(current.UID))
	}

	wl := &kueue.Workload{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:   key.Namespace,
			Name:        key.Name,
			Labels:      maps.Clone(current.Labels),
			Annotations: maps.Clone(current.Annotations),
		},
		Spec: *current.Spec.DeepCopy(),
	}
	rc.setOwner(wl)
	rc.setCounts(wl, wanted)
	// Growing does not start a new run, so the new Workload gets what is left of the deadline.
	if limit := workload.TimeLimit(current); limit.Deadline {
		ran := rc.turn.Now.Sub(workload.True(current, kueue.WorkloadAdmitted).LastTransitionTime.Time)
		left := int64((limit.Left - ran).Seconds()) + 1
		Annotate(wl, workload.DeadlineAnnotation, workload.Seconds(max(1, left)))
	}
	Annotate(wl, kueue.WorkloadSliceNameAnnotation, workload.Chain(current).Name)
	Annotate(wl, kueue.WorkloadSliceReplacementForAnnotation, store.KeyOf(current).String())
	rc.createWorkload(wl)
}

func (rc *reconciler) writeCounts(lane commit.Lane, wl *kueue.Workload, counts []int32, events ...commit.Note) {
	edit := func(next *kueue.Workload) { rc.setCounts(next, counts) }
	rc.turn.Write(commit.Edit(lane, rc.cluster.Workloads, wl, edit, events...))
}

// setCounts makes wl charge for those numbers of pods.
func (rc *reconciler) setCounts(wl *kueue.Workload, counts []int32) {
	sizes := chargedSizes(rc.job)
	listed := rc.job.PodSets()
	before := workload.Charged(wl)
	for i := range sizes {
		// Where the charge is a correction, the pod set keeps the count that Kueue would give it.
		count := max(0, listed[i].Count+counts[i]-sizes[i].Count)
		if workload.Reserved(wl) {
			count = min(count, wl.Spec.PodSets[i].Count)
		}
		// Pods that Kueue recorded as reclaimable are taken off any count later, so they are added here.
		reclaimed := before[i].Count - workload.Remaining(wl, &before[i])
		wl.Spec.PodSets[i].Count = count
		sizes[i].Count = counts[i] + reclaimed
	}
	if rc.job.Charged() != nil {
		Annotate(wl, workload.CorrectionsAnnotation, workload.Encode(sizes))
	}
}

// startPods lifts gates as far as each pod set is both admitted and wanted. It returns how many pods
// had started before.
func (rc *reconciler) startPods(wl *kueue.Workload, admitted, wanted []int32) []int32 {
	gate := podgate.Gate{
		Name: workload.ElasticGate, Pods: rc.cluster.Pods, Workloads: rc.cluster.Workloads, Starter: rc.Registry,
	}
	started := make([]int32, len(admitted))
	waiting := make([][]*corev1.Pod, len(admitted))
	for _, pod := range rc.cluster.PodsByWorkload.List(workload.Chain(wl).String()) {
		i := slices.IndexFunc(wl.Spec.PodSets, func(p kueue.PodSet) bool {
			return string(p.Name) == pod.Labels[kueue.PodSetLabel]
		})
		switch {
		case i < 0 || pastGrace(rc.turn, pod):
		case gate.State(rc.turn, pod) != podgate.Waiting:
			started[i]++
		case pod.DeletionTimestamp == nil:
			waiting[i] = append(waiting[i], pod)
		}
	}

	if !gate.MayLift(rc.turn, wl) {
		return started
	}
	for i, pods := range waiting {
		room := max(0, min(admitted[i], wanted[i])-started[i])
		for _, pod := range pods[:min(int(room), len(pods))] {
			gate.Lift(rc.turn, wl, pod, pod.DeepCopy())
		}
	}
	return started
}

// chargedCounts returns how many pods of each set wl is still charged for.
func chargedCounts(wl *kueue.Workload) []int32 {
	sizes := workload.Charged(wl)
	for i := range sizes {
		sizes[i].Count = workload.Remaining(wl, &sizes[i])
	}
	return countsOf(sizes)
}

func countsOf(sizes []workload.Correction) []int32 {
	counts := make([]int32, len(sizes))
	for i := range sizes {
		counts[i] = sizes[i].Count
	}
	return counts
}
