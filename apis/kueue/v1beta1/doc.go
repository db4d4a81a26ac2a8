// Package v1beta1 is the deprecated version of the kueue.x-k8s.io API. The API server converts its
// objects to v1beta2 for storage, and a field that only one version has is lost on the way.
//
// A type whose schema is the same in both versions is an alias of the one in v1beta2.
//
// +groupName=kueue.x-k8s.io
// +kubebuilder:object:generate=true
// +kubebuilder:validation:Optional
package v1beta1
