package v1beta2

// QueueingStrategy says whether a Workload that does not fit holds up those behind it.
//
// +kubebuilder:validation:Enum=StrictFIFO;BestEffortFIFO
type QueueingStrategy string

// The queueing strategies.
const (
	StrictFIFO     QueueingStrategy = "StrictFIFO"
	BestEffortFIFO QueueingStrategy = "BestEffortFIFO"
)

// StopPolicy says whether a queue is paused, and whether its Workloads keep running.
//
// +kubebuilder:validation:Enum=None;Hold;HoldAndDrain
type StopPolicy string

// The stop policies.
const (
	None         StopPolicy = "None"
	Hold         StopPolicy = "Hold"
	HoldAndDrain StopPolicy = "HoldAndDrain"
)

// FlavorFungibilityPolicy says whether the search for a flavor may end at the present one.
type FlavorFungibilityPolicy string

// The flavor fungibility policies.
const (
	MayStopSearch FlavorFungibilityPolicy = "MayStopSearch"
	TryNextFlavor FlavorFungibilityPolicy = "TryNextFlavor"
)

// FlavorFungibilityPreference ranks a flavor that needs borrowing against one that needs preemption.
//
// +kubebuilder:validation:Enum=BorrowingOverPreemption;PreemptionOverBorrowing
type FlavorFungibilityPreference string

// The flavor fungibility preferences.
const (
	BorrowingOverPreemption FlavorFungibilityPreference = "BorrowingOverPreemption"
	PreemptionOverBorrowing FlavorFungibilityPreference = "PreemptionOverBorrowing"
)

// FlavorFungibility steers the search through a resource group's flavors.
//
// +kubebuilder:validation:XValidation:rule="!has(self.preference) || self.whenCanBorrow == 'TryNextFlavor' && self.whenCanPreempt == 'TryNextFlavor'",fieldPath=".preference",message="set both whenCanBorrow and whenCanPreempt to TryNextFlavor, or remove preference"
type FlavorFungibility struct {
	// whenCanBorrow applies to a flavor that fits only by borrowing. MayStopSearch takes it;
	// TryNextFlavor looks for a better one first.
	// +kubebuilder:validation:Enum=MayStopSearch;TryNextFlavor
	// +kubebuilder:default=MayStopSearch
	WhenCanBorrow FlavorFungibilityPolicy `json:"whenCanBorrow,omitempty"`

	// whenCanPreempt applies to a flavor that fits only by preempting. MayStopSearch takes it;
	// TryNextFlavor looks for a better one first.
	// +kubebuilder:validation:Enum=MayStopSearch;TryNextFlavor
	// +kubebuilder:default=TryNextFlavor
	WhenCanPreempt FlavorFungibilityPolicy `json:"whenCanPreempt,omitempty"`

	// preference chooses between borrowing and preempting when every flavor needs one or the other.
	// It needs both policies to be TryNextFlavor.
	Preference *FlavorFungibilityPreference `json:"preference,omitempty"`
}

// PreemptionPolicy says which Workloads a waiting one may evict.
type PreemptionPolicy string

// The preemption policies.
const (
	PreemptionPolicyNever                     PreemptionPolicy = "Never"
	PreemptionPolicyAny                       PreemptionPolicy = "Any"
	PreemptionPolicyLowerPriority             PreemptionPolicy = "LowerPriority"
	PreemptionPolicyLowerOrNewerEqualPriority PreemptionPolicy = "LowerOrNewerEqualPriority"
)

// ClusterQueuePreemption says whom a ClusterQueue's waiting Workloads may evict.
//
// +kubebuilder:validation:XValidation:rule="self.reclaimWithinCohort != 'Never' || !has(self.borrowWithinCohort) || self.borrowWithinCohort.policy == 'Never'",fieldPath=".borrowWithinCohort.policy",message="set reclaimWithinCohort to LowerPriority or Any, or set this policy to Never"
type ClusterQueuePreemption struct {
	// reclaimWithinCohort lets a Workload that fits its queue's nominal quota evict Workloads of
	// queues that are borrowing: Never, those of LowerPriority, or Any.
	// +kubebuilder:validation:Enum=Never;LowerPriority;Any
	// +kubebuilder:default=Never
	ReclaimWithinCohort PreemptionPolicy `json:"reclaimWithinCohort,omitempty"`

	// borrowWithinCohort lets a Workload evict from other queues even though it must borrow itself.
	// +kubebuilder:default={}
	BorrowWithinCohort *BorrowWithinCohort `json:"borrowWithinCohort,omitempty"`

	// withinClusterQueue lets a Workload evict others of its own queue: Never, those of LowerPriority,
	// or with LowerOrNewerEqualPriority also newer ones of the same priority.
	// +kubebuilder:validation:Enum=Never;LowerPriority;LowerOrNewerEqualPriority
	// +kubebuilder:default=Never
	WithinClusterQueue PreemptionPolicy `json:"withinClusterQueue,omitempty"`
}

// BorrowWithinCohortPolicy says whether a borrowing Workload may evict from other queues.
//
// +kubebuilder:validation:Enum=Never;LowerPriority
type BorrowWithinCohortPolicy string

// The policies for preempting while borrowing.
const (
	BorrowWithinCohortPolicyNever         BorrowWithinCohortPolicy = "Never"
	BorrowWithinCohortPolicyLowerPriority BorrowWithinCohortPolicy = "LowerPriority"
)

// BorrowWithinCohort governs preemption by Workloads that borrow.
type BorrowWithinCohort struct {
	// policy is Never, or LowerPriority to evict lower-priority Workloads of other borrowing queues.
	// LowerPriority needs a reclaimWithinCohort other than Never.
	// +kubebuilder:default=Never
	Policy BorrowWithinCohortPolicy `json:"policy,omitempty"`

	// maxPriorityThreshold is the highest priority that may be evicted in this way.
	MaxPriorityThreshold *int32 `json:"maxPriorityThreshold,omitempty"`
}

// AdmissionChecksStrategy says which admission checks apply to which flavors.
type AdmissionChecksStrategy struct {
	// admissionChecks has one rule for each check.
	// +required
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=64
	AdmissionChecks []AdmissionCheckStrategyRule `json:"admissionChecks"`
}

// AdmissionCheckStrategyRule applies one admission check.
type AdmissionCheckStrategyRule struct {
	// name is the AdmissionCheck.
	// +required
	Name AdmissionCheckReference `json:"name"`

	// onFlavors limits the check to Workloads given one of these of the queue's flavors. Empty means all.
	// +listType=set
	// +kubebuilder:validation:MaxItems=64
	OnFlavors []ResourceFlavorReference `json:"onFlavors,omitempty"`
}

// AdmissionMode says whether past usage affects the order of admission.
type AdmissionMode string

// The admission modes.
const (
	UsageBasedAdmissionFairSharing AdmissionMode = "UsageBasedAdmissionFairSharing"
	NoAdmissionFairSharing         AdmissionMode = "NoAdmissionFairSharing"
)

// AdmissionScope configures fairness between the LocalQueues of one ClusterQueue.
type AdmissionScope struct {
	// admissionMode is UsageBasedAdmissionFairSharing to serve first the LocalQueues that have used
	// least, or NoAdmissionFairSharing.
	// +required
	// +kubebuilder:validation:Enum=UsageBasedAdmissionFairSharing;NoAdmissionFairSharing
	AdmissionMode AdmissionMode `json:"admissionMode"`
}

// ConcurrentAdmissionPolicy describes admission on several flavors at once.
type ConcurrentAdmissionPolicy struct {
	// migration says whether an admitted Workload moves to a better flavor.
	// +required
	Migration ConcurrentAdmissionMigration `json:"migration"`
}

// ConcurrentAdmissionMigrationMode says whether an admitted Workload keeps trying better flavors.
//
// +kubebuilder:validation:Enum=TryPreferredFlavors;RetainFirstAdmission
type ConcurrentAdmissionMigrationMode string

// The migration modes.
const (
	ConcurrentAdmissionTryPreferredFlavors  ConcurrentAdmissionMigrationMode = "TryPreferredFlavors"
	ConcurrentAdmissionRetainFirstAdmission ConcurrentAdmissionMigrationMode = "RetainFirstAdmission"
)

// ConcurrentAdmissionMigration describes moves between flavors.
type ConcurrentAdmissionMigration struct {
	// mode is TryPreferredFlavors or RetainFirstAdmission.
	// +required
	Mode ConcurrentAdmissionMigrationMode `json:"mode"`

	// constraints limits the flavors worth moving to.
	Constraints *ConcurrentAdmissionConstraints `json:"constraints,omitempty"`
}

// ConcurrentAdmissionConstraints limits moves between flavors.
type ConcurrentAdmissionConstraints struct {
	// lastAcceptableFlavorName is the least preferred flavor worth moving to.
	LastAcceptableFlavorName *ResourceFlavorReference `json:"lastAcceptableFlavorName,omitempty"`
}
