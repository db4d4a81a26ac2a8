package workloads

import (
	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/loop"
)

// Dispatcher answers the admission check that sends jobs to worker clusters. Unlike other checks it takes part in the
// Workload's own task, so that a reservation and its nominations are one write, and so are the check and the admission.
type Dispatcher interface {
	// Begin returns the dispatcher's part of one run of the task, or nil if the Workload is none of its concern.
	// It changes the status in next, and job may be nil.
	Begin(t *loop.Turn, stored *kueue.Workload, next workload.Draft, job *jobs.Report) Dispatch
}

// Dispatch is a Dispatcher's part of one run.
type Dispatch interface {
	// Remote returns what the workers show of the job.
	Remote() Remote
	// Advance moves the check on. It is called if the draft has quota, and is not being evicted.
	Advance()
	// Conclude is called once the draft is otherwise complete. It returns the urgency and the Events of its changes.
	Conclude() (commit.Lane, []commit.Note)
}

// Remote is what the workers show of a job.
type Remote struct {
	// Sent is true if the job may be running on a worker. Its reservation can then end only by an eviction.
	Sent bool
	// Stopped is true if its quota need no longer be kept for it there.
	Stopped bool
	// Unconfirmed is true if the job is to run at most once, and its worker has yet to say that it has left.
	Unconfirmed bool
	// Ready is true if its worker says that all its pods are.
	Ready bool
	// End is set once it has ended there, and its last status has been mirrored.
	End *jobs.End
	// Obstacle, if set, keeps it from being given quota again.
	Obstacle *model.Reason
}

// DispatchWith has the dispatcher take part in every Workload's task. Call it before the loop runs.
func (v Viewer) DispatchWith(d Dispatcher) { v.c.dispatcher = d }

// beginDispatch asks the dispatcher whether the draft concerns it, and adds what it knows to the job's report.
func (u *update) beginDispatch() {
	if u.dispatcher == nil || u.dispatch != nil {
		return
	}
	u.dispatch = u.dispatcher.Begin(u.Turn, u.stored, u.next, u.job)
	if u.dispatch == nil {
		return
	}

	u.remote = u.dispatch.Remote()
	if u.remote.End != nil && u.job == nil {
		u.job = &jobs.Report{}
	}
	if u.job == nil {
		return
	}
	u.job.Ready = u.job.Ready || u.remote.Ready
	if u.job.End == nil && u.remote.End != nil {
		u.job.End = u.remote.End
		u.job.Running = false
	}
}

// advanceDispatch moves the dispatcher's check on, if the draft has it.
func (u *update) advanceDispatch() {
	u.beginDispatch()
	if u.dispatch != nil {
		u.dispatch.Advance()
	}
}

func (u *update) concludeDispatch() {
	if u.dispatch == nil {
		return
	}
	lane, notes := u.dispatch.Conclude()
	u.raiseLane(lane)
	u.notes = append(u.notes, notes...)
}
