package v1beta2

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ResourceFlavor is a variety of node, such as one GPU model or spot capacity, that quota is given in.
//
// +genclient
// +genclient:nonNamespaced
// +kubebuilder:object:root=true
// +kubebuilder:storageversion
// +kubebuilder:resource:scope=Cluster,shortName={flavor,flavors,rf}
// +kubebuilder:validation:XValidation:rule="has(self.spec) || !has(oldSelf.spec) || !has(oldSelf.spec.topologyName)",fieldPath=".spec.topologyName",message="immutable once set; create another flavor"
type ResourceFlavor struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec is the desired state.
	Spec ResourceFlavorSpec `json:"spec,omitempty"`
}

// ResourceFlavorList is a list of ResourceFlavor objects.
//
// +kubebuilder:object:root=true
type ResourceFlavorList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ResourceFlavor `json:"items"`
}

// ResourceFlavorSpec says which nodes make up a flavor.
//
// +kubebuilder:validation:XValidation:rule="!has(self.topologyName) || has(self.nodeLabels) && size(self.nodeLabels) > 0",fieldPath=".nodeLabels",message="a flavor with a topologyName needs at least one node label"
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.topologyName) || has(self.topologyName) && self.topologyName == oldSelf.topologyName",fieldPath=".topologyName",message="immutable once set; create another flavor"
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.topologyName) || !has(oldSelf.nodeLabels) || has(self.nodeLabels) && self.nodeLabels == oldSelf.nodeLabels",fieldPath=".nodeLabels",message="immutable once topologyName is set; create another flavor"
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.topologyName) || (has(self.tolerations) ? self.tolerations : []) == (has(oldSelf.tolerations) ? oldSelf.tolerations : [])",fieldPath=".tolerations",message="immutable once topologyName is set; create another flavor"
type ResourceFlavorSpec struct {
	// nodeLabels are the labels of this flavor's nodes. A pod set can use the flavor only if its node
	// selector and affinity agree with them, and they are added to its node selector when it starts.
	// +mapType=atomic
	// +kubebuilder:validation:MaxProperties=8
	NodeLabels map[string]string `json:"nodeLabels,omitempty"`

	// nodeTaints are the taints of this flavor's nodes. A pod set can use the flavor only if it
	// tolerates those with effect NoSchedule or NoExecute.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=8
	// +kubebuilder:validation:XValidation:rule="self.all(t, t.effect in ['NoSchedule', 'PreferNoSchedule', 'NoExecute'])",message="set effect to NoSchedule, PreferNoSchedule or NoExecute"
	NodeTaints []corev1.Taint `json:"nodeTaints,omitempty"`

	// tolerations are added to the pods that start on this flavor.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=8
	// +kubebuilder:validation:XValidation:rule="self.all(t, !has(t.operator) || t.operator in ['Equal', 'Exists'])",message="set operator to Equal or Exists"
	// +kubebuilder:validation:XValidation:rule="self.all(t, has(t.key) || has(t.operator) && t.operator == 'Exists')",message="a toleration without a key needs operator Exists"
	// +kubebuilder:validation:XValidation:rule="self.all(t, !has(t.value) || !has(t.operator) || t.operator != 'Exists')",message="remove value, or set operator to Equal"
	// +kubebuilder:validation:XValidation:rule="self.all(t, !has(t.tolerationSeconds) || has(t.effect) && t.effect == 'NoExecute')",message="remove tolerationSeconds, or set effect to NoExecute"
	// +kubebuilder:validation:XValidation:rule="self.all(t, !has(t.effect) || t.effect in ['NoSchedule', 'PreferNoSchedule', 'NoExecute'])",message="set effect to NoSchedule, PreferNoSchedule or NoExecute, or leave it out"
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`

	// topologyName names the Topology that this flavor's nodes are arranged in. It needs at least one
	// node label. Once it is set, it, nodeLabels and tolerations cannot change.
	TopologyName *TopologyReference `json:"topologyName,omitempty"`
}
