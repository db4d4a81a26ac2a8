package v1beta1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Cohort gives a cohort of ClusterQueues a parent, or quota of its own.
//
// +genclient
// +genclient:nonNamespaced
// +kubebuilder:object:root=true
// +kubebuilder:deprecatedversion:warning="kueue.x-k8s.io/v1beta1 Cohort is deprecated; use kueue.x-k8s.io/v1beta2"
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,shortName=co
type Cohort struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec is the desired state.
	Spec CohortSpec `json:"spec,omitempty"`
	// status is the state last observed.
	Status CohortStatus `json:"status,omitempty"`
}

// CohortList is a list of Cohort objects.
//
// +kubebuilder:object:root=true
type CohortList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Cohort `json:"items"`
}

// CohortStatus is a cohort's observed state.
type CohortStatus struct {
	// fairSharing is the cohort's present share, when fair sharing is on.
	FairSharing *FairSharingStatus `json:"fairSharing,omitempty"`
}
