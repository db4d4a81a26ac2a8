package workload

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
)

// Tenants cannot write Workloads, so they ask for a hold or a requeue in an annotation of the job. Neither touches
// spec.active, a back-off or the time used, so neither can undo what an administrator or a limit has done.
const (
	// HoldAnnotation, if "true", keeps a job out of its queue. As in Slurm, it does not stop a job that runs.
	HoldAnnotation = "allot.dev/hold"
	// RequeueAnnotation has the Reservation that the job is to give up. As it names one, it never acts twice.
	RequeueAnnotation = "allot.dev/requeue"
)

// HeldCondition is true while a Workload is out of its queue because of HoldAnnotation. Once false, its time is when
// the Workload went to the back of the line, after a release or a requeue.
const HeldCondition = "allot.dev/Held"

const (
	// UserHold is the cause of a held job's wait, and the reason of its eviction if it was waiting for a check.
	UserHold model.Cause = "HeldByUser"
	// UserRequeue is the reason of an eviction that RequeueAnnotation asked for.
	UserRequeue = "RequeuedByUser"
)

// Wishes are what a job's annotations ask of its Workload.
type Wishes struct {
	Hold bool
	// Requeue is the Reservation to give up, or "".
	Requeue string
}

// WishesOf returns those of a job.
func WishesOf(job metav1.Object) Wishes {
	annotations := job.GetAnnotations()
	return Wishes{Hold: annotations[HoldAnnotation] == "true", Requeue: annotations[RequeueAnnotation]}
}

// HeldByUser reports whether wl is out of its queue because its job asks for that.
func HeldByUser(wl *kueue.Workload) bool { return True(wl, HeldCondition) != nil }

// Reservation tells wl's present reservation from its others. wl must have one. It is a stored format:
//
//	UNIX-SECONDS/EVICTIONS
func Reservation(wl *kueue.Workload) string {
	var evictions int32
	for _, e := range ptr.Deref(wl.Status.SchedulingStats, kueue.SchedulingStats{}).Evictions {
		evictions += e.Count
	}
	return fmt.Sprint(True(wl, kueue.WorkloadQuotaReserved).LastTransitionTime.Unix(), "/", evictions)
}

// SendToBack has the Workload queue from now. Otherwise a job could age while it was held, or get its quota straight
// back after a requeue.
func (d Draft) SendToBack(reason string) {
	d.Remove(HeldCondition)
	d.Set(HeldCondition, false, reason, "The job went to the back of the line")
}

// sentToBackAt returns the place that SendToBack gave wl, or the zero time. A condition's time is a whole second, so
// this is the end of that second, behind all who came in it.
func sentToBackAt(wl *kueue.Workload) time.Time {
	if sent := False(wl, HeldCondition); sent != nil {
		return sent.LastTransitionTime.Add(time.Second - 1)
	}
	return time.Time{}
}
