package multicluster

import (
	"fmt"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/workload"
)

// followRun asks for a retry if the job no longer runs on its cluster, or that is lost.
func (u *update) followRun() {
	s := u.at
	u.replies, u.dropped, u.told = nil, nil, ""
	// A job that asks for no pods is being taken off its cluster, and gives up its quota without an eviction.
	if !u.Deciding() || u.report != nil && u.report.OnHold {
		return
	}
	if u.lost() {
		u.followLoss()
		return
	}
	if !s.connected() || s.end(u.stored) != nil {
		return
	}

	remote := s.workload
	if why := failure(remote); why != "" && !u.leaving && !u.replacedThere() {
		u.bar(s.name, why)
		u.retry("cluster " + s.name + " failed the job: " + why)
		return
	}
	switch {
	case u.replacedThere():
	case remote == nil || remote.DeletionTimestamp != nil || workload.Finished(remote) || u.jobVanished():
		u.warn("The job's copy on cluster %s is gone", s.name)
		u.retry("the job's copy on cluster " + s.name + " is gone")
	case workload.Evicted(remote):
		why := workload.True(remote, kueue.WorkloadEvicted).Message
		u.note("Cluster %s evicted the job: %s", s.name, why)
		u.retry("cluster " + s.name + " evicted the job: " + why)
	case !workload.Reserved(remote):
		u.retry("the job no longer has quota on cluster " + s.name)
	case u.siblingsAreElsewhere():
		u.retry("the rest of the job runs on another cluster")
	default:
		u.setCheck(kueue.CheckStateReady, runsOn(s.name))
	}
}

func (u *update) followLoss() {
	name, timeout := u.at.name, u.options.WorkerLostTimeout
	how := "out of reach"
	if u.removed() {
		how = "removed from the queue's clusters"
	}
	why := fmt.Sprintf("cluster %s has been %s for %s", name, how, timeout)

	if u.at.connected() || !atMostOnce(u.stored, u.job) && u.job != nil {
		u.warn("The job is requeued, as %s", why)
		u.retry(why)
		return
	}
	message := "The job may still be running, and is to run at most once, so it stays although " + why
	if check, _ := u.multiKueueCheck(u.stored); u.job != nil && check != nil && check.Message != message {
		u.setCheck(kueue.CheckStateReady, message)
		u.warn("%s", message)
	}
}

// replacedThere reports whether the worker has moved an elastic job on to its next Workload, which is about to be
// admitted here too.
func (u *update) replacedThere() bool {
	remote := u.at.workload
	return (remote == nil || workload.Finished(remote) || workload.Evicted(remote)) && u.hasSuccessor(u.stored)
}

// jobVanished reports whether the copy of a job that is one object is gone. Missing pods and parents are made again.
func (u *update) jobVanished() bool {
	if u.job == nil || u.at.table == nil || !u.job.Renamable() {
		return false
	}
	return !slices.ContainsFunc(u.job.Objects(), func(local client.Object) bool { return u.at.copyOf(local) != nil })
}

// siblingsAreElsewhere reports whether an earlier Workload that shares the job's copy has gone to another cluster.
func (u *update) siblingsAreElsewhere() bool {
	if u.job == nil {
		return false
	}
	siblings, _ := u.job.Siblings()
	cluster := clusterOfAny(siblings)
	return cluster != "" && cluster != u.at.name
}

// clusterOfAny returns the cluster of the first of the Workloads that runs on one, or "".
func clusterOfAny(siblings []*kueue.Workload) string {
	for _, wl := range siblings {
		if wl.Status.ClusterName != nil && !mustLeave(wl) {
			return *wl.Status.ClusterName
		}
	}
	return ""
}
