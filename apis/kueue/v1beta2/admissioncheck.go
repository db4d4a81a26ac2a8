package v1beta2

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// AdmissionCheck is a test, made by another controller, that a Workload must pass after it gets quota.
//
// +genclient
// +genclient:nonNamespaced
// +kubebuilder:object:root=true
// +kubebuilder:storageversion
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,shortName=ac
type AdmissionCheck struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec is the desired state.
	// +required
	Spec AdmissionCheckSpec `json:"spec"`
	// status is the state last observed.
	Status AdmissionCheckStatus `json:"status,omitempty"`
}

// AdmissionCheckList is a list of AdmissionCheck objects.
//
// +kubebuilder:object:root=true
type AdmissionCheckList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []AdmissionCheck `json:"items"`
}

// AdmissionCheckSpec says who makes the check.
type AdmissionCheckSpec struct {
	// controllerName identifies the controller that makes the check. It is immutable.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="immutable; create another AdmissionCheck"
	ControllerName string `json:"controllerName"`

	// parameters refers to an object that configures the check.
	Parameters *AdmissionCheckParametersReference `json:"parameters,omitempty"`
}

// AdmissionCheckParametersReference names a cluster-scoped object.
type AdmissionCheckParametersReference struct {
	// apiGroup is the object's API group.
	// +required
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	APIGroup string `json:"apiGroup"`

	// kind is the object's kind.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^(?i)[a-z]([-a-z0-9]*[a-z0-9])?$`
	Kind string `json:"kind"`

	// name is the object's name.
	// +required
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`
}

// AdmissionCheckStatus is written by the check's controller.
type AdmissionCheckStatus struct {
	// conditions has Active. A ClusterQueue is inactive until all its checks are active.
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=16
	Conditions []metav1.Condition `json:"conditions,omitempty" patchStrategy:"merge" patchMergeKey:"type"`
}
