package v1beta1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// MultiKueueConfig configures an admission check that sends Workloads to other clusters.
//
// +genclient
// +genclient:nonNamespaced
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,shortName=mkconf
type MultiKueueConfig struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec is the desired state.
	// +required
	Spec MultiKueueConfigSpec `json:"spec"`
}

// MultiKueueConfigList is a list of MultiKueueConfig objects.
//
// +kubebuilder:object:root=true
type MultiKueueConfigList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []MultiKueueConfig `json:"items"`
}

// MultiKueueConfigSpec lists the worker clusters.
type MultiKueueConfigSpec struct {
	// clusters names the MultiKueueClusters.
	// +required
	// +listType=set
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=200
	Clusters []string `json:"clusters"`
}

// MultiKueueCluster is a worker cluster that Workloads can be sent to.
//
// +genclient
// +genclient:nonNamespaced
// +kubebuilder:object:root=true
// +kubebuilder:deprecatedversion:warning="kueue.x-k8s.io/v1beta1 MultiKueueCluster is deprecated; use kueue.x-k8s.io/v1beta2"
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,shortName=mkc
// +kubebuilder:printcolumn:name="Connected",type=string,JSONPath=".status.conditions[?(@.type=='Active')].status",description="Whether the cluster can be reached"
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=".metadata.creationTimestamp",description="Time since it was created"
type MultiKueueCluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec is the desired state.
	// +required
	Spec MultiKueueClusterSpec `json:"spec"`
	// status is the state last observed.
	Status MultiKueueClusterStatus `json:"status,omitempty"`
}

// MultiKueueClusterList is a list of MultiKueueCluster objects.
//
// +kubebuilder:object:root=true
type MultiKueueClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []MultiKueueCluster `json:"items"`
}

// MultiKueueClusterSpec says how to reach a worker cluster.
type MultiKueueClusterSpec struct {
	// kubeConfig locates a kubeconfig for the cluster. Leave its location empty to use clusterProfileRef.
	// +required
	KubeConfig KubeConfig `json:"kubeConfig"`

	// clusterProfileRef names a ClusterProfile for the cluster.
	ClusterProfileRef *ClusterProfileReference `json:"clusterProfileRef,omitempty"`
}

// KubeConfig locates a kubeconfig.
type KubeConfig struct {
	// location is a file's path, or the name of a Secret in the manager's namespace with the key "kubeconfig".
	// +required
	Location string `json:"location"`

	// locationType is Secret or Path.
	// +required
	// +kubebuilder:default=Secret
	LocationType LocationType `json:"locationType,omitempty"`
}

// MultiKueueClusterStatus is the state of the connection to a worker cluster.
type MultiKueueClusterStatus struct {
	// conditions has Active, which says whether the cluster can be reached.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty" patchStrategy:"merge" patchMergeKey:"type"`
}
