package workload

import (
	"encoding/json"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/spelling"
)

// Stored formats of a Workload whose job is sent to a worker cluster.
const (
	// AtMostOnceAnnotation, if "true" on a job, keeps it from a second cluster until it has left the first.
	AtMostOnceAnnotation = "allot.dev/at-most-once"

	// NominatedCondition is there while clusters are being asked. Its time is the start of the last round of asking.
	// With the reason Answered, its message is a spelled reason that says what each cluster answered.
	NominatedCondition = "allot.dev/Nominated"
	// SentToCondition has as its message a cluster on which the job may be running. It says what status.clusterName
	// cannot: that is set only once the job is there, and is cleared before it has left.
	SentToCondition = "allot.dev/SentTo"
	// ClustersFailedCondition has as its message the JSON of a list of ClusterFailure, the latest last.
	ClustersFailedCondition = "allot.dev/ClustersFailed"
)

// The reasons of NominatedCondition.
const (
	Asked    = "Asked"
	Answered = "Answered"
)

// The reasons of SentToCondition.
const (
	// JobStarting allows the job to be created there.
	JobStarting = "Starting"
	// JobStopping says that it must leave, and that the cluster has yet to confirm that it has.
	JobStopping = "Stopping"
	// ClusterRemoved says that the cluster has not been one of the queue's since the condition's time.
	ClusterRemoved = "ClusterRemoved"
)

// The causes for which a job with quota is not running on a worker.
const (
	WaitingForCluster model.Cause = "WaitingForCluster"
	NoUsableCluster   model.Cause = "NoUsableCluster"
	StopUnconfirmed   model.Cause = "StopUnconfirmed"
)

// SentTo returns the worker cluster on which wl's job runs or may be running, or "".
func SentTo(wl *kueue.Workload) string {
	if wl.Status.ClusterName != nil {
		return *wl.Status.ClusterName
	}
	if c := True(wl, SentToCondition); c != nil {
		return c.Message
	}
	return ""
}

// SentFor reports whether wl has a SentToCondition with that reason.
func SentFor(wl *kueue.Workload, reason string) bool {
	c := True(wl, SentToCondition)
	return c != nil && c.Reason == reason
}

// Evictions counts all that wl has had.
func Evictions(wl *kueue.Workload) (count int32) {
	if wl.Status.SchedulingStats != nil {
		for _, e := range wl.Status.SchedulingStats.Evictions {
			count += e.Count
		}
	}
	return count
}

// ClusterFailure records that a cluster could not run the job.
type ClusterFailure struct {
	Cluster string `json:"cluster"`
	// Count is how often it has failed, and Until when it may be asked again.
	Count   int         `json:"count"`
	Until   metav1.Time `json:"until"`
	Message string      `json:"message"`
}

// maxClusterFailures keeps the list within a condition's message, even if every character has to be escaped.
const maxClusterFailures, maxFailureMessage = 12, 350

// ClusterFailures returns what is stored in wl's ClustersFailedCondition.
func ClusterFailures(wl *kueue.Workload) (failures []ClusterFailure) {
	c := True(wl, ClustersFailedCondition)
	if c == nil || json.Unmarshal([]byte(c.Message), &failures) != nil {
		return nil
	}
	return failures
}

// FailCluster records a failure, in place of any earlier one of that cluster.
func (d Draft) FailCluster(failure ClusterFailure) {
	failure.Message = spelling.Clip(failure.Message, maxFailureMessage)
	failures := slices.DeleteFunc(ClusterFailures(d.Workload), func(f ClusterFailure) bool {
		return f.Cluster == failure.Cluster
	})
	failures = append(failures, failure)
	data, _ := json.Marshal(failures[max(0, len(failures)-maxClusterFailures):]) //nolint:errchkjson // it cannot fail
	d.Set(ClustersFailedCondition, true, "Failed", string(data))
}
