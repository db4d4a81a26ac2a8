package provisioning

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/loop"
	"allot.dev/allot/pkg/internal/runtime/store"
)

var (
	configKind   = kueue.GroupVersion.WithKind("ProvisioningRequestConfig")
	workloadKind = kueue.GroupVersion.WithKind("Workload")
)

type controller struct {
	*store.Cluster
	jobs      *jobs.Registry
	configs   *store.Table[*kueue.ProvisioningRequestConfig]
	requests  *store.Table[*unstructured.Unstructured]
	templates *store.Table[*corev1.PodTemplate]
	// These are keyed by the "namespace/name" of the owning Workload, which outlasts it.
	requestsOf  *store.Index[*unstructured.Unstructured]
	templatesOf *store.Index[*corev1.PodTemplate]
}

// Setup adds the controller to the loop.
func Setup(l *loop.Loop, cluster *store.Cluster, registry *jobs.Registry) {
	c := &controller{
		Cluster: cluster, jobs: registry,
		configs: store.NewTable[*kueue.ProvisioningRequestConfig](l.Tracker, store.Resource{
			Kind: configKind, Plural: "provisioningrequestconfigs",
		}),
		requests: store.NewTable[*unstructured.Unstructured](l.Tracker, store.Resource{
			Kind: requestKind, Plural: requestPlural,
		}),
		templates: store.NewTable[*corev1.PodTemplate](l.Tracker, store.Resource{
			Kind: corev1.SchemeGroupVersion.WithKind("PodTemplate"), Plural: "podtemplates", Strip: stripTemplate,
		}),
	}
	l.Watch(c.configs)
	l.WatchWhile(c.installed, c.requests, c.templates)
	loop.Each(l, c.Checks, func(store.Key) func(*loop.Turn, *kueue.AdmissionCheck) { return c.keepActiveCondition })

	// Only a Workload that has checks, or has left something behind, gets a task.
	tasks := l.Spawner(requestKind.Kind, func(key store.Key) loop.Task {
		return func(t *loop.Turn) bool { return c.advanceChecks(t, key) }
	})
	c.Workloads.OnChange(func(_, wl *kueue.Workload) {
		if checked(wl) {
			tasks.Ensure(store.KeyOf(wl))
		}
	})
	c.requestsOf = byWorkload(c.requests, tasks)
	c.templatesOf = byWorkload(c.templates, tasks)
}

// checked reports whether wl has a reservation that admission checks have a say in.
func checked(wl *kueue.Workload) bool {
	return wl != nil && len(wl.Status.AdmissionChecks) > 0 && workload.HoldsQuota(wl) && !workload.Stopping(wl)
}

// byWorkload indexes a table by the Workloads that own its objects, and starts their tasks.
func byWorkload[T client.Object](table *store.Table[T], tasks *loop.Spawner) *store.Index[T] {
	owner := func(obj T) (store.Key, bool) {
		ref := metav1.GetControllerOfNoCopy(obj)
		if ref == nil || jobs.KindOf(ref) != workloadKind.GroupKind() {
			return store.Key{}, false
		}
		return store.Key{Namespace: obj.GetNamespace(), Name: ref.Name}, true
	}
	table.OnNew(func(key store.Key) {
		if wl, owned := owner(table.Get(key)); owned {
			tasks.Ensure(wl)
		}
	})
	return table.Index(func(obj T) []string {
		if wl, owned := owner(obj); owned {
			return []string{wl.String()}
		}
		return nil
	})
}

func stripTemplate(obj client.Object) {
	if template, ok := obj.(*corev1.PodTemplate); ok {
		template.Template = corev1.PodTemplateSpec{}
	}
}

func (c *controller) installed() bool { return c.Serves(c.requests.Resource()) }

func ours(check *kueue.AdmissionCheck) bool {
	return check != nil && check.Spec.ControllerName == kueue.ProvisioningRequestControllerName
}

// configOf returns a check's Active condition and, if that is true, its settings.
func (c *controller) configOf(check *kueue.AdmissionCheck) (*kueue.ProvisioningRequestConfigSpec, metav1.Condition) {
	inactive := func(reason, format string, args ...any) metav1.Condition {
		return metav1.Condition{Status: metav1.ConditionFalse, Reason: reason, Message: fmt.Sprintf(format, args...)}
	}
	const badReference = "BadParametersRef"
	ref := check.Spec.Parameters
	if ref == nil || ref.APIGroup != configKind.Group || ref.Kind != configKind.Kind {
		return nil, inactive(badReference, "spec.parameters must name a %s of the apiGroup %s",
			configKind.Kind, configKind.Group)
	}
	config := c.configs.Spec(store.Key{Name: ref.Name})
	switch {
	case config == nil:
		return nil, inactive(badReference, "%s %q does not exist; create it", configKind.Kind, ref.Name)
	case !c.installed():
		return nil, inactive("CRDNotFound", "the cluster does not serve %s.%s %s; install the cluster autoscaler's CRD",
			requestPlural, requestKind.Group, requestKind.Version)
	}
	return &config.Spec, metav1.Condition{
		Status: metav1.ConditionTrue, Reason: kueue.AdmissionCheckActive, Message: "The check can ask for nodes",
	}
}

// keepActiveCondition keeps a check's Active condition current.
func (c *controller) keepActiveCondition(t *loop.Turn, check *kueue.AdmissionCheck) {
	if !ours(check) {
		return
	}
	_, active := c.configOf(check)
	active.Type = kueue.AdmissionCheckActive
	active.ObservedGeneration = check.Generation
	active.LastTransitionTime = metav1.NewTime(t.Now)

	next := check.DeepCopy()
	changed := meta.SetStatusCondition(&next.Status.Conditions, active)
	if changed {
		t.Write(commit.Write{Lane: commit.Creations, Verb: commit.UpdateStatus, Table: c.Checks, Old: check, New: next})
	}
}
