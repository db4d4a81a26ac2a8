package v1beta2

// Labels and annotations that users set on jobs.
const (
	// QueueLabel names the job's LocalQueue.
	QueueLabel = "kueue.x-k8s.io/queue-name"
	// WorkloadPriorityClassLabel names the job's WorkloadPriorityClass.
	WorkloadPriorityClassLabel = "kueue.x-k8s.io/priority-class"
	// MaxExecTimeSecondsLabel limits the job's total time admitted.
	MaxExecTimeSecondsLabel = "kueue.x-k8s.io/max-exec-time-seconds"
	// PrebuiltWorkloadLabel names an existing Workload for the job to use.
	PrebuiltWorkloadLabel = "kueue.x-k8s.io/prebuilt-workload-name"
	// PrebuiltWorkloadAnnotation does the same, and wins over the label.
	PrebuiltWorkloadAnnotation = PrebuiltWorkloadLabel
	// AdmissionGatedByAnnotation lists, with commas, the controllers that keep the job out of the queue.
	AdmissionGatedByAnnotation = "kueue.x-k8s.io/admission-gated-by"
	// ElasticJobAnnotation, when "true", lets the job be resized while it runs.
	ElasticJobAnnotation = "kueue.x-k8s.io/elastic-job"
	// JobMinParallelismAnnotation is the fewest pods that a batch Job may start with.
	JobMinParallelismAnnotation = "kueue.x-k8s.io/job-min-parallelism"
	// JobCompletionsEqualParallelismAnnotation makes a batch Job's completions follow its admitted count.
	JobCompletionsEqualParallelismAnnotation = "kueue.x-k8s.io/job-completions-equal-parallelism"
	// ProvReqAnnotationPrefix begins an annotation that is a ProvisioningRequest parameter.
	ProvReqAnnotationPrefix = "provreq.kueue.x-k8s.io/"
)

// DefaultLocalQueueName is the LocalQueue that takes its namespace's jobs when they name none.
const DefaultLocalQueueName LocalQueueName = "default"

// Labels and annotations that users set on plain pods, to have them admitted as a group.
const (
	PodGroupNameLabel               = "kueue.x-k8s.io/pod-group-name"
	PodGroupNameAnnotation          = PodGroupNameLabel
	PodGroupTotalCountAnnotation    = "kueue.x-k8s.io/pod-group-total-count"
	PodGroupFastAdmissionAnnotation = "kueue.x-k8s.io/pod-group-fast-admission"
	PodGroupServingAnnotation       = "kueue.x-k8s.io/pod-group-serving"
	RetriableInGroupAnnotation      = "kueue.x-k8s.io/retriable-in-group"
	PodGroupPodIndexLabel           = "kueue.x-k8s.io/pod-group-pod-index"
	PodGroupPodIndexLabelAnnotation = "kueue.x-k8s.io/pod-group-pod-index-label"
	PodIndexOffsetAnnotation        = "kueue.x-k8s.io/pod-index-offset"
)

// Annotations that users set on pod templates. They become the pod set's topologyRequest.
const (
	PodSetRequiredTopologyAnnotation                 = "kueue.x-k8s.io/podset-required-topology"
	PodSetPreferredTopologyAnnotation                = "kueue.x-k8s.io/podset-preferred-topology"
	PodSetUnconstrainedTopologyAnnotation            = "kueue.x-k8s.io/podset-unconstrained-topology"
	PodSetSliceRequiredTopologyAnnotation            = "kueue.x-k8s.io/podset-slice-required-topology"
	PodSetSliceSizeAnnotation                        = "kueue.x-k8s.io/podset-slice-size"
	PodSetSliceRequiredTopologyConstraintsAnnotation = "kueue.x-k8s.io/podset-slice-required-topology-constraints"
	PodSetGroupName                                  = "kueue.x-k8s.io/podset-group-name"
)

// Labels and annotations that the manager sets on Workloads.
const (
	JobUIDLabel                           = "kueue.x-k8s.io/job-uid"
	IsGroupWorkloadAnnotation             = "kueue.x-k8s.io/is-group-workload"
	JobOwnerGVKAnnotation                 = "kueue.x-k8s.io/job-owner-gvk"
	JobOwnerNameAnnotation                = "kueue.x-k8s.io/job-owner-name"
	ComponentWorkloadIndexAnnotation      = "kueue.x-k8s.io/component-workload-index"
	WorkloadSliceNameAnnotation           = "kueue.x-k8s.io/workload-slice-name"
	WorkloadSliceReplacementForAnnotation = "kueue.x-k8s.io/workload-slice-replacement-for"
)

// Labels and annotations that the manager sets on pod templates when a job starts.
const (
	PodSetLabel        = "kueue.x-k8s.io/podset"
	LocalQueueLabel    = "kueue.x-k8s.io/local-queue-name"
	ClusterQueueLabel  = "kueue.x-k8s.io/cluster-queue-name"
	WorkloadAnnotation = "kueue.x-k8s.io/workload"
)

// Labels and annotations that the manager sets on pods and jobs.
const (
	ManagedByKueueLabel                    = "kueue.x-k8s.io/managed"
	RoleHashAnnotation                     = "kueue.x-k8s.io/role-hash"
	SuspendedByParentAnnotation            = "kueue.x-k8s.io/pod-suspending-parent"
	StoppingAnnotation                     = "kueue.x-k8s.io/stopping"
	RayClusterGenerationAnnotation         = "kueue.x-k8s.io/raycluster-generation"
	RayClusterPodSetReplicaSizesAnnotation = "kueue.x-k8s.io/raycluster-podset-replica-sizes"
)

// Labels and annotations on the copies that MultiKueue makes in a worker cluster.
const (
	MultiKueueOriginLabel            = "kueue.x-k8s.io/multikueue-origin"
	MultiKueueOriginUIDAnnotation    = "kueue.x-k8s.io/multikueue-origin-uid"
	MultiKueueWorkerWorkloadPodLabel = "kueue.x-k8s.io/multikueue-worker-workload-pod"
)

// Finalizers.
const (
	// ResourceInUseFinalizerName keeps a queue, flavor, check, topology or Workload while it is in use.
	ResourceInUseFinalizerName = "kueue.x-k8s.io/resource-in-use"
	// PodFinalizer keeps a managed pod until its end has been recorded.
	PodFinalizer = "kueue.x-k8s.io/managed"
)

// Pod scheduling gates.
const (
	AdmissionSchedulingGate  = "kueue.x-k8s.io/admission"
	TopologySchedulingGate   = "kueue.x-k8s.io/topology"
	ElasticJobSchedulingGate = "kueue.x-k8s.io/elastic-job"
)

// The controller names of the two admission checks that the API defines.
const (
	ProvisioningRequestControllerName = "kueue.x-k8s.io/provisioning-request"
	MultiKueueControllerName          = "kueue.x-k8s.io/multikueue"
)
