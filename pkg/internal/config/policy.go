package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"allot.dev/allot/pkg/internal/model"
)

const (
	finalShare   = string(model.LessThanOrEqualToFinalShare)
	initialShare = string(model.LessThanInitialShare)
)

// frameworks are the kinds of job that Allot can manage, by their name in the file.
var frameworks = map[string]schema.GroupKind{
	defaultFramework:         {Group: batchv1.GroupName, Kind: "Job"},
	"pod":                    {Kind: "Pod"},
	"deployment":             {Group: "apps", Kind: "Deployment"},
	"statefulset":            {Group: "apps", Kind: "StatefulSet"},
	"jobset.x-k8s.io/jobset": {Group: "jobset.x-k8s.io", Kind: "JobSet"},
	"leaderworkerset.x-k8s.io/leaderworkerset": {Group: "leaderworkerset.x-k8s.io", Kind: "LeaderWorkerSet"},
	"kubeflow.org/jaxjob":                      {Group: "kubeflow.org", Kind: "JAXJob"},
	"kubeflow.org/mpijob":                      {Group: "kubeflow.org", Kind: "MPIJob"},
	"kubeflow.org/paddlejob":                   {Group: "kubeflow.org", Kind: "PaddleJob"},
	"kubeflow.org/pytorchjob":                  {Group: "kubeflow.org", Kind: "PyTorchJob"},
	"kubeflow.org/tfjob":                       {Group: "kubeflow.org", Kind: "TFJob"},
	"kubeflow.org/xgboostjob":                  {Group: "kubeflow.org", Kind: "XGBoostJob"},
	"trainer.kubeflow.org/trainjob":            {Group: "trainer.kubeflow.org", Kind: "TrainJob"},
	"ray.io/raycluster":                        {Group: "ray.io", Kind: "RayCluster"},
	"ray.io/rayjob":                            {Group: "ray.io", Kind: "RayJob"},
	"ray.io/rayservice":                        {Group: "ray.io", Kind: "RayService"},
}

// appWrapper is listed in the file that Kueue ships, which must start as it is.
const appWrapper = "workload.codeflare.dev/appwrapper"

func (r *resolver) options(namespace string) Options {
	options := defaultsIn(namespace)
	r.jobs(&options.Jobs, namespace)
	options.PodsReady, options.Scheduling.BlockAdmission = r.podsReady()
	options.Resources, options.Scheduling.IgnoreUndeclared = r.resources()
	options.Scheduling.FairSharing = r.fairSharing()
	options.Scheduling.AdmissionFairSharing = r.admissionFairSharing()

	keep := block(block(r.file.ObjectRetentionPolicies).Workloads)
	if keep.AfterFinished != nil {
		options.Retention.AfterFinished = new(r.duration("objectRetentionPolicies.workloads.afterFinished", keep.AfterFinished, 0))
	}
	if keep.AfterDeactivatedByKueue != nil {
		options.Retention.AfterDeactivated = new(r.duration("objectRetentionPolicies.workloads.afterDeactivatedByKueue", keep.AfterDeactivatedByKueue, 0))
	}
	return options
}

func (r *resolver) jobs(jobs *Jobs, namespace string) {
	jobs.ManageWithoutQueueName = r.file.ManageJobsWithoutQueueName
	jobs.ShortWorkloadNames = r.gates.on(shortWorkloadNames)
	jobs.DefaultPriorityClass = r.gates.on(priorityClassDefaulting)
	jobs.PartialAdmission = r.gates.on(partialAdmission)
	jobs.ReclaimablePods = r.gates.on(reclaimablePods)
	if r.file.ManagedJobsNamespaceSelector != nil {
		jobs.Namespaces = r.managedNamespaces(namespace)
	}

	integrations := block(r.file.Integrations)
	if integrations.Frameworks != nil {
		jobs.Frameworks = integrations.Frameworks
	}
	managed := map[schema.GroupKind]bool{}
	for i, name := range jobs.Frameworks {
		field := fmt.Sprintf("integrations.frameworks[%d]", i)
		kind, supported := frameworks[name]
		switch {
		case name == appWrapper:
			r.warn(field, "Allot does not queue AppWrappers, and one that has a queue label is not held")
		case !supported:
			r.refuse(field, "Allot cannot manage %q; remove it, or use one of: %s", name, strings.Join(slices.Sorted(maps.Keys(frameworks)), ", "))
		case managed[kind]:
			r.refuse(field, "%q is listed twice; remove one", name)
		}
		managed[kind] = true
	}
	for i, name := range integrations.ExternalFrameworks {
		field := fmt.Sprintf("integrations.externalFrameworks[%d]", i)
		kind, _ := schema.ParseKindArg(name)
		switch {
		case kind == nil || kind.Kind == "" || kind.Version == "":
			r.refuse(field, "%q is not a kind; write Kind.version.group, such as Pipeline.v1.example.com", name)
		case managed[kind.GroupKind()]:
			r.refuse(field, "%q is already listed, here or in integrations.frameworks; remove one", name)
		default:
			managed[kind.GroupKind()] = true
			jobs.ExternalFrameworks = append(jobs.ExternalFrameworks, *kind)
		}
	}
	for i, key := range integrations.LabelKeysToCopy {
		jobs.LabelKeysToCopy = append(jobs.LabelKeysToCopy, r.name(fmt.Sprintf("integrations.labelKeysToCopy[%d]", i), &key, "", qualified))
	}
}

func (r *resolver) managedNamespaces(own string) labels.Selector {
	const field = "managedJobsNamespaceSelector"
	selector, err := metav1.LabelSelectorAsSelector(r.file.ManagedJobsNamespaceSelector)
	if err != nil {
		r.refuse(field, "%v; write a label selector with the operators In, NotIn, Exists and DoesNotExist", err)
		return labels.Nothing()
	}
	for _, namespace := range []string{metav1.NamespaceSystem, own} {
		if selector.Matches(labels.Set{corev1.LabelMetadataName: namespace}) {
			r.refuse(field, "selects the namespace %s; add {key: %s, operator: NotIn, values: [%s, %s]} to its matchExpressions",
				namespace, corev1.LabelMetadataName, metav1.NamespaceSystem, own)
			break
		}
	}
	// A selector may leave the two out only for want of a label, which anyone could add later.
	never, _ := allNamespacesBut(metav1.NamespaceSystem, own).Requirements()
	return selector.Add(never...)
}

func (r *resolver) podsReady() (ready *PodsReady, blockAdmission bool) {
	if r.podsReadyOff || r.switchedOff("waitForPodsReady", r.file.WaitForPodsReady != nil, disablePodsReady, true) {
		return nil, false
	}
	const field = "waitForPodsReady.requeuingStrategy."
	wait := block(r.file.WaitForPodsReady)
	requeue := block(wait.RequeuingStrategy)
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
	return ready, block(wait.BlockAdmission)
}

func (r *resolver) resources() (resources Resources, ignoreUndeclared bool) {
	const strategy = "resources.quotaCheckStrategy"
	file := block(r.file.Resources)
	ignoreUndeclared = r.choice(strategy, file.QuotaCheckStrategy, "BlockUndeclared", "IgnoreUndeclared") == "IgnoreUndeclared" &&
		!r.switchedOff(strategy, true, quotaCheckStrategy, false)

	resources.ExcludePrefixes, resources.Devices = file.ExcludeResourcePrefixes, r.devices()
	if ignoreUndeclared && len(resources.ExcludePrefixes) > 0 {
		r.refuse("resources.excludeResourcePrefixes", "cannot be combined with %s: IgnoreUndeclared; remove one", strategy)
	}
	if i := slices.Index(resources.ExcludePrefixes, ""); i >= 0 {
		r.refuse(fmt.Sprintf("resources.excludeResourcePrefixes[%d]", i), "is empty, which would exclude every resource; remove it")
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
	if !slices.ContainsFunc([][]string{{finalShare}, {initialShare}, {finalShare, initialShare}},
		func(allowed []string) bool { return slices.Equal(allowed, names) }) {
		r.refuse("fairSharing.preemptionStrategies", "%q is not supported; list %s, %s, or both in that order", names, finalShare, initialShare)
	}
	for _, name := range names {
		strategies = append(strategies, model.FairStrategy(name))
	}
	return strategies
}

func (r *resolver) admissionFairSharing() *model.AdmissionFairSharing {
	const field = "admissionFairSharing"
	file := r.file.AdmissionFairSharing
	if file == nil || r.switchedOff(field, true, admissionFairSharing, false) {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(file.ResourceWeights)) {
		if weight := file.ResourceWeights[name]; weight < 0 {
			r.refuse(field+".resourceWeights."+string(name), "%g is negative; use 0 or more", weight)
		}
	}
	return &model.AdmissionFairSharing{
		HalfLife:         model.Duration(r.duration(field+".usageHalfLifeTime", file.UsageHalfLifeTime, 0)),
		SamplingInterval: model.Duration(r.positiveDuration(field+".usageSamplingInterval", file.UsageSamplingInterval, 5*time.Minute)),
		Weights:          file.ResourceWeights,
	}
}
