package v1beta2

// The condition types of a Workload.
const (
	WorkloadQuotaReserved             = "QuotaReserved"
	WorkloadAdmitted                  = "Admitted"
	WorkloadPodsReady                 = "PodsReady"
	WorkloadEvicted                   = "Evicted"
	WorkloadPreempted                 = "Preempted"
	WorkloadRequeued                  = "Requeued"
	WorkloadDeactivationTarget        = "DeactivationTarget"
	WorkloadFinished                  = "Finished"
	WorkloadWaitingForReplacementPods = "WaitingForReplacementPods"
	WorkloadBlockedOnPreemptionGates  = "BlockedOnPreemptionGates"
)

// Reasons for QuotaReserved=False. When it is True, the reason is WorkloadQuotaReserved.
const (
	WorkloadPending        = "Pending"
	WorkloadInadmissible   = "Inadmissible"
	WorkloadWaiting        = "Waiting"
	WorkloadAdmissionGated = "AdmissionGated"
	WorkloadOnHold         = "OnHold"
)

// Reasons for Admitted=False. When it is True, the reason is WorkloadAdmitted.
const (
	WorkloadNoReservation                  = "NoReservation"
	WorkloadNoReservationUnsatisfiedChecks = "NoReservationUnsatisfiedChecks"
	WorkloadUnsatisfiedChecks              = "UnsatisfiedChecks"
	WorkloadPendingDelayedTopologyRequests = "PendingDelayedTopologyRequests"
)

// Reasons for PodsReady.
const (
	WorkloadStarted         = "Started"
	WorkloadRecovered       = "Recovered"
	WorkloadWaitForStart    = "WaitForStart"
	WorkloadWaitForRecovery = "WaitForRecovery"
)

// Reasons for Evicted=True. A deactivation with a known cause is written DeactivatedDueTo<cause>.
const (
	WorkloadEvictedByPreemption          = "Preempted"
	WorkloadEvictedByPodsReadyTimeout    = "PodsReadyTimeout"
	WorkloadEvictedByAdmissionCheck      = "AdmissionCheck"
	WorkloadEvictedByClusterQueueStopped = "ClusterQueueStopped"
	WorkloadEvictedByLocalQueueStopped   = "LocalQueueStopped"
	WorkloadEvictedDueToNodeFailures     = "NodeFailures"
	WorkloadEvictedByFlavorMigration     = "FlavorMigration"
	WorkloadDeactivated                  = "Deactivated"
)

// Reasons for Preempted=True.
const (
	InClusterQueueReason                = "InClusterQueue"
	InCohortReclamationReason           = "InCohortReclamation"
	InCohortFairSharingReason           = "InCohortFairSharing"
	InCohortReclaimWhileBorrowingReason = "InCohortReclaimWhileBorrowing"
)

// Reasons for Requeued=True, besides the eviction reasons Preempted and NodeFailures.
const (
	WorkloadBackoffFinished       = "BackoffFinished"
	WorkloadReactivated           = "Reactivated"
	WorkloadClusterQueueRestarted = "ClusterQueueRestarted"
	WorkloadLocalQueueRestarted   = "LocalQueueRestarted"
)

// Reasons for DeactivationTarget=True, besides the eviction reason AdmissionCheck.
const (
	WorkloadRequeuingLimitExceeded       = "RequeuingLimitExceeded"
	WorkloadMaximumExecutionTimeExceeded = "MaximumExecutionTimeExceeded"
	WorkloadEvictedOnManagerCluster      = "EvictedOnManagerCluster"
)

// Reasons for Finished=True.
const (
	WorkloadFinishedReasonSucceeded     = "Succeeded"
	WorkloadFinishedReasonFailed        = "Failed"
	WorkloadFinishedReasonFailedToStart = "FailedToStart"
	WorkloadFinishedReasonOutOfSync     = "OutOfSync"
	WorkloadFinishedReasonOwnerNotFound = "OwnerNotFound"
	WorkloadSliceReplaced               = "WorkloadSliceReplaced"
)

// WorkloadPodsFailed is a reason for WaitingForReplacementPods=True.
const WorkloadPodsFailed = "PodsFailed"

// The condition type that says whether an object is ready for use.
const (
	ClusterQueueActive      = "Active"
	LocalQueueActive        = "Active"
	AdmissionCheckActive    = "Active"
	MultiKueueClusterActive = "Active"
)

// Reasons for a ClusterQueue's Active condition. After Ready, the first that applies is given.
const (
	ClusterQueueActiveReasonReady                                    = "Ready"
	ClusterQueueActiveReasonTerminating                              = "Terminating"
	ClusterQueueActiveReasonStopped                                  = "Stopped"
	ClusterQueueActiveReasonFlavorNotFound                           = "FlavorNotFound"
	ClusterQueueActiveReasonAdmissionCheckNotFound                   = "AdmissionCheckNotFound"
	ClusterQueueActiveReasonAdmissionCheckInactive                   = "AdmissionCheckInactive"
	ClusterQueueActiveReasonMultipleMultiKueueAdmissionChecks        = "MultipleMultiKueueAdmissionChecks"
	ClusterQueueActiveReasonMultiKueueAdmissionCheckAppliedPerFlavor = "MultiKueueAdmissionCheckAppliedPerFlavor"
	ClusterQueueActiveReasonMultiKueueWithProvisioningRequest        = "MultiKueueWithProvisioningRequest"
	ClusterQueueActiveReasonTopologyNotFound                         = "TopologyNotFound"
	ClusterQueueActiveReasonUnknown                                  = "Unknown"
)

// Reasons for a LocalQueue's Active condition. After Ready, the first that applies is given.
const (
	LocalQueueActiveReasonReady                    = "Ready"
	LocalQueueActiveReasonStopped                  = "Stopped"
	LocalQueueActiveReasonClusterQueueDoesNotExist = "ClusterQueueDoesNotExist"
	LocalQueueActiveReasonClusterQueueIsInactive   = "ClusterQueueIsInactive"
)
