package workloads

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/loop"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// update is one run of one Workload's task. It gathers every change of status into one write.
type update struct {
	*controller
	*loop.Turn
	*record
	// stored is never changed. Changes go into next, which is written if it differs.
	stored *kueue.Workload
	next   workload.Draft
	// lane and notes are the urgency and the Events of that write.
	lane  commit.Lane
	notes []commit.Note
	// job is nil if the Workload's owner is not a job that we manage.
	job *jobs.Report
	// dispatch is nil unless the job goes to a worker cluster. remote is then what the workers show of it.
	dispatch Dispatch
	remote   Remote

	// leaving is true if the job has ended, and its quota is known to be on its way back.
	leaving bool
	// priority is its class's new value, while that has yet to be stored.
	priority *int32
	// preemptor is the job for which this update evicts the Workload, if it does.
	preemptor types.UID

	// The rest is known only while the Workload is queued.

	// podSets are what the engine is asked for, and whole what the Workload states. They differ if it is growing.
	podSets, whole []model.PodSet
	// obstacle is why the engine must not try it, or nil.
	obstacle *model.Reason
}

func newUpdate(c *controller, t *loop.Turn, r *record, stored *kueue.Workload) *update {
	return &update{
		controller: c, Turn: t, record: r,
		stored: stored, next: workload.Edit(stored, t.Now), lane: commit.Reasons,
	}
}

// run takes the Workload one step on from its stored state.
func (u *update) run() {
	if workload.Reserved(u.stored) { // all that was decided to get it quota is stored
		u.admission = nil
		u.refused = nil
		u.forgetClaim()
	}
	if workload.Finished(u.stored) {
		u.cleanUpFinished()
		u.applyToEngine()
		return
	}

	u.job = u.jobs.Report(u.Turn, u.stored)
	u.jobs.RemoveLeftovers(u.Turn, u.stored, u.job)
	u.beginDispatch()

	switch {
	case u.stored.DeletionTimestamp != nil || u.job != nil && u.job.End != nil:
		u.advanceEnding()
	case !workload.Active(u.stored) || workload.True(u.stored, kueue.WorkloadDeactivationTarget) != nil:
		u.advanceDeactivated()
	case workload.Reserved(u.stored):
		u.advanceReserved()
	default:
		u.advanceWaiting()
	}
	u.followRefusedStart()
	u.recordSizes()
	u.keepHistory()
	u.concludeDispatch()

	u.writeStatus()
	u.applyToEngine()
}

func (u *update) statusChanged() bool {
	return !equality.Semantic.DeepEqual(&u.next.Status, &u.stored.Status)
}

func (u *update) writeStatus() {
	if !u.statusChanged() {
		return
	}
	if workload.IsCopy(u.stored) {
		u.notes = slices.DeleteFunc(u.notes, func(n commit.Note) bool { return slices.Contains(routine, n.Reason) })
	}
	refusal := u.Write(commit.Write{
		Lane: u.lane, Verb: commit.UpdateStatus, Table: u.Workloads,
		Old: u.stored, New: u.next.Workload, Notes: u.notes,
	})

	// For a Workload without quota, the two most urgent lanes carry the writes that get it some.
	asksForQuota := !workload.Reserved(u.stored) && u.lane < commit.Creations
	if asksForQuota && refusal != nil && refusal.Until.After(u.Now) {
		u.handleRefusal(refusal)
	}
}

// withdrawDecisions takes back the decisions that were not stored, and any claim.
//
// A replica that does not decide yet has made none, and leaves the stored claim alone. What it takes for an obstacle,
// such as a job that it has yet to read, may have passed by the time it leads.
func (u *update) withdrawDecisions() {
	if !u.Deciding() {
		return
	}
	if u.claim != nil {
		u.decided.Raise(u.id) // its victims are waiting for the claim to be stored
	}
	if u.refused != nil {
		u.refused.keptUntil = time.Time{}
	}
	u.admission = nil
	u.eviction = nil
	u.decideClaim(nil)
	u.next.SetClaim(nil)
}

// raiseLane makes the status write at least that urgent.
func (u *update) raiseLane(lane commit.Lane) { u.lane = min(u.lane, lane) }

// routine are the reasons of the Events that a copy goes without. It is removed at its end, and its manager has
// published the same where its user looks.
var routine = []string{kueue.WorkloadQuotaReserved, kueue.WorkloadAdmitted, "FinishedWorkload"}

// warnings are the reasons of the Events of the type Warning.
var warnings = []string{kueue.WorkloadPending, checkRejected, kueue.WorkloadMaximumExecutionTimeExceeded}

// note adds an Event about the Workload, which is published once the status write has landed.
func (u *update) note(reason, format string, args ...any) {
	u.notes = append(u.notes, commit.Note{
		Warning: slices.Contains(warnings, reason), Reason: reason, Message: fmt.Sprintf(format, args...),
	})
}

// noteOnJob adds an Event about the job, or about the Workload if there is none.
func (u *update) noteOnJob(note commit.Note) {
	if u.job != nil && u.job.Object != nil {
		note.Table, note.Object = u.job.Table, u.job.Object
	}
	u.notes = append(u.notes, note)
}

// localQueue returns the one that the Workload names, or nil.
func (u *update) localQueue() *kueue.LocalQueue {
	return u.LocalQueues.Spec(store.Key{Namespace: u.stored.Namespace, Name: string(u.stored.Spec.QueueName)})
}

// reservingQueue returns the ClusterQueue of the stored admission, or nil if that queue has gone.
func (u *update) reservingQueue() *kueue.ClusterQueue {
	return u.ClusterQueues.Spec(store.Key{Name: string(u.stored.Status.Admission.ClusterQueue)})
}
