package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// The gates that become options.
const (
	admissionFairSharing    = "AdmissionFairSharing"
	deviceClaims            = "KueueDRAIntegration"
	extendedDevices         = "KueueDRAIntegrationExtendedResource"
	refuseDeviceClaims      = "KueueDRARejectWorkloadsWhenDRADisabled"
	disablePodsReady        = "DisableWaitForPodsReady"
	partialAdmission        = "PartialAdmission"
	priorityClassDefaulting = "WorkloadPriorityClassDefaulting"
	quotaCheckStrategy      = "QuotaCheckStrategy"
	reclaimablePods         = "ReclaimablePods"
	shortWorkloadNames      = "ShortWorkloadNames"
	cohortMetrics           = "MetricsForCohorts"
	creationLatencyMetric   = "MetricForWorkloadCreationLatency"
	localQueueMetrics       = "LocalQueueMetrics"
	visibilityOnDemand      = "VisibilityOnDemand"

	multiKueue                  = "MultiKueue"
	clusterProfiles             = "MultiKueueClusterProfile"
	customJobAdapters           = "MultiKueueAdaptersForCustomJobs"
	dispatchInConfigOrder       = "MultiKueueIncrementalDispatcherRespectConfigOrder"
	incrementalDispatcherConfig = "MultiKueueIncrementalDispatcherConfig"
	orchestratedPreemption      = "MultiKueueOrchestratedPreemption"
	quotaAutomation             = "MultiKueueManagerQuotaAutomation"
	remoteSpecSync              = "MultiKueueRemoteSpecSync"
)

const (
	customLabels  = "custom labels on metrics"
	deviceSources = "counter or capacity sources, and charges whole devices"
)

// gateGroup is a set of Kueue's gates that Allot treats alike.
type gateGroup struct {
	names []string
	// value is the default.
	value bool
	// fixed, if set, is why the other value is refused.
	fixed string
	// ignored, if set, is why the other value has no effect.
	ignored string
}

// lacking returns gates that must stay off, since Allot does not have their feature.
func lacking(feature string, names ...string) gateGroup {
	return gateGroup{names: names, fixed: "Allot does not have " + feature}
}

var gateTable = []gateGroup{
	{value: true, names: []string{admissionFairSharing, partialAdmission, quotaCheckStrategy, reclaimablePods,
		cohortMetrics, creationLatencyMetric, localQueueMetrics, deviceClaims, extendedDevices, refuseDeviceClaims}},
	{value: false, names: []string{disablePodsReady, priorityClassDefaulting, shortWorkloadNames, visibilityOnDemand}},

	{value: true, names: []string{multiKueue, customJobAdapters, dispatchInConfigOrder, incrementalDispatcherConfig,
		orchestratedPreemption, quotaAutomation, remoteSpecSync}},
	{value: false, names: []string{clusterProfiles}},
	{value: true, ignored: "Allot always behaves as if it were true", names: []string{
		"MultiKueueKubeConfigPathValidation", "MultiKueueRedoAdmissionOnEvictionInWorker",
		"MultiKueueWaitForWorkloadAdmitted",
	}},
	{fixed: "Allot never uses an insecure kubeconfig", names: []string{"MultiKueueAllowInsecureKubeconfigs"}},

	// These choose among Kueue's internal techniques, so both values look the same from outside.
	{names: []string{
		"RemoveFinalizersWithStrictPatch", "SchedulerLongRequeueInterval", "SchedulingEquivalenceHashing",
		"TASAssignmentsEncodingByHostnamePrefix", "TASCacheNodeMatchResults", "TASCacheTopologyTree",
		"TASCachingRemainingResources", "VectorizedResourceRequests", "WorkloadRequestUseMergePatch",
	}},

	{value: true, fixed: "Allot cannot turn this off", names: []string{
		"AdmissionGatedBy", "AssignQueueLabelsForPods", "FairSharingPreemptWithinNominal",
		"FairSharingPrioritizeNonBorrowing", "FinishOrphanedWorkloads", "FlavorFungibility",
		"FlavorFungibilityPreserveScanProgress", "HierarchicalCohorts", "ManagedJobsNamespaceSelectorAlwaysRespected",
		"ObjectRetentionPolicies", "PrioritySortingWithinCohort", "PropagateBatchJobLabelsToWorkload",
		"SkipAncestorCheckForDeletedWorkloads", "TLSOptions", "WorkloadIdentifierAnnotations",
		"WorkloadValidateResourcesAreNonNegative", "WorkloadValidationForPodSetMetadata",
		"DeferRayServiceFinalizationForRedisCleanup", "ElasticJobsViaWorkloadSlices", "LWSImmutableGroupSize",
		"PodIntegrationValidateGroupOwner", "SkipFinalizersForPodsSuspendedByParent", "ValidateRayAndSparkJobUpdates",
		"CleanupProvisioningRequestsOnEviction",
	}},
	{fixed: "Allot keeps a job's quota until its pods have ended", names: []string{"FastQuotaReleaseInPodIntegration"}},

	lacking(customLabels, "CustomMetricLabels"),
	lacking("the Spark integration", "SparkApplicationIntegration"),
	lacking(deviceSources, "KueueDRAIntegrationConsumableCapacity", "KueueDRAIntegrationPartitionableDevices"),
	lacking("this way of placing pods",
		"ElasticJobsViaWorkloadSlicesWithTAS", "SkipReassignmentForPodOwnedWorkloads", "TASBalancedPlacement",
		"TASReplaceNodeDueToNotReadyOverFixedTime", "TASRespectNodeAffinityPreferred"),
	{value: true, fixed: "Allot places pods wherever a flavor has a topologyName, and in one way", names: []string{
		"TASFailedNodeReplacement", "TASFailedNodeReplacementFailFast", "TASHandleOverlappingFlavors",
		"TASMultiLayerTopology",
		"TASProfileMixed", "TASRecomputeAssignmentWithinSchedulingCycle", "TASReplaceNodeOnNodeTaints",
		"TASReplaceNodeOnPodTermination", "TASValidateWorkloadSliceSize", "TopologyAwareScheduling",
	}},
	lacking("this optional feature of Kueue's",
		"ConcurrentAdmission", "FailureRecoveryPolicy", "PrioritizePreemptorWorkloads", "PriorityBoost",
		"RecomputeAssignmentUponPreemptionTargetsOverlap", "RejectUpdatesToCQWithInvalidOnFlavors",
		"SchedulerLibraryIntegration", "SchedulerTimestampPreemptionBuffer", "UnadmittedWorkloadsExplicitStatus",
		"UnadmittedWorkloadsObservability"),
}

// findGate ignores letter case, so that a near miss can be named.
func findGate(name string) (spelling string, group gateGroup) {
	for _, group := range gateTable {
		for _, known := range group.names {
			if strings.EqualFold(known, name) {
				return known, group
			}
		}
	}
	return "", gateGroup{}
}

// gateValues holds the gates that were set.
type gateValues map[string]bool

func (g gateValues) on(name string) bool {
	if value, set := g[name]; set {
		return value
	}
	_, group := findGate(name)
	return group.value
}

// checkGates returns the gates of the file or of the flag, and refuses those that Allot cannot honour.
func (r *resolver) checkGates(flag map[string]bool) gateValues {
	values, prefix := r.file.FeatureGates, "featureGates."
	if len(flag) > 0 {
		if len(values) > 0 {
			r.refuse("featureGates", "cannot be combined with --feature-gates; set all gates in one place")
		}
		values, prefix = flag, "--feature-gates "
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		switch spelling, group := findGate(name); {
		case spelling == "":
			r.refuse(prefix+name, "Kueue 0.19 has no such gate; remove it")
		case spelling != name:
			r.refuse(prefix+name, "unknown gate; write %s", spelling)
		case group.fixed != "" && values[name] != group.value:
			r.refuse(prefix+name, "%s; set it to %t or remove it", group.fixed, group.value)
		case group.ignored != "" && values[name] != group.value:
			r.warn(prefix+name, group.ignored)
		}
	}
	return values
}

// switchedOff reports whether a gate has the value at which a field is ignored. If so, it warns of a field that is set.
func (r *resolver) switchedOff(field string, set bool, gate string, value bool) bool {
	off := r.gates.on(gate) == value
	if off && set {
		r.warn(field, fmt.Sprintf("the feature gate %s is %t", gate, value))
	}
	return off
}
