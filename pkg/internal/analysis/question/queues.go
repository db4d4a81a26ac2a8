package question

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	"allot.dev/allot/pkg/internal/analysis/lint"
	"allot.dev/allot/pkg/internal/analysis/overview"
	"allot.dev/allot/pkg/internal/engine/model"
)

// QueueQuery asks about a ClusterQueue. The caller must be able to list ClusterQueues, or see a namespace that has a
// LocalQueue for it.
type QueueQuery struct {
	// Name is the ClusterQueue's or, with a Namespace, that of a LocalQueue which leads to it.
	Name      string `json:"name"`
	Namespace string `json:"namespace,omitempty"`
	// Timeline asks for Queue.Timeline too.
	Timeline bool `json:"timeline,omitempty"`
}

// Queue says who holds a ClusterQueue's quota, who waits for it, and why.
type Queue struct {
	Time metav1.Time `json:"time"`
	// Summary is its line of "allot queues".
	Summary overview.Queue `json:"summary"`
	// Message says in one line why its jobs wait, or that none does.
	Message string `json:"message"`
	// Strategy is StrictFIFO, BestEffortFIFO or Backfill.
	Strategy string `json:"strategy"`
	// Policy has only the overrides of users whom the caller may see.
	Policy  *allot.QueuePolicySpec `json:"policy,omitempty"`
	Budgets []Budget               `json:"budgets"`
	// Borrowers are the other queues of its cohort tree that use more than their own quota.
	Borrowers []Borrower `json:"borrowers"`
	// Users are in the order of their first jobs in line, and then by name. So the first, if it waits, is next.
	Users []User `json:"users"`
	// Holders and Line have the first DefaultRows of the jobs that hold quota, largest first, and of those that wait.
	Holders []Entry `json:"holders"`
	Line    []Entry `json:"line"`
	// Timeline has at most MaxRows spans, by their start. TimelineOmits counts the jobs that are left out, for that
	// reason or because their start is unknown.
	Timeline      []Span `json:"timeline,omitempty"`
	TimelineOmits int    `json:"timelineOmits,omitempty"`
}

// Entry is a job in a queue, of any namespace.
type Entry struct {
	// Job is absent if the caller may not see it.
	Job *Identity `json:"job,omitempty"`

	State  State       `json:"state"`
	Reason model.Cause `json:"reason,omitempty"`
	// Message is absent if Job is.
	Message string `json:"message,omitempty"`
	// The rest is as in Job.
	Requests       corev1.ResourceList `json:"requests,omitempty"`
	GPUs           float64             `json:"gpus"`
	Flavors        []string            `json:"flavors,omitempty"`
	Priority       int32               `json:"priority"`
	Place          int                 `json:"place,omitempty"`
	Submitted      metav1.Time         `json:"submitted"`
	Deadline       *metav1.Time        `json:"deadline,omitempty"`
	EstimatedStart *metav1.Time        `json:"estimatedStart,omitempty"`
}

// Identity is all of an Entry that names anything.
type Identity struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	User      string `json:"user"`
	Mine      bool   `json:"mine,omitempty"`
}

// SpanType is how sure a Span is.
type SpanType string

// The types of span.
const (
	// RunningSpan is a job that holds quota.
	RunningSpan SpanType = "Running"
	// BookedSpan is a waiting job for which backfill keeps quota.
	BookedSpan SpanType = "Booked"
	// EstimatedSpan is any other waiting job.
	EstimatedSpan SpanType = "Estimated"
)

// Span is the time for which a job holds quota, or is expected to.
type Span struct {
	Type SpanType `json:"type"`
	// Entry has, for a waiting job, the flavors in which it is expected to run.
	Entry Entry       `json:"entry"`
	Start metav1.Time `json:"start"`
	// End is absent for a job that has no time limit.
	End *metav1.Time `json:"end,omitempty"`
}

// User is what one user holds and waits for in a ClusterQueue, with the jobs of all namespaces.
type User struct {
	// Name is absent unless it is the caller's, or the caller may see one of the user's jobs in this queue.
	Name string `json:"name,omitempty"`
	Mine bool   `json:"mine,omitempty"`

	Running int                 `json:"running"`
	Waiting int                 `json:"waiting"`
	Held    corev1.ResourceList `json:"held,omitempty"`
	Demand  corev1.ResourceList `json:"demand,omitempty"`
	// Place is that of their first job in line.
	Place int `json:"place,omitempty"`
	// Share is from 0 to 1 at weight 1. It is absent unless the queue's policy compares users.
	Share  *float64            `json:"share,omitempty"`
	Weight float64             `json:"weight"`
	Limits corev1.ResourceList `json:"limits,omitempty"`
}

// Budget is one of a queue's, in its present period.
type Budget struct {
	Resource corev1.ResourceName `json:"resource"`
	Flavor   string              `json:"flavor,omitempty"`
	// Hours and Used are in cores, bytes or whole units, times hours.
	Hours  float64      `json:"hours"`
	Used   float64      `json:"used"`
	Period model.Period `json:"period"`
	Renews metav1.Time  `json:"renews"`
	// Hold is true if nothing that uses the resource is admitted once it is spent.
	Hold    bool   `json:"hold"`
	Message string `json:"message"`
}

// Borrower is what a ClusterQueue uses beyond its own quota of one resource in one flavor.
type Borrower struct {
	// ClusterQueue is absent for the sum of those that the caller may not see.
	ClusterQueue string              `json:"clusterQueue,omitempty"`
	Flavor       string              `json:"flavor"`
	Resource     corev1.ResourceName `json:"resource"`
	Borrowed     resource.Quantity   `json:"borrowed"`
}

// ClusterQuery asks who has what.
type ClusterQuery struct {
	// Resources is empty for all.
	Resources []corev1.ResourceName `json:"resources,omitempty"`
	// Findings asks for Cluster.Findings too.
	Findings bool `json:"findings,omitempty"`
}

// Cluster has the ClusterQueues that the caller may ask about, and the cohorts above them.
type Cluster struct {
	Time metav1.Time `json:"time"`
	// Overview is what "allot queues -o json" prints.
	Overview overview.Report `json:"overview"`
	// HiddenQueues counts the other ClusterQueues of those cohorts.
	HiddenQueues int `json:"hiddenQueues"`
	// Findings are those of "allot check" about the objects that the caller may see.
	Findings []lint.Finding `json:"findings,omitempty"`
}
