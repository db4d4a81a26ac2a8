// Package v1alpha1 is the allot.dev API: what Allot adds to Kueue's.
//
// +groupName=allot.dev
// +kubebuilder:object:generate=true
// +kubebuilder:validation:Optional
package v1alpha1
