package v1beta1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ClusterQueue is a pool of quota, with the rules by which Workloads wait for it, borrow and preempt.
//
// +genclient
// +genclient:nonNamespaced
// +kubebuilder:object:root=true
// +kubebuilder:deprecatedversion:warning="kueue.x-k8s.io/v1beta1 ClusterQueue is deprecated; use kueue.x-k8s.io/v1beta2"
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,shortName=cq
// +kubebuilder:printcolumn:name="Cohort",type=string,JSONPath=".spec.cohort",description="The cohort it lends to and borrows from"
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
// +kubebuilder:validation:XValidation:rule="has(self.cohort) || !has(self.resourceGroups) || self.resourceGroups.all(g, g.flavors.all(f, f.resources.all(r, !has(r.borrowingLimit))))",fieldPath=".resourceGroups",message="borrowingLimit needs a cohort to borrow from; set spec.cohort or remove the limit"
type ClusterQueueSpec struct {
	// resourceGroups is the queue's quota, by resource and flavor.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	ResourceGroups []ResourceGroup `json:"resourceGroups,omitempty"`

	// cohort is the cohort whose members lend each other unused quota. No Cohort object is needed.
	Cohort CohortReference `json:"cohort,omitempty"`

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

	// admissionChecks are checks that apply to all flavors. They are stored as admissionChecksStrategy,
	// and replace one that is given.
	AdmissionChecks []AdmissionCheckReference `json:"admissionChecks,omitempty"`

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
}

// Older spellings of MayStopSearch, which is what they are stored as.
const (
	Borrow  FlavorFungibilityPolicy = "Borrow"
	Preempt FlavorFungibilityPolicy = "Preempt"
)

// FlavorFungibility steers the search through a resource group's flavors.
//
// +kubebuilder:validation:XValidation:rule="!has(self.preference) || self.whenCanBorrow == 'TryNextFlavor' && self.whenCanPreempt == 'TryNextFlavor'",fieldPath=".preference",message="set both whenCanBorrow and whenCanPreempt to TryNextFlavor, or remove preference"
type FlavorFungibility struct {
	// whenCanBorrow applies to a flavor that fits only by borrowing. MayStopSearch takes it;
	// TryNextFlavor looks for a better one first.
	// +kubebuilder:validation:Enum=MayStopSearch;TryNextFlavor;Borrow
	// +kubebuilder:default=MayStopSearch
	WhenCanBorrow FlavorFungibilityPolicy `json:"whenCanBorrow,omitempty"`

	// whenCanPreempt applies to a flavor that fits only by preempting. MayStopSearch takes it;
	// TryNextFlavor looks for a better one first.
	// +kubebuilder:validation:Enum=MayStopSearch;TryNextFlavor;Preempt
	// +kubebuilder:default=TryNextFlavor
	WhenCanPreempt FlavorFungibilityPolicy `json:"whenCanPreempt,omitempty"`

	// preference chooses between borrowing and preempting when every flavor needs one or the other.
	// It needs both policies to be TryNextFlavor.
	Preference *FlavorFungibilityPreference `json:"preference,omitempty"`
}

// AdmissionChecksStrategy says which admission checks apply to which flavors.
type AdmissionChecksStrategy struct {
	// admissionChecks has one rule for each check.
	AdmissionChecks []AdmissionCheckStrategyRule `json:"admissionChecks,omitempty"`
}

// AdmissionCheckStrategyRule applies one admission check.
type AdmissionCheckStrategyRule struct {
	// name is the AdmissionCheck.
	// +required
	Name AdmissionCheckReference `json:"name"`

	// onFlavors limits the check to Workloads given one of these of the queue's flavors. Empty means all.
	OnFlavors []ResourceFlavorReference `json:"onFlavors,omitempty"`
}

// AdmissionScope configures fairness between the LocalQueues of one ClusterQueue.
type AdmissionScope struct {
	// admissionMode is UsageBasedAdmissionFairSharing to serve first the LocalQueues that have used
	// least, or NoAdmissionFairSharing.
	// +required
	AdmissionMode AdmissionMode `json:"admissionMode"`
}

// ClusterQueueStatus is what a ClusterQueue holds and has waiting.
type ClusterQueueStatus struct {
	// conditions has Active, which says whether the queue admits Workloads and if not, why.
	// +listType=map
	// +listMapKey=type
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

	// pendingWorkloadsStatus is not stored.
	PendingWorkloadsStatus *ClusterQueuePendingWorkloadsStatus `json:"pendingWorkloadsStatus,omitempty"`

	// fairSharing is the queue's present share, when fair sharing is on.
	FairSharing *FairSharingStatus `json:"fairSharing,omitempty"`
}

// ClusterQueuePendingWorkloadsStatus lists the first Workloads in a queue.
type ClusterQueuePendingWorkloadsStatus struct {
	// clusterQueuePendingWorkload is the list, in queue order.
	// +listType=atomic
	Head []ClusterQueuePendingWorkload `json:"clusterQueuePendingWorkload,omitempty"`

	// lastChangeTime is when the list last changed.
	// +required
	LastChangeTime metav1.Time `json:"lastChangeTime"`
}

// ClusterQueuePendingWorkload identifies a waiting Workload.
type ClusterQueuePendingWorkload struct {
	// name is the Workload's name.
	// +required
	Name string `json:"name"`

	// namespace is the Workload's namespace.
	// +required
	Namespace string `json:"namespace"`
}
