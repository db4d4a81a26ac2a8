package preflight

import (
	"context"
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"allot.dev/allot/pkg/internal/object/config"
	"allot.dev/allot/pkg/internal/object/framework"
)

const (
	read        = "list watch"
	manage      = "get list watch patch delete"
	inKueue     = ".kueue.x-k8s.io"
	inAllot     = ".allot.dev"
	inAdmission = ".admissionregistration.k8s.io"
	crds        = "customresourcedefinitions.apiextensions.k8s.io"
)

// grant returns the same cluster-wide right on several resources.
func grant(verbs string, resources ...string) (rights []right) {
	for _, resource := range resources {
		rights = append(rights, right{verbs: verbs, resource: resource})
	}
	return rights
}

// always is what the manager needs whatever its configuration. A test holds it against the chart's roles.
var always = slices.Concat(
	grant(read, "limitranges", "nodes", "runtimeclasses.node.k8s.io", "priorityclasses.scheduling.k8s.io"),
	grant(read+" patch", "namespaces"),
	grant(manage, "pods"),
	grant("create", "events"),
	grant(read+" create", "services"),
	grant("get", "cronjobs.batch", "replicasets.apps"),
	grant("create", "subjectaccessreviews.authorization.k8s.io"),
	grant("get "+read, crds),
	grant(read, "mutatingwebhookconfigurations"+inAdmission),
	grant(read, "cohorts"+inKueue, "localqueues"+inKueue),
	grant(read, "provisioningrequestconfigs"+inKueue, "workloadpriorityclasses"+inKueue),
	grant(read+" patch", "admissionchecks"+inKueue, "clusterqueues"+inKueue),
	grant(read+" patch", "resourceflavors"+inKueue, "topologies"+inKueue),
	grant(manage+" create", "workloads"+inKueue),
	grant("update", "admissionchecks"+inKueue+"/status", "clusterqueues"+inKueue+"/status", "cohorts"+inKueue+"/status",
		"localqueues"+inKueue+"/status", "workloads"+inKueue+"/status"),
	grant(read, "multikueueclusters"+inKueue, "multikueueconfigs"+inKueue),
	grant("update", "multikueueclusters"+inKueue+"/status"),
	grant(read, "jobkinds"+inAllot, "queuepolicies"+inAllot),
	grant("update", "jobkinds"+inAllot+"/status", "queuepolicies"+inAllot+"/status"),
	grant(read+" create patch delete", "usagerecords"+inAllot),
)

// forFramework returns what it takes to manage a built-in kind. The chart grants these rights from the same list.
func forFramework(f framework.Framework) []right {
	var rights []right
	if f.Gated {
		rights = slices.Concat(grant("patch", "pods/status"), grant("get", "deployments.apps", "statefulsets.apps"))
	} else {
		rights = slices.Concat(grant(manage, f.Resource().String()), grant("patch", f.Resource().String()+"/status"))
	}
	for _, rule := range f.Rules {
		for _, name := range rule.Resources {
			resource := schema.GroupResource{Group: rule.Group, Resource: name}
			rights = append(rights, grant(strings.Join(rule.Verbs, " "), resource.String())...)
		}
	}
	return rights
}

// needs lists the rights that the manager would use. Kinds that the cluster lacks need none. Nor do those
// of a JobKind: it reports its own faults, so that one tenant's kind cannot stop the manager.
func (c *cluster) needs(ctx context.Context, settings *config.Settings) ([]right, error) {
	rights := slices.Concat(always, forProcess(settings.Process, settings.Options.Namespace))
	if len(settings.Options.Resources.Devices.Quota) > 0 {
		rights = append(rights,
			grant(read, "deviceclasses.resource.k8s.io", "resourceclaimtemplates.resource.k8s.io")...)
	}
	rights = append(rights, forWorkers(settings.Options)...)
	provisioning, err := c.resourceOf(schema.GroupKind{Group: "autoscaling.x-k8s.io", Kind: "ProvisioningRequest"})
	if err != nil {
		return nil, err
	}
	if provisioning != "" {
		rights = append(rights, grant(read+" create delete", provisioning, "podtemplates")...)
	}
	for _, f := range framework.All() {
		if !framework.Enabled(settings.Options.Jobs.Frameworks, f.Name()) {
			continue
		}
		installed, err := c.resourceOf(f.GroupKind())
		if err != nil {
			return nil, err
		}
		if installed != "" {
			rights = append(rights, forFramework(f)...)
		}
	}
	if own := settings.Process.Certificates; own != nil {
		rights = append(rights, c.forCallers(ctx, settings.Options.Namespace, own.Service)...)
	}
	slices.SortFunc(rights, func(a, b right) int {
		return strings.Compare(a.resource+a.String(), b.resource+b.String())
	})
	return slices.Compact(rights), nil
}

// resourceOf returns "" for a kind that is not installed.
func (c *cluster) resourceOf(kind schema.GroupKind) (string, error) {
	mapping, err := c.kinds.RESTMapping(kind)
	if meta.IsNoMatchError(err) {
		return "", nil
	} else if err != nil {
		return "", fmt.Errorf("looking for the kind %s: %w", kind.Kind, err)
	}
	return mapping.Resource.GroupResource().String(), nil
}

// forWorkers returns what it takes to read the credentials of worker clusters.
func forWorkers(options config.Options) (rights []right) {
	if options.MultiKueue.Enabled {
		rights = append(rights, right{read, "secrets", options.Namespace, ""})
	}
	if options.MultiKueue.ClusterProfiles {
		rights = append(rights, right{read, "clusterprofiles.multicluster.x-k8s.io", options.Namespace, ""})
	}
	return rights
}

func forProcess(process config.Process, namespace string) (rights []right) {
	if lease := process.Lease; lease != nil {
		const leases = "leases.coordination.k8s.io"
		rights = append(rights,
			right{"create", leases, lease.Namespace, ""},
			right{"get update", leases, lease.Namespace, lease.Name})
	}
	if own := process.Certificates; own != nil {
		rights = append(rights, right{"get " + read + " update", "secrets", namespace, own.Secret})
	}
	if process.MetricsAddress != config.Off || process.VisibilityAddress != "" {
		rights = append(rights, grant("create", "tokenreviews.authentication.k8s.io")...)
	}
	if process.VisibilityAddress != "" {
		const timer, apis = "allot-visibility-timer", "apiservices.apiregistration.k8s.io"
		rights = append(rights,
			right{"create patch", apis, "", "v1beta1.visibility" + inKueue},
			right{"create patch", apis, "", "v1beta2.visibility" + inKueue},
			right{"get", "ipaddresses.networking.k8s.io", "", ""},
			right{"get create patch", "jobs.batch", namespace, timer},
			right{"create patch", "services", namespace, timer},
			right{"get " + read, "configmaps", metav1.NamespaceSystem, "extension-apiserver-authentication"})
	}
	return rights
}

// forCallers is what it takes to give the manager's CA to everything that calls its Service.
func (c *cluster) forCallers(ctx context.Context, namespace, service string) []right {
	const mutating = "mutatingwebhookconfigurations" + inAdmission
	const validating = "validatingwebhookconfigurations" + inAdmission
	rights := grant(read, validating)
	add := func(resource, name string, to *admissionv1.ServiceReference) {
		if to != nil && to.Namespace == namespace && to.Name == service {
			rights = append(rights, right{"patch", resource, "", name})
		}
	}
	admission := c.AdmissionregistrationV1()
	// A list that is refused is named by the rights above, and any other failure comes again at the start.
	if list, err := admission.MutatingWebhookConfigurations().List(ctx, metav1.ListOptions{}); err == nil {
		for _, configuration := range list.Items {
			for _, hook := range configuration.Webhooks {
				add(mutating, configuration.Name, hook.ClientConfig.Service)
			}
		}
	}
	if list, err := admission.ValidatingWebhookConfigurations().List(ctx, metav1.ListOptions{}); err == nil {
		for _, configuration := range list.Items {
			for _, hook := range configuration.Webhooks {
				add(validating, configuration.Name, hook.ClientConfig.Service)
			}
		}
	}
	for _, converted := range []string{"admissionchecks", "clusterqueues", "cohorts", "localqueues", "workloads"} {
		rights = append(rights, right{"patch", crds, "", converted + inKueue})
	}
	return rights
}
