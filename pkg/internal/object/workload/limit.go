package workload

import (
	"math"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
)

// The time limits that are not in a Workload's spec, in whole seconds. They cannot go into
// maximumExecutionTimeSeconds, as Kueue stops a job whose label says otherwise.
const (
	// DeadlineAnnotation is the job's own activeDeadlineSeconds.
	// It does not follow edits while the Workload holds quota.
	DeadlineAnnotation = "allot.dev/deadline-seconds"
	// DefaultLimitAnnotation is the defaultTimeLimit that the queue had when the job joined it, or what the queue's
	// maxTimeLimit has put in its place.
	DefaultLimitAnnotation = "allot.dev/default-time-limit-seconds"
	// ExtensionAnnotation is all that administrators have added to the limit with "allot extend".
	ExtensionAnnotation = "allot.dev/extension-seconds"
)

// CappedAnnotation, if "true", marks a Workload that has waited under a maxTimeLimit.
// It tells a run that the maximum binds from one that began before there was any.
const CappedAnnotation = "allot.dev/time-limit-capped"

// ServingAnnotation, if "true", marks a job that is meant to run until it is deleted, and its Workload.
const ServingAnnotation = "allot.dev/serving"

var servingKinds = []schema.GroupKind{
	{Group: "apps", Kind: "Deployment"},
	{Group: "apps", Kind: "ReplicaSet"},
	{Group: "apps", Kind: "StatefulSet"},
	{Group: "apps", Kind: "DaemonSet"},
	{Kind: "ReplicationController"},
	{Group: "leaderworkerset.x-k8s.io", Kind: "LeaderWorkerSet"},
	{Group: "ray.io", Kind: "RayService"},
}

// ServingKind reports whether objects of the kind keep their pods running until they are deleted.
func ServingKind(kind schema.GroupKind) bool { return slices.Contains(servingKinds, kind) }

// Serving reports whether wl's job is meant to run until it is deleted. A default time limit does not apply to it.
func Serving(wl *kueue.Workload) bool {
	return wl.Annotations[ServingAnnotation] == "true" || hasServingOwner(wl)
}

// DeadlinePatience is how long after its deadline Allot stops a job. The job's own controller starts counting a moment
// after we do, and should be the one to end it.
const DeadlinePatience = 5 * time.Second

// Limit is how long a job may be admitted. The zero value is no limit.
type Limit struct {
	// Whole is the limit, and Left is what earlier runs have left of it. It may be 0 or less.
	Whole, Left time.Duration
	// Extension is the part of both that administrators have added.
	Extension time.Duration
	// Stated is true if the limit is the job's own, and not its queue's default.
	Stated bool
	// Deadline is true if the job's own controller enforces the limit, anew for each run.
	Deadline bool
}

// TimeLimit returns the first that wl has of: its own limit, its job's deadline, and its queue's default.
// An extension lengthens any but a deadline.
func TimeLimit(wl *kueue.Workload) Limit {
	var limit Limit
	switch own, deadline := wl.Spec.MaximumExecutionTimeSeconds, Deadline(wl); {
	case own != nil:
		limit = Limit{Whole: time.Duration(*own) * time.Second, Stated: true}
	case deadline > 0:
		return Limit{Whole: deadline, Left: deadline, Stated: true, Deadline: true}
	default:
		limit.Whole = seconds(wl.Annotations[DefaultLimitAnnotation])
		if limit.Whole > 0 && Serving(wl) {
			limit.Whole = 0
		}
	}

	if limit.Whole > 0 {
		limit.Extension = seconds(wl.Annotations[ExtensionAnnotation])
		limit.Whole += limit.Extension
	}
	used := time.Duration(ptr.Deref(wl.Status.AccumulatedPastExecutionTimeSeconds, 0)) * time.Second
	limit.Left = limit.Whole - used
	return limit
}

// Deadline returns the activeDeadlineSeconds of wl's job, or 0.
func Deadline(wl *kueue.Workload) time.Duration { return seconds(wl.Annotations[DeadlineAnnotation]) }

// Capped reports whether wl has waited in a queue with a maxTimeLimit.
func Capped(wl *kueue.Workload) bool { return wl.Annotations[CappedAnnotation] == "true" }

// Grace returns how long the slowest of wl's pods may take to end.
func Grace(wl *kueue.Workload) time.Duration {
	var longest int64
	for i := range wl.Spec.PodSets {
		grace := wl.Spec.PodSets[i].Template.Spec.TerminationGracePeriodSeconds
		longest = max(longest, ptr.Deref(grace, corev1.DefaultTerminationGracePeriodSeconds))
	}
	return time.Duration(min(longest, math.MaxInt32)) * time.Second
}

// Seconds returns the value of a limit's annotation, which is empty for none.
func Seconds(n int64) string {
	if n <= 0 {
		return ""
	}
	return strconv.FormatInt(min(n, math.MaxInt32), 10)
}

func seconds(text string) time.Duration {
	if text == "" { // the common case, for which ParseInt would allocate an error
		return 0
	}
	n, _ := strconv.ParseInt(text, 10, 32) // 0 if malformed, and the nearest if out of range
	return time.Duration(max(0, n)) * time.Second
}
