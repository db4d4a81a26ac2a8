package jobs

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/workload"
)

// owned sorts out a job's Workloads. They are found by owner, never by name: a name proves
// nothing, and another manager may have chosen it.
type owned struct {
	// current is the one that the job runs on or waits with, or nil.
	current *kueue.Workload
	// next asks for an elastic job's larger size; previous is the one that current took over from.
	next, previous *kueue.Workload
	// successor asks for quota for an Upgrader's next child.
	successor *kueue.Workload
	spare     []*kueue.Workload
}

func (r *Registry) ownedBy(job metav1.Object) owned {
	all := slices.DeleteFunc(r.cluster.WorkloadsByOwner.List(string(job.GetUID())),
		func(wl *kueue.Workload) bool { return wl.Namespace != job.GetNamespace() })
	rank := func(wl *kueue.Workload) int {
		finished := workload.True(wl, kueue.WorkloadFinished)
		return slices.Index([]bool{
			finished != nil && finished.Reason == kueue.WorkloadSliceReplaced ||
				slices.ContainsFunc(all, func(other *kueue.Workload) bool { return workload.Replaces(other, wl) && workload.Admitted(other) }),
			!workload.HoldsQuota(wl) && wl.DeletionTimestamp != nil,
			finished != nil,
			!workload.Reserved(wl),
			!workload.Admitted(wl),
			wl.DeletionTimestamp != nil,
			true,
		}, true)
	}
	var o owned
	best := 0
	for _, wl := range all {
		if n := rank(wl); n > best {
			o.current, best = wl, n
		}
	}
	for _, wl := range all {
		switch {
		case wl == o.current:
		case o.current != nil && o.next == nil && workload.Replaces(wl, o.current) && !workload.Finished(wl):
			o.next = wl
		case o.current != nil && workload.Replaces(o.current, wl):
			o.previous = wl
		default:
			o.spare = append(o.spare, wl)
		}
	}
	return o
}
