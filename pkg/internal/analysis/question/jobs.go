package question

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"allot.dev/allot/pkg/internal/analysis/explain"
	"allot.dev/allot/pkg/internal/engine/model"
)

// State is how far a job has come.
type State string

// The states, in the order in which jobs are listed.
const (
	// Running means that it is admitted.
	Running State = "Running"
	// Starting means that it has quota, and waits for an admission check.
	Starting State = "Starting"
	// Stopping means that it has been told to stop, and holds its quota until its pods have ended.
	Stopping State = "Stopping"
	// Waiting means that it is in line.
	Waiting State = "Waiting"
	// Held means that it waits until somebody releases it, or until the jobs that it comes after have ended.
	Held State = "Held"
	// Blocked means that something is missing, stopped or wrong, and NeverFits that its queue could never hold it.
	Blocked   State = "Blocked"
	NeverFits State = "NeverFits"
	// TimedOut means that it was stopped at its time limit.
	TimedOut State = "TimedOut"
	// Succeeded and Failed are listed only on request, and only while the cluster has the job.
	Succeeded State = "Succeeded"
	Failed    State = "Failed"
)

// States lists them all, in order.
var States = []State{Running, Starting, Stopping, Waiting, Held, Blocked, NeverFits, TimedOut, Succeeded, Failed}

// Ended reports whether a job in this state has run to its end.
func (s State) Ended() bool { return s == Succeeded || s == Failed }

// Sort is an order of jobs.
type Sort string

// The orders. Ties are in queue order.
const (
	// ByQueueOrder is by State, then by place in line, then by the time of submission. It is the default.
	ByQueueOrder Sort = "queue"
	ByName       Sort = "name"
	ByUser       Sort = "user"
	ByPriority   Sort = "priority"
	ByGPUs       Sort = "gpus"
	BySubmitted  Sort = "submitted"
)

// JobsQuery asks for a page of jobs. A job must pass every filter that is set.
type JobsQuery struct {
	// Namespace is empty for all that the caller may see.
	Namespace string `json:"namespace,omitempty"`
	User      string `json:"user,omitempty"`
	// Mine keeps the caller's own jobs, and MineFirst lists them before the others.
	Mine      bool `json:"mine,omitempty"`
	MineFirst bool `json:"mineFirst,omitempty"`
	// Queue is the name of a LocalQueue or of a ClusterQueue.
	Queue string `json:"queue,omitempty"`
	// States is empty for all that have not ended.
	States []State `json:"states,omitempty"`
	// Selector is a label selector, for the labels of the job itself.
	Selector string `json:"selector,omitempty"`
	// Text is part of the job's name, array, namespace, user, kind or queue, in any letter case.
	Text string `json:"text,omitempty"`
	// Name is the whole name of a job, or of an array.
	Name string `json:"name,omitempty"`
	// Elements gives each element of an array a row of its own.
	Elements bool `json:"elements,omitempty"`

	Sort       Sort `json:"sort,omitempty"`
	Descending bool `json:"descending,omitempty"`
	Offset     int  `json:"offset,omitempty"`
	// Limit is DefaultRows if it is 0, and at most MaxRows.
	Limit int `json:"limit,omitempty"`
}

// JobList is a page of jobs.
type JobList struct {
	// Time is when the manager's state was copied for this answer.
	Time metav1.Time `json:"time"`
	Jobs []Job       `json:"jobs"`
	// Total counts the rows of all pages.
	Total int `json:"total"`
	// States counts the jobs that pass every filter but that on states. Each element of an array counts.
	States map[State]int `json:"states"`
}

// Job is a row of a list. That of an array describes its first element in queue order, but for Name and Array.
// A job that has several Workloads, as a Deployment has one for each pod, has a row for each.
type Job struct {
	// Kind is "Workload" for a group of plain pods, and for a Workload that has no job.
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace"`
	Name       string `json:"name"`
	// Workload is absent for a job that has none yet.
	Workload string `json:"workload,omitempty"`
	User     string `json:"user"`
	Mine     bool   `json:"mine,omitempty"`
	// Array is set for the row of a whole array, and ElementOf and Index for that of one element.
	Array     *Array `json:"array,omitempty"`
	ElementOf string `json:"elementOf,omitempty"`
	Index     string `json:"index,omitempty"`

	State State `json:"state"`
	// Reason is one word, and Message one line.
	Reason  model.Cause `json:"reason,omitempty"`
	Message string      `json:"message,omitempty"`

	LocalQueue   string `json:"localQueue,omitempty"`
	ClusterQueue string `json:"clusterQueue,omitempty"`
	// Cluster is the worker cluster that runs it, if it has been sent to one.
	Cluster string `json:"cluster,omitempty"`
	// Requests are what it holds or asks for in all. GPUs adds up the accelerators among them.
	Requests corev1.ResourceList `json:"requests,omitempty"`
	GPUs     float64             `json:"gpus"`
	// Flavors are those that it holds quota in.
	Flavors       []string `json:"flavors,omitempty"`
	Priority      int32    `json:"priority"`
	PriorityClass string   `json:"priorityClass,omitempty"`
	// Place counts from 1, among the jobs of all namespaces that wait in its ClusterQueue.
	Place int `json:"place,omitempty"`

	Submitted metav1.Time  `json:"submitted"`
	Started   *metav1.Time `json:"started,omitempty"`
	Ended     *metav1.Time `json:"ended,omitempty"`
	// TimeLimitSeconds is 0 without a limit. Deadline is when a running job reaches it.
	TimeLimitSeconds int64        `json:"timeLimitSeconds,omitempty"`
	Deadline         *metav1.Time `json:"deadline,omitempty"`
	// EstimatedStart is when a waiting job would start if all ran to their limits and none arrived. It is absent if
	// that is unknown, or if Estimating is true: the manager has yet to work it out, and a later answer will have it.
	EstimatedStart *metav1.Time `json:"estimatedStart,omitempty"`
	Estimating     bool         `json:"estimating,omitempty"`
}

// Array counts the elements that the cluster has of an array, and that pass every filter but that on states.
type Array struct {
	Size   int           `json:"size"`
	States map[State]int `json:"states"`
	// NextPlace and NextStart are the Place and EstimatedStart of the first element that waits.
	NextPlace int          `json:"nextPlace,omitempty"`
	NextStart *metav1.Time `json:"nextStart,omitempty"`
}

// JobQuery asks about one job.
type JobQuery struct {
	// Namespace is empty for all that the caller may see.
	Namespace string `json:"namespace,omitempty"`
	// Name is [KIND/]NAME of a job, a Workload or a pod. That of an array stands for its first element that waits.
	Name string `json:"name"`
}

// ManifestQuery asks what would become of a job if the caller submitted it now.
type ManifestQuery struct {
	Namespace string `json:"namespace"`
	// Manifest is one object of any kind of job.
	Manifest json.RawMessage `json:"manifest"`
}

// JobDetail is all that is known of one job.
type JobDetail struct {
	Time metav1.Time `json:"time"`
	// Explanation is what "allot explain -o json" prints.
	Explanation explain.Report `json:"explanation"`
	// Itemized is true if the explanation's flavors say all that its message does.
	Itemized bool `json:"itemized,omitempty"`
	// Job is absent for a manifest, and for a job that no queue manages.
	Job *Job `json:"job,omitempty"`
	// Pods are the first MaxRows of those that have not ended, and PodCount counts them all.
	// There are none if the caller may not list pods.
	Pods     []Pod  `json:"pods"`
	PodCount int    `json:"podCount"`
	May      Rights `json:"may"`
}

// Pod is one of a job's.
type Pod struct {
	Name   string          `json:"name"`
	PodSet string          `json:"podSet,omitempty"`
	Phase  corev1.PodPhase `json:"phase"`
	Node   string          `json:"node,omitempty"`
}
