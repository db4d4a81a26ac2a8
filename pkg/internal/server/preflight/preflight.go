package preflight

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/version"
	apiversion "k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/config"
)

const (
	// oldest is also the chart's kubeVersion.
	oldest = "1.31"
	// requestTimeout is how long an API server that accepts a request may take to answer it.
	requestTimeout = time.Minute
)

// cluster is the API server that is being checked.
type cluster struct {
	kubernetes.Interface
	kinds   meta.RESTMapper
	version *version.Version
}

// Check returns, in one line, why the manager cannot work with these settings.
// If it can, Check completes them with what depends on the cluster.
func Check(ctx context.Context, connection *rest.Config, settings *config.Settings) error {
	c, err := connect(ctx, connection)
	if err != nil {
		return fmt.Errorf("cannot reach the API server at %s: %w", connection.Host, err)
	}
	if !c.version.AtLeast(version.MustParseGeneric(oldest)) {
		return fmt.Errorf("this cluster runs Kubernetes %s, and Allot needs %s or later", c.version, oldest)
	}
	if err := c.checkKinds(settings); err != nil {
		return err
	}
	if err := c.checkRights(ctx, settings); err != nil {
		return err
	}
	settings.Options.Resources.PodLevelDropped = c.dropsPodLevelResources(ctx, settings.Options.Namespace)
	return nil
}

func connect(ctx context.Context, connection *rest.Config) (*cluster, error) {
	connection = rest.CopyConfig(connection)
	connection.QPS = -1 // no limit
	connection.Timeout = requestTimeout
	connection.WarningHandlerWithContext = rest.NoWarnings{} // They would be about the trial.
	web, err := rest.HTTPClientFor(connection)
	if err != nil {
		return nil, err
	}
	clients, errClients := kubernetes.NewForConfigAndClient(connection, web)
	kinds, errKinds := apiutil.NewDynamicRESTMapper(connection, web)
	if err := errors.Join(errClients, errKinds); err != nil {
		return nil, err
	}
	reply, err := clients.Discovery().RESTClient().Get().AbsPath("/version").DoRaw(ctx)
	if err != nil {
		return nil, err
	}
	var info apiversion.Info
	if err := json.Unmarshal(reply, &info); err != nil {
		return nil, err
	}
	running, err := version.ParseGeneric(info.GitVersion)
	return &cluster{Interface: clients, kinds: kinds, version: running}, err
}

// checkKinds goes by what is served, not by the version: an API can be turned on early, or off.
func (c *cluster) checkKinds(settings *config.Settings) error {
	const install = "install Allot's CRDs"
	type need struct {
		wanted bool
		by     string
		kind   schema.GroupVersionKind
		advice string
	}
	needs := []need{
		{len(settings.Options.Resources.Devices.Quota) > 0, "resources.deviceClassMappings",
			resourcev1.SchemeGroupVersion.WithKind("DeviceClass"), "upgrade to 1.34 or remove the setting"},
		{settings.Process.VisibilityAddress != "", "the visibility API",
			networkingv1.SchemeGroupVersion.WithKind("IPAddress"),
			"upgrade to 1.33 or set the gate VisibilityOnDemand to false"},
	}
	for _, kind := range []string{
		"Workload", "ClusterQueue", "LocalQueue", "Cohort", "ResourceFlavor", "Topology",
		"AdmissionCheck", "ProvisioningRequestConfig", "WorkloadPriorityClass",
	} {
		needs = append(needs, need{true, "Allot", kueue.GroupVersion.WithKind(kind), install})
	}
	for _, kind := range []string{"JobKind", "QueuePolicy", "UsageRecord"} {
		needs = append(needs, need{true, "Allot", allot.GroupVersion.WithKind(kind), install})
	}
	for _, n := range needs {
		if !n.wanted {
			continue
		}
		_, err := c.kinds.RESTMapping(n.kind.GroupKind(), n.kind.Version)
		if meta.IsNoMatchError(err) {
			return fmt.Errorf("%s needs %s of %s, which this cluster (Kubernetes %s) does not serve; %s",
				n.by, n.kind.Kind, n.kind.GroupVersion(), c.version, n.advice)
		} else if err != nil {
			return fmt.Errorf("looking for the kind %s: %w", n.kind.Kind, err)
		}
	}
	return nil
}

// dropsPodLevelResources tries the field in a dry run, since a feature gate decides it.
func (c *cluster) dropsPodLevelResources(ctx context.Context, namespace string) bool {
	trial := &corev1.PodTemplate{ObjectMeta: metav1.ObjectMeta{GenerateName: "trial-"}}
	trial.Template.Spec = corev1.PodSpec{
		Resources: &corev1.ResourceRequirements{
			Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1")},
		},
		Containers: []corev1.Container{{Name: "trial", Image: "none"}},
	}
	dryRun := metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}
	reply, err := c.CoreV1().PodTemplates(namespace).Create(ctx, trial, dryRun)
	if err != nil {
		// An admission policy may refuse the trial. The gate's default is then the best guess.
		return !c.version.AtLeast(version.MajorMinor(1, 34))
	}
	return reply.Template.Spec.Resources == nil
}
