package jobs

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// ownedWorkloads are a job's Workloads. Most jobs have only the current one.
type ownedWorkloads struct {
	// current is the one that the job runs on or waits with, or nil.
	current *kueue.Workload
	// next asks for an elastic job's larger size.
	next *kueue.Workload
	// previous is the one of an elastic job that current took over from.
	previous *kueue.Workload
	// successor asks for quota for an Upgrader's next child.
	successor *kueue.Workload
	// unused are to be deleted.
	unused []*kueue.Workload
}

// workloadsOf returns the Workloads of any job.
func (r *Registry) workloadsOf(job Job) ownedWorkloads {
	owned := r.ownedBy(job.Object())
	if upgrader, upgrades := job.(Upgrader); upgrades && owned.current != nil && len(owned.unused) > 0 {
		return r.workloadsOfUpgrader(upgrader, append([]*kueue.Workload{owned.current}, owned.unused...))
	}
	return owned
}

// ownedBy returns a job's Workloads, as far as they can be told apart without reading the job. They are found by owner,
// never by name: a name proves nothing, and another manager may have chosen it.
func (r *Registry) ownedBy(job metav1.Object) ownedWorkloads {
	all := slices.DeleteFunc(r.cluster.WorkloadsByOwner.List(string(job.GetUID())), func(wl *kueue.Workload) bool {
		return wl.Namespace != job.GetNamespace()
	})

	var owned ownedWorkloads
	best := rankReplaced
	for _, wl := range all {
		if rank := rankOf(wl, all); rank > best {
			owned.current = wl
			best = rank
		}
	}

	current := owned.current
	for _, wl := range all {
		switch {
		case wl == current:
		case current != nil && owned.next == nil && workload.Replaces(wl, current) && !workload.Finished(wl):
			owned.next = wl
		case current != nil && workload.Replaces(current, wl):
			owned.previous = wl
		default:
			owned.unused = append(owned.unused, wl)
		}
	}
	return owned
}

// rank orders a job's Workloads. The highest is the current one, unless it has been replaced.
type rank int

const (
	rankReplaced rank = iota
	rankDeletedWithoutQuota
	rankFinished
	rankWaiting
	rankReserved
	rankAdmittedButDeleted
	rankAdmitted
)

func rankOf(wl *kueue.Workload, all []*kueue.Workload) rank {
	finished := workload.True(wl, kueue.WorkloadFinished)
	tookOver := func(other *kueue.Workload) bool { return workload.Replaces(other, wl) && workload.Admitted(other) }
	switch {
	case finished != nil && finished.Reason == kueue.WorkloadSliceReplaced, slices.ContainsFunc(all, tookOver):
		return rankReplaced
	case wl.DeletionTimestamp != nil && !workload.HoldsQuota(wl):
		return rankDeletedWithoutQuota
	case finished != nil:
		return rankFinished
	case !workload.Reserved(wl):
		return rankWaiting
	case !workload.Admitted(wl):
		return rankReserved
	case wl.DeletionTimestamp != nil:
		return rankAdmittedButDeleted
	default:
		return rankAdmitted
	}
}

// Owner returns the job that controls wl, or nil if it is not of a Kind or not in the store.
func (r *Registry) Owner(wl *kueue.Workload) client.Object {
	ref := metav1.GetControllerOfNoCopy(wl)
	if ref == nil {
		return nil
	}
	kind := r.lookup(KindOf(ref))
	if kind == nil {
		return nil
	}
	job, exists := kind.table.Lookup(store.Key{Namespace: wl.Namespace, Name: ref.Name})
	if !exists || job.GetUID() != ref.UID {
		return nil
	}
	return job
}

// Current returns the Workload that wl's job runs on now: wl, unless another has taken over.
func (r *Registry) Current(wl *kueue.Workload) *kueue.Workload {
	if job := r.Owner(wl); job != nil {
		return cmp.Or(r.ownedBy(job).current, wl)
	}
	return wl
}
