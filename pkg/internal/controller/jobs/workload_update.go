package jobs

import (
	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
)

// updateWorkload brings edits of the job over to its Workload, or deletes a Workload that cannot take them.
// It reports whether the job may run on the Workload as that is stored.
func (rc *reconciler) updateWorkload(wl *kueue.Workload) bool {
	if wl.DeletionTimestamp != nil {
		return false
	}
	obj := rc.job.Object()
	matches := rc.matches(rc.job, wl)

	// A prebuilt Workload is never edited. If it does not match, the report ends it.
	if name := PrebuiltName(obj); name != "" {
		// The manager names an elastic copy's new Workload only after that has taken over.
		if name != wl.Name && !(isElasticCopy(obj) && workload.Admitted(wl)) {
			rc.deleteWorkload(wl, "the job names another")
			return false
		}
		return matches
	}

	if !matches && !rc.mayEditRequest(wl) {
		// An eviction ends the reservation anyway, and then the Workload can be edited and keep its place.
		aboutToRequeue := workload.Evicted(wl) && workload.HoldsQuota(wl)
		if !aboutToRequeue {
			rc.deleteWorkload(wl, "the job has changed")
		}
		return false
	}

	priority, _ := rc.Priority(obj, rc.job.PodSets(), rc.job.Traits().PriorityClass)
	priorityChanged := priority != nil && priority.Replaces(wl)
	gates := obj.GetAnnotations()[kueue.AdmissionGatedByAnnotation]
	if matches && !priorityChanged && gates == workload.Gates(wl) {
		return true
	}

	edit := func(next *kueue.Workload) {
		if !matches {
			rc.setRequest(next)
		}
		if priorityChanged {
			priority.ApplyTo(next)
		}
		Annotate(next, kueue.AdmissionGatedByAnnotation, gates)
	}
	event := rc.event("UpdatedWorkload", "Updated Workload %s to match the job", wl.Name)
	w := commit.Edit(commit.Creations, rc.cluster.Workloads, wl, edit, event...)
	if refusal := rc.turn.Write(w); refusal != nil {
		rc.obstacle = refused("update the job's Workload", refusal)
	}
	return matches
}

// mayEditRequest reports whether the job's pod sets may be copied into the Workload. A reservation was made for the
// old ones, and templates that carry an admission are not what the job asks for.
func (rc *reconciler) mayEditRequest(wl *kueue.Workload) bool {
	return !workload.Reserved(wl) && !workload.Finished(wl) &&
		rc.job.Traits().Problem == nil && !carriesAdmission(rc.job)
}
