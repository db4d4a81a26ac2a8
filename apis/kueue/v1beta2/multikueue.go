package v1beta2

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// MultiKueueConfig configures an admission check that sends Workloads to other clusters.
//
// +genclient
// +genclient:nonNamespaced
// +kubebuilder:object:root=true
// +kubebuilder:storageversion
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
	// clusters names the MultiKueueClusters, most preferred first.
	// +required
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=200
	// +kubebuilder:validation:items:MaxLength=256
	// +kubebuilder:validation:XValidation:rule="self.all(a, self.exists_one(b, a == b))",message="list each cluster once"
	Clusters []string `json:"clusters"`

	// quotaManagement says whether the manager cluster's quota is set by hand or follows the workers'.
	QuotaManagement *MultiKueueConfigQuotaManagementMode `json:"quotaManagement,omitempty"`
}

// MultiKueueConfigQuotaManagementMode says who sets the manager cluster's quota.
//
// +kubebuilder:validation:Enum=Manual;Automated
type MultiKueueConfigQuotaManagementMode string

// The quota management modes.
const (
	QuotaManagementManual    MultiKueueConfigQuotaManagementMode = "Manual"
	QuotaManagementAutomated MultiKueueConfigQuotaManagementMode = "Automated"
)

// MultiKueueCluster is a worker cluster that Workloads can be sent to.
//
// +genclient
// +genclient:nonNamespaced
// +kubebuilder:object:root=true
// +kubebuilder:storageversion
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
	// clusterSource is where the address and credentials come from.
	// +required
	ClusterSource ClusterSource `json:"clusterSource"`
}

// ClusterSource is either a kubeconfig or a ClusterProfile.
//
// +kubebuilder:validation:XValidation:rule="has(self.kubeConfig) != has(self.clusterProfileRef)",message="set exactly one of kubeConfig and clusterProfileRef"
type ClusterSource struct {
	// kubeConfig locates a kubeconfig for the cluster.
	KubeConfig *KubeConfig `json:"kubeConfig,omitempty"`

	// clusterProfileRef names a ClusterProfile for the cluster.
	ClusterProfileRef *ClusterProfileReference `json:"clusterProfileRef,omitempty"`
}

// LocationType says where a kubeconfig is kept.
//
// +kubebuilder:validation:Enum=Secret;Path
type LocationType string

// The places where a kubeconfig can be kept.
const (
	SecretLocationType LocationType = "Secret"
	PathLocationType   LocationType = "Path"
)

// KubeConfig locates a kubeconfig.
type KubeConfig struct {
	// location is a file's path, or the name of a Secret in the manager's namespace with the key "kubeconfig".
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	Location string `json:"location"`

	// locationType is Secret or Path.
	// +kubebuilder:default=Secret
	LocationType LocationType `json:"locationType,omitempty"`
}

// ClusterProfileReference names a ClusterProfile in the manager's namespace.
type ClusterProfileReference struct {
	// name is the ClusterProfile.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	Name string `json:"name"`
}

// MultiKueueClusterStatus is the state of the connection to a worker cluster.
type MultiKueueClusterStatus struct {
	// conditions has Active, which says whether the cluster can be reached.
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=16
	Conditions []metav1.Condition `json:"conditions,omitempty" patchStrategy:"merge" patchMergeKey:"type"`
}
