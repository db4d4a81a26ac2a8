package workloads

import (
	"time"

	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
)

// restoreTimeout bounds how long a deleted Workload is kept for its job's template to be restored.
const restoreTimeout = time.Minute

// advanceEnding advances a Workload whose job has ended, or that is being deleted.
// It keeps its quota until its pods have gone.
func (u *update) advanceEnding() {
	victim := u.eviction != nil || u.inEngine != nil && u.inEngine.Admission != nil && u.inEngine.Admission.Evicted
	u.withdrawDecisions()

	switch {
	case workload.Reserved(u.stored) && !u.stopped():
		u.evictIfOutOfSync()
		u.reclaimAllButLeftovers()
		u.evictLeftovers()
	case u.stored.DeletionTimestamp != nil && u.remote.Unconfirmed && (u.job == nil || u.job.End == nil):
		// The job's next Workload would not know where it may still be running.
	case u.stored.DeletionTimestamp != nil:
		// The job's task needs the Workload's templates to take the admission out of the job again.
		if u.job == nil || !u.job.Placed || u.Reached(u.stored.DeletionTimestamp.Add(restoreTimeout)) {
			u.letGo()
		}
	case workload.IsCopy(u.stored) && u.job.End.Reason == kueue.WorkloadFinishedReasonOwnerNotFound:
		// Kueue takes a copy that has finished for the end of the original, and sends one that has vanished again.
		u.Write(commit.Write{Lane: commit.Releases, Verb: commit.Delete, Table: u.Workloads, Old: u.stored})
	default:
		u.finish()
	}

	// A job that ends at once is simply released, and its quota goes to whoever's turn it is.
	u.leaving = victim || u.stored.DeletionTimestamp != nil || !workload.Finished(u.next.Workload)
}

// evictIfOutOfSync stops a job that runs on although it no longer matches its Workload, which must therefore end.
func (u *update) evictIfOutOfSync() {
	if u.job == nil || u.job.End == nil || workload.Stopping(u.stored) {
		return
	}
	if u.job.End.Reason == kueue.WorkloadFinishedReasonOutOfSync {
		u.evict(u.job.End.Reason, "", u.job.End.Message)
		u.raiseLane(commit.Releases)
	}
}

func (u *update) finish() {
	u.next.Set(kueue.WorkloadFinished, true, u.job.End.Reason, u.job.End.Message)
	u.raiseLane(commit.Releases)
	if u.job.Object != nil {
		message := "Workload " + u.stored.Name + " has finished: " + u.job.End.Message
		u.noteOnJob(commit.Note{Reason: "FinishedWorkload", Message: message})
	}
}

// cleanUpFinished removes a finished Workload's finalizer, and deletes it once it has been kept for long enough.
func (u *update) cleanUpFinished() {
	u.admission, u.eviction, u.claim = nil, nil, nil
	if u.hasFinalizer() {
		if u.finishRecorded() {
			u.removeFinalizer(commit.Creations)
		}
		return
	}

	keep := u.options.Retention.AfterFinished
	if keep == nil || u.stored.DeletionTimestamp != nil {
		return
	}
	finished := workload.True(u.stored, kueue.WorkloadFinished)
	// A job that could not start would only get a new Workload, and fail again.
	// A copy tells its manager how the job has ended, and that manager may be out of reach for now.
	needed := finished.Reason == kueue.WorkloadFinishedReasonFailedToStart || workload.IsCopy(u.stored)
	if needed && u.jobs.Owner(u.stored) != nil {
		return
	}
	if u.Reached(finished.LastTransitionTime.Add(*keep)) {
		u.Write(commit.Write{
			Lane: commit.Creations, Verb: commit.Delete, Table: u.Workloads, Old: u.stored,
			Notes: []commit.Note{{Reason: "Deleted", Message: "Deleted " + keep.String() + " after it finished"}},
		})
	}
}

func (u *update) hasFinalizer() bool {
	return controllerutil.ContainsFinalizer(u.stored, kueue.ResourceInUseFinalizerName)
}

func (u *update) removeFinalizer(lane commit.Lane) {
	if !u.hasFinalizer() {
		return
	}
	u.Write(commit.Edit(lane, u.Workloads, u.stored, func(next *kueue.Workload) {
		controllerutil.RemoveFinalizer(next, kueue.ResourceInUseFinalizerName)
	}))
}
