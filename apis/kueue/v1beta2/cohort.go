package v1beta2

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Cohort gives a cohort of ClusterQueues a parent, or quota of its own.
//
// +genclient
// +genclient:nonNamespaced
// +kubebuilder:object:root=true
// +kubebuilder:storageversion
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

// CohortSpec is a cohort's place in the tree, and its quota.
type CohortSpec struct {
	// parentName is the cohort above this one. No Cohort object is needed for it. Queues under a
	// cycle of parents are inactive.
	ParentName CohortReference `json:"parentName,omitempty"`

	// resourceGroups is quota that the cohort's members share, on top of their own. Its borrowing and
	// lending limits bound the whole subtree, and need a parent.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	ResourceGroups []ResourceGroup `json:"resourceGroups,omitempty"`

	// fairSharing is this cohort's claim to its parent's spare quota, when fair sharing is on.
	FairSharing *FairSharing `json:"fairSharing,omitempty"`
}

// CohortStatus is a cohort's observed state.
type CohortStatus struct {
	// fairSharing is the cohort's present share, when fair sharing is on.
	FairSharing *FairSharingStatus `json:"fairSharing,omitempty"`
}
