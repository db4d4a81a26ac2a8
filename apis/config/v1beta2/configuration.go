// Package v1beta2 is the manager's configuration file, config.kueue.x-k8s.io/v1beta2.
// It has the fields that Allot accepts; the manager refuses Kueue's others by name.
package v1beta2

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	componentv1alpha1 "k8s.io/component-base/config/v1alpha1"
)

// GroupVersion is the file's apiVersion.
var GroupVersion = schema.GroupVersion{Group: "config.kueue.x-k8s.io", Version: "v1beta2"}

// Configuration is read once, when the manager starts.
type Configuration struct {
	metav1.TypeMeta `json:",inline"`

	// Namespace is the manager's own. It defaults to its pod's, or else allot-system.
	Namespace *string `json:"namespace,omitempty"`

	Webhook                Webhook                 `json:"webhook,omitzero"`
	InternalCertManagement *InternalCertManagement `json:"internalCertManagement,omitempty"`
	TLS                    *TLS                    `json:"tls,omitempty"`
	Metrics                Metrics                 `json:"metrics,omitzero"`
	VisibilityServer       *VisibilityServer       `json:"visibilityServer,omitempty"`
	Health                 Health                  `json:"health,omitzero"`
	// PprofBindAddress serves profiles, unauthenticated. It is off by default.
	PprofBindAddress string            `json:"pprofBindAddress,omitempty"`
	ClientConnection *ClientConnection `json:"clientConnection,omitempty"`
	Controller       *Controller       `json:"controller,omitempty"`
	// LeaderElection is on by default, under Kueue's lease name.
	LeaderElection *componentv1alpha1.LeaderElectionConfiguration `json:"leaderElection,omitempty"`

	// ManageJobsWithoutQueueName also holds jobs that name no queue.
	ManageJobsWithoutQueueName bool `json:"manageJobsWithoutQueueName,omitempty"`
	// ManagedJobsNamespaceSelector must leave out kube-system and the manager's
	// namespace. By default it selects all others.
	ManagedJobsNamespaceSelector *metav1.LabelSelector `json:"managedJobsNamespaceSelector,omitempty"`
	Integrations                 *Integrations         `json:"integrations,omitempty"`
	// WaitForPodsReady is on even when absent. The gate DisableWaitForPodsReady turns it off.
	WaitForPodsReady *WaitForPodsReady `json:"waitForPodsReady,omitempty"`
	// FairSharing is off when absent.
	FairSharing *FairSharing `json:"fairSharing,omitempty"`
	// AdmissionFairSharing is off when absent.
	AdmissionFairSharing    *AdmissionFairSharing    `json:"admissionFairSharing,omitempty"`
	Resources               *Resources               `json:"resources,omitempty"`
	ObjectRetentionPolicies *ObjectRetentionPolicies `json:"objectRetentionPolicies,omitempty"`
	MultiKueue              *MultiKueue              `json:"multiKueue,omitempty"`

	// FeatureGates cannot be combined with the --feature-gates flag.
	FeatureGates map[string]bool `json:"featureGates,omitempty"`
}

// Webhook is where admission and conversion webhooks are served.
type Webhook struct {
	// Port defaults to 9443.
	Port *int `json:"port,omitempty"`
	// Host defaults to all addresses.
	Host string `json:"host,omitempty"`
	// CertDir holds tls.crt and tls.key when InternalCertManagement is off.
	CertDir string `json:"certDir,omitempty"`
}

// InternalCertManagement has the manager make and rotate its own certificate.
type InternalCertManagement struct {
	// Enable defaults to true.
	Enable *bool `json:"enable,omitempty"`
	// WebhookServiceName defaults to allot-webhook-service.
	WebhookServiceName *string `json:"webhookServiceName,omitempty"`
	// WebhookSecretName defaults to allot-webhook-server-cert.
	WebhookSecretName *string `json:"webhookSecretName,omitempty"`
}

// TLS applies to the webhook and metrics servers.
type TLS struct {
	// MinVersion is VersionTLS12, the default, or VersionTLS13.
	MinVersion string `json:"minVersion,omitempty"`
	// CipherSuites are IANA names. They apply to TLS 1.2 only.
	CipherSuites []string `json:"cipherSuites,omitempty"`
	// CurvePreferences are IANA numbers of key exchange groups.
	CurvePreferences []int32 `json:"curvePreferences,omitempty"`
}

// Metrics is served over HTTPS to callers that may get the URL /metrics.
type Metrics struct {
	// BindAddress defaults to ":8443". "0" turns it off.
	BindAddress string `json:"bindAddress,omitempty"`
	// EnableClusterQueueResources adds each ClusterQueue's quota and usage.
	EnableClusterQueueResources bool               `json:"enableClusterQueueResources,omitempty"`
	LocalQueueMetrics           *LocalQueueMetrics `json:"localQueueMetrics,omitempty"`
}

// LocalQueueMetrics asks for metrics of each LocalQueue.
type LocalQueueMetrics struct {
	// Enable is true only when the whole block is absent, or if set.
	Enable bool `json:"enable,omitempty"`
	// LocalQueueSelector limits them to LocalQueues with these labels.
	LocalQueueSelector *metav1.LabelSelector `json:"localQueueSelector,omitempty"`
}

// VisibilityServer is where the visibility API listens. The block turns it on.
type VisibilityServer struct {
	// BindAddress is an IP address. It defaults to all.
	BindAddress string `json:"bindAddress,omitempty"`
	// BindPort defaults to 8082.
	BindPort *int32 `json:"bindPort,omitempty"`
}

// Health is where the liveness and readiness probes are served.
type Health struct {
	// HealthProbeBindAddress defaults to ":8081". "0" turns it off.
	HealthProbeBindAddress string `json:"healthProbeBindAddress,omitempty"`
	// ReadinessEndpointName defaults to readyz.
	ReadinessEndpointName string `json:"readinessEndpointName,omitempty"`
	// LivenessEndpointName defaults to healthz.
	LivenessEndpointName string `json:"livenessEndpointName,omitempty"`
}

// ClientConnection limits all of the manager's requests together, except for its lease.
type ClientConnection struct {
	// QPS defaults to 300. A negative value means no limit.
	QPS *float32 `json:"qps,omitempty"`
	// Burst defaults to 500.
	Burst *int32 `json:"burst,omitempty"`
}

// Controller tunes the controllers.
type Controller struct {
	// GroupKindConcurrency has no effect, and is accepted with a warning.
	GroupKindConcurrency map[string]int `json:"groupKindConcurrency,omitempty"`
	// CacheSyncTimeout, in nanoseconds, is how long the first read of the cluster may take.
	CacheSyncTimeout *time.Duration `json:"cacheSyncTimeout,omitempty"`
}

// Integrations says which kinds of job are managed.
type Integrations struct {
	// Frameworks defaults to batch/job.
	Frameworks []string `json:"frameworks,omitzero"`
	// ExternalFrameworks, as Kind.version.group, have another controller that makes their Workloads.
	ExternalFrameworks []string `json:"externalFrameworks,omitempty"`
	// LabelKeysToCopy are copied from a job to its Workload.
	LabelKeysToCopy []string `json:"labelKeysToCopy,omitempty"`
}

// WaitForPodsReady evicts and requeues a job whose pods are not ready in time.
type WaitForPodsReady struct {
	// Timeout defaults to 30m.
	Timeout *metav1.Duration `json:"timeout,omitempty"`
	// RecoveryTimeout applies once the pods have been ready. It defaults to Timeout; 0 means none.
	RecoveryTimeout *metav1.Duration `json:"recoveryTimeout,omitempty"`
	// BlockAdmission admits nothing while an admitted job is not ready.
	BlockAdmission    *bool              `json:"blockAdmission,omitempty"`
	RequeuingStrategy *RequeuingStrategy `json:"requeuingStrategy,omitempty"`
}

// RequeuingStrategy says when and where a job that timed out rejoins its queue.
type RequeuingStrategy struct {
	// Timestamp orders it by its Eviction, the default, or its Creation.
	Timestamp *string `json:"timestamp,omitempty"`
	// BackoffLimitCount is the number of requeues before deactivation. By default there is no limit.
	BackoffLimitCount *int32 `json:"backoffLimitCount,omitempty"`
	// BackoffBaseSeconds defaults to 60.
	BackoffBaseSeconds *int32 `json:"backoffBaseSeconds,omitempty"`
	// BackoffMaxSeconds defaults to 3600.
	BackoffMaxSeconds *int32 `json:"backoffMaxSeconds,omitempty"`
}

// FairSharing shares what a cohort lends by weight.
type FairSharing struct {
	// PreemptionStrategies is LessThanOrEqualToFinalShare, LessThanInitialShare, or both in that order.
	PreemptionStrategies []string `json:"preemptionStrategies,omitempty"`
}

// AdmissionFairSharing orders a ClusterQueue's jobs by their LocalQueues' past usage.
type AdmissionFairSharing struct {
	// UsageHalfLifeTime defaults to 0, which forgets usage at once.
	UsageHalfLifeTime *metav1.Duration `json:"usageHalfLifeTime,omitempty"`
	// UsageSamplingInterval defaults to 5m.
	UsageSamplingInterval *metav1.Duration `json:"usageSamplingInterval,omitempty"`
	// ResourceWeights default to 1.
	ResourceWeights map[corev1.ResourceName]float64 `json:"resourceWeights,omitempty"`
}

// Resources turns what pods request into what quota is charged.
type Resources struct {
	// ExcludeResourcePrefixes are never charged.
	ExcludeResourcePrefixes []string `json:"excludeResourcePrefixes,omitempty"`
	// QuotaCheckStrategy is BlockUndeclared, the default, or IgnoreUndeclared.
	QuotaCheckStrategy *string                  `json:"quotaCheckStrategy,omitempty"`
	Transformations    []ResourceTransformation `json:"transformations,omitempty"`
	// DeviceClassMappings give quota to the devices of dynamic resource allocation.
	DeviceClassMappings []DeviceClassMapping `json:"deviceClassMappings,omitempty"`
}

// DeviceClassMapping charges one unit of the resource Name for each device of the classes.
type DeviceClassMapping struct {
	Name             corev1.ResourceName `json:"name"`
	DeviceClassNames []string            `json:"deviceClassNames"`
}

// ResourceTransformation charges Outputs for each unit of Input.
type ResourceTransformation struct {
	Input corev1.ResourceName `json:"input"`
	// Strategy is Retain, the default, which also charges the input, or Replace.
	Strategy *string `json:"strategy,omitempty"`
	// MultiplyBy scales the outputs by the pod's request for another resource.
	MultiplyBy corev1.ResourceName `json:"multiplyBy,omitempty"`
	Outputs    corev1.ResourceList `json:"outputs,omitempty"`
}

// ObjectRetentionPolicies says when objects are deleted.
type ObjectRetentionPolicies struct {
	Workloads *WorkloadRetentionPolicy `json:"workloads,omitempty"`
}

// WorkloadRetentionPolicy keeps Workloads for ever unless a time is given.
type WorkloadRetentionPolicy struct {
	AfterFinished *metav1.Duration `json:"afterFinished,omitempty"`
	// AfterDeactivatedByKueue applies to Workloads that the manager deactivated, not a user.
	AfterDeactivatedByKueue *metav1.Duration `json:"afterDeactivatedByKueue,omitempty"`
}
