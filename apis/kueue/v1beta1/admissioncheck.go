package v1beta1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// AdmissionCheck is a test, made by another controller, that a Workload must pass after it gets quota.
//
// +genclient
// +genclient:nonNamespaced
// +kubebuilder:object:root=true
// +kubebuilder:deprecatedversion:warning="kueue.x-k8s.io/v1beta1 AdmissionCheck is deprecated; use kueue.x-k8s.io/v1beta2"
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
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="immutable; create another AdmissionCheck"
	ControllerName string `json:"controllerName"`

	// retryDelayMinutes has no effect, and is not stored.
	// +kubebuilder:default=15
	RetryDelayMinutes *int64 `json:"retryDelayMinutes,omitempty"`

	// parameters refers to an object that configures the check.
	Parameters *AdmissionCheckParametersReference `json:"parameters,omitempty"`
}

// AdmissionCheckStatus is written by the check's controller.
type AdmissionCheckStatus struct {
	// conditions has Active. A ClusterQueue is inactive until all its checks are active.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty" patchStrategy:"merge" patchMergeKey:"type"`
}
