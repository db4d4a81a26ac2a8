package jobs

import (
	"cmp"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// restrain holds a child that runs beyond its ancestor's admission. Only its operator resumes it.
func (l *life) restrain(scope Scope) {
	if l.job.Held() {
		return
	}
	reason := l.unpaid(scope)
	if reason == nil {
		l.say("")
		return
	}
	next, _ := l.job.Toward(State{Held: true})
	Annotate(next, StatusAnnotation, workload.Spell(reason))
	// An operator resumes the children of a running job, and only the webhook can end that tug of war.
	// It is called for jobs with a queue label.
	if reason.Cause == workload.ExceedsParent && QueueName(scope.Ancestor) != "" {
		Label(next, kueue.QueueLabel, string(QueueName(scope.Ancestor)))
	}
	l.Write(commit.Write{Lane: commit.Releases, Verb: commit.Patch, Table: l.kind.table, Old: l.job.Object(), New: next,
		Notes: []commit.Note{{Reason: "Suspended", Message: reason.Message}}})
}

// Restrained reports whether a child has been held for exceeding its ancestor's admission.
func Restrained(child Job) bool {
	return child.Held() && strings.HasPrefix(child.Object().GetAnnotations()[StatusAnnotation], workload.Spell(workload.Blocked(workload.ExceedsParent, "")))
}

// Stranger says what is wrong with a child that was not made from the templates of its ancestor, the subject.
func Stranger(subject string) string {
	return "its pods are not among those that " + subject + " is admitted for; remove the owner reference, and queue it on its own"
}

func (l *life) unpaid(scope Scope) *model.Reason {
	ancestor, _ := scope.Ancestor.(client.Object)
	if ancestor == nil {
		return l.orphaned()
	}
	kind, wl := l.Registry.kind(scope.AncestorKind), l.ownedBy(ancestor).current
	notAdmitted := workload.Waiting(workload.ParentNotAdmitted, fmt.Sprintf("%s %s has no admission", scope.AncestorKind.Kind, ancestor.GetName()))
	if deleted := ancestor.GetDeletionTimestamp(); deleted != nil || !kind.listed() || l.ownerIsGoing() {
		// An operator may clean up with a job. But a finalizer must not keep the older children's quota from a preemptor.
		if recalled(wl) && workload.Evicted(wl) && new(l.job.Object().GetCreationTimestamp()).Before(deleted) {
			return notAdmitted
		}
		return nil
	}
	if parent, upgrades := kind.job(ancestor).(Upgrader); upgrades && metav1.IsControlledBy(l.job.Object(), ancestor) {
		own := l.cluster.Workloads.Get(store.Key{Namespace: ancestor.GetNamespace(), Name: StartedBy(l.job)})
		if why := Uncovered(parent, l.job, own); why != "" {
			return workload.Waiting(workload.ParentNotAdmitted, why)
		}
		return nil
	}
	switch {
	case wl != nil && workload.MayRun(wl):
		if excess := cmp.Or(NewAllowance(wl).Take(l.job), l.families.excess(l.job.Object())); excess != "" {
			return workload.Blocked(workload.ExceedsParent, excess)
		}
		// An external controller need not mark its templates, and so its children, as we do.
		if StartedBy(l.job) == "" && len(l.job.PodSets()) > 0 && !isExternal(kind.Kind) && StartedBy(kind.job(ancestor)) != "" {
			return workload.Blocked(workload.ExceedsParent, Stranger(workload.Subject(wl)))
		}
	case isExternal(kind.Kind):
		if wl == nil || !workload.Admitted(wl) {
			return notAdmitted
		}
	case kind.job(ancestor).Held(): // until then its operator would only resume the child
		return notAdmitted
	case wl != nil && kind.job(ancestor).Progress().End != nil: // it will never be held
		return notAdmitted
	}
	return nil
}

// orphaned says why a job must stop that runs on the admission of an owner that was deleted without it, or returns nil.
func (l *life) orphaned() *model.Reason {
	if name := StartedBy(l.job); name != "" {
		wl := l.cluster.Workloads.Get(store.Key{Namespace: l.job.Object().GetNamespace(), Name: name})
		if wl != nil && len(wl.OwnerReferences) == 0 && wl.Labels[kueue.JobUIDLabel] != "" && !workload.MayRun(wl) {
			return workload.Waiting(workload.ParentNotAdmitted, "the job's owner was deleted, and its admission has ended")
		}
	}
	return nil
}

func (l *life) ownerIsGoing() bool {
	obj := l.job.Object()
	ref := metav1.GetControllerOfNoCopy(obj)
	owner, exists := l.Registry.kind(KindOf(ref)).table.Lookup(store.Key{Namespace: obj.GetNamespace(), Name: ref.Name})
	return exists && owner.GetDeletionTimestamp() != nil
}

// sizesOf returns the job's pod sets as they are charged.
func sizesOf(job Job) []workload.Correction {
	if charged := job.Charged(); charged != nil {
		return workload.Sizes(charged)
	}
	return workload.Sizes(job.PodSets())
}
