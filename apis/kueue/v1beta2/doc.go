// Package v1beta2 is the stored version of the kueue.x-k8s.io API: the queues, flavors and
// Workloads that Allot serves. Its kinds, fields and Go names are those of Kueue's API.
//
// +groupName=kueue.x-k8s.io
// +kubebuilder:object:generate=true
// +kubebuilder:validation:Optional
package v1beta2
