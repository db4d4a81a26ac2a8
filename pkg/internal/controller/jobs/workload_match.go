package jobs

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/ptr"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/workload"
)

// matches reports whether the Workload describes the job as it now is.
func (r *Registry) matches(job Job, wl *kueue.Workload) bool {
	obj := job.Object()
	prebuilt := PrebuiltName(obj) != ""
	if queue := QueueName(obj); !prebuilt && queue != wl.Spec.QueueName && (queue != "" || !workload.Reserved(wl)) {
		return false
	}
	podSets := r.Stored(job.PodSets())
	if job.Traits().Problem != nil || len(podSets) != len(wl.Spec.PodSets) || !ptr.Equal(TimeLimit(obj), wl.Spec.MaximumExecutionTimeSeconds) {
		return false
	}
	started := injected(job)
	// A run keeps the deadline that it was admitted with, as others have been planned around it.
	if !started && !prebuilt && workload.Queued(wl) && deadline(job) != wl.Annotations[workload.DeadlineAnnotation] {
		return false
	}
	// An elastic job's size is followed by resizing, from its admission on.
	resized := workload.Elastic(obj) && (started || workload.Admitted(wl))
	if !sameCorrections(job, wl, resized) {
		return false
	}
	for i := range podSets {
		actual, stored := &podSets[i], &wl.Spec.PodSets[i]
		if resized {
			actual.Count = stored.Count
		}
		var same bool
		switch {
		case started:
			same = sameSize(actual, stored, wl, job.Held()) && sameRequests(&actual.Template.Spec, &stored.Template.Spec) &&
				staysOn(&actual.Template, &stored.Template, prebuilt)
		case actual.Count != stored.Count || !ptr.Equal(actual.MinCount, stored.MinCount):
		case prebuilt || workload.Reserved(wl):
			same = sameRequests(&actual.Template.Spec, &stored.Template.Spec) && samePlacement(&actual.Template.Spec, &stored.Template.Spec)
		default: // while it costs nothing, follow every edit, so that a stop restores it
			same = actual.Name == stored.Name && equality.Semantic.DeepEqual(&actual.Template, &stored.Template)
		}
		if !same {
			return false
		}
	}
	return true
}

func sameCorrections(job Job, wl *kueue.Workload, resized bool) bool {
	// An admission that another manager made, and so has no corrections, stands.
	if job.Charged() == nil || workload.Reserved(wl) && wl.Annotations[workload.CorrectionsAnnotation] == "" {
		return true
	}
	actual, stored := sizesOf(job), workload.Charged(wl)
	for i := range min(len(actual), len(stored)) {
		if resized {
			actual[i].Count = stored[i].Count
		}
	}
	return wl.Annotations[workload.CorrectionsAnnotation] != "" && equality.Semantic.DeepEqual(actual, stored)
}

// staysOn reports whether a started template still asks for the nodes that it was admitted for.
func staysOn(actual, stored *corev1.PodTemplateSpec, prebuilt bool) bool {
	added := recorded(actual)
	if added == nil {
		return contains(actual.Spec.NodeSelector, stored.Spec.NodeSelector)
	}
	written := actual.DeepCopy()
	subtract(written, added)
	// A Workload that someone else made has its topology request in a field.
	return sameNodes(written, stored) || prebuilt && samePlacement(&written.Spec, &stored.Spec)
}

// sameSize compares the counts of a job that has been started, perhaps with fewer pods than it asked for.
func sameSize(actual, stored *kueue.PodSet, wl *kueue.Workload, held bool) bool {
	if stored.MinCount == nil {
		return actual.Count == stored.Count
	}
	if held { // the count is an earlier admission's, and is about to be replaced
		return true
	}
	// Pods finish while the job runs, so a cut may no longer look like one.
	assignment := workload.Assignment(wl, stored.Name)
	return actual.Count == admittedCount(wl, stored) || assignment != nil && ptr.Equal(&actual.Count, assignment.Count)
}

// sameRequests compares what decides a pod's size and nodes, and that starting leaves alone.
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

// withoutDefaults leaves out the fields that the API server fills in for some kinds and not for
// others, so that a hand-written Workload can match a Job.
func withoutDefaults(containers []corev1.Container) []corev1.Container {
	result := make([]corev1.Container, len(containers))
	for i, c := range containers {
		result[i] = corev1.Container{
			Name: c.Name, Image: c.Image, Command: c.Command, Args: c.Args, Resources: c.Resources, RestartPolicy: c.RestartPolicy,
		}
	}
	return result
}

func samePlacement(a, b *corev1.PodSpec) bool {
	return equality.Semantic.DeepEqual(a.NodeSelector, b.NodeSelector) && equality.Semantic.DeepEqual(a.Tolerations, b.Tolerations)
}

func contains(all, some map[string]string) bool {
	for key, value := range some {
		if actual, set := all[key]; !set || actual != value {
			return false
		}
	}
	return true
}
