package v1beta2

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// WorkloadStatus is what has been decided about a Workload.
//
// +kubebuilder:validation:XValidation:rule="!has(self.clusterName) || !has(oldSelf.clusterName) || self.clusterName == oldSelf.clusterName",fieldPath=".clusterName",message="cannot be changed; clear it first"
// +kubebuilder:validation:XValidation:rule="!has(self.clusterName) || !has(self.nominatedClusterNames) || size(self.nominatedClusterNames) == 0",fieldPath=".nominatedClusterNames",message="must be empty once clusterName is set"
type WorkloadStatus struct {
	// conditions follow the life cycle: QuotaReserved, Admitted, PodsReady, Evicted, Preempted,
	// Requeued and Finished. While the Workload waits, QuotaReserved says why.
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=16
	Conditions []metav1.Condition `json:"conditions,omitempty" patchStrategy:"merge" patchMergeKey:"type"`

	// admission is the quota that the Workload holds. It can be set and cleared, but not changed.
	Admission *Admission `json:"admission,omitempty"`

	// requeueState is the back-off after an eviction.
	RequeueState *RequeueState `json:"requeueState,omitempty"`

	// reclaimablePods counts the pods that are done for good, and whose quota is free again.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=18
	ReclaimablePods []ReclaimablePod `json:"reclaimablePods,omitempty"`

	// admissionChecks is the state of each check that the Workload must pass.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=8
	AdmissionChecks []AdmissionCheckState `json:"admissionChecks,omitempty"`

	// resourceRequests is what a waiting Workload would be charged, after defaults and transformations.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=18
	ResourceRequests []PodSetRequest `json:"resourceRequests,omitempty"`

	// accumulatedPastExecutionTimeSeconds is the time spent admitted before the latest eviction.
	AccumulatedPastExecutionTimeSeconds *int32 `json:"accumulatedPastExecutionTimeSeconds,omitempty"`

	// schedulingStats counts evictions.
	SchedulingStats *SchedulingStats `json:"schedulingStats,omitempty"`

	// nominatedClusterNames are the MultiKueue worker clusters that are asked to run the Workload.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=200
	// +kubebuilder:validation:items:MaxLength=256
	NominatedClusterNames []string `json:"nominatedClusterNames,omitempty"`

	// clusterName is the MultiKueue worker cluster that runs the Workload. It can be set and cleared, but not changed.
	// +kubebuilder:validation:MaxLength=256
	ClusterName *string `json:"clusterName,omitempty"`

	// unhealthyNodes are nodes of the topology assignment that need replacing.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=8
	UnhealthyNodes []UnhealthyNode `json:"unhealthyNodes,omitempty"`

	// preemptionGates is the position of each gate in spec.preemptionGates.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=8
	PreemptionGates []PreemptionGateState `json:"preemptionGates,omitempty"`
}

// Admission is a reservation of quota.
type Admission struct {
	// clusterQueue is the ClusterQueue that is charged.
	ClusterQueue ClusterQueueReference `json:"clusterQueue,omitempty"`

	// podSetAssignments has one entry for each pod set, in the same order.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=18
	PodSetAssignments []PodSetAssignment `json:"podSetAssignments,omitempty"`
}

// PodSetAssignment is the quota reserved for one pod set.
type PodSetAssignment struct {
	// name is the pod set.
	// +kubebuilder:default=main
	Name PodSetReference `json:"name,omitempty"`

	// flavors gives the flavor chosen for each resource.
	Flavors map[corev1.ResourceName]ResourceFlavorReference `json:"flavors,omitempty"`

	// resourceUsage is the charge for all the pods together. Reclaimable pods do not lower it.
	ResourceUsage corev1.ResourceList `json:"resourceUsage,omitempty"`

	// count is the number of pods admitted. Absent means the pod set's count.
	// +kubebuilder:validation:Minimum=0
	Count *int32 `json:"count,omitempty"`

	// topologyAssignment says how many pods go to each domain of the flavor's topology.
	TopologyAssignment *TopologyAssignment `json:"topologyAssignment,omitempty"`

	// delayedTopologyRequest is Pending while placement waits for an admission check, and then Ready.
	// +kubebuilder:validation:Enum=Pending;Ready
	DelayedTopologyRequest *DelayedTopologyRequestState `json:"delayedTopologyRequest,omitempty"`
}

// RequeueState is the back-off before an evicted Workload is queued again.
type RequeueState struct {
	// count is the number of times the Workload has backed off since it was last activated.
	// +kubebuilder:validation:Minimum=0
	Count *int32 `json:"count,omitempty"`

	// requeueAt is when the back-off ends.
	RequeueAt *metav1.Time `json:"requeueAt,omitempty"`
}

// ReclaimablePod counts the pods of one pod set that no longer need quota.
type ReclaimablePod struct {
	// name is the pod set.
	// +required
	Name PodSetReference `json:"name"`

	// count is the number of pods. It cannot fall while quota is reserved.
	// +required
	// +kubebuilder:validation:Minimum=0
	Count int32 `json:"count"`
}

// CheckState is the verdict of an admission check on a Workload.
//
// +kubebuilder:validation:Enum=Pending;Ready;Retry;Rejected
type CheckState string

// The verdicts of an admission check.
const (
	CheckStatePending  CheckState = "Pending"
	CheckStateReady    CheckState = "Ready"
	CheckStateRetry    CheckState = "Retry"
	CheckStateRejected CheckState = "Rejected"
)

// AdmissionCheckState is where one admission check stands on a Workload.
type AdmissionCheckState struct {
	// name is the AdmissionCheck.
	// +required
	Name AdmissionCheckReference `json:"name"`

	// state is Pending until the check decides. Ready passes it, Retry releases the quota and queues
	// the Workload again, and Rejected deactivates the Workload.
	// +required
	State CheckState `json:"state"`

	// lastTransitionTime is when state last changed.
	// +required
	LastTransitionTime metav1.Time `json:"lastTransitionTime"`

	// message explains the state. It may be empty.
	// +required
	// +kubebuilder:validation:MaxLength=32768
	Message string `json:"message"`

	// requeueAfterSeconds is how long after a Retry the Workload stays out of the queue.
	// +kubebuilder:validation:Minimum=0
	RequeueAfterSeconds *int32 `json:"requeueAfterSeconds,omitempty"`

	// retryCount is the number of times the check has asked for a Retry.
	// +kubebuilder:validation:Minimum=0
	RetryCount *int32 `json:"retryCount,omitempty"`

	// podSetUpdates are added to the pods when they start. They cannot change while state stays Ready.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=18
	PodSetUpdates []PodSetUpdate `json:"podSetUpdates,omitempty"`
}

// PodSetUpdate is what an admission check adds to the pods of one pod set.
type PodSetUpdate struct {
	// name is the pod set.
	// +required
	Name PodSetReference `json:"name"`

	// labels are added to the pods.
	Labels map[string]string `json:"labels,omitempty"`

	// annotations are added to the pods.
	Annotations map[string]string `json:"annotations,omitempty"`

	// nodeSelector is added to the pods' node selector.
	NodeSelector map[string]string `json:"nodeSelector,omitempty"`

	// tolerations are added to the pods.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=8
	// +kubebuilder:validation:XValidation:rule="self.all(t, !has(t.operator) || t.operator in ['Equal', 'Exists'])",message="set operator to Equal or Exists"
	// +kubebuilder:validation:XValidation:rule="self.all(t, has(t.key) || has(t.operator) && t.operator == 'Exists')",message="a toleration without a key needs operator Exists"
	// +kubebuilder:validation:XValidation:rule="self.all(t, !has(t.value) || !has(t.operator) || t.operator != 'Exists')",message="remove value, or set operator to Equal"
	// +kubebuilder:validation:XValidation:rule="self.all(t, !has(t.tolerationSeconds) || has(t.effect) && t.effect == 'NoExecute')",message="remove tolerationSeconds, or set effect to NoExecute"
	// +kubebuilder:validation:XValidation:rule="self.all(t, !has(t.effect) || t.effect in ['NoSchedule', 'PreferNoSchedule', 'NoExecute'])",message="set effect to NoSchedule, PreferNoSchedule or NoExecute, or leave it out"
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`
}

// PodSetRequest is what one pod set asks for.
type PodSetRequest struct {
	// name is the pod set.
	// +required
	Name PodSetReference `json:"name"`

	// resources is the total for all its pods.
	Resources corev1.ResourceList `json:"resources,omitempty"`
}

// SchedulingStats is a Workload's history in numbers.
type SchedulingStats struct {
	// evictions has a count for each reason and cause.
	// +listType=map
	// +listMapKey=reason
	// +listMapKey=underlyingCause
	// +kubebuilder:validation:MaxItems=256
	Evictions []WorkloadSchedulingStatsEviction `json:"evictions,omitempty"`
}

// EvictionUnderlyingCause refines the reason for an eviction.
//
// +kubebuilder:validation:MaxLength=316
type EvictionUnderlyingCause string

// WorkloadSchedulingStatsEviction counts the evictions of one kind.
type WorkloadSchedulingStatsEviction struct {
	// reason is the reason on the Evicted condition.
	// +required
	// +kubebuilder:validation:MaxLength=316
	Reason string `json:"reason"`

	// underlyingCause refines the reason. It may be empty.
	// +required
	UnderlyingCause EvictionUnderlyingCause `json:"underlyingCause"`

	// count is the number of evictions.
	// +required
	// +kubebuilder:validation:Minimum=0
	Count int32 `json:"count"`
}

// UnhealthyNode is an assigned node that has failed.
type UnhealthyNode struct {
	// name is the node.
	// +required
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`
}

// PreemptionGatePosition says whether a preemption gate is holding.
//
// +kubebuilder:validation:Enum=Closed;Open
type PreemptionGatePosition string

// The positions of a preemption gate.
const (
	PreemptionGatePositionClosed PreemptionGatePosition = "Closed"
	PreemptionGatePositionOpen   PreemptionGatePosition = "Open"
)

// PreemptionGateState is the position of one preemption gate.
type PreemptionGateState struct {
	// name identifies the gate.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`

	// position is Closed or Open.
	// +required
	Position PreemptionGatePosition `json:"position"`

	// lastTransitionTime is when position last changed.
	// +required
	LastTransitionTime metav1.Time `json:"lastTransitionTime"`
}
