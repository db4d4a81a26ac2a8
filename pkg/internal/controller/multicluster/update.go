package multicluster

import (
	"cmp"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/controller/workloads"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/spelling"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/loop"
	"allot.dev/allot/pkg/internal/runtime/store"
)

const (
	// eventReason is that of all the dispatcher's Events.
	eventReason = "MultiKueue"
	// maxCheckMessage leaves room for the eviction that quotes it.
	maxCheckMessage = 4096
)

// update is the dispatcher's part of one run of a Workload's task.
type update struct {
	*Dispatcher
	*loop.Turn
	*record
	stored *kueue.Workload
	next   workload.Draft
	lane   commit.Lane
	notes  []commit.Note

	// report is nil for a job that another controller looks after.
	report *jobs.Report
	// job is nil if it is gone or unread, or if rejected says why it cannot be sent.
	job      jobs.Dispatchable
	rejected *model.Reason

	// at is the cluster on which the job may be running, or nil.
	at *site
	// leaving is true if the job must not go on there, and left once that need no longer be remembered.
	leaving, left bool
	remote        workloads.Remote
	// asked are the sites of the nominees, and choosy is true if another cluster could yet be better.
	asked  []*site
	choosy bool
}

// Begin implements workloads.Dispatcher.
func (d *Dispatcher) Begin(
	t *loop.Turn, stored *kueue.Workload, next workload.Draft, report *jobs.Report,
) workloads.Dispatch {
	key := store.KeyOf(stored)
	r := d.records[key]
	if r == nil && !d.concerns(stored, next.Workload) {
		return nil
	}
	if r == nil {
		r = &record{key: key, uid: stored.UID, inherited: workload.Reserved(stored)}
		d.records[key] = r
		d.copiers.Ensure(key)
		d.toCopier.Raise(key)
	}
	d.toUpdate.Await(key)

	u := &update{Dispatcher: d, Turn: t, record: r, stored: stored, next: next, report: report, lane: commit.Reasons}
	u.job, u.rejected = d.registry.Dispatchable(t, stored)
	u.observe()
	return u
}

// concerns reports whether a Workload's job is on a worker, or is to be sent to one.
func (d *Dispatcher) concerns(stored, next *kueue.Workload) bool {
	if workload.SentTo(stored) != "" || workload.True(stored, workload.NominatedCondition) != nil {
		return true
	}
	// A job that was running here when its queue got the check stays here.
	if !workload.Reserved(next) || workload.Admitted(stored) {
		return false
	}
	check, _ := d.multiKueueCheck(next)
	return check != nil
}

// Remote implements workloads.Dispatch.
func (u *update) Remote() workloads.Remote { return u.remote }

// Advance implements workloads.Dispatch.
func (u *update) Advance() {
	check, _ := u.multiKueueCheck(u.next.Workload)
	switch {
	case u.at != nil && u.stored.Status.ClusterName != nil && workload.Admitted(u.stored):
		u.followRun()
	case check == nil && (u.at != nil || workload.True(u.stored, workload.NominatedCondition) != nil):
		u.retry("its queue no longer sends jobs to worker clusters")
	case check == nil || check.State == kueue.CheckStateRetry || check.State == kueue.CheckStateRejected:
	case u.rejected != nil:
		u.setCheck(kueue.CheckStateRejected, u.rejected.Message)
	case u.job == nil || awaitsOthers(u.next.Workload, check):
	case u.leaving:
		u.tell(nil)
	case u.at != nil:
		u.start()
	default:
		u.place()
	}
}

// awaitsOthers reports whether the Workload has another check that has not passed. Those go first, as the job starts
// on its worker without waiting for anything here.
func awaitsOthers(wl *kueue.Workload, own *kueue.AdmissionCheckState) bool {
	for _, name := range workload.Unready(wl) {
		if name != string(own.Name) {
			return true
		}
	}
	return false
}

// Conclude implements workloads.Dispatch.
func (u *update) Conclude() (commit.Lane, []commit.Note) {
	next := u.next
	if !workload.HoldsQuota(next.Workload) || workload.Evicted(next.Workload) {
		next.Remove(workload.NominatedCondition)
		next.Status.NominatedClusterNames = nil
	}
	if !workload.Reserved(next.Workload) {
		next.Status.ClusterName = nil
	}

	// An eviction clears the cluster's name, and the job is still there.
	told := workload.Stopping(next.Workload) && next.Status.ClusterName != nil
	switch {
	case u.at == nil:
	case u.left || workload.Finished(next.Workload):
		if workload.True(next.Workload, workload.SentToCondition) != nil {
			next.Remove(workload.SentToCondition)
			u.raiseLane(commit.Admissions)
		}
	case (u.leaving || mustLeave(next.Workload)) && !told:
		u.sendTo(workload.JobStopping)
	}

	if u.choosy {
		u.line.join(u.record)
	} else {
		u.line.leave(u.record)
	}
	u.tracker.Unwatched(u.holdShares)
	if !workload.Reserved(u.stored) && !workload.Reserved(next.Workload) && workload.SentTo(u.stored) == "" {
		u.forget(u.record)
	}
	return u.lane, u.notes
}

// sendTo stores that the job may be running on its cluster.
func (u *update) sendTo(reason string) {
	if !workload.SentFor(u.next.Workload, reason) {
		u.next.Set(workload.SentToCondition, true, reason, u.at.name)
		u.raiseLane(commit.Releases)
	}
}

// setCheck changes the dispatcher's check, if the Workload still has it.
func (u *update) setCheck(state kueue.CheckState, message string) {
	check, _ := u.multiKueueCheck(u.next.Workload)
	if check == nil {
		return
	}
	check.Message = spelling.Clip(message, maxCheckMessage)
	if check.State != state {
		check.State = state
		check.LastTransitionTime = metav1.NewTime(u.Now.Truncate(time.Second))
		u.raiseLane(commit.Admissions)
	}
}

// retry has the Workload evicted, and dispatched afresh.
func (u *update) retry(why string) {
	if check, _ := u.multiKueueCheck(u.next.Workload); check == nil {
		u.next.Evict(kueue.WorkloadEvictedByAdmissionCheck, "", why)
	}
	u.setCheck(kueue.CheckStateRetry, why)
	u.raiseLane(commit.Releases)
}

// A cluster that fails a job is not asked for it again for a time that doubles.
const firstBar, longestBar = 10 * time.Second, 15 * time.Minute

// bar keeps the job from a cluster for a while.
func (u *update) bar(cluster, why string) {
	count := 1
	for _, earlier := range workload.ClusterFailures(u.stored) {
		if earlier.Cluster == cluster {
			count = max(earlier.Count, 0) + 1
		}
	}
	wait := min(firstBar<<min(count-1, 8), longestBar)
	until := metav1.NewTime(u.Now.Add(wait).Truncate(time.Second))
	u.next.FailCluster(workload.ClusterFailure{Cluster: cluster, Count: count, Until: until, Message: why})
	u.warn("Cluster %s failed the job, and is left out for %s: %s", cluster, wait, why)
	u.raiseLane(commit.Releases)
}

func (u *update) raiseLane(lane commit.Lane) { u.lane = min(u.lane, lane) }

// note adds an Event about the Workload, which is published once the status write has landed.
func (u *update) note(format string, args ...any) {
	u.notes = append(u.notes, commit.Note{Reason: eventReason, Message: fmt.Sprintf(format, args...)})
}

func (u *update) warn(format string, args ...any) {
	u.notes = append(u.notes, commit.Note{Warning: true, Reason: eventReason, Message: fmt.Sprintf(format, args...)})
}

// choose sets the cluster that has won and is not stored yet, or none.
func (u *update) choose(cluster string) {
	if u.chosen != cluster {
		u.chosen = cluster
		u.toCopier.Raise(u.key)
	}
}

// clusterName returns the cluster on which the job may be running, by what is stored or chosen.
func (u *update) clusterName() string { return cmp.Or(workload.SentTo(u.stored), u.chosen) }
