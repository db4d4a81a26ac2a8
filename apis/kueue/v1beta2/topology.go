package v1beta2

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Topology is a hierarchy of nodes, such as blocks, racks and hosts, told apart by node labels.
//
// +genclient
// +genclient:nonNamespaced
// +kubebuilder:object:root=true
// +kubebuilder:storageversion
// +kubebuilder:resource:scope=Cluster,shortName=topo
type Topology struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec is the desired state.
	// +required
	Spec TopologySpec `json:"spec"`
}

// TopologyList is a list of Topology objects.
//
// +kubebuilder:object:root=true
type TopologyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Topology `json:"items"`
}

// TopologySpec lists the levels of a hierarchy.
type TopologySpec struct {
	// levels run from the widest to the narrowest. They are immutable.
	// +required
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="immutable; create another Topology"
	// +kubebuilder:validation:XValidation:rule="self.all(a, self.exists_one(b, a.nodeLabel == b.nodeLabel))",message="list each nodeLabel once"
	// +kubebuilder:validation:XValidation:rule="!self.exists(l, l.nodeLabel == 'kubernetes.io/hostname') || self[size(self) - 1].nodeLabel == 'kubernetes.io/hostname'",message="move kubernetes.io/hostname to the end; no level is narrower than a node"
	Levels []TopologyLevel `json:"levels"`
}

// TopologyLevel is one level of a hierarchy.
type TopologyLevel struct {
	// nodeLabel is the label whose value says which domain of this level a node is in.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=316
	// +kubebuilder:validation:Pattern=`^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$`
	NodeLabel string `json:"nodeLabel"`
}
