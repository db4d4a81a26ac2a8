package v1beta1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Workload is a request for quota: sets of pods that start together. The manager makes one for each job.
//
// +genclient
// +kubebuilder:object:root=true
// +kubebuilder:deprecatedversion:warning="kueue.x-k8s.io/v1beta1 Workload is deprecated; use kueue.x-k8s.io/v1beta2"
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName={kwl,kueueworkload,kueueworkloads}
// +kubebuilder:printcolumn:name="Queue",type=string,JSONPath=".spec.queueName",description="The LocalQueue it was sent to"
// +kubebuilder:printcolumn:name="Reserved in",type=string,JSONPath=".status.admission.clusterQueue",description="The ClusterQueue whose quota it holds"
// +kubebuilder:printcolumn:name="Admitted",type=string,JSONPath=".status.conditions[?(@.type=='Admitted')].status",description="Whether it may run"
// +kubebuilder:printcolumn:name="Finished",type=string,JSONPath=".status.conditions[?(@.type=='Finished')].status",description="Whether it has ended"
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=".metadata.creationTimestamp",description="Time since it was created"
// +kubebuilder:validation:XValidation:rule="!has(self.status) || !has(self.status.admission) || (has(self.status.admission.podSetAssignments) ? size(self.status.admission.podSetAssignments) : 0) == (has(self.spec.podSets) ? size(self.spec.podSets) : 0) || !(has(self.status) && has(self.status.conditions) && self.status.conditions.exists(c, c.type == 'QuotaReserved' && c.status == 'True'))",fieldPath=".status.admission.podSetAssignments",message="give exactly one assignment for each pod set"
// +kubebuilder:validation:XValidation:rule="(has(self.spec.queueName) ? has(oldSelf.spec.queueName) && self.spec.queueName == oldSelf.spec.queueName : !has(oldSelf.spec.queueName)) || !(has(oldSelf.status) && has(oldSelf.status.conditions) && oldSelf.status.conditions.exists(c, c.type == 'QuotaReserved' && c.status == 'True') && has(self.status) && has(self.status.conditions) && self.status.conditions.exists(c, c.type == 'QuotaReserved' && c.status == 'True'))",fieldPath=".spec.queueName",message="immutable while quota is reserved; set spec.active to false and wait for the release"
// +kubebuilder:validation:XValidation:rule="(has(self.spec.maximumExecutionTimeSeconds) ? has(oldSelf.spec.maximumExecutionTimeSeconds) && self.spec.maximumExecutionTimeSeconds == oldSelf.spec.maximumExecutionTimeSeconds : !has(oldSelf.spec.maximumExecutionTimeSeconds)) || !(has(oldSelf.status) && has(oldSelf.status.conditions) && oldSelf.status.conditions.exists(c, c.type == 'Admitted' && c.status == 'True') && has(self.status) && has(self.status.conditions) && self.status.conditions.exists(c, c.type == 'Admitted' && c.status == 'True'))",fieldPath=".spec.maximumExecutionTimeSeconds",message="immutable while admitted; set spec.active to false and wait for the release"
// +kubebuilder:validation:XValidation:rule="(has(self.spec.priorityClassSource) ? self.spec.priorityClassSource : \"\") == (has(oldSelf.spec.priorityClassSource) ? oldSelf.spec.priorityClassSource : \"\") && (has(self.spec.priorityClassSource) && self.spec.priorityClassSource == 'kueue.x-k8s.io/workloadpriorityclass' ? has(self.spec.priorityClassName) == has(oldSelf.spec.priorityClassName) : (has(self.spec.priorityClassName) ? has(oldSelf.spec.priorityClassName) && self.spec.priorityClassName == oldSelf.spec.priorityClassName : !has(oldSelf.spec.priorityClassName))) || !(has(oldSelf.status) && has(oldSelf.status.conditions) && oldSelf.status.conditions.exists(c, c.type == 'QuotaReserved' && c.status == 'True'))",fieldPath=".spec.priorityClassName",message="while quota is reserved, only the name of a WorkloadPriorityClass can change, and not priorityClassSource; edit spec.priority instead"
type Workload struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec is the desired state.
	// +required
	Spec WorkloadSpec `json:"spec"`
	// status is the state last observed.
	Status WorkloadStatus `json:"status,omitempty"`
}

// WorkloadList is a list of Workload objects.
//
// +kubebuilder:object:root=true
type WorkloadList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Workload `json:"items"`
}

// The values of priorityClassSource.
const (
	WorkloadPriorityClassSource = "kueue.x-k8s.io/workloadpriorityclass"
	PodPriorityClassSource      = "scheduling.k8s.io/priorityclass"
)

// WorkloadSpec is what a Workload asks for.
//
// +kubebuilder:validation:XValidation:rule="!has(self.priorityClassName) || has(self.priority)",fieldPath=".priority",message="set priority to the value of the class in priorityClassName"
type WorkloadSpec struct {
	// podSets are the groups of like pods. While quota is reserved, the only change allowed is a lower count.
	// +required
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=18
	PodSets []PodSet `json:"podSets"`

	// queueName is the LocalQueue, in the same namespace. It cannot change while quota is reserved.
	QueueName LocalQueueName `json:"queueName,omitempty"`

	// priorityClassName is the class that priority came from. It is stored only with a priorityClassSource.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	PriorityClassName string `json:"priorityClassName,omitempty"`

	// priorityClassSource says whether priorityClassName is a WorkloadPriorityClass or a pod PriorityClass.
	// +kubebuilder:default=""
	// +kubebuilder:validation:Enum=kueue.x-k8s.io/workloadpriorityclass;scheduling.k8s.io/priorityclass;""
	PriorityClassSource string `json:"priorityClassSource,omitempty"`

	// priority orders Workloads, highest first, and decides who may preempt whom. Absent counts as 0.
	Priority *int32 `json:"priority,omitempty"`

	// active can be set to false to evict the Workload and keep it out of the queue.
	// +kubebuilder:default=true
	Active *bool `json:"active,omitempty"`

	// maximumExecutionTimeSeconds deactivates the Workload once it has been admitted this long in total.
	// +kubebuilder:validation:Minimum=1
	MaximumExecutionTimeSeconds *int32 `json:"maximumExecutionTimeSeconds,omitempty"`
}

// PodSet is a number of pods with one template.
//
// +kubebuilder:validation:XValidation:rule="!has(self.minCount) || self.minCount <= self.count",fieldPath=".minCount",message="must not exceed count"
type PodSet struct {
	// name is unique within the Workload.
	// +kubebuilder:default=main
	Name PodSetReference `json:"name,omitempty"`

	// template is a core/v1 PodTemplateSpec; see "kubectl explain podtemplate.template". Its requests
	// are what each pod is charged. It is stored whole, and checked by the webhook instead of this schema.
	// +required
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	// +structType=atomic
	Template corev1.PodTemplateSpec `json:"template"`

	// count is the number of pods.
	// +required
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=0
	Count int32 `json:"count"`

	// minCount lets the Workload start with as few as this many pods when count does not fit. At most
	// one pod set may have it.
	// +kubebuilder:validation:Minimum=1
	MinCount *int32 `json:"minCount,omitempty"`

	// topologyRequest says how close together the pods must be.
	TopologyRequest *PodSetTopologyRequest `json:"topologyRequest,omitempty"`
}

// PodSetTopologyRequest says how close together a pod set's pods must be. A level is named by its node label.
type PodSetTopologyRequest struct {
	// required is a level of which one domain must hold all the pods.
	Required *string `json:"required,omitempty"`

	// preferred is a level of which one domain should hold all the pods. Wider levels are tried next.
	Preferred *string `json:"preferred,omitempty"`

	// unconstrained places the pods wherever there is room.
	Unconstrained *bool `json:"unconstrained,omitempty"`

	// podIndexLabel is the pod label that holds a pod's rank.
	PodIndexLabel *string `json:"podIndexLabel,omitempty"`

	// subGroupIndexLabel is the pod label that holds the rank of a pod's group, such as a replicated Job.
	SubGroupIndexLabel *string `json:"subGroupIndexLabel,omitempty"`

	// subGroupCount is the number of such groups.
	SubGroupCount *int32 `json:"subGroupCount,omitempty"`

	// podSetGroupName is shared by pod sets that take the same flavor and domain.
	PodSetGroupName *string `json:"podSetGroupName,omitempty"`

	// podSetSliceRequiredTopology is a level of which one domain must hold each slice. It needs podSetSliceSize.
	PodSetSliceRequiredTopology *string `json:"podSetSliceRequiredTopology,omitempty"`

	// podSetSliceSize is the number of pods in a slice. It needs podSetSliceRequiredTopology.
	PodSetSliceSize *int32 `json:"podSetSliceSize,omitempty"`
}
