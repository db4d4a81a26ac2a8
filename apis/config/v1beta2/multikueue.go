package v1beta2

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clientcmdv1 "k8s.io/client-go/tools/clientcmd/api/v1"
)

// MultiKueue says how jobs are sent to worker clusters.
type MultiKueue struct {
	// GCInterval is the time between two searches of a worker for copies that are left over.
	// It defaults to 1m, and 0 turns them off.
	GCInterval *metav1.Duration `json:"gcInterval,omitempty"`
	// Origin labels this manager's copies. It defaults to multikueue. Managers that share a worker need different ones.
	Origin *string `json:"origin,omitempty"`
	// WorkerLostTimeout is how long a worker may be out of reach before its jobs are requeued. It defaults to 15m.
	WorkerLostTimeout *metav1.Duration `json:"workerLostTimeout,omitempty"`
	// DispatcherName says who chooses the workers that are asked to run a job. By default all are asked at once.
	// A name that Allot does not know leaves the choice to another controller.
	DispatcherName *string `json:"dispatcherName,omitempty"`
	// ExternalFrameworks are kinds that are sent as they are, and whose Workloads another controller makes.
	ExternalFrameworks []MultiKueueExternalFramework `json:"externalFrameworks,omitempty"`
	// IncrementalDispatcherConfig goes only with the incremental dispatcher.
	IncrementalDispatcherConfig *IncrementalDispatcherConfig `json:"incrementalDispatcherConfig,omitempty"`
	// ClusterProfile takes the gate MultiKueueClusterProfile.
	ClusterProfile *ClusterProfile `json:"clusterProfile,omitempty"`
}

// MultiKueueExternalFramework names a kind.
type MultiKueueExternalFramework struct {
	// Name is Kind.version.group.
	Name string `json:"name"`
}

// IncrementalDispatcherConfig tunes the dispatcher that asks a few more workers in each round.
type IncrementalDispatcherConfig struct {
	// StepSize is how many it adds. It defaults to 3.
	StepSize *int32 `json:"stepSize,omitempty"`
}

// ClusterProfile says how to sign in to the workers that ClusterProfiles describe.
type ClusterProfile struct {
	// AccessProviders are tried in order. The first that a profile offers is used.
	AccessProviders []ClusterProfileAccessProvider `json:"accessProviders,omitempty"`
	// CredentialsProviders is the older name of AccessProviders. Set only one of the two.
	CredentialsProviders []ClusterProfileAccessProvider `json:"credentialsProviders,omitempty"`
}

// ClusterProfileAccessProvider is a program that prints credentials.
type ClusterProfileAccessProvider struct {
	// Name is the provider's name in a ClusterProfile's status.
	Name string `json:"name"`
	// ExecConfig is as in a kubeconfig. It needs command, apiVersion and interactiveMode.
	ExecConfig clientcmdv1.ExecConfig `json:"execConfig"`
}
