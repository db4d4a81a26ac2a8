package jobs

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// On a worker cluster, a manager creates a Workload without a job. Once that is admitted it creates the job, which
// names the Workload as its prebuilt one. Both carry the origin label, and only the manager edits their specs.

// unadoptedReport returns the report of a Workload's copy that its job has yet to adopt, or nil for any other Workload
// without an owner. It has no pods, so a preemptor need not wait for its manager, which may be out of reach.
func (r *Registry) unadoptedReport(wl *kueue.Workload) *Report {
	if !workload.IsCopy(wl) || len(wl.OwnerReferences) > 0 {
		return nil
	}
	report := &Report{}
	// Until the job has it, it would ask for the whole of the new size, and not for the difference.
	if earlier := r.cluster.Workloads.Get(workload.Predecessor(wl)); earlier != nil && workload.HoldsQuota(earlier) {
		report.Obstacle = workload.Waiting(workload.JobChanged, "the job that grows has yet to adopt the Workload")
	}
	return report
}

// isElasticCopy reports whether a job is resized by its manager, which sends a Workload for each larger size.
func isElasticCopy(job metav1.Object) bool { return workload.Elastic(job) && workload.IsCopy(job) }

// copiesByPredecessor indexes the Workloads that a manager has sent for a job to grow by.
func copiesByPredecessor(wl *kueue.Workload) []string {
	if earlier := workload.Predecessor(wl); earlier.Name != "" && workload.IsCopy(wl) {
		return []string{earlier.String()}
	}
	return nil
}

// resizeCopy is resize for an elastic copy. It adopts the Workload for its next size at once, although the manager
// names that one in the job only when it has been admitted.
func (rc *reconciler) resizeCopy(owned ownedWorkloads) {
	current := owned.current
	rc.startPods(current, chargedCounts(current), countsOf(chargedSizes(rc.job)))
	if owned.next != nil {
		return
	}
	for _, next := range rc.replacements.List(store.KeyOf(current).String()) {
		if AdoptionObstacle(rc.job.Object(), next.Name, next) == nil {
			rc.adopt(next.Name)
			return
		}
	}
}
