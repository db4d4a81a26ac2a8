// Package rayservice is the jobs.Kind of KubeRay's RayService. Its pods are those of the RayClusters that KubeRay makes
// from it: one at rest, and more during an upgrade.
//
// What a JobKind can express is in description.yaml. The code adds the rest. Every cluster must be paid for: an elastic
// service sums them in one Workload, and any other is a jobs.Upgrader, with a Workload for each.
package rayservice

import (
	_ "embed"
	"errors"
	"math"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/controller/jobs/kinds/described"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/store"
)

//go:embed description.yaml
var description []byte

var (
	version  = schema.GroupVersion{Group: "ray.io", Version: "v1"}
	clusters = store.Resource{Kind: version.WithKind("RayCluster"), Plural: "rayclusters"}
)

// New returns the kind.
func New() jobs.Kind {
	var spec allot.JobKindSpec
	errSpec := yaml.UnmarshalStrict(description, &spec)
	resource := store.Resource{Kind: version.WithKind("RayService"), Plural: "rayservices"}
	own, errOwn := described.Compile(&spec, resource)
	cluster, errCluster := described.CompileBuiltin("rayclusters.ray.io", version.Version)
	if err := errors.Join(errSpec, errOwn, errCluster); err != nil {
		panic(err) // both are part of the program, and any test of it compiles them
	}
	return &kind{own, cluster}
}

type kind struct {
	*described.Kind
	cluster *described.Kind
}

func (*kind) Reads() []store.Resource { return []store.Resource{clusters} }

func (k *kind) Job(obj client.Object, related jobs.Related) jobs.Job {
	s := &service{kind: k}
	s.Portable, _ = k.Kind.Job(obj, related).(jobs.Portable)
	s.obj, _ = obj.(*unstructured.Unstructured)
	s.clusters = sync.OnceValue(func() []jobs.Job {
		owned := slices.Clone(related.Owned(clusters.Kind.GroupKind(), obj))
		slices.SortStableFunc(owned, func(a, b *unstructured.Unstructured) int {
			return a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time)
		})
		views := make([]jobs.Job, len(owned))
		for i, cluster := range owned {
			views[i] = k.cluster.Job(cluster, nil)
		}
		return views
	})
	if workload.Elastic(obj) {
		return elastic{s}
	}
	return fixed{s}
}

// service adds to the description what depends on KubeRay's release or on the service's clusters.
type service struct {
	jobs.Portable
	kind *kind
	obj  *unstructured.Unstructured
	// clusters returns all that the service owns, oldest first. It reads them on first use.
	clusters func() []jobs.Job
}

// live returns the clusters that may make pods, oldest first.
func (s *service) live() []jobs.Job {
	return slices.DeleteFunc(slices.Clone(s.clusters()), func(c jobs.Job) bool {
		return c.Object().GetDeletionTimestamp() != nil || c.Held() && !c.Progress().Active
	})
}

func (s *service) text(path ...string) string {
	value, _, _ := unstructured.NestedString(s.obj.Object, path...)
	return value
}

// suspended reads the service's own field, which KubeRay has had since 1.7.
func (s *service) suspended() bool {
	value, _, _ := unstructured.NestedBool(s.obj.Object, "spec", "suspend")
	return value
}

func (s *service) Held() bool { return s.suspended() || s.Portable.Held() }

// Toward holds a service by both fields. Where the CRD lacks the outer one the API server drops it,
// and the cluster that KubeRay then leaves running is suspended as any unpaid child is.
func (s *service) Toward(state jobs.State) (client.Object, bool) {
	next := s.obj.DeepCopy()
	changed := state.Held != s.Held()
	// The description holds in one write and restores in a second. KubeRay lets templates change at any time.
	for range 2 {
		if step, _ := s.kind.Kind.Job(next, nil).Toward(state); step != nil {
			next, _ = step.(*unstructured.Unstructured)
			changed = true
		}
	}
	if !changed {
		return nil, false
	}
	if spec, ok := next.Object["spec"].(map[string]any); ok && state.Held {
		spec["suspend"] = true
	} else {
		delete(spec, "suspend")
	}
	return next, false
}

// Keep implements jobs.Keeper.
func (s *service) Keep(old jobs.Job, podSets []kueue.PodSet) client.Object {
	inner, _ := s.Portable.(jobs.Keeper)
	next, _ := inner.Keep(old, podSets).(*unstructured.Unstructured)
	was, _ := old.Object().(*unstructured.Unstructured)
	spec, _ := next.Object["spec"].(map[string]any)
	if held, set, _ := unstructured.NestedBool(was.Object, "spec", "suspend"); set && spec != nil {
		spec["suspend"] = held
	} else {
		delete(spec, "suspend")
	}
	return next
}

func (s *service) Progress() jobs.Progress {
	progress := s.Portable.Progress()
	progress.Active = len(s.live()) > 0
	return progress
}

// Traits has a problem if KubeRay finds the service invalid, unless a cluster of it is still serving.
func (s *service) Traits() jobs.Traits {
	traits := s.Portable.Traits()
	// While a service is marked suspended, KubeRay does not take back an old complaint.
	ready := s.condition("Ready")
	invalid := ready["reason"] == "ValidationFailed" && s.condition("Suspended")["status"] != "True"
	if traits.Problem == nil && invalid && len(s.live()) == 0 {
		message, _ := ready["message"].(string)
		traits.Problem = errors.New("KubeRay does not accept the service: " + message)
	}
	return traits
}

func (s *service) condition(name string) map[string]any {
	value, _, _ := unstructured.NestedFieldNoCopy(s.obj.Object, "status", "conditions")
	list, _ := value.([]any)
	for _, item := range list {
		if condition, _ := item.(map[string]any); condition["type"] == name {
			return condition
		}
	}
	return nil
}

// fixed is a service whose clusters keep their size. Each has a Workload of its own.
type fixed struct{ *service }

func (f fixed) Children() []jobs.Job { return f.live() }

func (f fixed) Overlaps() bool { return f.text("spec", "upgradeStrategy", "type") != "None" }

// WantsChild relies on KubeRay storing a new cluster's name before it creates it.
func (f fixed) WantsChild() bool {
	name := f.text("status", "pendingServiceStatus", "rayClusterName")
	hasName := func(cluster jobs.Job) bool { return cluster.Object().GetName() == name }
	return name != "" && !slices.ContainsFunc(f.clusters(), hasName)
}

// elastic is a service whose pods start one by one as its Workload grows, whichever cluster they are in.
type elastic struct{ *service }

// PodSets has the counts of the oldest cluster alone, and Charged those of all.
func (e elastic) PodSets() []kueue.PodSet {
	live := e.live()
	return e.withLiveCounts(e.service.PodSets(), live[:min(1, len(live))], jobs.Job.PodSets)
}

func (e elastic) Charged() []kueue.PodSet {
	return e.withLiveCounts(e.service.Charged(), e.live(), jobs.Job.Charged)
}

// withLiveCounts sums the counts of running clusters: the autoscaler edits those, and never the service.
func (e elastic) withLiveCounts(
	podSets []kueue.PodSet, live []jobs.Job, podSetsOf func(jobs.Job) []kueue.PodSet,
) []kueue.PodSet {
	if e.Held() || len(live) == 0 {
		return podSets
	}
	counts := map[kueue.PodSetReference]int64{}
	for _, cluster := range live {
		for _, podSet := range podSetsOf(cluster) {
			counts[podSet.Name] += int64(podSet.Count)
		}
	}
	for i := range podSets {
		podSets[i].Count = int32(min(counts[podSets[i].Name], math.MaxInt32))
	}
	return podSets
}
