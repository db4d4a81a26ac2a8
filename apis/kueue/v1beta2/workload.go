package v1beta2

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The rules on Workload run on every status write, so each begins with the cheap comparison that
// usually settles it, and only then searches the conditions.

// Workload is a request for quota: sets of pods that start together. The manager makes one for each job.
//
// +genclient
// +kubebuilder:object:root=true
// +kubebuilder:storageversion
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName={kwl,kueueworkload,kueueworkloads}
// +kubebuilder:printcolumn:name="Queue",type=string,JSONPath=".spec.queueName",description="The LocalQueue it was sent to"
// +kubebuilder:printcolumn:name="Reserved in",type=string,JSONPath=".status.admission.clusterQueue",description="The ClusterQueue whose quota it holds"
// +kubebuilder:printcolumn:name="Admitted",type=string,JSONPath=".status.conditions[?(@.type=='Admitted')].status",description="Whether it may run"
// +kubebuilder:printcolumn:name="Finished",type=string,JSONPath=".status.conditions[?(@.type=='Finished')].status",description="Whether it has ended"
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=".metadata.creationTimestamp",description="Time since it was created"
// +kubebuilder:selectablefield:JSONPath=".status.admission.clusterQueue"
// +kubebuilder:validation:XValidation:rule="!has(self.status) || !has(self.status.admission) || (has(self.status.admission.podSetAssignments) ? size(self.status.admission.podSetAssignments) : 0) == (has(self.spec.podSets) ? size(self.spec.podSets) : 0) || !(has(self.status) && has(self.status.conditions) && self.status.conditions.exists(c, c.type == 'QuotaReserved' && c.status == 'True'))",fieldPath=".status.admission.podSetAssignments",message="give exactly one assignment for each pod set"
// +kubebuilder:validation:XValidation:rule="(has(self.spec.queueName) ? has(oldSelf.spec.queueName) && self.spec.queueName == oldSelf.spec.queueName : !has(oldSelf.spec.queueName)) || !(has(oldSelf.status) && has(oldSelf.status.conditions) && oldSelf.status.conditions.exists(c, c.type == 'QuotaReserved' && c.status == 'True') && has(self.status) && has(self.status.conditions) && self.status.conditions.exists(c, c.type == 'QuotaReserved' && c.status == 'True'))",fieldPath=".spec.queueName",message="immutable while quota is reserved; set spec.active to false and wait for the release"
// +kubebuilder:validation:XValidation:rule="(has(self.spec.maximumExecutionTimeSeconds) ? has(oldSelf.spec.maximumExecutionTimeSeconds) && self.spec.maximumExecutionTimeSeconds == oldSelf.spec.maximumExecutionTimeSeconds : !has(oldSelf.spec.maximumExecutionTimeSeconds)) || !(has(oldSelf.status) && has(oldSelf.status.conditions) && oldSelf.status.conditions.exists(c, c.type == 'Admitted' && c.status == 'True') && has(self.status) && has(self.status.conditions) && self.status.conditions.exists(c, c.type == 'Admitted' && c.status == 'True'))",fieldPath=".spec.maximumExecutionTimeSeconds",message="immutable while admitted; set spec.active to false and wait for the release"
// +kubebuilder:validation:XValidation:rule="(has(oldSelf.spec.priorityClassRef) ? has(self.spec.priorityClassRef) && self.spec.priorityClassRef.kind == oldSelf.spec.priorityClassRef.kind && (self.spec.priorityClassRef.kind == 'WorkloadPriorityClass' || self.spec.priorityClassRef.name == oldSelf.spec.priorityClassRef.name) : !has(self.spec.priorityClassRef)) || !(has(oldSelf.status) && has(oldSelf.status.conditions) && oldSelf.status.conditions.exists(c, c.type == 'QuotaReserved' && c.status == 'True'))",fieldPath=".spec.priorityClassRef",message="while quota is reserved, only the name of a WorkloadPriorityClass can change; edit spec.priority instead"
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

// WorkloadSpec is what a Workload asks for.
//
// +kubebuilder:validation:XValidation:rule="!has(self.priorityClassRef) || has(self.priority)",fieldPath=".priority",message="set priority to the value of the class in priorityClassRef"
type WorkloadSpec struct {
	// podSets are the groups of like pods. While quota is reserved, the only change allowed is a lower count.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=18
	PodSets []PodSet `json:"podSets,omitempty"`

	// queueName is the LocalQueue, in the same namespace. It cannot change while quota is reserved.
	QueueName LocalQueueName `json:"queueName,omitempty"`

	// priorityClassRef is the class that priority came from.
	PriorityClassRef *PriorityClassRef `json:"priorityClassRef,omitempty"`

	// priority orders Workloads, highest first, and decides who may preempt whom. Absent counts as 0.
	Priority *int32 `json:"priority,omitempty"`

	// active can be set to false to evict the Workload and keep it out of the queue.
	// +kubebuilder:default=true
	Active *bool `json:"active,omitempty"`

	// maximumExecutionTimeSeconds deactivates the Workload once it has been admitted this long in total.
	// +kubebuilder:validation:Minimum=1
	MaximumExecutionTimeSeconds *int32 `json:"maximumExecutionTimeSeconds,omitempty"`

	// preemptionGates keep the Workload from preempting until all are open. It may start where there is room.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=8
	PreemptionGates []PreemptionGate `json:"preemptionGates,omitempty"`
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

// PriorityClassGroup is the API group of a priority class.
//
// +kubebuilder:validation:Enum=kueue.x-k8s.io;scheduling.k8s.io
type PriorityClassGroup string

// PriorityClassKind is the kind of a priority class.
//
// +kubebuilder:validation:Enum=WorkloadPriorityClass;PriorityClass
type PriorityClassKind string

// The two sorts of class that a priority can come from.
const (
	WorkloadPriorityClassGroup PriorityClassGroup = GroupName
	WorkloadPriorityClassKind  PriorityClassKind  = "WorkloadPriorityClass"
	PodPriorityClassGroup      PriorityClassGroup = "scheduling.k8s.io"
	PodPriorityClassKind       PriorityClassKind  = "PriorityClass"
)

// PriorityClassRef names a WorkloadPriorityClass or a pod PriorityClass.
//
// +kubebuilder:validation:XValidation:rule="(self.group == 'kueue.x-k8s.io') == (self.kind == 'WorkloadPriorityClass')",message="use group kueue.x-k8s.io with kind WorkloadPriorityClass, or scheduling.k8s.io with PriorityClass"
type PriorityClassRef struct {
	// group is kueue.x-k8s.io for a WorkloadPriorityClass, scheduling.k8s.io for a PriorityClass.
	// +required
	Group PriorityClassGroup `json:"group"`

	// kind is WorkloadPriorityClass or PriorityClass.
	// +required
	Kind PriorityClassKind `json:"kind"`

	// name is the class.
	// +required
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	Name string `json:"name"`
}

// NewWorkloadPriorityClassRef refers to a WorkloadPriorityClass.
func NewWorkloadPriorityClassRef(name string) *PriorityClassRef {
	return &PriorityClassRef{Group: WorkloadPriorityClassGroup, Kind: WorkloadPriorityClassKind, Name: name}
}

// NewPodPriorityClassRef refers to a scheduling.k8s.io PriorityClass.
func NewPodPriorityClassRef(name string) *PriorityClassRef {
	return &PriorityClassRef{Group: PodPriorityClassGroup, Kind: PodPriorityClassKind, Name: name}
}

// PreemptionGate is a named hold on a Workload's preemptions.
type PreemptionGate struct {
	// name identifies the gate.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`
}
