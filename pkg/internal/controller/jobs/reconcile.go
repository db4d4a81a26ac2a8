package jobs

import (
	"cmp"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/loop"
)

// reconciler is one run of one job's task.
type reconciler struct {
	*Registry
	turn *loop.Turn
	kind *registeredKind
	job  Job
	// firstSeen and ended outlast the run.
	firstSeen *firstSeen
	ended     *endTime
	// obstacle is a reason for not running that the Workload cannot give, as it is missing or does not know.
	obstacle *model.Reason
}

// reconcile asks for the writes that take the job one step on.
//
// A job runs only while its stored Workload says that it may. Quota is released only when that Workload has said
// "stop" and the job has stopped, so a start and a release can never cross.
func (rc *reconciler) reconcile() {
	obj := rc.job.Object()
	if obj.GetDeletionTimestamp() != nil {
		return
	}
	CedeFields(rc.turn, rc.kind.table, obj)
	if rc.job.Progress().End != nil {
		rc.setStatus("")
		rc.deleteIfExpired()
		return
	}

	owned := rc.workloadsOf(rc.job)
	wl := owned.current
	rc.deleteUnused(owned)

	// A job that holds quota stays managed whatever its labels and owners say.
	if wl == nil || !workload.HoldsQuota(wl) {
		scope, known := rc.Scope(obj)
		if !known {
			return
		}
		if !scope.Manages(obj) || rc.job.Traits().Exempt {
			rc.reconcileUnmanaged(scope, wl)
			return
		}
	}
	rc.obstacle = rc.providePeers()
	if problem := rc.job.Traits().Problem; problem != nil {
		rc.obstacle = workload.Blocked(workload.InvalidJob, problem.Error())
	}

	if wl != nil && workload.MayRun(wl) {
		rc.run(owned)
	} else {
		if stopMustWait(rc.job, owned) {
			return
		}
		if !mustReleaseQuota(wl) { // until then its copy may run on
			if pending := rc.forgetLastRun(); pending {
				return
			}
		}
		stopping := rc.stop(wl)
		if stopping {
			return
		}
		rc.queue(wl)
	}
	rc.updateStatus(owned)
}

func (rc *reconciler) deleteUnused(owned ownedWorkloads) {
	for _, wl := range owned.unused {
		rc.deleteWorkload(wl, "the job has another")
	}
	if owned.next != nil && !workload.MayRun(owned.current) {
		rc.deleteWorkload(owned.next, "the job is not running")
	}
}

// queue sees to it that a job that has stopped waits with a Workload that matches it. wl is nil if it has none.
func (rc *reconciler) queue(wl *kueue.Workload) {
	switch {
	case wl != nil:
		rc.updateWorkload(wl)
	case rc.obstacle == nil:
		rc.enqueue()
	}
}

// run starts a job that has been admitted, and follows its edits while it runs.
func (rc *reconciler) run(owned ownedWorkloads) {
	wl := owned.current
	if !rc.job.Held() {
		rc.ForgetStart(wl.UID)
	}
	if owned.successor != nil && StartedBy(rc.job) == owned.successor.Name {
		rc.ForgetStart(owned.successor.UID)
	}

	if job, upgrades := rc.job.(Upgrader); upgrades {
		if rc.needsSuccessor(job, wl) {
			rc.upgrade(job, owned)
			return
		}
		if owned.successor != nil {
			rc.deleteWorkload(owned.successor, "the job is no longer being upgraded")
		}
	}

	matches := rc.updateWorkload(wl)
	if !matches {
		return
	}
	if isElasticCopy(rc.job.Object()) {
		rc.resizeCopy(owned)
	} else if workload.Elastic(rc.job.Object()) {
		rc.resize(owned)
	}
	if rc.job.Held() {
		obstacle := rc.start(rc.job, wl)
		rc.obstacle = cmp.Or(obstacle, rc.obstacle)
	}
}

// nextWrite returns the job's next write towards the state, which also sets its status annotation. The event goes with
// the write that begins or ends the hold. The write is nil if the job has arrived, or if the batch Jobs below it must
// change first; nextWrite then asks for their writes itself.
func (rc *reconciler) nextWrite(
	lane commit.Lane, state State, status string, event commit.Note,
) (w *commit.Write, arrived bool) {
	next, statusOnly := rc.job.Toward(state)
	if next == nil {
		return nil, true
	}
	childrenPending := rc.restoreChildJobs(lane, state)
	if childrenPending {
		return nil, false
	}

	w = &commit.Write{Lane: lane, Verb: commit.Patch, Table: rc.kind.table, Old: rc.job.Object(), New: next}
	if statusOnly {
		w.Verb = commit.PatchStatus
		return w, false
	}
	Annotate(next, StatusAnnotation, status)
	if rc.kind.job(next).Held() != rc.job.Held() {
		w.Notes = []commit.Note{event}
	}
	return w, false
}
