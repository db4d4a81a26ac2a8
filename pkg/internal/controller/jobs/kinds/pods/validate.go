package pods

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
)

var (
	labelsPath      = field.NewPath("metadata", "labels")
	annotationsPath = field.NewPath("metadata", "annotations")
	specPath        = field.NewPath("spec")
	groupSizePath   = specPath.Child("leaderWorkerTemplate", "size")
)

const immutable = "cannot change; delete the pod and create it anew"

// refusals gathers what is wrong with an object.
type refusals field.ErrorList

func (r *refusals) forbid(when bool, path *field.Path, message string) {
	if when {
		*r = append(*r, field.Forbidden(path, message))
	}
}

func (r *refusals) invalid(when bool, path *field.Path, value, message string) {
	if when {
		*r = append(*r, field.Invalid(path, value, message))
	}
}

// freezeAnnotations refuses any change to those annotations of a pod.
func (r *refusals) freezeAnnotations(old, pod *corev1.Pod, keys ...string) {
	for _, key := range keys {
		r.forbid(pod.Annotations[key] != old.Annotations[key], annotationsPath.Key(key), immutable)
	}
}

// freezeRequestLabels refuses edits of the labels that a reservation rests on. The rules for all jobs do so too, but
// their advice is to deactivate the Workload, which would only delete these pods.
func (r *refusals) freezeRequestLabels(old, obj client.Object, message string) {
	for _, key := range []string{kueue.QueueLabel, kueue.MaxExecTimeSecondsLabel} {
		r.forbid(old.GetLabels()[key] != obj.GetLabels()[key], labelsPath.Key(key), message)
	}
}

// ValidateUpdate is jobs.ValidateUpdate with only the first refusal of each field.
func ValidateUpdate(old, job jobs.Job, hasDefaultQueue bool) field.ErrorList {
	seen := map[string]bool{}
	return slices.DeleteFunc(jobs.ValidateUpdate(old, job, hasDefaultQueue), func(e *field.Error) bool {
		repeated := seen[e.Field]
		seen[e.Field] = true
		return repeated
	})
}

// Pinned returns the refusal of a pod spec that names its node: such a pod cannot be gated.
func Pinned(spec *corev1.PodSpec, path *field.Path) field.ErrorList {
	var r refusals
	r.forbid(spec.NodeName != "", path.Child("nodeName"),
		"a pod that names its node starts at once, and cannot wait for quota; "+
			"select the node by its label "+corev1.LabelHostname+" instead")
	return field.ErrorList(r)
}

// validationOnly has the methods of jobs.Job that mean nothing to a kind without a suspend field.
// These kinds are Jobs only so that the rules for all jobs apply to them.
type validationOnly struct{}

func (validationOnly) Traits() jobs.Traits                     { return jobs.Traits{} }
func (validationOnly) Charged() []kueue.PodSet                 { return nil }
func (validationOnly) Progress() jobs.Progress                 { return jobs.Progress{} }
func (validationOnly) Toward(jobs.State) (client.Object, bool) { return nil, false }

type podJob struct {
	validationOnly
	pod *corev1.Pod
}

// Job returns the view of a pod that jobs.Validate takes.
func Job(pod *corev1.Pod) jobs.Job { return podJob{pod: pod} }

func (j podJob) Object() client.Object { return j.pod }
func (j podJob) Held() bool            { return gated(j.pod) }

func (j podJob) PodSets() []kueue.PodSet {
	count := int32(1)
	if parent := ParentOf(j.pod); GroupName(j.pod) != "" || parent != nil && parent != Deployment {
		count = 0 // how many are like it is not known here
	}
	template := corev1.PodTemplateSpec{ObjectMeta: j.pod.ObjectMeta, Spec: j.pod.Spec}
	return []kueue.PodSet{{Name: mainRole, Count: count, Template: template}}
}

func (j podJob) Validate() field.ErrorList {
	var r refusals
	pod := j.pod
	managed := pod.Labels[kueue.ManagedByKueueLabel]
	r.invalid(managed != "true", labelsPath.Key(kueue.ManagedByKueueLabel), managed,
		`Allot sets this label to "true", and it must stay so`)
	if err := validateGroup(pod); err != nil {
		r = append(r, err)
	}

	if name := GroupName(pod); name != "" {
		role := pod.Annotations[kueue.RoleHashAnnotation]
		r.invalid(len(validation.IsDNS1123Label(role)) > 0, annotationsPath.Key(kueue.RoleHashAnnotation), role,
			"becomes the name of a pod set; use at most 63 lower-case letters, digits and '-', or remove it")

		prebuilt := jobs.PrebuiltName(pod)
		r.invalid(prebuilt != "" && prebuilt != name, annotationsPath.Key(kueue.PrebuiltWorkloadAnnotation), prebuilt,
			"must be the name of the pod's group, "+name)
	}
	return field.ErrorList(r)
}

// validateGroup checks that a pod has both the name and the size of a group, or neither.
func validateGroup(pod *corev1.Pod) *field.Error {
	name := GroupName(pod)
	namePath := labelsPath.Key(kueue.PodGroupNameLabel)
	if pod.Annotations[kueue.PodGroupNameAnnotation] != "" {
		namePath = annotationsPath.Key(kueue.PodGroupNameAnnotation)
	}
	const countKey = kueue.PodGroupTotalCountAnnotation
	count, counted := pod.Annotations[countKey]

	switch {
	case name == "" && counted:
		return field.Required(namePath, "name the pod's group, or remove the annotation "+countKey)
	case name == "":
		return nil
	case len(validation.IsDNS1123Subdomain(name)) > 0:
		const rule = "becomes the name of a Workload; use lower-case letters, digits, '-' and '.'"
		return field.Invalid(namePath, name, rule)
	case !counted:
		return field.Required(annotationsPath.Key(countKey), "give the number of pods in group "+name)
	case totalCount(pod) == 0:
		return field.Invalid(annotationsPath.Key(countKey), count, "must be a whole number, 1 or more")
	}
	return nil
}

func (j podJob) ValidateUpdate(before jobs.Job) field.ErrorList {
	var r refusals
	pod, old := j.pod, before.(podJob).pod
	r.forbid(GroupName(pod) != GroupName(old), labelsPath.Key(kueue.PodGroupNameLabel), immutable)
	r.forbid(unretriable(old) && !unretriable(pod), annotationsPath.Key(kueue.RetriableInGroupAnnotation),
		`cannot change once it is "false"`)
	r.freezeAnnotations(old, pod, kueue.RoleHashAnnotation, kueue.SuspendedByParentAnnotation)
	r.forbid(jobs.QueueName(old) != "" && jobs.QueueName(pod) == "", labelsPath.Key(kueue.QueueLabel),
		"cannot be removed; name another queue while the pod waits, or delete it")
	if !gated(old) {
		r.freezeRequestLabels(old, pod, immutable)
		r.freezeAnnotations(old, pod, kueue.PodGroupTotalCountAnnotation)
	}
	return field.ErrorList(r)
}
