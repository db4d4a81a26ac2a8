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

// Gated returns the job's pod sets with the gate that lets an elastic job's pods start one by one.
func Gated(job Job) []kueue.PodSet {
	podSets := job.PodSets()
	for i := range podSets {
		workload.ElasticGate.Put(&podSets[i].Template.Spec)
	}
	return podSets
}

// resize follows a running elastic job's size. Its pods start only as far as it is admitted, so it
// need not stop to grow: a second Workload asks for the new size, and takes over once admitted.
func (l *life) resize(o owned) {
	admitted, wanted := remaining(o.current), counts(sizesOf(l.job))
	running := l.ungate(o.current, admitted, wanted)
	grows := false
	for i := range wanted {
		// Pods that are still there keep their quota.
		wanted[i] = max(wanted[i], min(running[i], admitted[i]))
		grows = grows || wanted[i] > admitted[i]
	}
	switch {
	case o.next != nil && grows && slices.Max(admitted) == 0 && l.couldMove(o):
		// Its template has the flavor's labels, and can lose them only by a stop, which costs a job without pods nothing.
		l.discard(o.current, "the job has no pods, and may grow sooner in another flavor")
	case o.next != nil && !grows:
		// The current one shrinks only after that, as the next was admitted for just the difference.
		l.discard(o.next, "the job no longer asks for that size")
	case o.next != nil:
		// One that is evicted or deactivated stays. A new one would forget a check's back-off, or its refusal.
		if l.follows(o.next) && !workload.Reserved(o.next) && !slices.Equal(wanted, remaining(o.next)) {
			l.Write(commit.Edit(commit.Creations, l.cluster.Workloads, o.next, func(wl *kueue.Workload) { l.setCounts(wl, wanted) }))
		}
	case grows:
		l.grow(o.current, wanted)
	case !slices.Equal(wanted, admitted):
		l.Write(commit.Edit(commit.Releases, l.cluster.Workloads, o.current, func(wl *kueue.Workload) { l.setCounts(wl, wanted) },
			l.note("UpdatedWorkload", "Shrank Workload %s to match the job", o.current.Name)...))
	}
}

// couldMove reports whether the job's growth has found no quota in its flavors, and its queue has others.
func (l *life) couldMove(o owned) bool {
	reason := workload.Reason(o.next)
	if reason == nil || reason.Verdict != model.NeverFits && reason.Cause != model.InsufficientQuota {
		return false
	}
	queue := l.cluster.ClusterQueues.Spec(store.Key{Name: string(o.current.Status.Admission.ClusterQueue)})
	hasChoice := func(g kueue.ResourceGroup) bool { return len(g.Flavors) > 1 }
	return queue != nil && slices.ContainsFunc(queue.Spec.ResourceGroups, hasChoice)
}

func (l *life) grow(current *kueue.Workload, wanted []int32) {
	obj := l.job.Object()
	key := l.workloadKey(strconv.FormatInt(obj.GetGeneration(), 10))
	if l.cluster.Workloads.Get(key) != nil || key == workload.Chain(current) { // it has grown without a new generation
		key = l.workloadKey(strconv.FormatInt(obj.GetGeneration(), 10) + "_" + string(current.UID))
	}
	wl := &kueue.Workload{Spec: *current.Spec.DeepCopy(), ObjectMeta: metav1.ObjectMeta{
		Namespace: key.Namespace, Name: key.Name, Labels: maps.Clone(current.Labels), Annotations: maps.Clone(current.Annotations),
	}}
	l.own(wl)
	l.setCounts(wl, wanted)
	if limit := workload.TimeLimit(current); limit.Deadline { // growing does not start a new run
		ran := l.Now.Sub(workload.True(current, kueue.WorkloadAdmitted).LastTransitionTime.Time)
		Annotate(wl, workload.DeadlineAnnotation, workload.Seconds(max(1, int64((limit.Left-ran).Seconds())+1)))
	}
	Annotate(wl, kueue.WorkloadSliceNameAnnotation, workload.Chain(current).Name)
	Annotate(wl, kueue.WorkloadSliceReplacementForAnnotation, store.KeyOf(current).String())
	l.create(wl)
}

// setCounts makes wl charge for those numbers of pods.
func (l *life) setCounts(wl *kueue.Workload, charged []int32) {
	sizes, listed, before := sizesOf(l.job), l.job.PodSets(), workload.Charged(wl)
	for i := range sizes {
		// Where the charge is a correction, the pod set keeps the count that Kueue would give it.
		count := max(0, listed[i].Count+charged[i]-sizes[i].Count)
		if workload.Reserved(wl) {
			count = min(count, wl.Spec.PodSets[i].Count)
		}
		// Pods that Kueue recorded as reclaimable are taken off any count, and must not be twice.
		reclaimed := before[i].Count - workload.Remaining(wl, &before[i])
		wl.Spec.PodSets[i].Count, sizes[i].Count = count, charged[i]+reclaimed
	}
	if l.job.Charged() != nil {
		Annotate(wl, workload.CorrectionsAnnotation, workload.Encode(sizes))
	}
}

// ungate starts pods as far as each pod set is both admitted and wanted, and returns how many have started.
func (l *life) ungate(wl *kueue.Workload, admitted, wanted []int32) []int32 {
	gate := podgate.Gate{
		Name: workload.ElasticGate, Pods: l.cluster.Pods, Workloads: l.cluster.Workloads, Starter: l.Registry,
	}
	started, waiting := make([]int32, len(admitted)), make([][]*corev1.Pod, len(admitted))
	for _, pod := range l.cluster.PodsByWorkload.List(workload.Chain(wl).String()) {
		i := slices.IndexFunc(wl.Spec.PodSets, func(p kueue.PodSet) bool { return string(p.Name) == pod.Labels[kueue.PodSetLabel] })
		switch {
		case i < 0 || pastGrace(l.Turn, pod):
		case gate.State(l.Turn, pod) != podgate.Waiting:
			started[i]++
		case pod.DeletionTimestamp == nil:
			waiting[i] = append(waiting[i], pod)
		}
	}
	if !gate.MayLift(l.Turn, wl) {
		return started
	}
	for i, pods := range waiting {
		room := max(0, min(admitted[i], wanted[i])-started[i])
		for _, pod := range pods[:min(int(room), len(pods))] {
			gate.Lift(l.Turn, wl, pod, pod.DeepCopy())
		}
	}
	return started
}

// remaining returns how many pods of each set wl is charged for.
func remaining(wl *kueue.Workload) []int32 {
	sizes := workload.Charged(wl)
	for i := range sizes {
		sizes[i].Count = workload.Remaining(wl, &sizes[i])
	}
	return counts(sizes)
}

func counts(sizes []workload.Correction) []int32 {
	result := make([]int32, len(sizes))
	for i := range sizes {
		result[i] = sizes[i].Count
	}
	return result
}
