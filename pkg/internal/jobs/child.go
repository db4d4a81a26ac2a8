package jobs

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/commit"
	"allot.dev/allot/pkg/internal/model"
	"allot.dev/allot/pkg/internal/store"
	"allot.dev/allot/pkg/internal/translate"
	"allot.dev/allot/pkg/internal/workload"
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
	l.move(commit.Releases, State{Held: true}, workload.Spell(reason), commit.Note{Reason: "Suspended", Message: reason.Message})
}

func (l *life) unpaid(scope Scope) *model.Reason {
	ancestor, _ := scope.Ancestor.(client.Object)
	kind, wl := l.Registry.kind(scope.AncestorKind), l.ownedBy(ancestor).current
	notAdmitted := workload.Waiting(workload.ParentNotAdmitted, fmt.Sprintf("%s %s has no admission", scope.AncestorKind.Kind, ancestor.GetName()))
	if ancestor.GetDeletionTimestamp() != nil || !kind.listed() || l.ownerIsGoing() { // an operator may clean up with a job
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
		if excess := Excess(l.job, wl); excess != "" {
			return workload.Blocked(workload.ExceedsParent, excess)
		}
	case isExternal(kind.Kind):
		if wl == nil || !workload.Admitted(wl) {
			return notAdmitted
		}
	case kind.job(ancestor).Held(): // until then its operator would only resume the child
		return notAdmitted
	}
	return nil
}

func (l *life) ownerIsGoing() bool {
	obj := l.job.Object()
	ref := metav1.GetControllerOfNoCopy(obj)
	owner, exists := l.Registry.kind(KindOf(ref)).table.Lookup(store.Key{Namespace: obj.GetNamespace(), Name: ref.Name})
	return exists && owner.GetDeletionTimestamp() != nil
}

// Excess says how a child is larger than the pod sets that its ancestor's Workload pays for, or "".
// An elastic job's pods are counted one by one instead, as they are ungated.
func Excess(child Job, wl *kueue.Workload) string {
	paid, podSets := workload.Charged(wl), child.PodSets()
	var plain translate.Environment
	for i, size := range sizesOf(child) {
		name := kueue.PodSetReference(podSets[i].Template.Labels[kueue.PodSetLabel])
		at := slices.IndexFunc(paid, func(c workload.Correction) bool { return c.Name == name })
		if at < 0 {
			if size.Count > 0 && StartedBy(child) != "" {
				return fmt.Sprintf("pod set %s is not among those that %s is admitted for; change that job instead", size.Name, workload.Subject(wl))
			}
			continue
		}
		if size.Count > paid[at].Count && !Elastic(wl) {
			return fmt.Sprintf("pod set %s has %d pods, and %s is admitted for %d; change that job instead", name, size.Count, workload.Subject(wl), paid[at].Count)
		}
		wanted, _ := plain.Requests(&size.Spec)
		allowed, _ := plain.Requests(&paid[at].Spec)
		for _, want := range wanted {
			covers := func(r model.Request) bool { return r.Resource == want.Resource && !r.Amount.Less(want.Amount) }
			if !want.Amount.IsZero() && !slices.ContainsFunc(allowed, covers) {
				return fmt.Sprintf("pod set %s requests more %s than %s is admitted for; change that job instead", name, want.Resource, workload.Subject(wl))
			}
		}
	}
	return ""
}

// sizesOf returns the job's pod sets as they are charged.
func sizesOf(job Job) []workload.Correction {
	if charged := job.Charged(); charged != nil {
		return workload.Sizes(charged)
	}
	return workload.Sizes(job.PodSets())
}
