package v1beta2

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// ResourceGroup is a set of resources that a pod set must take from one and the same flavor.
//
// +kubebuilder:validation:XValidation:rule="self.flavors.all(f, size(f.resources) == size(self.coveredResources))",fieldPath=".flavors",message="every flavor must list exactly the group's coveredResources; use nominalQuota 0 for one it lacks"
type ResourceGroup struct {
	// coveredResources are the group's resources, such as cpu and memory. A resource is in one group only.
	// +required
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=64
	CoveredResources []corev1.ResourceName `json:"coveredResources"`

	// flavors give quota for the covered resources, most preferred first. A flavor is in one group only.
	// +required
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=64
	Flavors []FlavorQuotas `json:"flavors"`
}

// FlavorQuotas is the quota in one flavor.
type FlavorQuotas struct {
	// name is the ResourceFlavor. A ClusterQueue is inactive until all its flavors exist.
	// +required
	Name ResourceFlavorReference `json:"name"`

	// resources holds one quota for each of coveredResources, in the same order.
	// +required
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=64
	Resources []ResourceQuota `json:"resources"`
}

// ResourceQuota is the quota for one resource in one flavor.
type ResourceQuota struct {
	// name is the resource.
	// +required
	Name corev1.ResourceName `json:"name"`

	// nominalQuota is the amount that its owner can use without borrowing.
	// +required
	NominalQuota resource.Quantity `json:"nominalQuota"`

	// borrowingLimit is the most that may be borrowed on top of nominalQuota. Without it there is no
	// limit. It needs a cohort or parent.
	BorrowingLimit *resource.Quantity `json:"borrowingLimit,omitempty"`

	// lendingLimit is the most unused quota that others may borrow. Without it they may borrow all.
	// It needs a cohort or parent and, on a ClusterQueue, cannot exceed nominalQuota.
	LendingLimit *resource.Quantity `json:"lendingLimit,omitempty"`
}

// FairSharing sets a claim to spare quota, relative to others.
type FairSharing struct {
	// weight scales the claim: twice the weight earns twice as much. It is 0, which yields to
	// everyone, or greater than 1e-9.
	// +kubebuilder:default=1
	// +kubebuilder:validation:XValidation:rule="type(self) == int || !self.matches('[eE][+-]?([0-9]*[.]|[0-9]{3})')",message="write a plain number such as 2 or 0.5; an exponent must be whole and below 100"
	Weight *resource.Quantity `json:"weight,omitempty"`
}

// FairSharingStatus is present while fair sharing is on.
type FairSharingStatus struct {
	// weightedShare is the largest fraction borrowed of any resource, in thousandths, divided by the
	// weight and rounded up. It is 0 within nominal quota, and 2^63-1 when borrowing with weight 0.
	// +required
	WeightedShare int64 `json:"weightedShare"`
}
