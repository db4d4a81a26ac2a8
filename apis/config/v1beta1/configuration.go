// Package v1beta1 is the older form of the manager's configuration file,
// config.kueue.x-k8s.io/v1beta1.
package v1beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"allot.dev/allot/apis/config/v1beta2"
)

// GroupVersion is the file's apiVersion.
var GroupVersion = schema.GroupVersion{Group: v1beta2.GroupVersion.Group, Version: "v1beta1"}

// Configuration has the fields of v1beta2, except where those below hide them.
type Configuration struct {
	v1beta2.Configuration `json:",inline"`

	WaitForPodsReady *WaitForPodsReady `json:"waitForPodsReady,omitempty"`
	FairSharing      *FairSharing      `json:"fairSharing,omitempty"`
	Integrations     *Integrations     `json:"integrations,omitempty"`
	MultiKueue       *MultiKueue       `json:"multiKueue,omitempty"`
	// QueueVisibility has no effect, and is accepted with a warning.
	QueueVisibility *QueueVisibility `json:"queueVisibility,omitempty"`
}

// WaitForPodsReady is off unless enabled. Timeout defaults to 5m and BlockAdmission to true.
type WaitForPodsReady struct {
	v1beta2.WaitForPodsReady `json:",inline"`

	Enable bool `json:"enable,omitempty"`
}

// FairSharing is off unless enabled. PreemptionStrategies defaults to both.
type FairSharing struct {
	v1beta2.FairSharing `json:",inline"`

	Enable bool `json:"enable,omitempty"`
}

// Integrations says which kinds of job are managed.
type Integrations struct {
	v1beta2.Integrations `json:",inline"`

	// PodOptions has no effect, and is accepted with a warning.
	PodOptions *PodOptions `json:"podOptions,omitempty"`
}

// MultiKueue has those fields of v1beta2's that are not about the incremental dispatcher or ClusterProfiles.
type MultiKueue struct {
	GCInterval         *metav1.Duration                      `json:"gcInterval,omitempty"`
	Origin             *string                               `json:"origin,omitempty"`
	WorkerLostTimeout  *metav1.Duration                      `json:"workerLostTimeout,omitempty"`
	DispatcherName     *string                               `json:"dispatcherName,omitempty"`
	ExternalFrameworks []v1beta2.MultiKueueExternalFramework `json:"externalFrameworks,omitempty"`
}

// PodOptions gave way to managedJobsNamespaceSelector.
type PodOptions struct {
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`
	PodSelector       *metav1.LabelSelector `json:"podSelector,omitempty"`
}

// QueueVisibility filled a status field that the ClusterQueue no longer has.
type QueueVisibility struct {
	ClusterQueues         *ClusterQueueVisibility `json:"clusterQueues,omitempty"`
	UpdateIntervalSeconds int32                   `json:"updateIntervalSeconds,omitempty"`
}

// ClusterQueueVisibility is part of QueueVisibility.
type ClusterQueueVisibility struct {
	MaxCount int32 `json:"maxCount,omitempty"`
}
