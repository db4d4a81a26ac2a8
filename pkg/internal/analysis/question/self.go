package question

import (
	corev1 "k8s.io/api/core/v1"
)

// Self says who the caller is, and what they may do.
type Self struct {
	// Name is what the API server has authenticated.
	Name string `json:"name"`
	// AllNamespaces is true if they may list the Workloads of the whole cluster, and AllQueues if its ClusterQueues.
	AllNamespaces bool `json:"allNamespaces"`
	AllQueues     bool `json:"allQueues"`
	// Namespaces are those that have a LocalQueue or a job, and whose Workloads they may list, by name.
	Namespaces []Namespace `json:"namespaces"`
	// History is true if the manager keeps one.
	History bool `json:"history"`
	// Version is the manager's.
	Version string `json:"version"`
}

// Namespace is one in which the caller may see jobs.
type Namespace struct {
	Name string `json:"name"`
	// User is the user that their jobs get here. It is not their name if they are a ServiceAccount.
	User string `json:"user"`
	// May goes by batch Jobs. JobDetail has the rights over a job of any kind.
	May Rights `json:"may"`
}

// Rights are what RBAC lets the caller do to jobs.
type Rights struct {
	// Submit is the verb create, Hold is patch, and Cancel is delete.
	Submit bool `json:"submit"`
	Hold   bool `json:"hold"`
	Cancel bool `json:"cancel"`
}

// OfferQuery asks what a job of a namespace can choose from.
type OfferQuery struct {
	Namespace string `json:"namespace"`
}

// Offer is what a job can choose from. Queues and flavors are sorted by name, and classes by falling value.
type Offer struct {
	LocalQueues     []OfferedQueue  `json:"localQueues"`
	Flavors         []OfferedFlavor `json:"flavors"`
	PriorityClasses []OfferedClass  `json:"priorityClasses"`
}

// OfferedQueue is a LocalQueue.
type OfferedQueue struct {
	Name         string `json:"name"`
	ClusterQueue string `json:"clusterQueue"`
	// Inactive says why it admits nothing.
	Inactive string `json:"inactive,omitempty"`
	// Resources and Flavors are those that its ClusterQueue has quota for. Accelerators come first.
	Resources []corev1.ResourceName `json:"resources"`
	Flavors   []string              `json:"flavors"`
	// The limits are its policy's, and 0 if there is none.
	DefaultTimeLimitSeconds int64 `json:"defaultTimeLimitSeconds,omitempty"`
	MaxTimeLimitSeconds     int64 `json:"maxTimeLimitSeconds,omitempty"`
}

// OfferedFlavor is a ResourceFlavor that one of the queues has.
type OfferedFlavor struct {
	Name       string            `json:"name"`
	NodeLabels map[string]string `json:"nodeLabels,omitempty"`
	// Taints are as in "key=value:NoSchedule".
	Taints   []string `json:"taints,omitempty"`
	Topology string   `json:"topology,omitempty"`
}

// OfferedClass is a WorkloadPriorityClass.
type OfferedClass struct {
	Name        string `json:"name"`
	Value       int32  `json:"value"`
	Description string `json:"description,omitempty"`
}
