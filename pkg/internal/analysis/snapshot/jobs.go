package snapshot

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/manifest"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/object/framework"
)

const trainerGroup = "trainer.kubeflow.org"

// IsJob reports whether the entry could be queued, or asks to be.
func (s *Snapshot) IsJob(e *Entry) bool {
	_, builtin := framework.ForKind(e.Kind.GroupKind())
	return !Scheme.Recognizes(e.Kind) &&
		(builtin || jobs.QueueName(e) != "" || s.Find(JobKindKind, "", CRDName(e.Kind)) != nil)
}

// JobOf returns the job that a Workload stands for, which is what a user knows; or the Workload, if it has none.
func JobOf(wl *kueue.Workload) Ref {
	switch owner := metav1.GetControllerOfNoCopy(wl); {
	case owner != nil:
		return Ref{owner.Kind, wl.Namespace, owner.Name}
	case len(wl.OwnerReferences) > 0 && wl.OwnerReferences[0].Kind != PodKind.Kind:
		return Ref{wl.OwnerReferences[0].Kind, wl.Namespace, wl.OwnerReferences[0].Name}
	}
	return Ref{"Workload", wl.Namespace, wl.Name}
}

// JobKinds returns the kinds of job that the cluster may have.
func (c Cluster) JobKinds(s *Snapshot) []schema.GroupKind {
	var kinds []schema.GroupKind
	for _, f := range framework.All() {
		kinds = append(kinds, f.GroupKind())
	}
	slices.SortFunc(kinds, func(a, b schema.GroupKind) int {
		return slices.Compare([]string{a.Group, a.Kind}, []string{b.Group, b.Kind})
	})
	kinds = append(kinds, framework.KueueOnly()...)
	for _, e := range s.Entries(JobKindKind) {
		resource := schema.ParseGroupResource(e.GetName()).WithVersion("")
		if kind, err := c.Client.RESTMapper().KindFor(resource); err == nil {
			kinds = append(kinds, kind.GroupKind())
		}
	}
	return kinds
}

// Runtimes selects what a TrainJob's pods are made from.
func Runtimes(namespace string) []Query {
	return []Query{
		{Kind: schema.GroupKind{Group: trainerGroup, Kind: "ClusterTrainingRuntime"}},
		{Kind: schema.GroupKind{Group: trainerGroup, Kind: "TrainingRuntime"}, Namespace: namespace},
	}
}

// QueuedJobs selects the jobs that name a queue, and what they are made from.
func (c Cluster) QueuedJobs(s *Snapshot) []Query {
	queries := Runtimes("")
	for _, kind := range c.JobKinds(s) {
		queries = append(queries, Query{Kind: kind, Labels: kueue.QueueLabel})
	}
	return queries
}

// AffectedBy selects what the objects would be updates to, and what else the manager would read once they are applied.
func (c Cluster) AffectedBy(s *Snapshot, objects []*manifest.Object) []Query {
	var queries []Query
	jobKinds := c.JobKinds(s)
	for _, o := range objects {
		kind := o.GroupVersionKind().GroupKind()
		_, places, _ := unstructured.NestedString(o.Object, "spec", "topologyName")
		switch {
		case kind == KindOf[*kueue.ResourceFlavor]() && places && !s.HasTopology():
			queries = append(queries, occupants)
		case kind == KindOf[*corev1.ConfigMap]():
			queries = append(queries, devices...)
		case slices.Contains(jobKinds, kind) && o.GetName() != "":
			queries = append(queries, Named(kind, o.GetNamespace(), o.GetName()))
		}
		if kind.Group == trainerGroup {
			queries = append(queries, Runtimes(o.GetNamespace())...)
		}
	}

	seen := sets.New[Query]()
	return slices.DeleteFunc(queries, func(query Query) bool {
		repeated := seen.Has(query)
		seen.Insert(query)
		return repeated
	})
}

// JobsNamed selects the jobs of a name, among the kinds that a user's word stands for.
func (c Cluster) JobsNamed(s *Snapshot, word, namespace, name string) (queries []Query) {
	for _, kind := range c.JobKinds(s) {
		if MatchesKind(word, kind) {
			queries = append(queries, Named(kind, namespace, name))
		}
	}
	return queries
}
