package jobs

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// Upgrader is a Job whose operator answers an edit by starting a new child beside the old one.
//
// Each child is paid for by the Workload that its templates name, and no Workload pays for two. So an edit queues a
// successor while the old child runs on. The webhook refuses the new child until the successor's admission is in the
// job, and a Workload is deleted once its child has gone.
type Upgrader interface {
	Job
	// Children returns those that run pods or may make some, oldest first.
	Children() []Job
	// Overlaps is false if the job is to be stopped for an edit, like any other.
	Overlaps() bool
	// WantsChild reports whether the operator is trying to create one.
	WantsChild() bool
}

// ChildOf returns the child that the named Workload pays for, or nil.
func ChildOf(job Upgrader, wl string) Job {
	for _, child := range job.Children() {
		if StartedBy(child) == wl {
			return child
		}
	}
	return nil
}

// childPodSets returns the pod sets of the child that the named Workload pays for, or nil.
func childPodSets(job Upgrader, wl string) []kueue.PodSet {
	if child := ChildOf(job, wl); child != nil {
		return child.PodSets()
	}
	return nil
}

// WhyUncovered says why one of an Upgrader's children may not run, or returns "".
// wl is the Workload that the child names, or nil.
func WhyUncovered(parent Upgrader, child Job, wl *kueue.Workload) string {
	obj := parent.Object()
	subject := obj.GetObjectKind().GroupVersionKind().Kind + " " + obj.GetName()
	if wl == nil || !metav1.IsControlledBy(wl, obj) || !workload.MayRun(wl) {
		return subject + " has no admission for it"
	}
	if first := ChildOf(parent, wl.Name); first != nil && first.Object().GetName() != child.Object().GetName() {
		const waiting = "%s has quota for %s, and is waiting for more to run this beside it"
		return fmt.Sprintf(waiting, subject, first.Object().GetName())
	}
	return NewAllowance(wl).Take(child)
}

// needsSuccessor reports whether a running job is about to have a second child, which needs quota of its own.
func (rc *reconciler) needsSuccessor(job Upgrader, current *kueue.Workload) bool {
	if job.Held() || !job.Overlaps() || rc.obstacle != nil || PrebuiltName(job.Object()) != "" {
		return false
	}
	return ChildOf(job, current.Name) != nil && (job.WantsChild() || !rc.matches(job, current))
}

// upgrade queues the successor, and puts its admission into the job once it has one.
func (rc *reconciler) upgrade(job Upgrader, owned ownedWorkloads) {
	// The successor is made from the job as it would be had it never been started.
	unstarted := *rc
	if obj, _ := job.Toward(State{PodSets: rc.restoredPodSets(owned.current)}); obj != nil {
		unstarted.job = rc.kind.job(obj)
	}

	if owned.successor == nil {
		unstarted.createSuccessor(job, owned.current)
	} else {
		matches := unstarted.updateWorkload(owned.successor)
		if matches && workload.MayRun(owned.successor) {
			unstarted.obstacle = rc.start(unstarted.job, owned.successor)
		}
	}
	rc.obstacle = unstarted.obstacle
}

func (rc *reconciler) createSuccessor(running Upgrader, current *kueue.Workload) {
	key := rc.successorKey(running, current)
	if rc.cluster.Workloads.Get(key) != nil {
		return
	}
	wl, obstacle := rc.DraftWorkload(key.Name, running.Object(), rc.job.PodSets(), running.Traits().PriorityClass)
	if obstacle != nil {
		rc.obstacle = obstacle
		return
	}
	rc.setOwner(wl)
	rc.setRequest(wl)
	rc.createWorkload(wl)
}

func (r *Registry) successorKey(job Job, current *kueue.Workload) store.Key {
	obj := job.Object()
	kind := obj.GetObjectKind().GroupVersionKind().GroupKind()
	name := workload.Name(kind, obj.GetName(), obj.GetUID(), string(current.UID), r.options.ShortWorkloadNames)
	return store.Key{Namespace: obj.GetNamespace(), Name: name}
}

// workloadsOfUpgrader sorts several Workloads of one job. The current one is the one that the job names.
func (r *Registry) workloadsOfUpgrader(job Upgrader, all []*kueue.Workload) ownedWorkloads {
	named := StartedBy(job)
	at := slices.IndexFunc(all, func(wl *kueue.Workload) bool { return wl.Name == named })
	if at < 0 {
		at = max(0, slices.IndexFunc(all, notDeleted))
	}

	owned := ownedWorkloads{current: all[at]}
	for _, wl := range slices.Delete(all, at, at+1) {
		switch {
		case !workload.MayRun(owned.current):
			owned.unused = append(owned.unused, wl)
		case ChildOf(job, wl.Name) != nil: // it stays until its child has gone
		case wl.Name == r.successorKey(job, owned.current).Name && notDeleted(wl):
			owned.successor = wl
		default:
			owned.unused = append(owned.unused, wl)
		}
	}
	return owned
}

func notDeleted(wl *kueue.Workload) bool { return wl.DeletionTimestamp == nil }

// stopMustWait reports whether an Upgrader's unused Workloads have yet to be deleted.
// Once stopped it names no Workload, and one of those could be taken for the current one.
func stopMustWait(job Job, owned ownedWorkloads) bool {
	_, upgrades := job.(Upgrader)
	return upgrades && slices.ContainsFunc(owned.unused, notDeleted)
}

// subtractAdmission returns an Upgrader's pod sets without what wl's admission put into them. They are edited while
// the job runs, so restoring them from the Workload's copy would undo the edit.
func (r *Registry) subtractAdmission(job Upgrader, wl *kueue.Workload) []kueue.PodSet {
	// The child's templates show what was put in, even if a flavor has changed since.
	ofChild := childPodSets(job, wl.Name)
	podSets := originalPodSets(job, nil)
	live := job.PodSets()
	for i := range podSets {
		stored := podSetNamed(wl.Spec.PodSets, admittedName(&live[i]))
		if stored == nil {
			continue
		}
		var added *corev1.PodTemplateSpec
		if running := podSetNamed(ofChild, string(stored.Name)); running != nil {
			added = running.Template.DeepCopy()
		} else {
			added = stored.Template.DeepCopy()
			_ = r.Inject(added, wl, stored.Name) // what cannot be put in never was
		}
		subtractPlacement(added, &stored.Template)
		subtractPlacement(&podSets[i].Template, added)
	}
	return podSets
}

// upgradeReport is the report for one of an Upgrader's Workloads other than the current one.
// Writing is true while a write to the job is in flight, which may be the one that puts this admission in.
func upgradeReport(job Upgrader, owned ownedWorkloads, wl *kueue.Workload, writing bool) *Report {
	report := &Report{
		Progress: Progress{Ready: workload.True(wl, kueue.WorkloadPodsReady) != nil, End: job.Progress().End},
		Running:  ChildOf(job, wl.Name) != nil || writing && mustReleaseQuota(wl),
	}
	if wl != owned.successor {
		report.Obstacle = hasAnotherWorkload()
	}
	return report
}
