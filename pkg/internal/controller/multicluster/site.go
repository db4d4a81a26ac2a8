package multicluster

import (
	"errors"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/controller/multicluster/workers"
	"allot.dev/allot/pkg/internal/engine/dispatch"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/loop"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// site is what one worker has of one Workload. Reading it wakes the task when any of that changes.
type site struct {
	name string
	// worker is nil if there is none of that name.
	worker *workers.Worker
	// reach is Connected only if the tables of the Workload and of the job's kind can be believed.
	reach dispatch.Reach
	// table has the copies of the job's kind. It is nil if the job is unknown, or the worker lacks its kind.
	table store.Objects
	// workload is the Workload's copy, or nil.
	workload *kueue.Workload
	// objects are the job's copies that name the Workload.
	objects []object
}

// object is one copy of a job, or of one of its pods.
type object struct {
	table store.Objects
	client.Object
}

// site reads a worker. job is nil if it is gone, or cannot be read.
func (d *Dispatcher) site(name string, key store.Key, job jobs.Dispatchable) *site {
	s := &site{name: name, worker: d.workers.Get(name), reach: dispatch.Connecting}
	if s.worker == nil {
		return s
	}
	s.reach, s.table = reachFor(s.worker, job)

	for _, p := range d.copies.of(key) {
		switch {
		case p.worker != s.worker:
		case p.table == s.worker.Workloads:
			s.workload = s.worker.Workloads.Get(p.key)
		default:
			obj, _ := p.table.Lookup(p.key)
			s.objects = append(s.objects, object{p.table, obj})
			_ = s.worker.Current(p.table) // nothing is written to it until it is, so the task must run again then
		}
	}
	return s
}

// reachFor returns a worker's reach for a job, which may be nil, and its table of the job's kind if it has one.
func reachFor(w *workers.Worker, job jobs.Dispatchable) (dispatch.Reach, store.Objects) {
	switch state, _ := w.State(); {
	case state == workers.Connecting:
		return dispatch.Connecting, nil
	case state == workers.Unreachable:
		return dispatch.Unreachable, nil
	case job == nil:
		return dispatch.Connected, nil
	}

	table := w.Jobs(job.Table().Resource().Kind.GroupKind())
	if table == nil {
		return dispatch.Connecting, nil
	}
	switch err := w.Current(table); {
	case err == nil:
		return dispatch.Connected, table
	case apierrors.IsNotFound(err) || apierrors.IsForbidden(err):
		return dispatch.Connected, nil
	case errors.Is(err, loop.ErrNotListed):
		return dispatch.Connecting, nil
	}
	return dispatch.Unreachable, nil
}

func (s *site) connected() bool { return s.reach == dispatch.Connected }

// overlaps reports whether the two sites show any object in common.
func (s *site) overlaps(other *site) bool {
	if s.workload != nil && other.workload != nil && s.workload.UID == other.workload.UID {
		return true
	}
	return len(s.objects) > 0 && slices.ContainsFunc(other.objects, func(obj object) bool {
		return obj.GetUID() == s.objects[0].GetUID()
	})
}

// keyFor returns the name that a copy of a local object has there.
func (s *site) keyFor(local client.Object) store.Key {
	return store.Key{Namespace: local.GetNamespace(), Name: s.worker.LocalName(local.GetName())}
}

// copyOf returns the copy of one of the job's objects, or nil. It may name another of the job's Workloads.
func (s *site) copyOf(local client.Object) client.Object {
	if s.table == nil {
		return nil
	}
	remote, exists := s.table.Lookup(s.keyFor(local))
	if !exists || !jobs.IsCopyOf(remote, local) {
		return nil
	}
	return remote
}

// creating reports whether a write may have made a copy that the tables do not show yet. job may be nil.
func (s *site) creating(t *loop.Turn, wl *kueue.Workload, job jobs.Dispatchable) bool {
	if t.Busy(s.worker.Workloads, s.keyFor(wl)) {
		return true
	}
	return s.table != nil && slices.ContainsFunc(job.Objects(), func(local client.Object) bool {
		return t.Busy(s.table, s.keyFor(local))
	})
}

// isFor reports whether the Workload's copy was made for the reservation that wl has now.
func (s *site) isFor(wl *kueue.Workload) bool {
	if s.workload == nil || s.workload.DeletionTimestamp != nil || !workload.Reserved(wl) {
		return false
	}
	madeFor, stated := s.workload.Annotations[reservationAnnotation]
	if !stated { // Kueue made it, before Allot took its place
		stopped := !workload.Active(s.workload) || workload.True(s.workload, kueue.WorkloadDeactivationTarget) != nil
		return !stopped && !workload.Finished(s.workload)
	}
	return madeFor == reservation(wl)
}

// end returns how wl's job has ended there by itself, under any of its reservations, or nil.
func (s *site) end(wl *kueue.Workload) *jobs.End {
	if s.workload == nil {
		return nil
	}
	finished := workload.True(s.workload, kueue.WorkloadFinished)
	madeFor := s.workload.Annotations[reservationAnnotation]
	if finished == nil || madeFor != "" && !strings.HasPrefix(madeFor, string(wl.UID)) || !ownEnd(finished.Reason) {
		return nil
	}
	return &jobs.End{Reason: finished.Reason, Message: finished.Message}
}

// ownEnd reports whether a Workload that has finished for that reason had a job that ran to its end.
func ownEnd(reason string) bool {
	return reason == kueue.WorkloadFinishedReasonSucceeded || reason == kueue.WorkloadFinishedReasonFailed
}

// sharedWith reports whether another Workload of the job needs the job's copy there. job may be nil.
func (s *site) sharedWith(wl *kueue.Workload, job jobs.Dispatchable) bool {
	if job == nil {
		return false
	}
	siblings, _ := job.Siblings()
	return slices.ContainsFunc(siblings, func(other *kueue.Workload) bool {
		return other.UID != wl.UID && ptr.Deref(other.Status.ClusterName, "") == s.name && !mustLeave(other)
	})
}
