package v1beta1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"allot.dev/allot/apis/kueue/v1beta2"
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

	// accumulatedPastExexcutionTimeSeconds is the time spent admitted before the latest eviction. The misspelling is part of this version.
	AccumulatedPastExexcutionTimeSeconds *int32 `json:"accumulatedPastExexcutionTimeSeconds,omitempty"`

	// schedulingStats counts evictions.
	SchedulingStats *SchedulingStats `json:"schedulingStats,omitempty"`

	// nominatedClusterNames are the MultiKueue worker clusters that are asked to run the Workload.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=200
	NominatedClusterNames []string `json:"nominatedClusterNames,omitempty"`

	// clusterName is the MultiKueue worker cluster that runs the Workload. It can be set and cleared, but not changed.
	ClusterName *string `json:"clusterName,omitempty"`

	// unhealthyNodes are nodes of the topology assignment that need replacing.
	UnhealthyNodes []UnhealthyNode `json:"unhealthyNodes,omitempty"`
}

// Admission is a reservation of quota.
type Admission struct {
	// clusterQueue is the ClusterQueue that is charged.
	// +required
	ClusterQueue ClusterQueueReference `json:"clusterQueue"`

	// podSetAssignments has one entry for each pod set, in the same order.
	// +required
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=18
	PodSetAssignments []PodSetAssignment `json:"podSetAssignments"`
}

// PodSetAssignment is the quota reserved for one pod set.
type PodSetAssignment struct {
	// name is the pod set.
	// +required
	// +kubebuilder:default=main
	Name PodSetReference `json:"name,omitempty"`

	// flavors gives the flavor chosen for each resource.
	Flavors map[corev1.ResourceName]v1beta2.ResourceFlavorReference `json:"flavors,omitempty"`

	// resourceUsage is the charge for all the pods together. Reclaimable pods do not lower it.
	ResourceUsage corev1.ResourceList `json:"resourceUsage,omitempty"`

	// count is the number of pods admitted. Absent means the pod set's count.
	// +kubebuilder:validation:Minimum=0
	Count *int32 `json:"count,omitempty"`

	// topologyAssignment says how many pods go to each domain of the flavor's topology.
	TopologyAssignment *TopologyAssignment `json:"topologyAssignment,omitempty"`

	// delayedTopologyRequest is Pending while placement waits for an admission check, and then Ready.
	DelayedTopologyRequest *DelayedTopologyRequestState `json:"delayedTopologyRequest,omitempty"`
}

// TopologyAssignment is a list of domains, each with a number of pods.
type TopologyAssignment struct {
	// levels are the node labels that identify a domain, widest first.
	// +required
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	Levels []string `json:"levels"`

	// domains are the places that the pods go to, in order.
	// +required
	Domains []TopologyDomainAssignment `json:"domains"`
}

// TopologyDomainAssignment is a number of pods in one domain.
type TopologyDomainAssignment struct {
	// values identify the domain, with a label value for each level.
	// +required
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	Values []string `json:"values"`

	// count is the number of pods.
	// +required
	// +kubebuilder:validation:Minimum=1
	Count int32 `json:"count"`
}

// SchedulingStats is a Workload's history in numbers.
type SchedulingStats struct {
	// evictions has a count for each reason and cause.
	// +listType=map
	// +listMapKey=reason
	// +listMapKey=underlyingCause
	Evictions []WorkloadSchedulingStatsEviction `json:"evictions,omitempty"`
}

// UnhealthyNode is an assigned node that has failed.
type UnhealthyNode struct {
	// name is the node.
	// +required
	Name string `json:"name"`
}
