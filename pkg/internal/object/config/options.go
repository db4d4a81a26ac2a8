package config

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/selection"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/framework"
)

const (
	defaultNamespace        = "allot-system"
	defaultPodsReadyTimeout = 30 * time.Minute
	defaultBackoffBase      = time.Minute
	defaultBackoffMax       = time.Hour
)

// Options is what the controllers, the webhooks and the engine act on.
type Options struct {
	// Namespace is the manager's own.
	Namespace string
	Jobs      Jobs
	// PodsReady is nil when admitted jobs may take any time to start.
	PodsReady  *PodsReady
	Resources  Resources
	Retention  Retention
	Scheduling model.Options
	MultiKueue MultiKueue
}

// Jobs says which jobs are managed and how their Workloads are made.
type Jobs struct {
	ManageWithoutQueueName bool
	// Namespaces selects where jobs are managed, labelled or not. It is never nil.
	Namespaces labels.Selector
	Frameworks []string
	// ExternalFrameworks are kinds whose Workloads another controller makes.
	ExternalFrameworks []schema.GroupVersionKind
	LabelKeysToCopy    []string
	ShortWorkloadNames bool
	// DefaultPriorityClass gives the WorkloadPriorityClass "default" to jobs that name none.
	DefaultPriorityClass bool
	PartialAdmission     bool
	ReclaimablePods      bool
}

// PodsReady evicts and requeues jobs whose pods are not ready in time.
type PodsReady struct {
	Timeout time.Duration
	// RecoveryTimeout applies once the pods have been ready. Zero means none.
	RecoveryTimeout time.Duration
	// RequeueByEviction orders a requeued job by its eviction, not its creation.
	RequeueByEviction bool
	// BackoffLimit is the number of requeues before deactivation. Nil means no limit.
	BackoffLimit *int32
	BackoffBase  time.Duration
	BackoffMax   time.Duration
}

// Resources turns what pods request into what quota is charged.
type Resources struct {
	ExcludePrefixes []string
	Transformations []Transformation
	Devices         Devices
	// PodLevelDropped is true if the API server drops a pod's own spec.resources, as it does by default before 1.34.
	PodLevelDropped bool
}

// Transformation charges Outputs for each unit of Input.
type Transformation struct {
	Input corev1.ResourceName
	// MultiplyBy, if set and requested by the pod, scales the outputs.
	MultiplyBy corev1.ResourceName
	// Replace drops the input from the charge.
	Replace bool
	Outputs corev1.ResourceList
}

// Retention says how long Workloads are kept. Nil means for ever.
type Retention struct {
	AfterFinished *time.Duration
	// AfterDeactivated applies to Workloads that the manager deactivated, not a user.
	AfterDeactivated *time.Duration
}

// Default returns the options of an empty configuration in the default namespace.
func Default() Options {
	return defaultsIn(defaultNamespace)
}

func defaultsIn(namespace string) Options {
	return Options{
		Namespace: namespace,
		Jobs: Jobs{
			Namespaces:       allNamespacesBut(metav1.NamespaceSystem, namespace),
			Frameworks:       []string{framework.Job},
			PartialAdmission: true,
			ReclaimablePods:  true,
		},
		PodsReady: &PodsReady{
			Timeout:           defaultPodsReadyTimeout,
			RecoveryTimeout:   defaultPodsReadyTimeout,
			RequeueByEviction: true,
			BackoffBase:       defaultBackoffBase,
			BackoffMax:        defaultBackoffMax,
		},
		MultiKueue: defaultMultiKueue(),
	}
}

func allNamespacesBut(names ...string) labels.Selector {
	notIn, err := labels.NewRequirement(corev1.LabelMetadataName, selection.NotIn, names)
	if err != nil {
		// Only an invalid namespace name gets here, and the loader refuses that.
		return labels.Nothing()
	}
	return labels.NewSelector().Add(*notIn)
}
