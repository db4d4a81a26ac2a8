package workload

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
)

// SubmittedAnnotation says when a job or Workload was submitted, more exactly than a creation time, which is a
// whole second. The webhook sets it, and lets no edit change it.
const SubmittedAnnotation = "allot.dev/submitted"

// Stamp returns the value of SubmittedAnnotation for a time.
func Stamp(at time.Time) string { return at.UTC().Format(time.RFC3339Nano) }

// Submission returns the stamp for a job's Workload, or "". A job that got past the webhook
// may have any stamp, so none counts from before the job existed.
func Submission(job metav1.Object) string {
	at, stamped := stampOf(job)
	if !stamped {
		return ""
	}
	if created := job.GetCreationTimestamp().Time; at.Before(created) {
		return Stamp(created)
	}
	return Stamp(at)
}

// submittedAt returns when wl first joined the queue. An elastic job's growth queues from when it was asked for, and
// not from the job's stamp. No stamp counts as later than the second in which the Workload was created, so a manager
// whose clock is ahead sends nobody to the back.
func submittedAt(wl *kueue.Workload) time.Time {
	at, stamped := stampOf(wl)
	if !stamped || Predecessor(wl).Name != "" {
		return wl.CreationTimestamp.Time
	}
	if latest := wl.CreationTimestamp.Add(time.Second - 1); at.After(latest) {
		return latest
	}
	return at
}

func stampOf(obj metav1.Object) (time.Time, bool) {
	at, err := time.Parse(time.RFC3339Nano, obj.GetAnnotations()[SubmittedAnnotation])
	return at, err == nil && at.Unix() > 0
}
