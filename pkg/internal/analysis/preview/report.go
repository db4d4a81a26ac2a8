package preview

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/engine/model"
)

// Report lists only what the change would bring about. Its JSON is a stable interface.
type Report struct {
	// Started has the jobs that would get quota. One that would move to other quota is in Evicted too.
	Started   []Job      `json:"started,omitempty"`
	Evicted   []Job      `json:"evicted,omitempty"`
	Deleted   []Job      `json:"deleted,omitempty"`
	Waiting   []Job      `json:"waiting,omitempty"`
	Blocked   []Job      `json:"blocked,omitempty"`
	NeverFit  []Job      `json:"neverFit,omitempty"`
	OverQuota []Excess   `json:"overQuota,omitempty"`
	Inactive  []Inactive `json:"inactive,omitempty"`
	Notes     []string   `json:"notes,omitempty"`
}

// Job is one that the change concerns.
type Job struct {
	Job          snapshot.Ref        `json:"job"`
	ClusterQueue string              `json:"clusterQueue,omitempty"`
	Needs        corev1.ResourceList `json:"needs,omitempty"`
	Flavors      []string            `json:"flavors,omitempty"`
	Cause        model.Cause         `json:"cause,omitempty"`
	Message      string              `json:"message,omitempty"`
	// Running is true for one that would run on, but could not start again.
	Running bool `json:"running,omitempty"`
}

// Excess is what a queue would hold beyond what it may.
type Excess struct {
	ClusterQueue string              `json:"clusterQueue"`
	Flavor       string              `json:"flavor"`
	Resource     corev1.ResourceName `json:"resource"`
	Used         resource.Quantity   `json:"used"`
	Quota        resource.Quantity   `json:"quota"`
	// Allowed is its quota and what is left for it to borrow.
	Allowed resource.Quantity `json:"allowed"`
}

// Inactive is a queue that would admit nothing.
type Inactive struct {
	ClusterQueue string `json:"clusterQueue"`
	Reason       string `json:"reason"`
	Message      string `json:"message"`
}
