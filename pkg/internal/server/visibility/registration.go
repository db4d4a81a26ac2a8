package visibility

import (
	"context"
	"errors"
	"fmt"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensions "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	applybatch "k8s.io/client-go/applyconfigurations/batch/v1"
	applycore "k8s.io/client-go/applyconfigurations/core/v1"
	applymeta "k8s.io/client-go/applyconfigurations/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/log"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	api "allot.dev/allot/apis/visibility/v1beta2"
)

const (
	// timerName is that of the Job and the Service by which the registration expires.
	timerName = "allot-visibility-timer"
	// servicePort is where the webhooks' Service offers this API.
	servicePort = 8082

	// lifetime leaves a new leader time to renew.
	lifetime, renewEvery = 30 * time.Second, 10 * time.Second
	// pause spans the namespace controller's longest back-off, a minute, so that it gets a turn between two attempts.
	pause = 2 * time.Minute
)

var asAllot = metav1.ApplyOptions{FieldManager: "allot", Force: true}

// Registration keeps the APIServices in the cluster for as long as the API answers.
//
// Kubernetes removes no namespace while any APIService is unanswered, and a manager that was
// killed cannot withdraw its own. So they expire, by the work of Kubernetes' controllers alone.
// Only a Job has a time to live, and being namespaced it cannot own an APIService; but a
// Service's IPAddress is cluster-wide and goes with it:
//
//	finished Job without pods -> Service -> its IPAddress -> APIServices
type Registration struct {
	cluster kubernetes.Interface
	crds    apiextensions.CustomResourceDefinitionsGetter
	apis    dynamic.ResourceInterface
	// unanswered counts the registrations since the last answer, and notBefore holds off the next.
	unanswered int
	notBefore  time.Time
}

// NewRegistration returns a runnable for the leader.
func NewRegistration(connection *rest.Config) (*Registration, error) {
	config := withOwnRateLimit(connection)
	cluster, errCluster := kubernetes.NewForConfig(config)
	crds, errCRDs := apiextensions.NewForConfig(config)
	untyped, errUntyped := dynamic.NewForConfig(config)
	if err := errors.Join(errCluster, errCRDs, errUntyped); err != nil {
		return nil, err
	}
	apis := untyped.Resource(schema.GroupVersionResource{
		Group: "apiregistration.k8s.io", Version: "v1", Resource: "apiservices",
	})
	return &Registration{cluster: cluster, crds: crds, apis: apis}, nil
}

// Start renews the registration until ctx ends.
func (r *Registration) Start(ctx context.Context) error {
	wait.NonSlidingUntilWithContext(ctx, func(ctx context.Context) {
		attempt, cancel := context.WithTimeout(ctx, lifetime)
		defer cancel()
		if err := r.renew(attempt); err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "Cannot keep the visibility API registered")
		}
	}, renewEvery)
	return nil
}

func (r *Registration) renew(ctx context.Context) error {
	// Whoever keeps the certificate, a CRD's conversion says how the API server reaches and trusts us.
	crd, err := r.crds.CustomResourceDefinitions().Get(ctx, "cohorts."+kueue.GroupVersion.Group, metav1.GetOptions{})
	if err != nil {
		return err
	}
	conversion := ptr.Deref(crd.Spec.Conversion, apiextensionsv1.CustomResourceConversion{})
	to := ptr.Deref(conversion.Webhook, apiextensionsv1.WebhookConversion{}).ClientConfig
	if to == nil || to.Service == nil {
		return fmt.Errorf("the conversion of the CRD %s names no Service", crd.Name)
	}

	jobs := r.cluster.BatchV1().Jobs(to.Service.Namespace)
	ttl := lifetime
	timer, err := jobs.Get(ctx, timerName, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err) && time.Now().Before(r.notBefore):
		return nil
	case apierrors.IsNotFound(err):
		// The first may only have come too early, before the API server could reach or trust a replica.
		r.unanswered++
		if r.unanswered > 1 {
			r.notBefore = time.Now().Add(lifetime + pause)
		}
	case err != nil || timer.DeletionTimestamp != nil:
		return err
	default:
		if err := r.answers(ctx); err != nil {
			err = fmt.Errorf("it will expire unless the API server can reach it: %w", err)
			return errors.Join(err, r.register(ctx, timer, to))
		}
		r.unanswered = 0
		r.notBefore = time.Time{}
		ttl += time.Since(ptr.Deref(timer.Status.CompletionTime, timer.CreationTimestamp).Time)
	}

	timer, err = jobs.Apply(ctx, timerJob(to.Service.Namespace, ttl), asAllot)
	if err != nil {
		return err
	}
	return r.register(ctx, timer, to)
}

// answers asks by way of the API server, as a firewall or a wrong CA may stand between it and a healthy replica.
func (r *Registration) answers(ctx context.Context) error {
	for _, version := range versions {
		request := r.cluster.Discovery().RESTClient().Get().AbsPath("apis", api.GroupVersion.Group, version)
		if err := request.Timeout(timeout).Do(ctx).Error(); err != nil {
			return err
		}
	}
	return nil
}

// register applies the chain of owners from the timer to the APIServices, so that they go when it does.
func (r *Registration) register(
	ctx context.Context, timer *batchv1.Job, to *apiextensionsv1.WebhookClientConfig,
) error {
	owner := applymeta.OwnerReference().
		WithAPIVersion("batch/v1").WithKind("Job").WithName(timer.Name).WithUID(timer.UID)
	wanted := applycore.Service(timerName, timer.Namespace).
		WithOwnerReferences(owner).
		WithSpec(applycore.ServiceSpec().WithPorts(applycore.ServicePort().WithPort(servicePort)))
	service, err := r.cluster.CoreV1().Services(timer.Namespace).Apply(ctx, wanted, asAllot)
	if err != nil {
		return err
	}
	address, err := r.cluster.NetworkingV1().IPAddresses().Get(ctx, service.Spec.ClusterIP, metav1.GetOptions{})
	if err != nil {
		return fmt.Errorf("reading the timer's IPAddress, which takes Kubernetes 1.33 or later: %w", err)
	}

	for i, version := range versions {
		registered := &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService",
			"spec": map[string]any{
				"group": api.GroupVersion.Group, "version": version, "caBundle": to.CABundle,
				// Below a CRD's 1000, so that "clusterqueues" stays the stored kind for kubectl.
				"groupPriorityMinimum": 100, "versionPriority": 100 - i,
				"service": map[string]any{
					"namespace": to.Service.Namespace, "name": to.Service.Name, "port": servicePort,
				},
			},
		}}
		registered.SetName(version + "." + api.GroupVersion.Group)
		registered.SetOwnerReferences([]metav1.OwnerReference{
			{APIVersion: "networking.k8s.io/v1", Kind: "IPAddress", Name: address.Name, UID: address.UID},
		})
		if _, err := r.apis.Apply(ctx, registered.GetName(), registered, asAllot); err != nil {
			return err
		}
	}
	return nil
}

// timerJob is complete at once. Its template never runs, but meets restricted pod security.
func timerJob(namespace string, ttl time.Duration) *applybatch.JobApplyConfiguration {
	const description = "Runs no pod. Takes Allot's visibility API out of the cluster once that stops answering."
	security := applycore.SecurityContext().
		WithRunAsNonRoot(true).
		WithAllowPrivilegeEscalation(false).
		WithCapabilities(applycore.Capabilities().WithDrop("ALL")).
		WithSeccompProfile(applycore.SeccompProfile().WithType(corev1.SeccompProfileTypeRuntimeDefault))
	pod := applycore.PodSpec().
		WithRestartPolicy(corev1.RestartPolicyNever).
		WithContainers(applycore.Container().WithName("none").WithImage("none").WithSecurityContext(security))
	spec := applybatch.JobSpec().
		WithCompletions(0).
		WithParallelism(0).
		WithTTLSecondsAfterFinished(int32(ttl.Seconds())).
		WithTemplate(applycore.PodTemplateSpec().WithSpec(pod))
	return applybatch.Job(timerName, namespace).
		WithAnnotations(map[string]string{"kubernetes.io/description": description}).
		WithSpec(spec)
}
