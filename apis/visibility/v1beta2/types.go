// Package v1beta2 has the replies of the visibility.kueue.x-k8s.io API. Its v1beta1 replies have the same fields.
package v1beta2

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
)

// GroupVersion names this API.
var GroupVersion = schema.GroupVersion{Group: "visibility.kueue.x-k8s.io", Version: "v1beta2"}

// PendingWorkloadsSummary lists a queue's waiting Workloads, first in line first.
type PendingWorkloadsSummary struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Items []PendingWorkload `json:"items"`
}

// PendingWorkload is a waiting Workload's place in line. Positions start at 0.
type PendingWorkload struct {
	// ObjectMeta has only the name, namespace, creation time and owners.
	metav1.ObjectMeta `json:"metadata"`

	Priority               int32                `json:"priority"`
	LocalQueueName         kueue.LocalQueueName `json:"localQueueName"`
	PositionInClusterQueue int32                `json:"positionInClusterQueue"`
	PositionInLocalQueue   int32                `json:"positionInLocalQueue"`
}
