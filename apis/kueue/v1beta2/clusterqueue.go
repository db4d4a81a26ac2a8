package v1beta2

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ClusterQueue is a pool of quota, with the rules by which Workloads wait for it, borrow and preempt.
//
// +genclient
// +genclient:nonNamespaced
// +kubebuilder:object:root=true
// +kubebuilder:storageversion
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,shortName=cq
// +kubebuilder:printcolumn:name="Cohort",type=string,JSONPath=".spec.cohortName",description="The cohort it lends to and borrows from"
// +kubebuilder:printcolumn:name="Strategy",type=string,JSONPath=".spec.queueingStrategy",priority=1,description="Whether a blocked Workload holds up later ones"
// +kubebuilder:printcolumn:name="Pending Workloads",type=integer,JSONPath=".status.pendingWorkloads",description="Workloads waiting for quota"
// +kubebuilder:printcolumn:name="Admitted Workloads",type=integer,JSONPath=".status.admittedWorkloads",priority=1,description="Workloads admitted and not finished"
type ClusterQueue struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec is the desired state.
	Spec ClusterQueueSpec `json:"spec,omitempty"`
	// status is the state last observed.
	Status ClusterQueueStatus `json:"status,omitempty"`
}

// ClusterQueueList is a list of ClusterQueue objects.
//
// +kubebuilder:object:root=true
type ClusterQueueList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ClusterQueue `json:"items"`
}

// ClusterQueueSpec is a ClusterQueue's quota and policies.
//
// +kubebuilder:validation:XValidation:rule="has(self.cohortName) || !has(self.resourceGroups) || self.resourceGroups.all(g, g.flavors.all(f, f.resources.all(r, !has(r.borrowingLimit))))",fieldPath=".resourceGroups",message="borrowingLimit needs a cohort to borrow from; set spec.cohortName or remove the limit"
type ClusterQueueSpec struct {
	// resourceGroups is the queue's quota, by resource and flavor.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	ResourceGroups []ResourceGroup `json:"resourceGroups,omitempty"`

	// cohortName is the cohort whose members lend each other unused quota. No Cohort object is needed.
	CohortName CohortReference `json:"cohortName,omitempty"`

	// queueingStrategy says what happens when the first Workload, by priority and then age, does not
	// fit. Under StrictFIFO it holds up the rest. Under BestEffortFIFO later ones may pass it.
	// +kubebuilder:default=BestEffortFIFO
	QueueingStrategy QueueingStrategy `json:"queueingStrategy,omitempty"`

	// namespaceSelector picks the namespaces whose Workloads may be admitted. Leaving it out matches
	// none; {} matches all.
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`

	// flavorFungibility says whether to look at later flavors before borrowing or preempting.
	// +kubebuilder:default={}
	FlavorFungibility *FlavorFungibility `json:"flavorFungibility,omitempty"`

	// preemption says which Workloads may be evicted to make room for one of this queue's.
	// +kubebuilder:default={}
	Preemption *ClusterQueuePreemption `json:"preemption,omitempty"`

	// admissionChecksStrategy lists the checks that a Workload must pass after it gets quota.
	AdmissionChecksStrategy *AdmissionChecksStrategy `json:"admissionChecksStrategy,omitempty"`

	// stopPolicy pauses the queue. Hold admits nothing new and lets admitted Workloads finish.
	// HoldAndDrain evicts those too.
	// +kubebuilder:default=None
	StopPolicy *StopPolicy `json:"stopPolicy,omitempty"`

	// fairSharing is this queue's claim to its cohort's spare quota, when fair sharing is on.
	FairSharing *FairSharing `json:"fairSharing,omitempty"`

	// admissionScope says whether past usage orders the Workloads of different LocalQueues.
	AdmissionScope *AdmissionScope `json:"admissionScope,omitempty"`

	// concurrentAdmissionPolicy asks for a Workload to try several flavors at once. Allot does not
	// do that, so a queue that sets it is inactive. It is immutable.
	ConcurrentAdmissionPolicy *ConcurrentAdmissionPolicy `json:"concurrentAdmissionPolicy,omitempty"`
}

// ClusterQueueStatus is what a ClusterQueue holds and has waiting.
type ClusterQueueStatus struct {
	// conditions has Active, which says whether the queue admits Workloads and if not, why.
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=16
	Conditions []metav1.Condition `json:"conditions,omitempty" patchStrategy:"merge" patchMergeKey:"type"`

	// flavorsReservation is the quota held by Workloads, whether or not they are admitted yet.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=64
	FlavorsReservation []FlavorUsage `json:"flavorsReservation,omitempty"`

	// flavorsUsage is the quota held by admitted Workloads.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=64
	FlavorsUsage []FlavorUsage `json:"flavorsUsage,omitempty"`

	// pendingWorkloads counts the Workloads that wait for quota.
	PendingWorkloads int32 `json:"pendingWorkloads"`

	// reservingWorkloads counts the Workloads that hold quota, admitted ones included.
	ReservingWorkloads int32 `json:"reservingWorkloads"`

	// admittedWorkloads counts the Workloads that are admitted and not finished.
	AdmittedWorkloads int32 `json:"admittedWorkloads"`

	// fairSharing is the queue's present share, when fair sharing is on.
	FairSharing *FairSharingStatus `json:"fairSharing,omitempty"`
}

// FlavorUsage is how much of one flavor a ClusterQueue holds.
type FlavorUsage struct {
	// name is the ResourceFlavor.
	// +required
	Name ResourceFlavorReference `json:"name"`

	// resources has an entry for every resource with quota in the flavor.
	// +required
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=64
	Resources []ResourceUsage `json:"resources"`
}

// ResourceUsage is how much of one resource a ClusterQueue holds.
type ResourceUsage struct {
	// name is the resource.
	// +required
	Name corev1.ResourceName `json:"name"`

	// total is the amount held, borrowed quota included.
	Total resource.Quantity `json:"total,omitempty"`

	// borrowed is the part of total that is above the nominal quota.
	Borrowed resource.Quantity `json:"borrowed,omitempty"`
}
