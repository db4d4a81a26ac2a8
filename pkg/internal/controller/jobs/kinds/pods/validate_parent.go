package pods

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/object/workload"
)

type parentJob struct {
	validationOnly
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
		r = append(r, Pinned(&p.roles[i].Template.Spec, p.roles[i].specField())...)
	}
	r.forbid(jobs.PrebuiltName(p) != "" && (p.kind == Deployment || !workload.IsCopy(p)),
		annotationsPath.Key(kueue.PrebuiltWorkloadAnnotation),
		"a "+p.kind.Kind.Kind+" cannot use a prebuilt Workload; remove its name")
	r.forbid(p.kind == Deployment && p.GetAnnotations()[kueue.AdmissionGatedByAnnotation] != "",
		annotationsPath.Key(kueue.AdmissionGatedByAnnotation),
		"each pod of a Deployment is admitted on its own; move the annotation to the pod template")
	r.forbid(p.kind == Deployment && workload.WishesOf(p).Hold, annotationsPath.Key(workload.HoldAnnotation),
		"each pod of a Deployment is admitted on its own, so the whole cannot be held; scale it down instead")
	r.forbid(p.groupSize < 1, groupSizePath, "a group has at least its leader; set it to 1 or more")
	return field.ErrorList(r)
}

func (j parentJob) ValidateUpdate(before jobs.Job) field.ErrorList {
	var r refusals
	p, old := j.parent, before.(parentJob).parent
	anew := "; delete the " + p.kind.Kind.Kind + " and create it anew"
	r.forbid(old.Marked() && jobs.QueueName(old) != "" && jobs.QueueName(p) == "", labelsPath.Key(kueue.QueueLabel),
		"cannot be removed"+anew)
	if !j.Held() {
		r.freezeRequestLabels(old, p, "cannot change while pods are ready; scale to 0 first")
	}
	// Each pod of a Deployment has a Workload of its own, so its template may change freely.
	if p.kind == Deployment || !old.Marked() {
		return field.ErrorList(r)
	}

	r.forbid(p.groupSize != old.groupSize, groupSizePath, "cannot change, as each group is admitted whole"+anew)
	r.forbid(len(p.roles) != len(old.roles), specPath.Child("leaderWorkerTemplate", "leaderTemplate"),
		"cannot be added or removed"+anew)
	for _, is := range p.roles {
		at := slices.IndexFunc(old.roles, func(was role) bool { return was.Name == is.Name })
		if at < 0 {
			continue
		}
		sameShape := equality.Semantic.DeepEqual(shape(&is.Template.Spec), shape(&old.roles[at].Template.Spec))
		r.forbid(!sameShape, is.specField(),
			"the pods' requests, ports and placement cannot change, as old and new pods share one admission"+anew)
	}
	return field.ErrorList(r)
}
