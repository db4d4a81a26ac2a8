package faults

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs/kinds/pods"
)

const groupSize = 2

func groupOf(pod *corev1.Pod) string { return pod.Labels[kueue.PodGroupNameLabel] }

func (w *world) submitGroup(name, queue, class string) {
	w.count("pod groups")
	pod := &corev1.Pod{ObjectMeta: named(""), Spec: template(1 + w.Int64N(2)).Spec}
	pod.Labels = map[string]string{kueue.QueueLabel: queue, kueue.WorkloadPriorityClassLabel: class, kueue.PodGroupNameLabel: name}
	pod.Annotations = map[string]string{kueue.PodGroupTotalCountAnnotation: strconv.Itoa(groupSize)}
	w.sign(pod)
	pods.Gate(pod, w.options.Jobs)
	w.groups[name] = pod
	w.syncGroup(name)
}

// syncGroup is the program that made a group. It replaces lost pods, one at a time, until the group has succeeded.
func (w *world) syncGroup(name string) {
	missing := groupSize
	for _, pod := range all[*corev1.Pod](w.server) {
		done := pod.Status.Phase == corev1.PodSucceeded && slices.Contains(pod.Finalizers, kueue.PodFinalizer)
		if groupOf(pod) == name && !deleted(pod) && (done || !ended(pod)) {
			missing--
		}
	}
	if w.groups[name] != nil && missing > 0 {
		pod := clone(w.groups[name])
		pod.Name = fmt.Sprint(name, "-", w.version)
		w.create(pod)
	}
}

func (w *world) noteSuccess(wl *kueue.Workload) {
	if c := meta.FindStatusCondition(wl.Status.Conditions, kueue.WorkloadFinished); c != nil && c.Reason == kueue.WorkloadFinishedReasonSucceeded {
		delete(w.groups, wl.Name)
	}
}

// abandon deletes a job, or all of its group.
func (w *world) abandon(j job) {
	name := j.GetLabels()[kueue.PodGroupNameLabel]
	if name == "" {
		w.delete(j.Object)
		return
	}
	delete(w.groups, name)
	for _, pod := range all[*corev1.Pod](w.server) {
		if groupOf(pod) == name {
			w.delete(pod)
		}
	}
}

func (w *world) checkGroupsEnded() {
	for _, name := range slices.Sorted(maps.Keys(w.groups)) {
		w.failf(stuck, "the pods of group %s have ended, with %s", name, summary(get[*kueue.Workload](w.server, name)))
	}
}
