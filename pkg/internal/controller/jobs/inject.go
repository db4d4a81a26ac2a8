package jobs

import (
	"cmp"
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

// injected reports whether the job still carries what an admission put into it.
func injected(job Job) bool {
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

// original returns a copy of the job's pod sets as they would be had it not been started.
// Without the Workload of that start, only our own labels and annotations can be told from the user's.
func original(job Job, wl *kueue.Workload) []kueue.PodSet {
	podSets := job.PodSets()
	unnamed := injected(job) && StartedBy(job) == "" // Kueue does not always say whose admission it is
	for i := range podSets {
		podSets[i] = *podSets[i].DeepCopy()
		podSet := &podSets[i]
		var stored *kueue.PodSet
		if marked(&podSet.Template) || unnamed {
			stored = storedPodSet(wl, podSet)
		}
		if added := recorded(&podSet.Template); added != nil {
			subtract(&podSet.Template, added)
		} else if stored != nil {
			Place(&podSet.Template, &stored.Template)
		}
		if stored != nil && stored.MinCount != nil {
			podSet.Count, podSet.MinCount = stored.Count, stored.MinCount
		}
		unmarked(&podSet.Template)
	}
	return podSets
}

// storedPodSet returns the pod set of wl whose admission is in a job's, or nil.
func storedPodSet(wl *kueue.Workload, started *kueue.PodSet) *kueue.PodSet {
	if wl == nil || malformed(wl) {
		return nil
	}
	return podSetNamed(wl.Spec.PodSets, cmp.Or(started.Template.Labels[kueue.PodSetLabel], string(started.Name)))
}

func malformed(wl *kueue.Workload) bool {
	return slices.ContainsFunc(wl.Spec.PodSets, func(p kueue.PodSet) bool { return p.Template.Annotations[workload.MalformedAnnotation] != "" })
}

// placed returns the job's pod sets as they are to run under wl's admission. They depend only on
// the original ones and that admission, so it does not matter how far an earlier stop or start got.
func (r *Registry) placed(job Job, wl *kueue.Workload) ([]kueue.PodSet, *model.Reason) {
	podSets := original(job, wl)
	for i := range podSets {
		template, stored := &podSets[i].Template, &wl.Spec.PodSets[i]
		written := template.DeepCopy()
		if obstacle := r.Inject(template, wl, stored.Name); obstacle != nil {
			return nil, obstacle
		}
		if !samePlace(written, &stored.Template) {
			record(template, addition(template, written))
		}
		if podSets[i].MinCount = stored.MinCount; stored.MinCount != nil {
			podSets[i].Count = admittedCount(wl, stored)
		}
	}
	return podSets, nil
}

// admittedCount returns the size that a pod set with a minimum is to run at. An admission of all
// the pods that are still needed is no cut, however many have done their work.
func admittedCount(wl *kueue.Workload, podSet *kueue.PodSet) int32 {
	assignment := workload.Assignment(wl, podSet.Name)
	if assignment == nil || ptr.Deref(assignment.Count, podSet.Count) >= workload.Remaining(wl, &workload.Correction{Name: podSet.Name, Count: podSet.Count}) {
		return podSet.Count
	}
	return *assignment.Count
}

// Inject adds to a template what wl's admission means for the named pod set, or says why it cannot.
// An obstacle whose cause is FailedToStart will never pass.
func (r *Registry) Inject(template *corev1.PodTemplateSpec, wl *kueue.Workload, podSet kueue.PodSetReference) *model.Reason {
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
		gateForPlacement(template)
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

// update is what one party wants in a pod template.
type update struct {
	from string
	kueue.PodSetUpdate
}

func (r *Registry) updatesFor(wl *kueue.Workload, assignment *kueue.PodSetAssignment) ([]update, *model.Reason) {
	own := update{from: "the admission"}
	own.Annotations = map[string]string{kueue.WorkloadAnnotation: wl.Name}
	own.Labels = map[string]string{kueue.PodSetLabel: string(assignment.Name)}
	if queue := string(wl.Spec.QueueName); len(validation.IsValidLabelValue(queue)) == 0 {
		own.Labels[kueue.LocalQueueLabel] = queue
	}
	if queue := string(wl.Status.Admission.ClusterQueue); len(validation.IsDNS1123Label(queue)) == 0 {
		own.Labels[kueue.ClusterQueueLabel] = queue
	}
	updates := []update{own}

	for _, name := range slices.Compact(slices.Sorted(maps.Values(assignment.Flavors))) {
		flavor := r.cluster.Flavors.Spec(store.Key{Name: string(name)})
		if flavor == nil {
			return nil, workload.Blocked(workload.FlavorNotFound, fmt.Sprintf("the job is admitted to ResourceFlavor %s, which does not exist; create it", name))
		}
		updates = append(updates, update{"ResourceFlavor " + flavor.Name,
			kueue.PodSetUpdate{NodeSelector: flavor.Spec.NodeLabels, Tolerations: flavor.Spec.Tolerations}})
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

func (u *update) applyTo(template *corev1.PodTemplateSpec) error {
	for _, part := range []struct {
		name string
		to   *map[string]string
		from map[string]string
	}{
		{"label", &template.Labels, u.Labels},
		{"annotation", &template.Annotations, u.Annotations},
		{"node selector", &template.Spec.NodeSelector, u.NodeSelector},
	} {
		for _, key := range slices.Sorted(maps.Keys(part.from)) {
			if existing, set := (*part.to)[key]; set && existing != part.from[key] {
				return fmt.Errorf("%s needs the %s %s=%s, which is already set to %q", u.from, part.name, key, part.from[key], existing)
			}
			if *part.to == nil {
				*part.to = map[string]string{}
			}
			(*part.to)[key] = part.from[key]
		}
	}
	tolerate(&template.Spec, u.Tolerations)
	return nil
}
