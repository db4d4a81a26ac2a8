package jobs

import (
	"cmp"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// reconcileChild holds a running job that its ancestor's admission does not cover. Only its operator resumes it.
func (rc *reconciler) reconcileChild(scope Scope) {
	reason := rc.whyChildMustStop(scope)
	if reason == nil {
		rc.setStatus("")
		return
	}

	next, _ := rc.job.Toward(State{Held: true})
	Annotate(next, StatusAnnotation, workload.Spell(reason))
	// An operator resumes the children of a running job, and only the webhook can refuse that.
	// It is called for jobs with a queue label, so the child gets one.
	if reason.Cause == workload.ExceedsParent && QueueName(scope.Ancestor) != "" {
		Label(next, kueue.QueueLabel, string(QueueName(scope.Ancestor)))
	}
	rc.turn.Write(commit.Write{
		Lane: commit.Releases, Verb: commit.Patch, Table: rc.kind.table, Old: rc.job.Object(), New: next,
		Notes: []commit.Note{{Reason: "Suspended", Message: reason.Message}},
	})
}

// HeldForExcess reports whether a child has been held for exceeding its ancestor's admission.
func HeldForExcess(child Job) bool {
	if !child.Held() {
		return false
	}
	reason := workload.Parse(statusOf(child.Object()))
	return reason != nil && reason.Verdict == model.Blocked && reason.Cause == workload.ExceedsParent
}

// ForeignChildMessage says what is wrong with a child that was not made from the templates of the named ancestor.
func ForeignChildMessage(ancestor string) string {
	return "its pods are not among those that " + ancestor + " is admitted for; " +
		"remove the owner reference, and queue it on its own"
}

// whyChildMustStop returns nil if the job may run on.
func (rc *reconciler) whyChildMustStop(scope Scope) *model.Reason {
	ancestor, _ := scope.Ancestor.(client.Object)
	if ancestor == nil {
		return rc.whyOrphanMustStop()
	}
	kind := rc.lookup(scope.AncestorKind)
	wl := rc.ownedBy(ancestor).current
	message := fmt.Sprintf("%s %s has no admission", scope.AncestorKind.Kind, ancestor.GetName())
	notAdmitted := workload.Waiting(workload.ParentNotAdmitted, message)

	// An operator may make a child to clean up after a deleted job, so that may run. But a finalizer must not keep the
	// older children's quota from a preemptor.
	if deleted := ancestor.GetDeletionTimestamp(); deleted != nil || !kind.listed() || rc.ownerIsDeleted() {
		created := rc.job.Object().GetCreationTimestamp()
		if mustReleaseQuota(wl) && workload.Evicted(wl) && created.Before(deleted) {
			return notAdmitted
		}
		return nil
	}

	if parent, upgrades := kind.job(ancestor).(Upgrader); upgrades && metav1.IsControlledBy(rc.job.Object(), ancestor) {
		own := rc.cluster.Workloads.Get(store.Key{Namespace: ancestor.GetNamespace(), Name: StartedBy(rc.job)})
		if why := WhyUncovered(parent, rc.job, own); why != "" {
			return workload.Waiting(workload.ParentNotAdmitted, why)
		}
		return nil
	}

	switch {
	case wl != nil && workload.MayRun(wl):
		return rc.exceedsAdmission(kind, ancestor, wl)
	case isExternal(kind.Kind):
		if wl == nil || !workload.Admitted(wl) {
			return notAdmitted
		}
	case kind.job(ancestor).Held(): // before that, its operator would only resume the child
		return notAdmitted
	case wl != nil && kind.job(ancestor).Progress().End != nil: // it will never be held
		return notAdmitted
	}
	return nil
}

// exceedsAdmission returns how the job goes beyond what its running ancestor was admitted for, or nil.
func (rc *reconciler) exceedsAdmission(kind *registeredKind, ancestor client.Object, wl *kueue.Workload) *model.Reason {
	alone := NewAllowance(wl).Take(rc.job)
	withSiblings := rc.siblings.excess(rc.job.Object())
	if excess := cmp.Or(alone, withSiblings); excess != "" {
		return workload.Blocked(workload.ExceedsParent, excess)
	}

	// A child that was made from its ancestor's started templates names their Workload. An external controller need not
	// put that name in.
	unmarked := StartedBy(rc.job) == "" && len(rc.job.PodSets()) > 0
	if unmarked && !isExternal(kind.Kind) && StartedBy(kind.job(ancestor)) != "" {
		return workload.Blocked(workload.ExceedsParent, ForeignChildMessage(workload.Subject(wl)))
	}
	return nil
}

// whyOrphanMustStop is for a job whose owner was deleted without it. It runs on until that owner's admission ends.
func (rc *reconciler) whyOrphanMustStop() *model.Reason {
	name := StartedBy(rc.job)
	if name == "" {
		return nil
	}
	wl := rc.cluster.Workloads.Get(store.Key{Namespace: rc.job.Object().GetNamespace(), Name: name})
	if wl == nil || !orphaned(wl) || workload.MayRun(wl) {
		return nil
	}
	return workload.Waiting(workload.ParentNotAdmitted, "the job's owner was deleted, and its admission has ended")
}

// ownerIsDeleted reports whether the job's direct owner, which must be of a Kind, is being deleted.
func (rc *reconciler) ownerIsDeleted() bool {
	obj := rc.job.Object()
	ref := metav1.GetControllerOfNoCopy(obj)
	owner, exists := rc.lookup(KindOf(ref)).table.Lookup(store.Key{Namespace: obj.GetNamespace(), Name: ref.Name})
	return exists && owner.GetDeletionTimestamp() != nil
}

// Runs reports whether a job may make pods.
func Runs(job Job) bool {
	return !job.Held() && job.Object().GetDeletionTimestamp() == nil && job.Progress().End == nil
}
