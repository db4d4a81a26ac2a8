package workload

import (
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
)

const (
	// ClassValueAnnotation records the value that a Workload's priority class last gave it.
	// It tells a class that has changed from a priority that was set by hand.
	ClassValueAnnotation = "allot.dev/priority-class-value"
	// MalformedAnnotation stands, in memory only, in place of a pod template that could not be decoded.
	MalformedAnnotation = "allot.dev/malformed"

	deactivatedDueTo = kueue.WorkloadDeactivated + "DueTo"
)

// Condition returns the condition of that type, or nil.
func Condition(wl *kueue.Workload, kind string) *metav1.Condition {
	return meta.FindStatusCondition(wl.Status.Conditions, kind)
}

// True returns the condition of that type if it is true, or nil.
func True(wl *kueue.Workload, kind string) *metav1.Condition {
	return withStatus(wl, kind, metav1.ConditionTrue)
}

// False returns the condition of that type if it is false, or nil.
func False(wl *kueue.Workload, kind string) *metav1.Condition {
	return withStatus(wl, kind, metav1.ConditionFalse)
}

func withStatus(wl *kueue.Workload, kind string, status metav1.ConditionStatus) *metav1.Condition {
	if c := Condition(wl, kind); c != nil && c.Status == status {
		return c
	}
	return nil
}

// Finished reports whether wl has ended for good.
func Finished(wl *kueue.Workload) bool { return True(wl, kueue.WorkloadFinished) != nil }

// Evicted reports whether wl has been told to stop, and has not had quota anew since.
func Evicted(wl *kueue.Workload) bool { return True(wl, kueue.WorkloadEvicted) != nil }

// Active reports whether wl is not deactivated.
func Active(wl *kueue.Workload) bool { return ptr.Deref(wl.Spec.Active, true) }

// Reserved reports whether wl has a reservation. A finished Workload keeps it as a record.
func Reserved(wl *kueue.Workload) bool {
	return wl.Status.Admission != nil && True(wl, kueue.WorkloadQuotaReserved) != nil
}

// HoldsQuota reports whether wl's reservation counts.
func HoldsQuota(wl *kueue.Workload) bool { return Reserved(wl) && !Finished(wl) }

// Admitted reports whether wl holds quota and has passed its admission checks.
func Admitted(wl *kueue.Workload) bool {
	return HoldsQuota(wl) && True(wl, kueue.WorkloadAdmitted) != nil
}

// Stopping reports whether wl's job must stop, whatever quota it still holds.
func Stopping(wl *kueue.Workload) bool {
	return Evicted(wl) || !Active(wl) || wl.DeletionTimestamp != nil ||
		True(wl, kueue.WorkloadDeactivationTarget) != nil
}

// MayRun reports whether wl's job may have pods.
func MayRun(wl *kueue.Workload) bool { return Admitted(wl) && !Stopping(wl) }

// Gates returns the controllers that keep wl out of the queue.
func Gates(wl *kueue.Workload) string { return wl.Annotations[kueue.AdmissionGatedByAnnotation] }

// Queued reports whether wl counts as waiting for quota.
func Queued(wl *kueue.Workload) bool {
	if Reserved(wl) || Finished(wl) || !Active(wl) || wl.DeletionTimestamp != nil || Gates(wl) != "" || HeldByUser(wl) {
		return false
	}
	unreserved := False(wl, kueue.WorkloadQuotaReserved)
	return (unreserved == nil || unreserved.Reason != kueue.WorkloadOnHold) &&
		True(wl, kueue.WorkloadDeactivationTarget) == nil && True(wl, kueue.WorkloadWaitingForReplacementPods) == nil
}

// QueuedAt returns the time that orders wl among waiting Workloads of its priority.
// A preempted Workload keeps its place. One that has had its turn, failed to get going, or been released or requeued
// by a user goes to the back.
func QueuedAt(wl *kueue.Workload, requeueByEviction bool) time.Time {
	at := earnedPlace(wl, requeueByEviction)
	if sent := sentToBackAt(wl); sent.After(at) {
		return sent
	}
	return at
}

// earnedPlace is QueuedAt for a Workload that no user has released or requeued.
func earnedPlace(wl *kueue.Workload, requeueByEviction bool) time.Time {
	if evicted := True(wl, kueue.WorkloadEvicted); evicted != nil {
		if evicted.Reason == kueue.WorkloadEvictedByAdmissionCheck ||
			evicted.Reason == kueue.WorkloadEvictedByPodsReadyTimeout && requeueByEviction {
			return evicted.LastTransitionTime.Time
		}
	}
	if ended := turnEndedAt(wl); !ended.IsZero() {
		return ended
	}
	return submittedAt(wl)
}

// DeactivatedByManager returns the Evicted condition of a Workload that a limit or a check
// deactivated, as opposed to a person; otherwise nil.
func DeactivatedByManager(wl *kueue.Workload) *metav1.Condition {
	if c := True(wl, kueue.WorkloadEvicted); c != nil && !Active(wl) && strings.HasPrefix(c.Reason, deactivatedDueTo) {
		return c
	}
	return nil
}

// Remaining returns how many of the pod set's pods have yet to do their work.
func Remaining(wl *kueue.Workload, podSet *Correction) int32 {
	for _, done := range wl.Status.ReclaimablePods {
		if done.Name == podSet.Name {
			return max(0, podSet.Count-done.Count)
		}
	}
	return podSet.Count
}

// Assignment returns the named pod set's part of wl's admission, or nil.
func Assignment(wl *kueue.Workload, name kueue.PodSetReference) *kueue.PodSetAssignment {
	if wl.Status.Admission == nil {
		return nil
	}
	for i := range wl.Status.Admission.PodSetAssignments {
		if a := &wl.Status.Admission.PodSetAssignments[i]; a.Name == name {
			return a
		}
	}
	return nil
}

// Subject returns how to refer to wl in a message: by its job, which is what a user knows.
func Subject(wl *kueue.Workload) string {
	if owner := metav1.GetControllerOfNoCopy(wl); owner != nil {
		return owner.Kind + " " + owner.Name
	}
	return "Workload " + wl.Name
}

// QueuedSince returns when wl last joined the queue.
func QueuedSince(wl *kueue.Workload) metav1.Time {
	since := wl.CreationTimestamp
	if requeued := Condition(wl, kueue.WorkloadRequeued); requeued != nil {
		since = requeued.LastTransitionTime
	}
	if released := False(wl, HeldCondition); released != nil && since.Before(&released.LastTransitionTime) {
		return released.LastTransitionTime
	}
	return since
}
