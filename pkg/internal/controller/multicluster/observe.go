package multicluster

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/engine/dispatch"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/translate"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// stopTimeout is the least time that a worker which can be reached has to stop a job. The manager's quota is then
// released all the same, as a worker whose own queueing controller is down would keep it for ever.
const stopTimeout = 15 * time.Minute

// observe finds where the job may be running, mirrors its status, and works out the Remote.
func (u *update) observe() {
	u.noteWhetherLeaving()
	if workload.SentTo(u.stored) != "" {
		u.choose("")
	} else if u.chosen == "" && u.inherited && u.Deciding() {
		u.choose(u.findJob())
	}

	name := u.clusterName()
	if name == "" || workload.SentFor(u.stored, workload.JobStopping) {
		u.jobRefusal = ""
	}
	if name == "" {
		// findJob could yet find something on a worker that is still connecting.
		unseen := u.leaving && u.inherited && (!u.Deciding() || u.roster.connecting())
		u.remote.Stopped = u.left || !unseen
		return
	}
	u.at = u.site(name, u.key, u.job)
	u.remote.Sent = true

	if u.at.connected() {
		u.observeConnected()
	}
	if u.leaving && !u.left && (!u.at.connected() && u.lost() || u.overdue()) {
		u.giveUp()
	}
	u.remote.Unconfirmed = !u.left && !u.jobDeleted && atMostOnce(u.stored, u.job)
	if u.left {
		u.choose("")
	} else if !workload.Reserved(u.stored) {
		u.remote.Obstacle = workload.Waiting(workload.StopUnconfirmed, fmt.Sprintf(
			"the job may still be running on cluster %s, and is not sent elsewhere until that confirms that it has "+
				"stopped; to go on without, remove the job's annotation %s", name, workload.AtMostOnceAnnotation))
	}
}

func (u *update) noteWhetherLeaving() {
	// A reservation that is only now being stored has nothing to leave.
	u.leaving = mustLeave(u.stored) && (workload.Reserved(u.stored) || workload.SentTo(u.stored) != "")
	deleted, unread := false, false
	if u.report != nil {
		end := u.report.End
		u.leaving = u.leaving || u.report.OnHold || end != nil
		deleted = end != nil && end.Reason == kueue.WorkloadFinishedReasonOwnerNotFound
		unread = u.report.Unread
		// A job that has ended by itself, or that runs on under another Workload, has nothing to stop.
		u.left = end != nil && (ownEnd(end.Reason) || end.Reason == kueue.WorkloadSliceReplaced)
		u.remote.Stopped = u.left
	}
	if deleted != u.jobDeleted || unread != u.jobUnread {
		u.jobDeleted, u.jobUnread = deleted, unread
		u.toCopier.Raise(u.key)
	}
}

// findJob returns the cluster to which an earlier leader sent the job without storing that, or "".
func (u *update) findJob() string {
	for _, w := range u.copies.holders(u.key) {
		s := u.site(w.Name, u.key, u.job)
		sent := s.connected() && len(s.objects) > 0 && !s.sharedWith(u.stored, u.job)
		if sent && (s.isFor(u.stored) || u.leaving) {
			return w.Name
		}
	}
	return ""
}

func (u *update) observeConnected() {
	s := u.at
	mirrored := u.mirror(s.copyOf)
	if s.workload != nil && workload.Admitted(u.stored) && s.isFor(u.stored) {
		u.remote.Ready = workload.True(s.workload, kueue.WorkloadPodsReady) != nil || u.copyIsReady()
	}

	if end := s.end(u.stored); end != nil && !u.jobDeleted && (workload.Admitted(u.stored) || u.leaving) {
		if u.rereadJob() && mirrored {
			u.remote.End = end
			u.remote.Stopped = true
		}
		return
	}

	hasJob := len(s.objects) > 0 && !s.sharedWith(u.stored, u.job)
	// A job whose table may no longer be read is not known to be gone.
	unreadable := u.job != nil && s.table == nil && atMostOnce(u.stored, u.job)
	if u.leaving && s.workload == nil && !hasJob && !unreadable && !s.creating(u.Turn, u.stored, u.job) && mirrored {
		u.left = true
		u.remote.Stopped = true
	}
}

// copyIsReady reports whether the job's copy says so itself. The mirrored status cannot tell after a partial admission,
// which shrinks only the copy, and a worker need not wait for pods.
func (u *update) copyIsReady() bool {
	return u.job != nil && slices.ContainsFunc(u.job.Objects(), func(local client.Object) bool {
		remote := u.at.copyOf(local)
		return remote != nil && u.job.ProgressOf(remote).Ready
	})
}

// mirror gives the job's objects the status of their copies, and reports whether they have it.
func (u *update) mirror(copyOf func(client.Object) client.Object) (current bool) {
	admitted := workload.Admitted(u.stored)
	if u.job == nil || !admitted && !u.leaving {
		return true
	}
	current = true
	for _, local := range u.job.Objects() {
		remote := copyOf(local)
		if remote == nil && (!admitted || u.at.connected() && u.at.table == nil) {
			continue
		}
		if !u.job.Mirror(u.Turn, local, remote) {
			current = false
		}
	}
	return current
}

// rereadJob reports whether the tables have the job's last status, now that its Workload has finished there, and asks
// the server if not. The watch of jobs may lag behind that of Workloads.
func (u *update) rereadJob() (done bool) {
	if u.job == nil {
		return !u.jobUnread
	}
	done = true
	for _, local := range u.job.Objects() {
		remote := u.at.copyOf(local)
		if remote == nil || u.job.ProgressOf(remote).End != nil || slices.Contains(u.reread, remote.GetUID()) {
			continue
		}
		r := u.record
		givenUp := jobs.WriteMirror(u.Turn, commit.Write{
			Lane: commit.Releases, Verb: commit.Get, Table: u.at.table, Old: remote,
			Then: func(client.Object) { r.reread = append(r.reread, remote.GetUID()) },
		})
		done = done && givenUp
	}
	return done
}

// giveUp stops waiting for the cluster to confirm that the job has left. The quota is released, but an at-most-once
// job keeps the cluster's name, and gets no quota again while it does.
func (u *update) giveUp() {
	mirrored := true
	if !atMostOnce(u.stored, u.job) {
		mirrored = u.mirror(func(client.Object) client.Object { return nil })
		u.left = mirrored && !u.jobUnread // or its annotations are not known
	}
	u.remote.Stopped = mirrored
}

// overdue reports whether the cluster has had its time to stop the job.
func (u *update) overdue() bool {
	var since time.Time
	for _, kind := range []string{kueue.WorkloadEvicted, workload.SentToCondition} {
		if c := workload.True(u.stored, kind); c != nil && c.LastTransitionTime.After(since) {
			since = c.LastTransitionTime.Time
		}
	}
	if deleted := u.stored.DeletionTimestamp; deleted != nil && since.IsZero() {
		since = deleted.Time
	}
	return !since.IsZero() && u.Reached(since.Add(max(stopTimeout, u.options.WorkerLostTimeout)))
}

// lost reports whether the job's cluster has been out of reach, or not one of its queue's, for too long.
func (u *update) lost() bool {
	absence := dispatch.Absence{Reach: u.at.reach}
	if u.at.reach == dispatch.Unreachable {
		absence.Unreached = u.unreachedSince()
	}

	if u.removed() {
		if workload.True(u.next.Workload, workload.SentToCondition) == nil {
			u.sendTo(workload.ClusterRemoved)
		}
		since := workload.True(u.next.Workload, workload.SentToCondition).LastTransitionTime
		absence.Removed = translate.Time(since.Time)
	} else if workload.SentFor(u.stored, workload.ClusterRemoved) && u.roster.known() {
		u.next.Remove(workload.SentToCondition)
	}

	at := absence.LostAt(model.Duration(u.options.WorkerLostTimeout))
	return at != 0 && u.Reached(at.UTC())
}

// unreachedSince returns the time that the cluster's own condition has stored, or zero.
func (u *update) unreachedSince() model.Time {
	cluster := u.workers.Clusters.Get(store.Key{Name: u.at.name})
	if cluster == nil || !meta.IsStatusConditionFalse(cluster.Status.Conditions, kueue.MultiKueueClusterActive) {
		return 0
	}
	active := meta.FindStatusCondition(cluster.Status.Conditions, kueue.MultiKueueClusterActive)
	// The stored time is rounded down, and a job must not be given up early.
	return translate.Time(active.LastTransitionTime.Add(time.Second))
}

// removed reports whether the job's cluster is known to be none of those that its queue sends jobs to.
func (u *update) removed() bool {
	if !u.roster.known() {
		return false
	}
	if u.workers.Clusters.Spec(store.Key{Name: u.at.name}) == nil {
		return true
	}
	_, check := u.multiKueueCheck(u.stored)
	return check != nil && !slices.Contains(u.configured(check), u.at.name)
}
