package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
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
