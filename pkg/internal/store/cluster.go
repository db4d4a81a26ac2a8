package store

import (
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
)

// Cluster holds all that the manager reads, but for jobs, whose kinds vary.
type Cluster struct {
	Flavors                 *Table[*kueue.ResourceFlavor]
	Checks                  *Table[*kueue.AdmissionCheck]
	Topologies              *Table[*kueue.Topology]
	Cohorts                 *Table[*kueue.Cohort]
	ClusterQueues           *Table[*kueue.ClusterQueue]
	LocalQueues             *Table[*kueue.LocalQueue]
	Workloads               *Table[*kueue.Workload]
	WorkloadPriorityClasses *Table[*kueue.WorkloadPriorityClass]
	PriorityClasses         *Table[*schedulingv1.PriorityClass]
	RuntimeClasses          *Table[*nodev1.RuntimeClass]
	Namespaces              *Table[*corev1.Namespace]
	LimitRanges             *Table[*corev1.LimitRange]
	// Pods are those that were started under an admission and have not ended.
	Pods *Table[*corev1.Pod]

	// WorkloadsByOwner is keyed by the UID of the controlling owner.
	WorkloadsByOwner *Index[*kueue.Workload]
	// PodsByWorkload is keyed by the Workload's "namespace/name".
	PodsByWorkload *Index[*corev1.Pod]
	// LimitRangesByNamespace is keyed by the namespace's name.
	LimitRangesByNamespace *Index[*corev1.LimitRange]

	// Tables lists every table above.
	Tables []Objects
}

// NewCluster returns an empty cluster.
func NewCluster(t *Tracker) *Cluster {
	c := &Cluster{}
	resource := func(version schema.GroupVersion, kind, plural string) Resource {
		return Resource{Kind: version.WithKind(kind), Plural: plural}
	}
	core := corev1.SchemeGroupVersion
	add(c, t, &c.Flavors, resource(kueue.GroupVersion, "ResourceFlavor", "resourceflavors"))
	add(c, t, &c.Checks, resource(kueue.GroupVersion, "AdmissionCheck", "admissionchecks"))
	add(c, t, &c.Topologies, resource(kueue.GroupVersion, "Topology", "topologies"))
	add(c, t, &c.Cohorts, resource(kueue.GroupVersion, "Cohort", "cohorts"))
	add(c, t, &c.ClusterQueues, resource(kueue.GroupVersion, "ClusterQueue", "clusterqueues"))
	add(c, t, &c.LocalQueues, resource(kueue.GroupVersion, "LocalQueue", "localqueues"))
	add(c, t, &c.Workloads, resource(kueue.GroupVersion, "Workload", "workloads"))
	add(c, t, &c.WorkloadPriorityClasses, resource(kueue.GroupVersion, "WorkloadPriorityClass", "workloadpriorityclasses"))
	add(c, t, &c.PriorityClasses, resource(schedulingv1.SchemeGroupVersion, "PriorityClass", "priorityclasses"))
	add(c, t, &c.RuntimeClasses, resource(nodev1.SchemeGroupVersion, "RuntimeClass", "runtimeclasses"))
	add(c, t, &c.Namespaces, resource(core, "Namespace", "namespaces"))
	add(c, t, &c.LimitRanges, resource(core, "LimitRange", "limitranges"))
	add(c, t, &c.Pods, Resource{
		Kind: core.WithKind("Pod"), Plural: "pods", Strip: stripPod,
		Labels: kueue.PodSetLabel, Fields: "status.phase!=Succeeded,status.phase!=Failed",
	})

	c.WorkloadsByOwner = c.Workloads.Index(func(wl *kueue.Workload) []string {
		if owner := metav1.GetControllerOfNoCopy(wl); owner != nil {
			return []string{string(owner.UID)}
		}
		return nil
	})
	c.PodsByWorkload = c.Pods.Index(func(pod *corev1.Pod) []string {
		return []string{Key{Namespace: pod.Namespace, Name: pod.Annotations[kueue.WorkloadAnnotation]}.String()}
	})
	c.LimitRangesByNamespace = c.LimitRanges.Index(func(r *corev1.LimitRange) []string { return []string{r.Namespace} })
	return c
}

func add[T client.Object](c *Cluster, t *Tracker, table **Table[T], resource Resource) {
	*table = NewTable[T](t, resource)
	c.Tables = append(c.Tables, *table)
}

func stripPod(obj client.Object) {
	if pod, ok := obj.(*corev1.Pod); ok {
		*pod = corev1.Pod{ObjectMeta: metav1.ObjectMeta{
			Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID, ResourceVersion: pod.ResourceVersion,
			DeletionTimestamp: pod.DeletionTimestamp,
			Annotations:       map[string]string{kueue.WorkloadAnnotation: pod.Annotations[kueue.WorkloadAnnotation]},
		}}
	}
}
