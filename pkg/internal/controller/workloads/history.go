package workloads

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/loop"
)

// While a history is kept, a Workload has two more duties. It remembers its runs, in writes that are made anyway. And
// it keeps its finalizer, but no quota, until its record is safe.

// unreadPatience is how long a deleted Workload waits to learn what has become of its job.
const unreadPatience = 10 * time.Second

// Recorder keeps the history.
type Recorder interface {
	// Record takes a Workload that is finished, deleted or deactivated, and holds no quota. For a deleted one, end is
	// how its job has ended. It reports whether the Workload may go. If not, the task runs again when it may.
	Record(t *loop.Turn, wl *kueue.Workload, end *jobs.End) bool
}

// RecordWith has every Workload's end recorded. Call it before the loop runs.
func (v Viewer) RecordWith(recorder Recorder) { v.c.recorder = recorder }

// keepHistory does what the history needs of a Workload that has not finished.
func (u *update) keepHistory() {
	if u.recorder == nil {
		return
	}
	if u.statusChanged() {
		u.next.LogRuns(u.stored, u.preemptor)
	}
	if u.stored.DeletionTimestamp != nil {
		return
	}

	// Only a Workload that was made by hand lacks it.
	if !u.hasFinalizer() {
		u.Write(commit.Edit(commit.Creations, u.Workloads, u.stored, func(next *kueue.Workload) {
			controllerutil.AddFinalizer(next, kueue.ResourceInUseFinalizerName)
		}))
	}
	// To its user a job that has timed out has ended, although it stays until it is deleted.
	if workload.DeactivatedByManager(u.stored) != nil && !workload.Reserved(u.stored) {
		u.recorder.Record(u.Turn, u.stored, nil)
	}
}

// finishRecorded reports whether a finished Workload may lose its finalizer.
func (u *update) finishRecorded() bool {
	return u.recorder == nil || u.recorder.Record(u.Turn, u.stored, nil)
}

// letGo lets the deletion of a Workload complete, whose job has stopped.
//
// Without a history, that also releases its quota. With one, the quota goes first in a write of its own, so that no
// other job waits for the record.
func (u *update) letGo() {
	switch {
	case u.recorder == nil || !u.hasFinalizer():
		u.removeFinalizer(commit.Releases)
	case workload.Reserved(u.stored) && u.job != nil && u.job.End != nil:
		u.finish()
	case workload.Reserved(u.stored):
		u.unreserve("WorkloadDeleted", "The Workload was deleted")
	default:
		if end := u.jobEnd(); end != nil && u.recorder.Record(u.Turn, u.stored, end) {
			u.removeFinalizer(commit.Releases)
		}
	}
}

// jobEnd returns what a Workload's deletion means for its job, or nil while that is being found out.
func (u *update) jobEnd() *jobs.End {
	switch {
	case u.job == nil:
		return jobs.Deleted()
	case u.job.End != nil:
		return u.job.End
	case u.job.Podless:
		return replaced()
	case u.Reached(u.stored.DeletionTimestamp.Add(unreadPatience)):
		if u.job.Object != nil {
			return replaced()
		}
		return jobs.Deleted()
	case u.job.Unread:
		return nil
	case u.job.Object == nil:
		return jobs.Deleted()
	}

	// The job seems to live on, but its watch may lag behind that of the Workloads.
	if u.endRead == nil {
		job := u.job.Object
		name := &metav1.PartialObjectMetadata{
			ObjectMeta: metav1.ObjectMeta{Namespace: job.GetNamespace(), Name: job.GetName()},
		}
		note := func(found client.Object) { u.endRead = endOf(job.GetUID(), found) }
		u.Write(commit.Write{Lane: commit.Releases, Verb: commit.Get, Table: u.job.Table, Old: name, Then: note})
	}
	return u.endRead
}

func endOf(job types.UID, found client.Object) *jobs.End {
	if found == nil || found.GetUID() != job || found.GetDeletionTimestamp() != nil {
		return jobs.Deleted()
	}
	return replaced()
}

func replaced() *jobs.End {
	return &jobs.End{Reason: kueue.WorkloadSliceReplaced, Message: "The job goes on with another Workload"}
}
