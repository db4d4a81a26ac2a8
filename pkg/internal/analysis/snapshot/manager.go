package snapshot

import (
	"fmt"
	"strings"

	"github.com/spf13/pflag"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	cliflag "k8s.io/component-base/cli/flag"
)

const workloadCRD = "workloads.kueue.x-k8s.io"

var (
	crdKind        = KindOf[*apiextensionsv1.CustomResourceDefinition]()
	deploymentKind = appsv1.SchemeGroupVersion.WithKind("Deployment").GroupKind()

	defaultAllot = installation{"allot-system", "allot"}
	defaultKueue = installation{"kueue-system", "kueue"}
)

// installation is where a manager runs, and how its objects' names begin. Allot and Kueue end them alike.
type installation struct{ namespace, prefix string }

func (i installation) configMap() Ref {
	return Ref{"ConfigMap", i.namespace, i.prefix + "-manager-config"}
}

func (i installation) deployment() string { return i.prefix + "-controller-manager" }

func (i installation) queries() []Query {
	return []Query{
		Named(KindOf[*corev1.ConfigMap](), i.namespace, i.configMap().Name),
		Named(deploymentKind, i.namespace, i.deployment()),
	}
}

// installations returns where the manager may be, the likeliest first. It goes by the Workloads' CRD, which
// names the manager that converts them, and which no tenant can write. Any label or name in a namespace, they can.
func (s *Snapshot) installations() []installation {
	crd := Get[*apiextensionsv1.CustomResourceDefinition](s, "", workloadCRD)
	if crd == nil {
		return []installation{defaultAllot, defaultKueue}
	}
	if service := conversionService(crd); service != nil {
		return []installation{{service.Namespace, strings.TrimSuffix(service.Name, "-webhook-service")}}
	}
	if crd.Labels[nameLabel] == "allot" {
		return []installation{defaultAllot}
	}
	return []installation{defaultKueue}
}

func conversionService(crd *apiextensionsv1.CustomResourceDefinition) *apiextensionsv1.ServiceReference {
	conversion := crd.Spec.Conversion
	if conversion == nil || conversion.Webhook == nil || conversion.Webhook.ClientConfig == nil {
		return nil
	}
	return conversion.Webhook.ClientConfig.Service
}

// featureGates returns the feature gates among the flags of the manager's Deployment, if the snapshot has that.
func (s *Snapshot) featureGates(i installation) (gates map[string]bool, err error) {
	e := s.Find(deploymentKind, i.namespace, i.deployment())
	if e == nil {
		return nil, nil
	}
	var deployment appsv1.Deployment
	fields := Unstructured(e.Object).Object
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &deployment); err != nil {
		return nil, fmt.Errorf("reading %s: %w", e.Ref(), err)
	}

	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flags.Var(cliflag.NewMapStringBool(&gates), "feature-gates", "")
	for _, container := range deployment.Spec.Template.Spec.Containers {
		if container.Name != "manager" {
			continue
		}
		if err := flags.Parse(container.Args); err != nil {
			return nil, fmt.Errorf("reading the flags of %s: %w", e.Ref(), err)
		}
	}
	return gates, nil
}
