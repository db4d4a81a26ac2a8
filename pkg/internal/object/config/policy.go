package config

import (
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"allot.dev/allot/pkg/internal/engine/model"
)

const (
	finalShare   = string(model.LessThanOrEqualToFinalShare)
	initialShare = string(model.LessThanInitialShare)
)

func (r *resolver) options(namespace string) Options {
	options := defaultsIn(namespace)
	r.jobs(&options.Jobs, namespace)
	options.PodsReady, options.Scheduling.BlockAdmission = r.podsReady()
	options.Resources, options.Scheduling.IgnoreUndeclared = r.resources()
	options.Scheduling.FairSharing = r.fairSharing()
	options.Scheduling.AdmissionFairSharing = r.admissionFairSharing()
	options.Retention = r.retention()
	r.multiKueue(&options.MultiKueue, options.Jobs)
	return options
}

func (r *resolver) retention() (retention Retention) {
	const field = "objectRetentionPolicies.workloads."
	keep := orEmpty(orEmpty(r.file.ObjectRetentionPolicies).Workloads)
	if keep.AfterFinished != nil {
		retention.AfterFinished = new(r.duration(field+"afterFinished", keep.AfterFinished, 0))
	}
	if keep.AfterDeactivatedByKueue != nil {
		retention.AfterDeactivated = new(r.duration(field+"afterDeactivatedByKueue", keep.AfterDeactivatedByKueue, 0))
	}
	return retention
}

func (r *resolver) podsReady() (ready *PodsReady, blockAdmission bool) {
	if r.podsReadyOff {
		return nil, false
	}
	if r.switchedOff("waitForPodsReady", r.file.WaitForPodsReady != nil, disablePodsReady, true) {
		return nil, false
	}

	const field = "waitForPodsReady.requeuingStrategy."
	wait := orEmpty(r.file.WaitForPodsReady)
	requeue := orEmpty(wait.RequeuingStrategy)
	seconds := func(name string, value *int32, fallback time.Duration) time.Duration {
		return time.Duration(r.atLeast(0, field+name, value, int32(fallback.Seconds()))) * time.Second
	}

	timeout := r.positiveDuration("waitForPodsReady.timeout", wait.Timeout, defaultPodsReadyTimeout)
	ready = &PodsReady{
		Timeout:           timeout,
		RecoveryTimeout:   r.duration("waitForPodsReady.recoveryTimeout", wait.RecoveryTimeout, timeout),
		RequeueByEviction: r.choice(field+"timestamp", requeue.Timestamp, "Eviction", "Creation") == "Eviction",
		BackoffBase:       seconds("backoffBaseSeconds", requeue.BackoffBaseSeconds, defaultBackoffBase),
		BackoffMax:        seconds("backoffMaxSeconds", requeue.BackoffMaxSeconds, defaultBackoffMax),
	}
	if requeue.BackoffLimitCount != nil {
		ready.BackoffLimit = new(r.atLeast(0, field+"backoffLimitCount", requeue.BackoffLimitCount, 0))
	}
	return ready, orEmpty(wait.BlockAdmission)
}

func (r *resolver) resources() (resources Resources, ignoreUndeclared bool) {
	const strategy = "resources.quotaCheckStrategy"
	file := orEmpty(r.file.Resources)
	chosen := r.choice(strategy, file.QuotaCheckStrategy, "BlockUndeclared", "IgnoreUndeclared")
	if chosen == "IgnoreUndeclared" {
		ignoreUndeclared = !r.switchedOff(strategy, true, quotaCheckStrategy, false)
	}

	resources.Devices = r.devices()
	resources.ExcludePrefixes = file.ExcludeResourcePrefixes
	if ignoreUndeclared && len(resources.ExcludePrefixes) > 0 {
		r.refuse("resources.excludeResourcePrefixes",
			"cannot be combined with %s: IgnoreUndeclared; remove one", strategy)
	}
	if i := slices.Index(resources.ExcludePrefixes, ""); i >= 0 {
		r.refuse(fmt.Sprintf("resources.excludeResourcePrefixes[%d]", i),
			"is empty, which would exclude every resource; remove it")
	}

	inputs := map[corev1.ResourceName]bool{}
	for i, rule := range file.Transformations {
		field := fmt.Sprintf("resources.transformations[%d].", i)
		r.name(field+"input", new(string(rule.Input)), "", qualified)
		r.name(field+"multiplyBy", ifSet(string(rule.MultiplyBy)), "", qualified)
		for _, output := range slices.Sorted(maps.Keys(rule.Outputs)) {
			r.name(field+"outputs", new(string(output)), "", qualified)
		}
		if inputs[rule.Input] {
			r.refuse(field+"input", "%q already has a transformation; merge the two", rule.Input)
		}
		inputs[rule.Input] = true
		resources.Transformations = append(resources.Transformations, Transformation{
			Input:      rule.Input,
			MultiplyBy: rule.MultiplyBy,
			Replace:    r.choice(field+"strategy", rule.Strategy, "Retain", "Replace") == "Replace",
			Outputs:    rule.Outputs,
		})
	}
	return resources, ignoreUndeclared
}

func (r *resolver) fairSharing() (strategies []model.FairStrategy) {
	if r.file.FairSharing == nil {
		return nil
	}
	names := r.file.FairSharing.PreemptionStrategies
	allowed := [][]string{{finalShare}, {initialShare}, {finalShare, initialShare}}
	if !slices.ContainsFunc(allowed, func(list []string) bool { return slices.Equal(list, names) }) {
		r.refuse("fairSharing.preemptionStrategies", "%q is not supported; list %s, %s, or both in that order",
			names, finalShare, initialShare)
	}
	for _, name := range names {
		strategies = append(strategies, model.FairStrategy(name))
	}
	return strategies
}

func (r *resolver) admissionFairSharing() *model.AdmissionFairSharing {
	const field = "admissionFairSharing"
	file := r.file.AdmissionFairSharing
	if file == nil {
		return nil
	}
	if r.switchedOff(field, true, admissionFairSharing, false) {
		return nil
	}

	for _, name := range slices.Sorted(maps.Keys(file.ResourceWeights)) {
		if weight := file.ResourceWeights[name]; weight < 0 {
			r.refuse(field+".resourceWeights."+string(name), "%g is negative; use 0 or more", weight)
		}
	}

	halfLife := r.duration(field+".usageHalfLifeTime", file.UsageHalfLifeTime, 0)
	interval := r.positiveDuration(field+".usageSamplingInterval", file.UsageSamplingInterval, 5*time.Minute)
	return &model.AdmissionFairSharing{
		HalfLife:         model.Duration(halfLife),
		SamplingInterval: model.Duration(interval),
		Weights:          file.ResourceWeights,
	}
}
