package v1beta2

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// LocalQueue is a namespace's way into a ClusterQueue. Jobs name it in their queue-name label.
//
// +genclient
// +kubebuilder:object:root=true
// +kubebuilder:storageversion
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

// LocalQueueSpec says where a LocalQueue's Workloads go.
type LocalQueueSpec struct {
	// clusterQueue is the ClusterQueue whose quota the Workloads use. It is immutable.
	ClusterQueue ClusterQueueReference `json:"clusterQueue,omitempty"`

	// stopPolicy pauses the queue. Hold admits nothing new and lets admitted Workloads finish.
	// HoldAndDrain evicts those too.
	// +kubebuilder:default=None
	StopPolicy *StopPolicy `json:"stopPolicy,omitempty"`

	// fairSharing weighs this queue against the ClusterQueue's others, under admission fair sharing.
	FairSharing *FairSharing `json:"fairSharing,omitempty"`
}

// LocalQueueStatus is what a LocalQueue holds and has waiting.
type LocalQueueStatus struct {
	// conditions has Active, which says whether the queue admits Workloads and if not, why.
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=16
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

	// flavorsUsage is the quota held by admitted Workloads.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=64
	FlavorsUsage []LocalQueueFlavorUsage `json:"flavorsUsage,omitempty"`

	// fairSharing is the queue's past usage, under admission fair sharing.
	FairSharing *LocalQueueFairSharingStatus `json:"fairSharing,omitempty"`
}

// LocalQueueFlavorUsage is how much of one flavor a LocalQueue holds.
type LocalQueueFlavorUsage struct {
	// name is the ResourceFlavor.
	// +required
	Name ResourceFlavorReference `json:"name"`

	// resources has an entry for every resource with quota in the flavor.
	// +required
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=64
	Resources []LocalQueueResourceUsage `json:"resources"`
}

// LocalQueueResourceUsage is how much of one resource a LocalQueue holds.
type LocalQueueResourceUsage struct {
	// name is the resource.
	// +required
	Name corev1.ResourceName `json:"name"`

	// total is the amount held.
	Total resource.Quantity `json:"total,omitempty"`
}

// LocalQueueFairSharingStatus is a LocalQueue's standing under admission fair sharing.
type LocalQueueFairSharingStatus struct {
	// weightedShare is always 0 on a LocalQueue.
	// +required
	WeightedShare int64 `json:"weightedShare"`

	// admissionFairSharingStatus is the queue's past usage.
	AdmissionFairSharingStatus *LocalQueueAdmissionFairSharingStatus `json:"admissionFairSharingStatus,omitempty"`
}

// LocalQueueAdmissionFairSharingStatus is a record of past usage that fades with time.
type LocalQueueAdmissionFairSharingStatus struct {
	// consumedResources is the moving average of usage.
	// +required
	ConsumedResources corev1.ResourceList `json:"consumedResources"`

	// lastUpdate is when the average was last sampled.
	// +required
	LastUpdate metav1.Time `json:"lastUpdate"`
}
