package jobs

import (
	"cmp"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// Upgrader is a Job whose operator answers an edit by starting a new child beside the old one.
//
// Each child is paid for by the Workload that its templates name, and no Workload pays for two.
// So an edit queues a successor while the old child runs on; the webhook refuses the new child
// until the successor's admission is in the job; and a Workload goes when its child has.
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

// Uncovered says why one of an Upgrader's children may not run, or "". The Workload is the one that the child names, or nil.
func Uncovered(parent Upgrader, child Job, wl *kueue.Workload) string {
	obj := parent.Object()
	subject := obj.GetObjectKind().GroupVersionKind().Kind + " " + obj.GetName()
	if wl == nil || !metav1.IsControlledBy(wl, obj) || !workload.MayRun(wl) {
		return subject + " has no admission for it"
	}
	if first := ChildOf(parent, wl.Name); first != nil && first.Object().GetName() != child.Object().GetName() {
		return fmt.Sprintf("%s has quota for %s, and is waiting for more to run this beside it", subject, first.Object().GetName())
	}
	return NewAllowance(wl).Take(child)
}

// workloadsOf is ownedBy for any job. An Upgrader's current Workload is the one that it names.
func (r *Registry) workloadsOf(job Job) owned {
	o := r.ownedBy(job.Object())
	u, upgrades := job.(Upgrader)
	if !upgrades || len(o.spare) == 0 || o.current == nil {
		return o
	}
	all, named := append([]*kueue.Workload{o.current}, o.spare...), StartedBy(job)
	at := slices.IndexFunc(all, func(wl *kueue.Workload) bool { return wl.Name == named })
	if at < 0 {
		at = max(0, slices.IndexFunc(all, func(wl *kueue.Workload) bool { return wl.DeletionTimestamp == nil }))
	}
	o = owned{current: all[at]}
	for _, wl := range slices.Delete(all, at, at+1) {
		switch {
		case !workload.MayRun(o.current):
			o.spare = append(o.spare, wl)
		case ChildOf(u, wl.Name) != nil:
		case wl.Name == r.successorKey(job, o.current).Name && wl.DeletionTimestamp == nil:
			o.successor = wl
		default:
			o.spare = append(o.spare, wl)
		}
	}
	return o
}

// settling reports whether an Upgrader's stop must wait for its spare Workloads to be deleted.
// Once stopped it names none, and one of those could be taken for the current one.
func settling(job Job, o owned) bool {
	_, upgrades := job.(Upgrader)
	return upgrades && slices.ContainsFunc(o.spare, func(wl *kueue.Workload) bool { return wl.DeletionTimestamp == nil })
}

func (r *Registry) successorKey(job Job, current *kueue.Workload) store.Key {
	obj := job.Object()
	kind := obj.GetObjectKind().GroupVersionKind().GroupKind()
	return store.Key{Namespace: obj.GetNamespace(), Name: workload.Name(kind, obj.GetName(), obj.GetUID(), string(current.UID), r.options.ShortWorkloadNames)}
}

// reportBeside is the report for one of an Upgrader's Workloads other than the current one.
func reportBeside(job Upgrader, o owned, wl *kueue.Workload, writing bool) *Report {
	// A hand-over that is on the wire may yet land.
	report := &Report{Running: ChildOf(job, wl.Name) != nil || writing && workload.HoldsQuota(wl) && workload.Stopping(wl)}
	report.Ready, report.End = workload.True(wl, kueue.WorkloadPodsReady) != nil, job.Progress().End
	if wl != o.successor {
		report.Obstacle = workload.Waiting(workload.JobChanged, "the job has another Workload")
	}
	return report
}

// upgrade gets quota for the next child of a running job, and reports whether the job needs any.
func (l *life) upgrade(o owned) bool {
	job, upgrades := l.job.(Upgrader)
	if !upgrades {
		return false
	}
	if job.Held() || !job.Overlaps() || l.obstacle != nil || PrebuiltName(job.Object()) != "" ||
		ChildOf(job, o.current.Name) == nil || !job.WantsChild() && l.matches(job, o.current) {
		if o.successor != nil {
			l.discard(o.successor, "the job is no longer being upgraded")
		}
		return false
	}
	// The successor sees the job as it would be had it never been started.
	fresh := *l
	if obj, _ := job.Toward(State{PodSets: l.restored(o.current)}); obj != nil {
		fresh.job = l.kind.job(obj)
	}
	switch key := l.successorKey(job, o.current); {
	case o.successor == nil && l.cluster.Workloads.Get(key) == nil:
		var wl *kueue.Workload
		if wl, fresh.obstacle = l.Draft(key.Name, job.Object(), fresh.job.PodSets(), job.Traits().PriorityClass); wl != nil {
			fresh.own(wl)
			fresh.describe(wl)
			fresh.create(wl)
		}
	case o.successor != nil && fresh.follows(o.successor) && workload.MayRun(o.successor):
		fresh.obstacle = l.start(fresh.job, o.successor)
	}
	l.obstacle = fresh.obstacle
	return true
}

// restored returns the job's pod sets without what wl's admission put into them. An Upgrader's
// are edited while it runs, and the copy in the Workload would undo that.
func (l *life) restored(wl *kueue.Workload) []kueue.PodSet {
	job, upgrades := l.job.(Upgrader)
	if !upgrades || wl == nil || !workload.Reserved(wl) {
		return original(l.job, wl)
	}
	var made []kueue.PodSet // they show what was put in, even if a flavor has changed since
	if child := ChildOf(job, wl.Name); child != nil {
		made = child.PodSets()
	}
	podSets, live := original(l.job, nil), l.job.PodSets()
	for i := range podSets {
		if stored := podSetNamed(wl.Spec.PodSets, cmp.Or(live[i].Template.Labels[kueue.PodSetLabel], string(live[i].Name))); stored != nil {
			started := stored.Template.DeepCopy()
			if running := podSetNamed(made, string(stored.Name)); running != nil {
				started = running.Template.DeepCopy()
			} else {
				_ = l.Inject(started, wl, stored.Name) // what cannot be put in never was
			}
			subtract(started, &stored.Template)
			subtract(&podSets[i].Template, started)
		}
	}
	return podSets
}
