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
	Started   []Job    `json:"started,omitempty"`
	Evicted   []Job    `json:"evicted,omitempty"`
	Deleted   []Job    `json:"deleted,omitempty"`
	Waiting   []Job    `json:"waiting,omitempty"`
	Blocked   []Job    `json:"blocked,omitempty"`
	NeverFit  []Job    `json:"neverFit,omitempty"`
	OverQuota []Excess `json:"overQuota,omitempty"`
	// OverLimit and MovedUp are only for the queues whose QueuePolicy would change.
	OverLimit []UserExcess `json:"overLimit,omitempty"`
	MovedUp   []Move       `json:"movedUp,omitempty"`
	Inactive  []Inactive   `json:"inactive,omitempty"`
	Notes     []string     `json:"notes,omitempty"`
}

// Job is one that the change concerns.
type Job struct {
	Job          snapshot.Ref        `json:"job"`
	User         string              `json:"user,omitempty"`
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

// UserExcess is what a user would hold beyond their limit.
type UserExcess struct {
	User         string              `json:"user"`
	ClusterQueue string              `json:"clusterQueue"`
	Resource     corev1.ResourceName `json:"resource"`
	Held         resource.Quantity   `json:"held"`
	Limit        resource.Quantity   `json:"limit"`
}

// Move is a waiting job that would pass others. Places count from 1, among the jobs that wait in the ClusterQueue.
type Move struct {
	Job          snapshot.Ref `json:"job"`
	User         string       `json:"user"`
	ClusterQueue string       `json:"clusterQueue"`
	From         int          `json:"from"`
	To           int          `json:"to"`
}

// Inactive is a queue that would admit nothing.
type Inactive struct {
	ClusterQueue string `json:"clusterQueue"`
	Reason       string `json:"reason"`
	Message      string `json:"message"`
}
