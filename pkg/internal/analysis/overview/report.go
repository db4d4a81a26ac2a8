package overview

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"allot.dev/allot/pkg/internal/analysis/snapshot"
)

// Report is the answer. Its JSON is a stable interface.
type Report struct {
	Cohorts []Cohort `json:"cohorts,omitempty"`
	// Queues are ClusterQueues or, without a manager and with rights in only one namespace, its LocalQueues.
	Queues []Queue `json:"queues"`
	// Nodes says where they cannot give what the quota does.
	Nodes []string `json:"nodes,omitempty"`
	Notes []string `json:"notes,omitempty"`

	// Now is the time of the snapshot, from which ages count.
	Now time.Time `json:"-"`
	// Resources are those that the user asked for. None stands for all.
	Resources []corev1.ResourceName `json:"-"`
}

// Cohort is an inner node of the tree.
type Cohort struct {
	Name   string `json:"name"`
	Parent string `json:"parent,omitempty"`
	// Quotas are those that it has of its own, beside its members'.
	Quotas []Pool `json:"quotas,omitempty"`
}

// Pool is a cohort's own quota of one resource in one flavor.
type Pool struct {
	Flavor   string              `json:"flavor"`
	Resource corev1.ResourceName `json:"resource"`
	Quota    resource.Quantity   `json:"quota"`
}

// Queue is a leaf of the tree.
type Queue struct {
	snapshot.Ref
	Cohort string `json:"cohort,omitempty"`
	// Inactive says why it admits nothing.
	Inactive string `json:"inactive,omitempty"`
	// Running counts the jobs that hold quota.
	Running int32 `json:"running"`
	Waiting int32 `json:"waiting"`
	// TimedOut counts the jobs that were stopped at their time limit, and do not wait.
	TimedOut int32 `json:"timedOut,omitempty"`
	// Demand is what the waiting jobs ask for in all, and Oldest is when the first of them began to wait.
	Demand  corev1.ResourceList `json:"demand,omitempty"`
	Oldest  *metav1.Time        `json:"oldest,omitempty"`
	Usage   []Usage             `json:"usage,omitempty"`
	Budgets []string            `json:"budgets,omitempty"`
}

// Usage is of one resource in one flavor. A LocalQueue has only Used; Free and Lent take all rights.
type Usage struct {
	Flavor   string              `json:"flavor"`
	Resource corev1.ResourceName `json:"resource"`
	Used     resource.Quantity   `json:"used"`
	Quota    *resource.Quantity  `json:"quota,omitempty"`
	Borrowed *resource.Quantity  `json:"borrowed,omitempty"`
	// Free includes what can be borrowed. Lent is the part of its quota that it has to wait or preempt for.
	Free *resource.Quantity `json:"free,omitempty"`
	Lent *resource.Quantity `json:"lent,omitempty"`
	// Reclaims is true if its policy lets it preempt for what is lent.
	Reclaims bool `json:"reclaims,omitempty"`
	// Unavailable is true for a quota of 0 that there is nobody to borrow from either.
	Unavailable bool `json:"unavailable,omitempty"`
}
