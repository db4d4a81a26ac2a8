package pods

import (
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/object/config"
	"allot.dev/allot/pkg/internal/object/workload"
)

// Gate holds a new pod back from the scheduler.
func Gate(pod *corev1.Pod, options config.Jobs) {
	// Nobody would start the pod on behalf of a parent whose kind is turned off.
	if parent := ParentOf(pod); parent != nil && !parent.Enabled(options) {
		delete(pod.Annotations, kueue.SuspendedByParentAnnotation)
	}

	workload.AdmissionGate.Put(&pod.Spec)
	// A gate cannot be added later, and only the admission tells whether this one is needed.
	workload.TopologyGate.Put(&pod.Spec)
	if _, set := pod.Labels[kueue.ManagedByKueueLabel]; !set {
		jobs.Label(pod, kueue.ManagedByKueueLabel, "true")
	}
	if pod.Annotations[kueue.RoleHashAnnotation] == "" {
		jobs.Annotate(pod, kueue.RoleHashAnnotation, roleHash(&pod.Spec))
	}

	// A pod that is made from a copy of a running one has had no admission of its own.
	delete(pod.Annotations, kueue.WorkloadAnnotation)
	delete(pod.Annotations, jobs.StatusAnnotation)
	for _, label := range jobs.StartLabels {
		delete(pod.Labels, label)
	}

	// A parent's pods never finish, so there is no end to record.
	if ParentOf(pod) == nil {
		controllerutil.AddFinalizer(pod, kueue.PodFinalizer)
	}
}

// Mark returns the parent with templates whose pods will be gated. Old is nil for a new parent.
//
// Each change to a template restarts the pods. So templates get just what Kueue gives them,
// and what the pods do not need to know is left as it was.
func (p *Parent) Mark(old *Parent) (*unstructured.Unstructured, error) {
	next := p.DeepCopy()
	var errs []error
	for i := range p.roles {
		errs = append(errs, p.markTemplate(next, p.roles[i].path, old)...)
	}
	return next, errors.Join(errs...)
}

// markTemplate marks the template at the path in next, which is a copy of the parent.
func (p *Parent) markTemplate(next *unstructured.Unstructured, path []string, old *Parent) []error {
	var errs []error
	pathOf := func(part, key string) []string { return slices.Concat(path, []string{"metadata", part, key}) }
	set := func(part, key, value string) {
		if value != "" {
			errs = append(errs, setString(next.Object, value, pathOf(part, key)))
		}
	}

	own := p.GetLabels()
	set("annotations", kueue.SuspendedByParentAnnotation, p.kind.Framework)
	switch p.kind {
	case Deployment: // each pod queues on its own, so it needs the parent's labels
		set("labels", kueue.ManagedByKueueLabel, "true")
		copied := []string{kueue.QueueLabel, kueue.WorkloadPriorityClassLabel, kueue.MaxExecTimeSecondsLabel}
		for _, key := range copied {
			if old != nil && old.GetLabels()[key] != "" {
				unstructured.RemoveNestedField(next.Object, pathOf("labels", key)...)
			}
			set("labels", key, own[key])
		}
	case LeaderWorkerSet:
		// The Workloads take their priority from the parent, so a new one is no reason to restart the pods.
		priority := own[kueue.WorkloadPriorityClassLabel]
		if old != nil && old.Marked() {
			priority = old.roles[0].Template.Labels[kueue.WorkloadPriorityClassLabel]
		}
		set("labels", kueue.QueueLabel, own[kueue.QueueLabel])
		set("labels", kueue.WorkloadPriorityClassLabel, priority)
		set("annotations", kueue.PodGroupServingAnnotation, "true")
	}
	return errs
}

// setString is unstructured.SetNestedField that also takes a null for an empty map, as YAML's "labels:" gives.
func setString(object map[string]any, value string, path []string) error {
	for depth := 1; depth < len(path); depth++ {
		if found, exists, _ := unstructured.NestedFieldNoCopy(object, path[:depth]...); exists && found == nil {
			unstructured.RemoveNestedField(object, path[:depth]...)
		}
	}
	return unstructured.SetNestedField(object, value, path...)
}

// TakenInBy reports whether an edit of a parent that is not managed yet may make it so.
// That restarts its pods, which an edit of, say, an annotation must not do.
func (p *Parent) TakenInBy(next *Parent) bool {
	return jobs.QueueName(p) != jobs.QueueName(next) || !slices.EqualFunc(p.roles, next.roles, func(a, b role) bool {
		return equality.Semantic.DeepEqual(&a.Template, &b.Template)
	})
}

// RollsOutFor reports whether the edit restarts a Deployment's pods only to give them other labels.
func (p *Parent) RollsOutFor(next *Parent) bool {
	const priority = kueue.WorkloadPriorityClassLabel
	return p.kind == Deployment && p.status.Replicas > 0 && p.GetLabels()[priority] != next.GetLabels()[priority]
}
