package pods

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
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
)

// refusals gathers what is wrong with an object.
type refusals field.ErrorList

func (r *refusals) forbid(when bool, path *field.Path, message string) {
	if when {
		*r = append(*r, field.Forbidden(path, message))
	}
}

// freeze refuses edits of the labels that a reservation rests on. The rules for all jobs do so too,
// but their advice is to deactivate the Workload, which would only delete these pods.
func (r *refusals) freeze(old, obj client.Object, message string) {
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

// gating is the part of a jobs.Job that means nothing to a kind without a suspend field.
// These kinds are Jobs only so that the rules for all jobs apply to them.
type gating struct{}

func (gating) Traits() jobs.Traits                     { return jobs.Traits{} }
func (gating) Charged() []kueue.PodSet                 { return nil }
func (gating) Progress() jobs.Progress                 { return jobs.Progress{} }
func (gating) Toward(jobs.State) (client.Object, bool) { return nil, false }

type podJob struct {
	gating
	pod *corev1.Pod
}

// Job returns the view of a pod that jobs.Validate takes.
func Job(pod *corev1.Pod) jobs.Job { return podJob{pod: pod} }

func (j podJob) Object() client.Object { return j.pod }
func (j podJob) Held() bool            { return gated(j.pod) }

func (j podJob) PodSets() []kueue.PodSet {
	count := int32(1)
	if family := ParentOf(j.pod); GroupName(j.pod) != "" || family != nil && family != Deployment {
		count = 0 // how many are like it is not known here
	}
	return []kueue.PodSet{{Name: mainRole, Count: count, Template: corev1.PodTemplateSpec{ObjectMeta: j.pod.ObjectMeta, Spec: j.pod.Spec}}}
}

// Pinned returns the refusal of a pod spec that names its node: such a pod cannot be gated.
func Pinned(spec *corev1.PodSpec, path *field.Path) field.ErrorList {
	var r refusals
	r.forbid(spec.NodeName != "", path.Child("nodeName"),
		"a pod that names its node starts at once, and cannot wait for quota; select the node by its label "+corev1.LabelHostname+" instead")
	return field.ErrorList(r)
}

func (j podJob) Validate() (errs field.ErrorList) {
	pod := j.pod
	if value := pod.Labels[kueue.ManagedByKueueLabel]; value != "true" {
		errs = append(errs, field.Invalid(labelsPath.Key(kueue.ManagedByKueueLabel), value, `Allot sets this label to "true", and it must stay so`))
	}
	name, countPath := GroupName(pod), annotationsPath.Key(kueue.PodGroupTotalCountAnnotation)
	count, counted := pod.Annotations[kueue.PodGroupTotalCountAnnotation]
	namePath := labelsPath.Key(kueue.PodGroupNameLabel)
	if pod.Annotations[kueue.PodGroupNameAnnotation] != "" {
		namePath = annotationsPath.Key(kueue.PodGroupNameAnnotation)
	}
	switch {
	case name == "" && counted:
		errs = append(errs, field.Required(namePath, "name the pod's group, or remove the annotation "+kueue.PodGroupTotalCountAnnotation))
	case name == "":
	case len(validation.IsDNS1123Subdomain(name)) > 0:
		errs = append(errs, field.Invalid(namePath, name, "becomes the name of a Workload; use lower-case letters, digits, '-' and '.'"))
	case !counted:
		errs = append(errs, field.Required(countPath, "give the number of pods in group "+name))
	case totalCount(pod) == 0:
		errs = append(errs, field.Invalid(countPath, count, "must be a whole number, 1 or more"))
	}
	if role := pod.Annotations[kueue.RoleHashAnnotation]; name != "" && len(validation.IsDNS1123Label(role)) > 0 {
		errs = append(errs, field.Invalid(annotationsPath.Key(kueue.RoleHashAnnotation), role,
			"becomes the name of a pod set; use at most 63 lower-case letters, digits and '-', or remove it"))
	}
	if prebuilt := jobs.PrebuiltName(pod); name != "" && prebuilt != "" && prebuilt != name {
		errs = append(errs, field.Invalid(annotationsPath.Key(kueue.PrebuiltWorkloadAnnotation), prebuilt, "must be the name of the pod's group, "+name))
	}
	return errs
}

func (j podJob) ValidateUpdate(before jobs.Job) field.ErrorList {
	var r refusals
	pod, old := j.pod, before.(podJob).pod
	r.forbid(GroupName(pod) != GroupName(old), labelsPath.Key(kueue.PodGroupNameLabel), fixed)
	r.forbid(unretriable(old) && !unretriable(pod), annotationsPath.Key(kueue.RetriableInGroupAnnotation), `cannot change once it is "false"`)
	for _, key := range []string{kueue.RoleHashAnnotation, kueue.SuspendedByParentAnnotation} {
		r.forbid(pod.Annotations[key] != old.Annotations[key], annotationsPath.Key(key), fixed)
	}
	r.forbid(jobs.QueueName(old) != "" && jobs.QueueName(pod) == "", labelsPath.Key(kueue.QueueLabel),
		"cannot be removed; name another queue while the pod waits, or delete it")
	if !gated(old) {
		r.freeze(old, pod, fixed)
		const total = kueue.PodGroupTotalCountAnnotation
		r.forbid(pod.Annotations[total] != old.Annotations[total], annotationsPath.Key(total), fixed)
	}
	return field.ErrorList(r)
}

type parentJob struct {
	gating
	parent *Parent
}

// Job returns the view that jobs.Validate takes.
func (p *Parent) Job() jobs.Job { return parentJob{parent: p} }

func (j parentJob) Object() client.Object   { return j.parent.Unstructured }
func (j parentJob) Held() bool              { return j.parent.status.ReadyReplicas == 0 }
func (j parentJob) PodSets() []kueue.PodSet { return j.parent.podSets() }

func (j parentJob) Validate() field.ErrorList {
	var r refusals
	p := j.parent
	for i := range p.roles {
		r = append(r, Pinned(&p.roles[i].Template.Spec, p.roles[i].field().Child("spec"))...)
	}
	r.forbid(jobs.PrebuiltName(p) != "", annotationsPath.Key(kueue.PrebuiltWorkloadAnnotation),
		"a "+p.family.Kind.Kind+" cannot use a prebuilt Workload; remove its name")
	r.forbid(p.family == Deployment && p.GetAnnotations()[kueue.AdmissionGatedByAnnotation] != "", annotationsPath.Key(kueue.AdmissionGatedByAnnotation),
		"each pod of a Deployment is admitted on its own; move the annotation to the pod template")
	r.forbid(p.size < 1, sizePath, "a group has at least its leader; set it to 1 or more")
	return field.ErrorList(r)
}

var sizePath = specPath.Child("leaderWorkerTemplate", "size")

func (j parentJob) ValidateUpdate(before jobs.Job) field.ErrorList {
	var r refusals
	p, old := j.parent, before.(parentJob).parent
	anew := "; delete the " + p.family.Kind.Kind + " and create it anew"
	r.forbid(old.Marked() && jobs.QueueName(old) != "" && jobs.QueueName(p) == "", labelsPath.Key(kueue.QueueLabel), "cannot be removed"+anew)
	if !j.Held() {
		r.freeze(old, p, "cannot change while pods are ready; scale to 0 first")
	}
	if p.family == Deployment || !old.Marked() {
		return field.ErrorList(r)
	}

	r.forbid(p.size != old.size, sizePath, "cannot change, as each group is admitted whole"+anew)
	r.forbid(len(p.roles) != len(old.roles), specPath.Child("leaderWorkerTemplate", "leaderTemplate"), "cannot be added or removed"+anew)
	for i := range p.roles {
		role := &p.roles[i]
		at := slices.IndexFunc(old.podSets(), func(was kueue.PodSet) bool { return was.Name == role.Name })
		r.forbid(at >= 0 && !equality.Semantic.DeepEqual(shape(&role.Template.Spec), shape(&old.roles[at].Template.Spec)), role.field().Child("spec"),
			"the pods' requests, ports and placement cannot change, as old and new pods share one admission"+anew)
	}
	return field.ErrorList(r)
}
