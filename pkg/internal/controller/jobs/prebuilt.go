package jobs

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// PrebuiltName returns the name of the existing Workload that the job is to use, if any.
func PrebuiltName(job metav1.Object) string {
	if name := job.GetAnnotations()[kueue.PrebuiltWorkloadAnnotation]; name != "" {
		return name
	}
	return job.GetLabels()[kueue.PrebuiltWorkloadLabel]
}

// adopt makes the job the owner of a Workload that someone else made for it.
func (rc *reconciler) adopt(name string) {
	wl := rc.cluster.Workloads.Get(store.Key{Namespace: rc.job.Object().GetNamespace(), Name: name})
	rc.obstacle = AdoptionObstacle(rc.job.Object(), name, wl)
	if rc.obstacle != nil {
		return
	}
	rc.turn.Write(commit.Edit(commit.Creations, rc.cluster.Workloads, wl, func(next *kueue.Workload) {
		rc.setOwner(next)
		// An elastic copy gets its new size only after its Workload has, so its manager says what is charged.
		if !isElasticCopy(rc.job.Object()) {
			rc.annotateRequest(next)
		}
		rc.SetUser(next, rc.job.Object())
	}))
}

// AdoptionObstacle returns why a job cannot adopt the named Workload, or nil. wl is nil if there is none.
//
// It is not enough that the Workload has no controller. It may still pay for pods: a group's, or those that its job
// left behind.
func AdoptionObstacle(job metav1.Object, name string, wl *kueue.Workload) *model.Reason {
	var why string
	switch {
	case wl == nil || wl.DeletionTimestamp != nil:
		why = "does not exist; create it"
	case metav1.GetControllerOfNoCopy(wl) != nil:
		why = "belongs to " + workload.Subject(wl) + "; name another"
	case wl.Labels[kueue.JobUIDLabel] != "" || wl.Annotations[kueue.IsGroupWorkloadAnnotation] != "":
		why = "belongs to another job; name another"
	case workload.IsCopy(wl) && workload.Origin(wl) != workload.Origin(job):
		why = "was sent by a manager cluster for a job of its own; name another"
	default:
		return nil
	}
	return workload.Blocked(workload.WorkloadNotFound, "the prebuilt Workload "+name+" "+why)
}
