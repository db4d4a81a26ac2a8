package v1beta1

import "allot.dev/allot/apis/kueue/v1beta2"

// Types that are the same in both versions.
type (
	AdmissionCheckParametersReference            = v1beta2.AdmissionCheckParametersReference
	AdmissionCheckReference                      = v1beta2.AdmissionCheckReference
	AdmissionCheckState                          = v1beta2.AdmissionCheckState
	AdmissionMode                                = v1beta2.AdmissionMode
	BorrowWithinCohort                           = v1beta2.BorrowWithinCohort
	BorrowWithinCohortPolicy                     = v1beta2.BorrowWithinCohortPolicy
	CheckState                                   = v1beta2.CheckState
	ClusterProfileReference                      = v1beta2.ClusterProfileReference
	ClusterQueuePreemption                       = v1beta2.ClusterQueuePreemption
	ClusterQueueReference                        = v1beta2.ClusterQueueReference
	CohortReference                              = v1beta2.CohortReference
	CohortSpec                                   = v1beta2.CohortSpec
	DelayedTopologyRequestState                  = v1beta2.DelayedTopologyRequestState
	EvictionUnderlyingCause                      = v1beta2.EvictionUnderlyingCause
	FairSharing                                  = v1beta2.FairSharing
	FlavorFungibilityPolicy                      = v1beta2.FlavorFungibilityPolicy
	FlavorFungibilityPreference                  = v1beta2.FlavorFungibilityPreference
	FlavorQuotas                                 = v1beta2.FlavorQuotas
	FlavorUsage                                  = v1beta2.FlavorUsage
	LocalQueueFlavorUsage                        = v1beta2.LocalQueueFlavorUsage
	LocalQueueName                               = v1beta2.LocalQueueName
	LocalQueueResourceUsage                      = v1beta2.LocalQueueResourceUsage
	LocalQueueSpec                               = v1beta2.LocalQueueSpec
	LocationType                                 = v1beta2.LocationType
	Parameter                                    = v1beta2.Parameter
	PodSetReference                              = v1beta2.PodSetReference
	PodSetRequest                                = v1beta2.PodSetRequest
	PodSetUpdate                                 = v1beta2.PodSetUpdate
	PreemptionPolicy                             = v1beta2.PreemptionPolicy
	ProvisioningRequestConfigPodSetMergePolicy   = v1beta2.ProvisioningRequestConfigPodSetMergePolicy
	ProvisioningRequestPodSetUpdatesNodeSelector = v1beta2.ProvisioningRequestPodSetUpdatesNodeSelector
	ProvisioningRequestRetryStrategy             = v1beta2.ProvisioningRequestRetryStrategy
	QueueingStrategy                             = v1beta2.QueueingStrategy
	ReclaimablePod                               = v1beta2.ReclaimablePod
	RequeueState                                 = v1beta2.RequeueState
	ResourceFlavorReference                      = v1beta2.ResourceFlavorReference
	ResourceFlavorSpec                           = v1beta2.ResourceFlavorSpec
	ResourceGroup                                = v1beta2.ResourceGroup
	ResourceQuota                                = v1beta2.ResourceQuota
	ResourceUsage                                = v1beta2.ResourceUsage
	StopPolicy                                   = v1beta2.StopPolicy
	TopologyLevel                                = v1beta2.TopologyLevel
	TopologyReference                            = v1beta2.TopologyReference
	TopologySpec                                 = v1beta2.TopologySpec
	WorkloadSchedulingStatsEviction              = v1beta2.WorkloadSchedulingStatsEviction
)

// Field values that are the same in both versions.
const (
	StrictFIFO                                = v1beta2.StrictFIFO
	BestEffortFIFO                            = v1beta2.BestEffortFIFO
	None                                      = v1beta2.None
	Hold                                      = v1beta2.Hold
	HoldAndDrain                              = v1beta2.HoldAndDrain
	MayStopSearch                             = v1beta2.MayStopSearch
	TryNextFlavor                             = v1beta2.TryNextFlavor
	BorrowingOverPreemption                   = v1beta2.BorrowingOverPreemption
	PreemptionOverBorrowing                   = v1beta2.PreemptionOverBorrowing
	PreemptionPolicyNever                     = v1beta2.PreemptionPolicyNever
	PreemptionPolicyAny                       = v1beta2.PreemptionPolicyAny
	PreemptionPolicyLowerPriority             = v1beta2.PreemptionPolicyLowerPriority
	PreemptionPolicyLowerOrNewerEqualPriority = v1beta2.PreemptionPolicyLowerOrNewerEqualPriority
	BorrowWithinCohortPolicyNever             = v1beta2.BorrowWithinCohortPolicyNever
	BorrowWithinCohortPolicyLowerPriority     = v1beta2.BorrowWithinCohortPolicyLowerPriority
	UsageBasedAdmissionFairSharing            = v1beta2.UsageBasedAdmissionFairSharing
	NoAdmissionFairSharing                    = v1beta2.NoAdmissionFairSharing
	CheckStatePending                         = v1beta2.CheckStatePending
	CheckStateReady                           = v1beta2.CheckStateReady
	CheckStateRetry                           = v1beta2.CheckStateRetry
	CheckStateRejected                        = v1beta2.CheckStateRejected
	DelayedTopologyRequestStatePending        = v1beta2.DelayedTopologyRequestStatePending
	DelayedTopologyRequestStateReady          = v1beta2.DelayedTopologyRequestStateReady
	SecretLocationType                        = v1beta2.SecretLocationType
	PathLocationType                          = v1beta2.PathLocationType
	IdenticalPodTemplates                     = v1beta2.IdenticalPodTemplates
	IdenticalWorkloadSchedulingRequirements   = v1beta2.IdenticalWorkloadSchedulingRequirements
	DefaultPodSetName                         = v1beta2.DefaultPodSetName
	ResourceInUseFinalizerName                = v1beta2.ResourceInUseFinalizerName
)

// Condition types. Their reasons, and the label and annotation keys, are in v1beta2.
const (
	WorkloadQuotaReserved      = v1beta2.WorkloadQuotaReserved
	WorkloadAdmitted           = v1beta2.WorkloadAdmitted
	WorkloadPodsReady          = v1beta2.WorkloadPodsReady
	WorkloadEvicted            = v1beta2.WorkloadEvicted
	WorkloadPreempted          = v1beta2.WorkloadPreempted
	WorkloadRequeued           = v1beta2.WorkloadRequeued
	WorkloadDeactivationTarget = v1beta2.WorkloadDeactivationTarget
	WorkloadFinished           = v1beta2.WorkloadFinished
	ClusterQueueActive         = v1beta2.ClusterQueueActive
	LocalQueueActive           = v1beta2.LocalQueueActive
	AdmissionCheckActive       = v1beta2.AdmissionCheckActive
	MultiKueueClusterActive    = v1beta2.MultiKueueClusterActive
)
