package v1beta2

import "strings"

// ResourceFlavorReference is the name of a ResourceFlavor.
//
// +kubebuilder:validation:MaxLength=253
// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
type ResourceFlavorReference string

// ClusterQueueReference is the name of a ClusterQueue.
//
// +kubebuilder:validation:MaxLength=253
// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
type ClusterQueueReference string

// CohortReference is the name of a cohort, which need not exist as a Cohort object.
//
// +kubebuilder:validation:MaxLength=253
// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
type CohortReference string

// LocalQueueName is the name of a LocalQueue.
//
// +kubebuilder:validation:MaxLength=253
// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
type LocalQueueName string

// TopologyReference is the name of a Topology.
//
// +kubebuilder:validation:MaxLength=253
// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
type TopologyReference string

// AdmissionCheckReference is the name of an AdmissionCheck.
//
// +kubebuilder:validation:MinLength=1
// +kubebuilder:validation:MaxLength=316
type AdmissionCheckReference string

// PodSetReference is the name of one of a Workload's pod sets.
//
// +kubebuilder:validation:MaxLength=63
// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
type PodSetReference string

// DefaultPodSetName names a pod set that was given no name.
const DefaultPodSetName PodSetReference = "main"

// NewPodSetReference makes a pod set's name from a role's, such as Worker.
func NewPodSetReference(name string) PodSetReference {
	return PodSetReference(strings.ToLower(name))
}
