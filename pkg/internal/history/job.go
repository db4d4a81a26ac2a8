package history

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Job is the record of a job that has ended or been deleted. Its JSON is a stored format.
type Job struct {
	// UID is the job's. A group of pods, and a Workload without a job, have that of the Workload.
	UID        types.UID `json:"uid"`
	APIVersion string    `json:"apiVersion"`
	Kind       string    `json:"kind"`
	Namespace  string    `json:"namespace"`
	Name       string    `json:"name"`
	User       string    `json:"user"`
	// Array is the one that the job is an element of.
	Array string `json:"array,omitempty"`

	LocalQueue string `json:"localQueue"`
	// ClusterQueue is that of its last run, or the one that it waited for.
	ClusterQueue  string `json:"clusterQueue,omitempty"`
	Priority      int32  `json:"priority"`
	PriorityClass string `json:"priorityClass,omitempty"`
	// TimeLimitSeconds is the limit that the job itself stated, or 0.
	TimeLimitSeconds int64 `json:"timeLimitSeconds,omitempty"`

	Pods int32 `json:"pods"`
	// Requests are those of all pods together. PodRequests are those of each, and absent if the pods differ.
	Requests    corev1.ResourceList `json:"requests,omitempty"`
	PodRequests corev1.ResourceList `json:"podRequests,omitempty"`
	// Flavors are those of its last run, that of its accelerators first.
	Flavors []string `json:"flavors,omitempty"`

	Submitted metav1.Time `json:"submitted"`
	// Started is its first admission, and absent if it never had one.
	Started *metav1.Time `json:"started,omitempty"`
	Ended   metav1.Time  `json:"ended"`
	// WaitSeconds is the time until Started or, without that, until Ended. RunSeconds adds up all its runs.
	WaitSeconds int64 `json:"waitSeconds"`
	RunSeconds  int64 `json:"runSeconds"`

	Outcome Outcome `json:"outcome"`
	Message string  `json:"message,omitempty"`

	// Runs are oldest first. RunCount also counts those that are left out, as there were too many or as the question
	// did not ask for them.
	Runs     []Run `json:"runs,omitempty"`
	RunCount int   `json:"runCount"`
}

// Outcome is how a job has ended.
type Outcome string

// The outcomes.
const (
	Succeeded Outcome = "Succeeded"
	Failed    Outcome = "Failed"
	// TimedOut means that Allot stopped it at its time limit.
	TimedOut Outcome = "TimedOut"
	// Cancelled means that it was deleted before it ended.
	Cancelled Outcome = "Cancelled"
	// Replaced means that the job went on with another Workload. The record changes when that one ends.
	Replaced Outcome = "Replaced"
)

// Outcomes lists them all.
var Outcomes = []Outcome{Succeeded, Failed, TimedOut, Cancelled, Replaced}

// Run is one time that a job held quota.
type Run struct {
	// Reserved is when it got the quota, and Ended when it gave it back.
	Reserved metav1.Time `json:"reserved"`
	// Started is when it was admitted. It is absent if it lost the quota before its admission checks had passed.
	Started *metav1.Time `json:"started,omitempty"`
	Ended   metav1.Time  `json:"ended"`

	ClusterQueue string   `json:"clusterQueue"`
	Flavors      []string `json:"flavors,omitempty"`
	// Cluster is the worker cluster that ran it, if it was sent to one.
	Cluster string `json:"cluster,omitempty"`

	// Reason and Message are why it was stopped, as in the condition Evicted. They are absent if it was not.
	Reason    string     `json:"reason,omitempty"`
	Message   string     `json:"message,omitempty"`
	Preemptor *Preemptor `json:"preemptor,omitempty"`
}

// Seconds returns for how long the run was admitted.
func (r *Run) Seconds() int64 {
	if r.Started == nil {
		return 0
	}
	return max(0, r.Ended.Unix()-r.Started.Unix())
}

// Preemptor is the job for which a run was stopped. A caller who may not see that job gets only its ClusterQueue.
type Preemptor struct {
	ClusterQueue string    `json:"clusterQueue"`
	UID          types.UID `json:"uid,omitempty"`
	Kind         string    `json:"kind,omitempty"`
	Namespace    string    `json:"namespace,omitempty"`
	Name         string    `json:"name,omitempty"`
	User         string    `json:"user,omitempty"`
}

// Gap is a time about which the history is incomplete.
type Gap struct {
	// From is absent if the gap reaches back for ever, and To if it has not ended.
	From   *metav1.Time `json:"from,omitempty"`
	To     *metav1.Time `json:"to,omitempty"`
	Reason GapReason    `json:"reason"`
	// Message says all of that in words.
	Message string `json:"message,omitempty"`
}

// GapReason is why there is a Gap.
type GapReason string

// The reasons for a gap.
const (
	// NotKept is the time before the history began, or before its retention.
	NotKept GapReason = "NotKept"
	// CatchingUp is the time whose records are still in the outbox.
	CatchingUp GapReason = "CatchingUp"
	// OutboxFull is a time in which deleted jobs were let go without a record.
	OutboxFull GapReason = "OutboxFull"
	// Unreadable is the time of a batch that was damaged.
	Unreadable GapReason = "Unreadable"
	// Unattributed is days on which hours were counted that have no user.
	Unattributed GapReason = "Unattributed"
)

// Describe returns the gap's Message.
func (g *Gap) Describe() string {
	at := func(t *metav1.Time) string { return t.UTC().Format(time.RFC3339) }
	switch g.Reason {
	case NotKept:
		return "The history begins at " + at(g.To) + "."
	case CatchingUp:
		return "The database is catching up, and has yet to get what happened since " + at(g.From) + "."
	case OutboxFull:
		return "Jobs that ended between " + at(g.From) + " and " + at(g.To) +
			" may be missing, as the database was away for too long."
	case Unattributed:
		return "Some hours between " + at(g.From) + " and " + at(g.To) + " have no user. Either the manager was " +
			"killed as it counted them, or the history was off, and then that time's jobs are missing too."
	}
	return "Jobs that ended around " + at(g.From) + " may be missing, as a batch of records was damaged."
}
