package jobs

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/workload"
)

// matches reports whether the Workload describes the job as it now is.
//
// How closely they must agree depends on what a difference costs. A Workload that waits follows every edit. One that
// has quota would have to be replaced, so there only the pods' size and nodes count.
func (r *Registry) matches(job Job, wl *kueue.Workload) bool {
	obj := job.Object()
	prebuilt := PrebuiltName(obj) != ""
	if !prebuilt && !sameQueue(obj, wl) {
		return false
	}
	podSets := r.StoredPodSets(job.PodSets())
	if job.Traits().Problem != nil || len(podSets) != len(wl.Spec.PodSets) {
		return false
	}
	if !ptr.Equal(TimeLimit(obj), wl.Spec.MaximumExecutionTimeSeconds) {
		return false
	}

	started := carriesAdmission(job)
	// A run keeps the deadline that it was admitted with, as others have been planned around it.
	followsDeadline := !started && !prebuilt && workload.Queued(wl)
	if followsDeadline && deadlineOf(job) != wl.Annotations[workload.DeadlineAnnotation] {
		return false
	}
	// From its admission on, an elastic job's size is followed by resizing.
	anyCount := workload.Elastic(obj) && (started || workload.Admitted(wl))
	if !sameCorrections(job, wl, anyCount) {
		return false
	}

	for i := range podSets {
		actual, stored := &podSets[i], &wl.Spec.PodSets[i]
		if anyCount {
			actual.Count = stored.Count
		}
		var same bool
		switch {
		case started:
			same = sameStartedCount(actual, stored, wl, job.Held()) &&
				sameRequests(&actual.Template.Spec, &stored.Template.Spec) &&
				keepsNodes(&actual.Template, &stored.Template, wl, prebuilt)
		case actual.Count != stored.Count || !ptr.Equal(actual.MinCount, stored.MinCount):
			same = false
		case prebuilt || workload.Reserved(wl):
			same = sameRequests(&actual.Template.Spec, &stored.Template.Spec) &&
				describesNodes(wl, &stored.Template.Spec, &actual.Template.Spec)
		default: // a stop restores the template from the Workload's copy, so that must be exact
			same = actual.Name == stored.Name && equality.Semantic.DeepEqual(&actual.Template, &stored.Template)
		}
		if !same {
			return false
		}
	}
	return true
}

// sameQueue lets a job that has lost its queue label keep its reservation.
func sameQueue(job metav1.Object, wl *kueue.Workload) bool {
	queue := QueueName(job)
	return queue == wl.Spec.QueueName || queue == "" && workload.Reserved(wl)
}

// sameCorrections compares what the operator really runs with what the Workload is charged for.
func sameCorrections(job Job, wl *kueue.Workload, anyCount bool) bool {
	if job.Charged() == nil {
		return true
	}
	if wl.Annotations[workload.CorrectionsAnnotation] == "" {
		// An admission that another manager made has no corrections, and stands.
		return workload.Reserved(wl) || workload.IsCopy(wl)
	}
	actual, stored := chargedSizes(job), workload.Charged(wl)
	if anyCount {
		for i := range min(len(actual), len(stored)) {
			actual[i].Count = stored[i].Count
		}
	}
	return equality.Semantic.DeepEqual(actual, stored)
}

// keepsNodes reports whether a started template still asks for the nodes that it was admitted for.
func keepsNodes(actual, stored *corev1.PodTemplateSpec, wl *kueue.Workload, prebuilt bool) bool {
	added := recordedAdditions(actual)
	if added == nil {
		for key, value := range stored.Spec.NodeSelector {
			if !hasEntry(actual.Spec.NodeSelector, key, value) {
				return false
			}
		}
		return true
	}
	original := actual.DeepCopy()
	subtractPlacement(original, added)
	if prebuilt { // its topology request is in a field, and not in annotations
		return describesNodes(wl, &stored.Spec, &original.Spec)
	}
	return sameNodesAndTopology(original, stored)
}

// describesNodes reports whether a pod set of wl asks for the nodes that the job does. A manager may narrow those of
// a copy to the flavor that it has charged, and the start then adds that to the job.
func describesNodes(wl *kueue.Workload, stored, actual *corev1.PodSpec) bool {
	if !workload.IsCopy(wl) {
		return sameNodes(actual, stored)
	}
	missing := maps.Clone(actual.NodeSelector)
	subtractEntries(missing, stored.NodeSelector)
	return len(missing) == 0 && equality.Semantic.DeepEqual(actual.Tolerations, stored.Tolerations)
}

// sameStartedCount compares the counts of a job that has been started, perhaps with fewer pods than it asked for.
func sameStartedCount(actual, stored *kueue.PodSet, wl *kueue.Workload, held bool) bool {
	if stored.MinCount == nil {
		return actual.Count == stored.Count
	}
	if held { // the count is an earlier admission's, and is about to be replaced
		return true
	}
	// Pods finish while the job runs, so admittedCount may no longer take the admission for a partial one.
	assignment := workload.Assignment(wl, stored.Name)
	return actual.Count == admittedCount(wl, stored) || assignment != nil && ptr.Equal(&actual.Count, assignment.Count)
}

// sameRequests compares the fields that decide a pod's size and nodes, and that starting leaves alone.
func sameRequests(a, b *corev1.PodSpec) bool {
	relevant := func(s *corev1.PodSpec) *corev1.PodSpec {
		return &corev1.PodSpec{
			Containers: withoutDefaults(s.Containers), InitContainers: withoutDefaults(s.InitContainers),
			Resources: s.Resources, ResourceClaims: s.ResourceClaims, RuntimeClassName: s.RuntimeClassName,
			Overhead: s.Overhead, Affinity: s.Affinity, NodeName: s.NodeName,
		}
	}
	return equality.Semantic.DeepEqual(relevant(a), relevant(b))
}

// withoutDefaults leaves out the fields that the API server fills in for some kinds and not for others, so that a
// hand-written Workload can match a Job.
func withoutDefaults(containers []corev1.Container) []corev1.Container {
	result := make([]corev1.Container, len(containers))
	for i, c := range containers {
		result[i] = corev1.Container{
			Name: c.Name, Image: c.Image, Command: c.Command, Args: c.Args,
			Resources: c.Resources, RestartPolicy: c.RestartPolicy,
		}
	}
	return result
}
