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
	// DefaultLimitAnnotation is the defaultTimeLimit that the queue had when the job joined it.
	DefaultLimitAnnotation = "allot.dev/default-time-limit-seconds"
)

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
	// Deadline is true if the job's own controller enforces the limit, anew for each run.
	Deadline bool
}

// TimeLimit returns the first that wl has of: its own limit, its job's deadline, and its queue's default.
func TimeLimit(wl *kueue.Workload) Limit {
	whole := seconds(wl.Annotations[DefaultLimitAnnotation])
	if whole > 0 && Serving(wl) {
		whole = 0
	}
	if own := wl.Spec.MaximumExecutionTimeSeconds; own != nil {
		whole = time.Duration(*own) * time.Second
	} else if deadline := seconds(wl.Annotations[DeadlineAnnotation]); deadline > 0 {
		return Limit{Whole: deadline, Left: deadline, Deadline: true}
	}

	used := time.Duration(ptr.Deref(wl.Status.AccumulatedPastExecutionTimeSeconds, 0)) * time.Second
	return Limit{Whole: whole, Left: whole - used}
}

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
