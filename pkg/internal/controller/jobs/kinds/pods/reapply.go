package pods

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/object/workload"
)

// Keep puts back what holding and starting put into a managed pod, where an edit has dropped it only because the
// pod's manifest never had it. The Workload is the one that the pod was started under, or nil.
func Keep(pod, old *corev1.Pod, wl *kueue.Workload) {
	role := kueue.PodSetReference(old.Labels[kueue.PodSetLabel])
	if replacedByManifest(pod) {
		keepHold(pod, old)
		keepCheckUpdates(pod, old, wl, role)
	}
	if gated(old) {
		return
	}
	// What the manifest itself had and now lacks stays out, for the API server to refuse.
	own := &corev1.PodSpec{}
	if wl != nil {
		if at := slices.IndexFunc(wl.Spec.PodSets, func(p kueue.PodSet) bool { return p.Name == role }); at >= 0 {
			own = &wl.Spec.PodSets[at].Template.Spec
		}
	}
	keepSelector(&pod.Spec, &old.Spec, own)
	keepTolerations(&pod.Spec, &old.Spec, own)
}

// replacedByManifest reports whether an edit has none of our marks. One that takes only some of them away is aimed at
// those, and is refused.
func replacedByManifest(pod *corev1.Pod) bool {
	marked := pod.Labels[kueue.ManagedByKueueLabel] != "" && pod.Annotations[kueue.RoleHashAnnotation] != ""
	return !marked && !gated(pod) && !hasFinalizer(pod) && pod.Annotations[kueue.WorkloadAnnotation] == ""
}

// keepHold keeps what Gate and the start gave the pod.
func keepHold(pod, old *corev1.Pod) {
	keepKeys(pod, old,
		append([]string{kueue.ManagedByKueueLabel}, jobs.StartLabels...),
		[]string{kueue.RoleHashAnnotation, kueue.WorkloadAnnotation, jobs.StatusAnnotation})
	for _, gate := range []workload.PodGate{workload.AdmissionGate, workload.TopologyGate} {
		if gate.Holds(&old.Spec) {
			gate.Put(&pod.Spec)
		}
	}
	if hasFinalizer(old) {
		controllerutil.AddFinalizer(pod, kueue.PodFinalizer)
	}
}

// keepCheckUpdates keeps the labels and annotations that admission checks gave the pod.
func keepCheckUpdates(pod, old *corev1.Pod, wl *kueue.Workload, role kueue.PodSetReference) {
	if wl == nil {
		return
	}
	for _, check := range wl.Status.AdmissionChecks {
		for _, u := range check.PodSetUpdates {
			if u.Name == role {
				keepKeys(pod, old, slices.Collect(maps.Keys(u.Labels)), slices.Collect(maps.Keys(u.Annotations)))
			}
		}
	}
}

func keepKeys(pod, old *corev1.Pod, labels, annotations []string) {
	for _, key := range labels {
		if _, set := pod.Labels[key]; !set {
			jobs.Label(pod, key, old.Labels[key])
		}
	}
	for _, key := range annotations {
		if _, set := pod.Annotations[key]; !set {
			jobs.Annotate(pod, key, old.Annotations[key])
		}
	}
}

// keepSelector keeps the entries that the start added: those that old has, and its own template does not.
func keepSelector(spec, old, own *corev1.PodSpec) {
	added := maps.Clone(old.NodeSelector)
	for key := range own.NodeSelector {
		delete(added, key)
	}
	if len(added) > 0 {
		maps.Copy(added, spec.NodeSelector)
		spec.NodeSelector = added
	}
}

// keepTolerations is keepSelector for tolerations.
func keepTolerations(spec, old, own *corev1.PodSpec) {
	find := func(list []corev1.Toleration, t corev1.Toleration) int {
		return slices.IndexFunc(list, func(other corev1.Toleration) bool { return other.MatchToleration(&t) })
	}
	// They stay in their order, or the spec would count as changed.
	var all []corev1.Toleration
	rest := slices.Clone(spec.Tolerations)
	for _, t := range old.Tolerations {
		if at := find(rest, t); at >= 0 {
			all = append(all, rest[at])
			rest = slices.Delete(rest, at, at+1)
		} else if find(own.Tolerations, t) < 0 {
			all = append(all, t)
		}
	}
	spec.Tolerations = slices.Concat(all, rest)
}
