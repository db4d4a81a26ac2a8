package explain

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/engine/model"
)

// Verdict is the short answer.
type Verdict string

// The verdicts.
const (
	Running    Verdict = "Running"
	Waiting            = Verdict(model.Wait)
	Blocked            = Verdict(model.Blocked)
	NeverFits          = Verdict(model.NeverFits)
	NotRunning Verdict = "AdmittedButNotRunning"
	Evicted    Verdict = "Evicted"
	TimedOut   Verdict = "TimedOut"
	Finished   Verdict = "Finished"
)

// The causes that only this package gives.
const (
	noQueueLabel      model.Cause = "NoQueueLabel"
	notManaged        model.Cause = "NotManaged"
	refused           model.Cause = "Refused"
	undecided         model.Cause = "NotDecidedYet"
	podsUnschedulable model.Cause = "PodsUnschedulable"
	podsNotReady      model.Cause = "PodsNotReady"
)

// Report is the answer. Its JSON is a stable interface.
type Report struct {
	Job      snapshot.Ref `json:"job"`
	Workload string       `json:"workload,omitempty"`
	Verdict  Verdict      `json:"verdict"`
	Cause    model.Cause  `json:"cause,omitempty"`
	Message  string       `json:"message,omitempty"`
	// Since is absent for a job that has yet to be submitted.
	Since        *metav1.Time `json:"since,omitempty"`
	LocalQueue   string       `json:"localQueue,omitempty"`
	ClusterQueue string       `json:"clusterQueue,omitempty"`
	// Worker is the cluster that it has been sent to. Clusters has the answer of each, while it waits for one.
	Worker   string          `json:"cluster,omitempty"`
	Clusters []ClusterAnswer `json:"clusters,omitempty"`
	// User is whose job it is. It is absent for a job that has no Workload and has not been given a user.
	User string `json:"user,omitempty"`
	// Standing and Ageing are absent unless the queue's policy has a use for them.
	Standing *Standing `json:"standing,omitempty"`
	Ageing   *Ageing   `json:"ageing,omitempty"`
	// TimeSlice says when a running job may have to give up its turn.
	TimeSlice string `json:"timeSlice,omitempty"`
	// Position counts from 1, among the jobs that wait in the ClusterQueue.
	Position int                 `json:"position,omitempty"`
	Needs    corev1.ResourceList `json:"needs,omitempty"`
	PodSets  []PodSet            `json:"podSets,omitempty"`
	Flavors  []Flavor            `json:"flavors,omitempty"`
	Start    *Start              `json:"start,omitempty"`
	// Nodes says where they cannot give what the quota does.
	Nodes []string `json:"nodes,omitempty"`
	// Advice is what the reader can do about a job that will not start by itself.
	Advice string `json:"advice,omitempty"`
	// Budgets describes those of the queue that the job would draw on.
	Budgets []string `json:"budgets,omitempty"`
	// Eviction says why it was stopped, if it has had no quota since.
	Eviction    string       `json:"eviction,omitempty"`
	Notes       []string     `json:"notes,omitempty"`
	Suggestions []Suggestion `json:"suggestions,omitempty"`
	History     []Event      `json:"history,omitempty"`

	// Now is the time of the snapshot, from which ages count.
	Now time.Time `json:"-"`
	// Itemized is true if Flavors say all that Message does.
	Itemized bool `json:"-"`
}

// Start is an estimate: when the job would start if every other ran to its time limit and none arrived.
type Start struct {
	// By is absent if that is unknown. Unlimited then counts the jobs without a limit that are in the way.
	By        *metav1.Time `json:"by,omitempty"`
	Unlimited int          `json:"unlimited,omitempty"`
	// Fixed is true if the job waits for a time, such as a budget's next period, and not for other jobs to end.
	Fixed bool `json:"fixed,omitempty"`
	// Pending is true if the manager has yet to work it out.
	Pending bool   `json:"pending,omitempty"`
	Message string `json:"message"`
}

// Standing is how the job's user stands in its ClusterQueue, with the jobs of all namespaces.
type Standing struct {
	Held   corev1.ResourceList `json:"held"`
	Limits corev1.ResourceList `json:"limits,omitempty"`
	// Share is absent if the queue does not compare users, or if Weight is 0.
	Share   *float64 `json:"share,omitempty"`
	Weight  float64  `json:"weight"`
	Running int      `json:"running"`
	Message string   `json:"message"`
}

// Ageing is what its wait has added to the priority by which a job stands in line.
type Ageing struct {
	Added   int32  `json:"added"`
	Message string `json:"message"`
}

// PodSet is a number of like pods.
type PodSet struct {
	Name     string              `json:"name"`
	Count    int32               `json:"count"`
	Requests corev1.ResourceList `json:"requests"`
}

// Flavor is how one flavor serves the job.
type Flavor struct {
	Name      string     `json:"name"`
	Message   string     `json:"message"`
	Excluded  bool       `json:"excluded,omitempty"`
	Shortages []Shortage `json:"shortages,omitempty"`
}

// Shortage is a resource of which a flavor has too little.
type Shortage struct {
	Resource corev1.ResourceName `json:"resource"`
	Needed   resource.Quantity   `json:"needed"`
	Free     resource.Quantity   `json:"free"`
	// Maximum is the most that the queue could ever hold.
	Maximum resource.Quantity `json:"maximum"`
}

// Event is an admission, an eviction or an end.
type Event struct {
	Time    metav1.Time `json:"time"`
	Type    string      `json:"type"`
	Message string      `json:"message"`
}
