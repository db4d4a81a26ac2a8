package multicluster

import (
	"slices"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/dispatch"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
)

// win starts the job on the cluster that has admitted its copy first.
func (u *update) win(s *site) {
	u.at = s
	// Any other job is created at once. If the manager and the link then both fail, it may run twice.
	if !atMostOnce(u.stored, u.job) {
		u.choose(s.name)
	}
	u.start()
}

// start passes the check once the job is on its cluster, or leaves that cluster if it will not have the job.
func (u *update) start() {
	s := u.at
	grows := u.next.Status.ClusterName != nil
	admitted := s.isFor(u.stored) && workload.MayRun(s.workload) || s.end(u.stored) != nil
	switch {
	case !s.connected():
		u.awaitCluster()
	case grows && !admitted:
		u.awaitGrowth()
	case !admitted || !grows && !slices.Contains(u.stored.Status.NominatedClusterNames, s.name):
		if why := failure(s.workload); why != "" && s.isFor(u.stored) {
			u.bar(s.name, why)
		}
		u.leaving = true
	case u.jobRefusal != "" && !grows:
		u.bar(s.name, u.jobRefusal)
		u.leaving = true
	case !u.jobIsThere():
		if !grows && atMostOnce(u.stored, u.job) {
			u.sendTo(workload.JobStarting)
		}
		if refusal := u.copyRefusals[s.name]; refusal != "" {
			u.tell([]Reply{{
				Cluster: s.name, Reach: s.reach, Answer: dispatch.Declined,
				Cause: workload.WriteRefused, Message: refusal,
			}})
		}
	default:
		u.pass()
	}
}

// awaitCluster waits for a cluster that went out of reach when it may just have been given the job.
func (u *update) awaitCluster() {
	if u.next.Status.ClusterName == nil {
		u.sendTo(workload.JobStarting)
	}
	if u.lost() && !atMostOnce(u.stored, u.job) {
		u.retry("cluster " + u.at.name + " was lost while the job was being started there")
		return
	}
	u.tell([]Reply{{Cluster: u.at.name, Reach: u.at.reach}})
}

// awaitGrowth waits for the cluster of an elastic job to admit its larger size.
func (u *update) awaitGrowth() {
	s := u.at
	if why := failure(s.workload); why != "" && s.isFor(u.stored) {
		u.retry("cluster " + s.name + " failed the job: " + why)
		return
	}
	u.decideAmong([]string{s.name}, true)
}

// jobIsThere reports whether all of the job has been created on its cluster, at the size that was admitted.
func (u *update) jobIsThere() bool {
	s := u.at
	if s.end(u.stored) != nil {
		return true
	}
	if u.predecessor(u.stored) != nil && workload.Elastic(u.stored) && len(s.objects) == 0 {
		return false // its copy still names the earlier Workload
	}

	found := false
	for _, local := range u.job.Objects() {
		if s.copyOf(local) != nil {
			found = true
		} else if u.job.Copy(local, s.workload) != nil {
			return false
		}
	}
	return found
}

// pass sets the check Ready and names the cluster. The same write admits the Workload.
func (u *update) pass() {
	next, name := u.next, u.at.name
	next.Status.ClusterName = &name
	next.Status.NominatedClusterNames = nil
	next.Remove(workload.NominatedCondition)
	next.Remove(workload.SentToCondition)

	// The worker has placed the pods, or its flavor asks for no placement. Either way none is made here.
	for i := range next.Status.Admission.PodSetAssignments {
		if a := &next.Status.Admission.PodSetAssignments[i]; workload.Unplaced(*a) {
			a.DelayedTopologyRequest = new(kueue.DelayedTopologyRequestStateReady)
		}
	}
	u.setCheck(kueue.CheckStateReady, runsOn(name))
	u.raiseLane(commit.Admissions)
	u.note("%s", runsOn(name))
}

func runsOn(cluster string) string { return "The job was admitted on cluster " + cluster }

const outOfSync = "the job there does not match its Workload (OutOfSync), most likely as a webhook has changed it"

// failure says why a Workload's copy, which may be nil, will never run its job; or returns "".
func failure(remote *kueue.Workload) string {
	if remote == nil {
		return ""
	}
	finished := workload.True(remote, kueue.WorkloadFinished)
	switch {
	case finished != nil && finished.Reason == kueue.WorkloadFinishedReasonOutOfSync:
		return outOfSync
	case finished != nil && finished.Reason == kueue.WorkloadFinishedReasonFailedToStart:
		return "it could not be started: " + finished.Message
	case finished != nil:
		return ""
	}

	evicted := workload.True(remote, kueue.WorkloadEvicted)
	switch {
	case evicted == nil:
		return ""
	case evicted.Reason == kueue.WorkloadFinishedReasonOutOfSync:
		return outOfSync
	case !workload.Active(remote) || evicted.Reason == workload.StartRefused:
		return evicted.Message
	}
	return ""
}
