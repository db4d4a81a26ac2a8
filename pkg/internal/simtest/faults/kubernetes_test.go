package faults

import (
	"cmp"
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
)

// chore is an object that another controller, mostly one of Kubernetes' own, has yet to look at. They are as late as the
// scheduler makes them, but each look reads and writes in one step.
type chore struct{ kind, name string }

// notice finds the chores that a change brings.
func (w *world) notice(c change) {
	add := func(kind, name string) {
		if next := (chore{kind, name}); !slices.Contains(w.chores, next) {
			w.chores = append(w.chores, next)
		}
	}
	switch obj := c.subject().(type) {
	case *batchv1.Job:
		add("Job", obj.Name)
	case *corev1.Pod:
		if add("Pod", obj.Name); groupOf(obj) != "" {
			add("group", groupOf(obj))
		}
		for _, owner := range obj.OwnerReferences {
			add(owner.Kind, owner.Name)
		}
	case *corev1.Node:
		for _, pod := range all[*corev1.Pod](w.server) {
			if hostOf(pod) == obj.Name {
				add("Pod", pod.Name)
			}
		}
	case *kueue.Workload:
		if w.noteSuccess(obj); c.old == nil || unanswered(obj) {
			add("Workload", obj.Name)
		}
	}
	if c.new == nil {
		for _, dependent := range w.dependents(c.old) {
			add(kindOf(dependent), dependent.GetName())
		}
	}
}

func (w *world) dependents(owner client.Object) []client.Object {
	return slices.DeleteFunc(slices.Concat(w.collection("Pod").objects, w.collection("Workload").objects),
		func(obj client.Object) bool { return !ownedBy(obj, owner) })
}

func (w *world) attend(c chore) {
	w.chores = slices.DeleteFunc(w.chores, func(other chore) bool { return other == c })
	if c.kind == "group" {
		w.syncGroup(c.name)
		return
	}
	obj := w.lookup(c.kind, c.name)
	if obj == nil || w.collectGarbage(obj) {
		return
	}
	switch obj := obj.(type) {
	case *batchv1.Job:
		w.syncJob(obj)
	case *corev1.Pod:
		w.syncPod(obj)
	case *kueue.Workload:
		w.answerCheck(obj)
	}
}

func unanswered(wl *kueue.Workload) bool {
	return holds(wl) && staying(wl) && len(wl.Status.AdmissionChecks) > 0 &&
		wl.Status.AdmissionChecks[0].Name == "approval" && wl.Status.AdmissionChecks[0].State == kueue.CheckStatePending
}

// answerCheck is the controller of the admission check.
func (w *world) answerCheck(wl *kueue.Workload) {
	if !unanswered(wl) {
		return
	}
	w.count("checks answered")
	next := clone(wl)
	if next.Status.AdmissionChecks[0].State = kueue.CheckStateReady; w.chance(w.weather.veto) {
		next.Status.AdmissionChecks[0].State = oneOf(w, kueue.CheckStateRetry, kueue.CheckStateRetry, kueue.CheckStateRejected)
	}
	w.put(wl, next)
}

// collectGarbage reports whether it did anything.
func (w *world) collectGarbage(obj client.Object) bool {
	if slices.Contains(obj.GetFinalizers(), metav1.FinalizerOrphanDependents) {
		for _, dependent := range w.dependents(obj) {
			edit(w, dependent, func(next client.Object) { next.SetOwnerReferences(nil) })
		}
		edit(w, obj, func(next client.Object) { next.SetFinalizers(nil) })
		return true
	}
	exists := func(ref metav1.OwnerReference) bool {
		owner := w.lookup(ref.Kind, ref.Name)
		return owner != nil && owner.GetUID() == ref.UID
	}
	if owners := obj.GetOwnerReferences(); len(owners) == 0 || deleted(obj) || slices.ContainsFunc(owners, exists) {
		return false
	}
	w.delete(obj)
	return true
}

// syncJob is the Job controller, with podReplacementPolicy Failed.
func (w *world) syncJob(job *batchv1.Job) {
	if jobEnded(job) || dispatched(job) {
		return
	}
	status := batchv1.JobStatus{StartTime: job.Status.StartTime}
	var active []*corev1.Pod
	var terminating, ready int32
	for _, pod := range all[*corev1.Pod](w.server) {
		switch {
		case !ownedBy(pod, job):
		case pod.Status.Phase == corev1.PodSucceeded:
			status.Succeeded++
		case ended(pod):
			status.Failed++
		case deleted(pod):
			terminating++
		default:
			active = append(active, pod)
		}
	}
	want, failed := min(*job.Spec.Parallelism, *job.Spec.Completions-status.Succeeded), status.Failed > *job.Spec.BackoffLimit
	if suspended(job) || failed {
		want = 0
	}
	// Those that have yet to start are the first to go.
	slices.SortStableFunc(active, func(a, b *corev1.Pod) int { return cmp.Compare(b.Status.Phase, a.Status.Phase) })
	for _, pod := range active {
		if status.Active >= want && !deleted(job) {
			w.delete(pod)
			terminating++
		} else if status.Active++; pod.Status.Phase == corev1.PodRunning {
			ready++
		}
	}
	for ; status.Active+terminating < want && !deleted(job); status.Active++ {
		template := job.Spec.Template.DeepCopy()
		pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
		pod.Namespace, pod.Name = namespace, fmt.Sprint(job.Name, "-", w.version)
		if !gated(pod) {
			pod.Spec.NodeName = "node"
		}
		pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(job, batchv1.SchemeGroupVersion.WithKind("Job"))}
		w.create(pod)
	}
	status.Ready, status.Terminating = &ready, &terminating
	var condition batchv1.JobConditionType
	switch idle := status.Active+terminating == 0; {
	case idle && failed:
		condition = batchv1.JobFailed
	case idle && status.Succeeded >= *job.Spec.Completions:
		condition = batchv1.JobComplete
	case suspended(job):
		condition = batchv1.JobSuspended
	default:
		status.StartTime = cmp.Or(status.StartTime, new(w.stamp(0)))
	}
	if condition != "" {
		status.Conditions = []batchv1.JobCondition{{Type: condition, Status: corev1.ConditionTrue}}
	}
	if !equality.Semantic.DeepEqual(&status, &job.Status) {
		next := *job
		next.Status = status
		w.put(job, &next)
	}
}

// syncPod is the scheduler, the kubelet, and the collector of pods whose node is gone.
func (w *world) syncPod(pod *corev1.Pod) {
	switch {
	case deleted(pod) && ended(pod):
		w.deleteWithin(pod, 0)
	case deleted(pod) && pod.UID != w.stubborn:
		w.setPhase(pod, corev1.PodFailed)
	case pod.Status.Phase == corev1.PodRunning && hostOf(pod) != "" && w.lookup("Node", hostOf(pod)) == nil:
		w.setPhase(pod, corev1.PodFailed)
	case pod.Status.Phase == corev1.PodPending && !gated(pod) && (hostOf(pod) == "" || w.isOpen(hostOf(pod))):
		w.setPhase(pod, corev1.PodRunning)
	}
}

func (w *world) setPhase(pod *corev1.Pod, phase corev1.PodPhase) {
	next := *pod
	next.Status.Phase = phase
	next.Status.Conditions = slices.DeleteFunc(slices.Clone(pod.Status.Conditions), func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady })
	if phase == corev1.PodRunning {
		next.Spec.NodeName = cmp.Or(hostOf(pod), "node")
		next.Status.Conditions = append(next.Status.Conditions, corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue})
	}
	w.put(pod, &next)
}
