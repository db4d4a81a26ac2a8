package config

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"allot.dev/allot/pkg/internal/object/framework"
)

func (r *resolver) jobs(jobs *Jobs, namespace string) {
	jobs.ManageWithoutQueueName = r.file.ManageJobsWithoutQueueName
	jobs.ShortWorkloadNames = r.gates.on(shortWorkloadNames)
	jobs.DefaultPriorityClass = r.gates.on(priorityClassDefaulting)
	jobs.PartialAdmission = r.gates.on(partialAdmission)
	jobs.ReclaimablePods = r.gates.on(reclaimablePods)
	if r.file.ManagedJobsNamespaceSelector != nil {
		jobs.Namespaces = r.managedNamespaces(namespace)
	}
	r.integrations(jobs)
}

func (r *resolver) integrations(jobs *Jobs) {
	integrations := orEmpty(r.file.Integrations)
	if integrations.Frameworks != nil {
		jobs.Frameworks = integrations.Frameworks
	}

	managed := map[schema.GroupKind]bool{}
	for i, name := range jobs.Frameworks {
		field := fmt.Sprintf("integrations.frameworks[%d]", i)
		listed, supported := framework.Named(name)
		kind := listed.GroupKind()
		switch {
		case name == framework.NameOf(framework.AppWrapper):
			r.warn(field, "Allot does not queue AppWrappers, and one that has a queue label is not held")
		case !supported:
			r.refuse(field, "Allot cannot manage %q; remove it, or use one of: %s", name,
				strings.Join(framework.Names(), ", "))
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
		field := fmt.Sprintf("integrations.labelKeysToCopy[%d]", i)
		jobs.LabelKeysToCopy = append(jobs.LabelKeysToCopy, r.name(field, &key, "", qualified))
	}
}

// managedNamespaces returns the file's selector. It never selects kube-system or the manager's own namespace.
func (r *resolver) managedNamespaces(own string) labels.Selector {
	const field = "managedJobsNamespaceSelector"
	selector, err := metav1.LabelSelectorAsSelector(r.file.ManagedJobsNamespaceSelector)
	if err != nil {
		r.refuse(field, "%v; write a label selector with the operators In, NotIn, Exists and DoesNotExist", err)
		return labels.Nothing()
	}

	for _, namespace := range []string{metav1.NamespaceSystem, own} {
		if selector.Matches(labels.Set{corev1.LabelMetadataName: namespace}) {
			r.refuse(field, "selects the namespace %s; "+
				"add {key: %s, operator: NotIn, values: [%s, %s]} to its matchExpressions",
				namespace, corev1.LabelMetadataName, metav1.NamespaceSystem, own)
			break
		}
	}

	// A selector may leave the two out only for want of a label, which anyone could add later.
	never, _ := allNamespacesBut(metav1.NamespaceSystem, own).Requirements()
	return selector.Add(never...)
}
