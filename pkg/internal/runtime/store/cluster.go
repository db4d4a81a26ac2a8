package store

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/config"
	"allot.dev/allot/pkg/internal/object/translate"
	"allot.dev/allot/pkg/internal/object/workload"
)

// Cluster holds all that the manager reads, except jobs, whose kinds vary.
type Cluster struct {
	Machines

	Flavors                 *Table[*kueue.ResourceFlavor]
	Checks                  *Table[*kueue.AdmissionCheck]
	Topologies              *Table[*kueue.Topology]
	Cohorts                 *Table[*kueue.Cohort]
	ClusterQueues           *Table[*kueue.ClusterQueue]
	QueuePolicies           *Table[*allot.QueuePolicy]
	LocalQueues             *Table[*kueue.LocalQueue]
	Workloads               *Table[*kueue.Workload]
	WorkloadPriorityClasses *Table[*kueue.WorkloadPriorityClass]
	PriorityClasses         *Table[*schedulingv1.PriorityClass]
	RuntimeClasses          *Table[*nodev1.RuntimeClass]
	Namespaces              *Table[*corev1.Namespace]
	LimitRanges             *Table[*corev1.LimitRange]
	// CRDs keep of each schema only the names of the fields, to a depth of three.
	CRDs *Table[*apiextensionsv1.CustomResourceDefinition]
	// Pods are those that were started under an admission and have not ended.
	// Their containers are dropped, and each has its whole request in Spec.Overhead instead.
	Pods *Table[*corev1.Pod]

	// WorkloadsByOwner is keyed by the UID of the controlling owner.
	WorkloadsByOwner *Index[*kueue.Workload]
	// PodsByWorkload is keyed by the "namespace/name" of the Workload, or of an elastic job's first one.
	PodsByWorkload *Index[*corev1.Pod]
	// LimitRangesByNamespace is keyed by the namespace's name.
	LimitRangesByNamespace *Index[*corev1.LimitRange]

	// Tables lists every table above.
	Tables []Objects

	// DeviceClasses and ClaimTemplates are read only if devices have quota: clusters before Kubernetes 1.34 lack them.
	DeviceClasses     *Table[*resourcev1.DeviceClass]
	ClaimTemplates    *Table[*resourcev1.ResourceClaimTemplate]
	classesByResource *Index[*resourcev1.DeviceClass]
}

// NewCluster returns an empty cluster.
func NewCluster(t *Tracker) *Cluster {
	c := &Cluster{Machines: newMachines(t)}
	resource := func(version schema.GroupVersion, kind, plural string) Resource {
		return Resource{Kind: version.WithKind(kind), Plural: plural}
	}
	core := corev1.SchemeGroupVersion
	add(c, t, &c.Flavors, resource(kueue.GroupVersion, "ResourceFlavor", "resourceflavors"))
	add(c, t, &c.Checks, resource(kueue.GroupVersion, "AdmissionCheck", "admissionchecks"))
	add(c, t, &c.Topologies, resource(kueue.GroupVersion, "Topology", "topologies"))
	add(c, t, &c.Cohorts, resource(kueue.GroupVersion, "Cohort", "cohorts"))
	add(c, t, &c.ClusterQueues, resource(kueue.GroupVersion, "ClusterQueue", "clusterqueues"))
	add(c, t, &c.QueuePolicies, resource(allot.GroupVersion, "QueuePolicy", "queuepolicies"))
	add(c, t, &c.LocalQueues, resource(kueue.GroupVersion, "LocalQueue", "localqueues"))
	add(c, t, &c.Workloads, resource(kueue.GroupVersion, "Workload", "workloads"))
	add(c, t, &c.WorkloadPriorityClasses,
		resource(kueue.GroupVersion, "WorkloadPriorityClass", "workloadpriorityclasses"))
	add(c, t, &c.PriorityClasses, resource(schedulingv1.SchemeGroupVersion, "PriorityClass", "priorityclasses"))
	add(c, t, &c.RuntimeClasses, resource(nodev1.SchemeGroupVersion, "RuntimeClass", "runtimeclasses"))
	add(c, t, &c.Namespaces, resource(core, "Namespace", "namespaces"))
	add(c, t, &c.LimitRanges, resource(core, "LimitRange", "limitranges"))
	add(c, t, &c.Pods, Resource{
		Kind: core.WithKind("Pod"), Plural: "pods", Strip: stripPod,
		Labels: kueue.PodSetLabel, Fields: LivePods,
	})

	crds := resource(apiextensionsv1.SchemeGroupVersion, "CustomResourceDefinition", "customresourcedefinitions")
	crds.Strip = stripCRD
	add(c, t, &c.CRDs, crds)

	c.DeviceClasses = NewTable[*resourcev1.DeviceClass](t,
		resource(resourcev1.SchemeGroupVersion, "DeviceClass", "deviceclasses"))
	c.ClaimTemplates = NewTable[*resourcev1.ResourceClaimTemplate](t,
		resource(resourcev1.SchemeGroupVersion, "ResourceClaimTemplate", "resourceclaimtemplates"))
	c.classesByResource = c.DeviceClasses.Index(func(class *resourcev1.DeviceClass) []string {
		return []string{ptr.Deref(class.Spec.ExtendedResourceName, "")}
	})

	c.Workloads.Pack()
	c.WorkloadsByOwner = c.Workloads.Index(ByOwner)
	c.PodsByWorkload = c.Pods.Index(func(pod *corev1.Pod) []string {
		return []string{Key{Namespace: pod.Namespace, Name: workload.StartedUnder(pod)}.String()}
	})
	c.LimitRangesByNamespace = c.LimitRanges.Index(func(r *corev1.LimitRange) []string {
		return []string{r.Namespace}
	})
	return c
}

// Environment returns what, besides their templates, decides what a namespace's pods request.
func (c *Cluster) Environment(namespace string, resources config.Resources) *translate.Environment {
	return &translate.Environment{
		Resources:   resources,
		LimitRanges: c.LimitRangesByNamespace.List(namespace),
		RuntimeClass: func(name string) *nodev1.RuntimeClass {
			return c.RuntimeClasses.Get(Key{Name: name})
		},
		DeviceClasses: func(name corev1.ResourceName) []*resourcev1.DeviceClass {
			return c.classesByResource.List(string(name))
		},
		ClaimTemplate: func(name string) *resourcev1.ResourceClaimTemplate {
			return c.ClaimTemplates.Get(Key{Namespace: namespace, Name: name})
		},
	}
}

// Serves reports whether the resource's CRD is installed, and serves its version.
func (c *Cluster) Serves(r Resource) bool {
	crd := c.CRDs.Get(Key{Name: r.Plural + "." + r.Kind.Group})
	return crd != nil &&
		apihelpers.IsCRDConditionTrue(crd, apiextensionsv1.Established) &&
		apihelpers.HasServedCRDVersion(crd, r.Kind.Version)
}

// Ancestry returns a cohort and those above it, from the bottom up. It ends where they form a cycle.
func (c *Cluster) Ancestry(cohort kueue.CohortReference) (names []string) {
	for cohort != "" && !slices.Contains(names, string(cohort)) {
		names = append(names, string(cohort))
		if stored := c.Cohorts.Spec(Key{Name: string(cohort)}); stored != nil {
			cohort = stored.Spec.ParentName
		}
	}
	return names
}

// PolicyFor returns the QueuePolicy of the Workload's ClusterQueue, or nil.
func (c *Cluster) PolicyFor(wl *kueue.Workload) *allot.QueuePolicy {
	if wl.Status.Admission != nil {
		return c.QueuePolicies.Spec(Key{Name: string(wl.Status.Admission.ClusterQueue)})
	}
	if local := c.LocalQueues.Spec(Key{Namespace: wl.Namespace, Name: string(wl.Spec.QueueName)}); local != nil {
		return c.QueuePolicies.Spec(Key{Name: string(local.Spec.ClusterQueue)})
	}
	return nil
}

// add makes a table that is always watched.
func add[T client.Object](c *Cluster, t *Tracker, table **Table[T], resource Resource) {
	*table = NewTable[T](t, resource)
	c.Tables = append(c.Tables, *table)
}
