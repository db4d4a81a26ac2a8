package v1beta1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// LocalQueue is a namespace's way into a ClusterQueue. Jobs name it in their queue-name label.
//
// +genclient
// +kubebuilder:object:root=true
// +kubebuilder:deprecatedversion:warning="kueue.x-k8s.io/v1beta1 LocalQueue is deprecated; use kueue.x-k8s.io/v1beta2"
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName={queue,queues,lq}
// +kubebuilder:printcolumn:name="ClusterQueue",type=string,JSONPath=".spec.clusterQueue",description="The ClusterQueue it feeds"
// +kubebuilder:printcolumn:name="Pending Workloads",type=integer,JSONPath=".status.pendingWorkloads",description="Workloads waiting for quota"
// +kubebuilder:printcolumn:name="Admitted Workloads",type=integer,JSONPath=".status.admittedWorkloads",description="Workloads admitted and not finished"
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.spec) || !has(oldSelf.spec.clusterQueue) || has(self.spec) && has(self.spec.clusterQueue) && self.spec.clusterQueue == oldSelf.spec.clusterQueue",fieldPath=".spec.clusterQueue",message="immutable; delete the LocalQueue and create it again"
type LocalQueue struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec is the desired state.
	Spec LocalQueueSpec `json:"spec,omitempty"`
	// status is the state last observed.
	Status LocalQueueStatus `json:"status,omitempty"`
}

// LocalQueueList is a list of LocalQueue objects.
//
// +kubebuilder:object:root=true
type LocalQueueList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []LocalQueue `json:"items"`
}

// LocalQueueStatus is what a LocalQueue holds and has waiting.
type LocalQueueStatus struct {
	// conditions has Active, which says whether the queue admits Workloads and if not, why.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty" patchStrategy:"merge" patchMergeKey:"type"`

	// pendingWorkloads counts the Workloads that wait for quota.
	PendingWorkloads int32 `json:"pendingWorkloads"`

	// reservingWorkloads counts the Workloads that hold quota, admitted ones included.
	ReservingWorkloads int32 `json:"reservingWorkloads"`

	// admittedWorkloads counts the Workloads that are admitted and not finished.
	AdmittedWorkloads int32 `json:"admittedWorkloads"`

	// flavorsReservation is the quota held by Workloads, whether or not they are admitted yet.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=64
	FlavorsReservation []LocalQueueFlavorUsage `json:"flavorsReservation,omitempty"`

	// flavorUsage is the quota held by admitted Workloads.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=64
	FlavorUsage []LocalQueueFlavorUsage `json:"flavorUsage,omitempty"`

	// flavors is not stored.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=64
	Flavors []LocalQueueFlavorStatus `json:"flavors,omitempty"`

	// fairSharing is the queue's past usage, under admission fair sharing.
	FairSharing *FairSharingStatus `json:"fairSharing,omitempty"`
}

// LocalQueueFlavorStatus describes a flavor that a LocalQueue can use.
type LocalQueueFlavorStatus struct {
	// name is the ResourceFlavor.
	// +required
	Name ResourceFlavorReference `json:"name"`

	// resources are those with quota in the flavor.
	// +listType=set
	// +kubebuilder:validation:MaxItems=64
	Resources []corev1.ResourceName `json:"resources,omitempty"`

	// nodeLabels are the labels of the flavor's nodes.
	// +mapType=atomic
	// +kubebuilder:validation:MaxProperties=8
	NodeLabels map[string]string `json:"nodeLabels,omitempty"`

	// nodeTaints are the taints of the flavor's nodes.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=8
	NodeTaints []corev1.Taint `json:"nodeTaints,omitempty"`

	// topology is the flavor's Topology.
	Topology *TopologyInfo `json:"topology,omitempty"`
}

// TopologyInfo describes a Topology.
type TopologyInfo struct {
	// name is the Topology.
	// +required
	Name TopologyReference `json:"name"`

	// levels are its node labels, widest first.
	// +required
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	Levels []string `json:"levels"`
}
