package jobs

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// carriesAdmission reports whether the job still has what an admission put into it.
func carriesAdmission(job Job) bool {
	return job.Object().GetAnnotations()[kueue.StoppingAnnotation] != "" || StartedBy(job) != ""
}

// StartedBy returns the Workload whose admission has been put into the job, or "".
func StartedBy(job Job) string {
	for _, podSet := range job.PodSets() {
		if name := podSet.Template.Annotations[kueue.WorkloadAnnotation]; name != "" {
			return name
		}
	}
	return ""
}

// admittedPodSets returns the job's pod sets as they are to run under wl's admission. They depend only on the original
// pod sets and that admission, so it does not matter how far an earlier stop or start got.
func (r *Registry) admittedPodSets(job Job, wl *kueue.Workload) ([]kueue.PodSet, *model.Reason) {
	podSets := originalPodSets(job, wl)
	for i := range podSets {
		podSet, stored := &podSets[i], &wl.Spec.PodSets[i]
		original := podSet.Template.DeepCopy()
		if obstacle := r.Inject(&podSet.Template, wl, stored.Name); obstacle != nil {
			return nil, obstacle
		}
		// A stop restores the template from the Workload's copy. Where that differs, it must subtract instead.
		if !samePlacement(original, &stored.Template) {
			recordAdditions(&podSet.Template, additions(&podSet.Template, original))
		}

		podSet.MinCount = stored.MinCount
		if stored.MinCount != nil {
			podSet.Count = admittedCount(wl, stored)
		}
	}
	return podSets, nil
}

// admittedCount returns the size that a pod set with a minimum is to run at. An admission of all the pods that are
// still needed is not partial, however many have done their work.
func admittedCount(wl *kueue.Workload, podSet *kueue.PodSet) int32 {
	assignment := workload.Assignment(wl, podSet.Name)
	if assignment == nil {
		return podSet.Count
	}
	needed := workload.Remaining(wl, &workload.Correction{Name: podSet.Name, Count: podSet.Count})
	if assigned := ptr.Deref(assignment.Count, podSet.Count); assigned < needed {
		return assigned
	}
	return podSet.Count
}

// Inject adds to a template what wl's admission means for the named pod set, or says why it cannot.
// An obstacle whose cause is FailedToStart is permanent.
func (r *Registry) Inject(
	template *corev1.PodTemplateSpec, wl *kueue.Workload, podSet kueue.PodSetReference,
) *model.Reason {
	assignment := workload.Assignment(wl, podSet)
	if assignment == nil {
		return failedToStart("the admission has no pod set %s", podSet)
	}
	updates, obstacle := r.updatesFor(wl, assignment)
	for _, u := range updates {
		if err := u.applyTo(template); err != nil {
			return failedToStart("in pod set %s, %v", podSet, err)
		}
	}

	if assignment.TopologyAssignment != nil {
		addTopologyGate(template)
	}
	if workload.Elastic(wl) {
		workload.ElasticGate.Put(&template.Spec)
		Annotate(template, kueue.WorkloadSliceNameAnnotation, workload.Chain(wl).Name)
	}
	return obstacle
}

func failedToStart(format string, args ...any) *model.Reason {
	return workload.Blocked(kueue.WorkloadFinishedReasonFailedToStart, fmt.Sprintf(format, args...))
}

// update is what the admission, a flavor or an admission check adds to a pod template.
type update struct {
	// from names which, for messages.
	from string
	kueue.PodSetUpdate
}

func (r *Registry) updatesFor(wl *kueue.Workload, assignment *kueue.PodSetAssignment) ([]update, *model.Reason) {
	updates := []update{ownUpdate(wl, assignment.Name)}
	if sent := podSetNamed(wl.Spec.PodSets, string(assignment.Name)); sent != nil && workload.IsCopy(wl) {
		nodes := kueue.PodSetUpdate{NodeSelector: sent.Template.Spec.NodeSelector}
		updates = append(updates, update{"the manager cluster", nodes})
	}
	for _, name := range slices.Compact(slices.Sorted(maps.Values(assignment.Flavors))) {
		flavor := r.cluster.Flavors.Spec(store.Key{Name: string(name)})
		if flavor == nil {
			message := fmt.Sprintf("the job is admitted to ResourceFlavor %s, which does not exist; create it", name)
			return nil, workload.Blocked(workload.FlavorNotFound, message)
		}
		nodes := kueue.PodSetUpdate{NodeSelector: flavor.Spec.NodeLabels, Tolerations: flavor.Spec.Tolerations}
		updates = append(updates, update{"ResourceFlavor " + flavor.Name, nodes})
	}
	for _, check := range wl.Status.AdmissionChecks {
		for _, u := range check.PodSetUpdates {
			if u.Name == assignment.Name {
				updates = append(updates, update{"AdmissionCheck " + string(check.Name), u})
			}
		}
	}
	return updates, nil
}

// ownUpdate ties pods to their Workload and pod set. It names their queues too, if the names fit in labels.
func ownUpdate(wl *kueue.Workload, podSet kueue.PodSetReference) update {
	own := update{from: "the admission"}
	own.Annotations = map[string]string{kueue.WorkloadAnnotation: wl.Name}
	own.Labels = map[string]string{kueue.PodSetLabel: string(podSet)}
	if workload.IsCopy(wl) {
		own.Labels[kueue.MultiKueueWorkerWorkloadPodLabel] = "true"
	}
	if queue := string(wl.Spec.QueueName); len(validation.IsValidLabelValue(queue)) == 0 {
		own.Labels[kueue.LocalQueueLabel] = queue
	}
	if queue := string(wl.Status.Admission.ClusterQueue); len(validation.IsDNS1123Label(queue)) == 0 {
		own.Labels[kueue.ClusterQueueLabel] = queue
	}
	return own
}

// applyTo fails if the template has another value for a key. Overwriting it would put pods where one party forbids.
func (u *update) applyTo(template *corev1.PodTemplateSpec) error {
	for _, part := range []struct {
		name   string
		to     *map[string]string
		wanted map[string]string
	}{
		{"label", &template.Labels, u.Labels},
		{"annotation", &template.Annotations, u.Annotations},
		{"node selector", &template.Spec.NodeSelector, u.NodeSelector},
	} {
		for _, key := range slices.Sorted(maps.Keys(part.wanted)) {
			value := part.wanted[key]
			if existing, set := (*part.to)[key]; set && existing != value {
				const conflict = "%s needs the %s %s=%s, which is already set to %q"
				return fmt.Errorf(conflict, u.from, part.name, key, value, existing)
			}
			if *part.to == nil {
				*part.to = map[string]string{}
			}
			(*part.to)[key] = value
		}
	}
	addTolerations(&template.Spec, u.Tolerations)
	return nil
}
