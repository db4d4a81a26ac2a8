package multicluster

import (
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
)

// stop takes a job off the cluster on which it may be running. The worker is first asked to stop it, since only the
// worker knows when its pods have gone, and says so by releasing its own quota.
func (c *copier) stop(s *site) {
	if s.end(c.wl) != nil && !c.record.jobDeleted {
		return // it has ended by itself, and that has yet to be stored here
	}

	remote := s.workload
	// A copy that no job has adopted has no pods, and nobody there would release its quota.
	hasPods := remote != nil && workload.HoldsQuota(remote) && len(remote.OwnerReferences) > 0
	// Kueue does not wait for the pods of a job that is gone, and may never release its Workload.
	willRelease := len(s.objects) > 0 || s.worker.RunsAllot()
	if !hasPods || !willRelease {
		if c.mayDeleteJob(s) {
			c.remove(s)
		}
		return
	}

	if c.record.jobDeleted && len(s.objects) > 0 {
		for _, obj := range s.objects {
			c.deleteObject(obj)
		}
		return
	}
	if !workload.Active(remote) || workload.True(remote, kueue.WorkloadDeactivationTarget) != nil {
		return
	}
	next := workload.Edit(remote, c.Now)
	next.Set(kueue.WorkloadDeactivationTarget, true, kueue.WorkloadEvictedOnManagerCluster,
		"The job has lost its quota on the manager cluster")
	c.Write(commit.Write{
		Lane: commit.Releases, Verb: commit.PatchStatus, Table: s.worker.Workloads, Old: remote, New: next.Workload,
	})
}

// mayDeleteJob reports whether nothing more is to be learnt from the copy of a job that must leave.
func (c *copier) mayDeleteJob(s *site) bool {
	if c.job == nil {
		return !c.record.jobUnread
	}
	may := true
	for _, local := range c.job.Objects() {
		switch remote := s.copyOf(local); {
		case remote == nil:
		case c.job.Stopped(remote):
			// It may have ended just as it was told to stop, and must then not run again.
			mirrored := c.job.Mirror(c.Turn, local, remote)
			may = may && mirrored
		case len(s.objects) > 0 && atMostOnce(c.wl, c.job):
			may = false // its pods would outlast it unseen
		}
	}
	return may
}

// remove deletes a cluster's copies: those of the job, and then that of the Workload.
func (c *copier) remove(s *site) {
	if !c.jobGoesOn(s) {
		for _, obj := range s.objects {
			c.deleteObject(obj)
		}
		// An object with a finalizer, such as a pod, may be waiting for its Workload to go.
		if slices.ContainsFunc(s.objects, func(obj object) bool { return obj.GetDeletionTimestamp() == nil }) {
			return
		}
	}

	remote := s.workload
	switch {
	case remote == nil:
		c.releasePods(s)
	case remote.DeletionTimestamp == nil:
		c.Write(commit.Write{Lane: c.removalLane(), Verb: commit.Delete, Table: s.worker.Workloads, Old: remote})
	// Allot removes its finalizer itself, once the job's pods have gone.
	case !s.worker.RunsAllot() && controllerutil.ContainsFinalizer(remote, kueue.ResourceInUseFinalizerName):
		c.Write(commit.Edit(c.removalLane(), s.worker.Workloads, remote, func(next *kueue.Workload) {
			controllerutil.RemoveFinalizer(next, kueue.ResourceInUseFinalizerName)
		}))
	}
}

// releasePods takes Kueue's finalizer off the deleted pods of a Workload that is gone. Kueue would keep those of a
// group for ever, waiting for the Workload to come back.
func (c *copier) releasePods(s *site) {
	if s.worker.RunsAllot() {
		return
	}
	for _, obj := range s.objects {
		if obj.GetDeletionTimestamp() != nil && controllerutil.ContainsFinalizer(obj.Object, kueue.PodFinalizer) {
			c.Write(commit.Edit(c.removalLane(), obj.table, obj.Object, func(next client.Object) {
				controllerutil.RemoveFinalizer(next, kueue.PodFinalizer)
			}))
		}
	}
}

// jobGoesOn reports whether the job's copy is another Workload's now, although it still names this one.
func (c *copier) jobGoesOn(s *site) bool {
	return c.wl != nil && (s.sharedWith(c.wl, c.job) || workload.Finished(c.wl) && c.hasSuccessor(c.wl))
}

func (c *copier) deleteObject(obj object) {
	if obj.GetDeletionTimestamp() == nil {
		c.Write(commit.Write{Lane: c.removalLane(), Verb: commit.Delete, Table: obj.table, Old: obj.Object})
	}
}

// removalLane is urgent unless the job has ended, when its copies hold nothing.
func (c *copier) removalLane() commit.Lane {
	if c.wl != nil && workload.Finished(c.wl) {
		return commit.Creations
	}
	return commit.Releases
}
