package workload

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
)

// OfPods reports whether wl's pod sets are copies of pods that exist, and not templates.
func OfPods(wl *kueue.Workload) bool {
	byPod := func(ref metav1.OwnerReference) bool { return ref.Kind == "Pod" && ref.APIVersion == "v1" }
	// The API server gives every pod a priority. A prebuilt Workload's templates, or a file's pods, have none.
	template := func(podSet kueue.PodSet) bool { return podSet.Template.Spec.Priority == nil }
	return slices.ContainsFunc(wl.OwnerReferences, byPod) && !slices.ContainsFunc(wl.Spec.PodSets, template)
}

// PodReady reports whether the pod has the condition Ready.
func PodReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// PartlyDone reports whether the pod works, but can never be Ready again: one of its containers
// has exited with 0 and will not be restarted, and all the others are ready or have done so too.
func PartlyDone(pod *corev1.Pod) bool {
	if pod.Status.Phase != corev1.PodRunning || pod.Spec.RestartPolicy == corev1.RestartPolicyAlways || PodReady(pod) {
		return false
	}
	done := func(c corev1.ContainerStatus) bool {
		return c.State.Terminated != nil && c.State.Terminated.ExitCode == 0
	}
	notReady := func(c corev1.ContainerStatus) bool { return !c.Ready && !done(c) }
	containers, sidecars := pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses
	return slices.ContainsFunc(containers, done) &&
		!slices.ContainsFunc(containers, notReady) && !slices.ContainsFunc(sidecars, notReady)
}

// Vitals returns the smallest status for which PodReady and PartlyDone give the same answers as for the pod.
// The store keeps that in place of the whole.
func Vitals(pod *corev1.Pod) corev1.PodStatus {
	status := corev1.PodStatus{Phase: pod.Status.Phase}
	switch {
	case PodReady(pod):
		status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	case PartlyDone(pod):
		exited := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{}}
		status.ContainerStatuses = []corev1.ContainerStatus{{State: exited}}
	}
	return status
}
