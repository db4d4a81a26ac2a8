package live

import (
	"cmp"
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/question"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// subject is a job as the store has it just now.
type subject struct {
	ref  snapshot.Ref
	kind schema.GroupVersionKind
	// jobs has one for each of its Workloads. It is empty for a job that no queue manages.
	jobs []*job
	// byWorkload is true if one of its Workloads was asked about, and not the job.
	byWorkload bool
	// objects are its Workloads or, if it has none, the job itself.
	objects []snapshot.Stored
	pods    []*corev1.Pod
	// outdated is true if the picture has another version of any of them.
	outdated bool
}

func (j *job) kind() schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(j.names.apiVersion, j.names.job.Kind)
}

// find returns the one visible job that [KIND/]NAME stands for, or nil.
func (m *Manager) find(ctx context.Context, v *view, query question.JobQuery) (*subject, error) {
	word, name, qualified := strings.Cut(query.Name, "/")
	if !qualified {
		word, name = "", query.Name
	}
	found, byWorkload := v.named(word, name)
	if len(found) == 0 && query.Namespace != "" {
		return m.findInStore(ctx, v, word, store.Key{Namespace: query.Namespace, Name: name})
	}

	candidates := sets.New[string]()
	for _, j := range found {
		candidates.Insert(v.ref(j).Short() + " -n " + v.ref(j).Namespace)
	}
	switch len(candidates) {
	case 0:
		return nil, nil
	case 1:
		return m.read(ctx, &subject{ref: v.ref(found[0]), kind: found[0].kind(), jobs: found, byWorkload: byWorkload})
	}
	listed := sets.List(candidates)
	listed = listed[:min(len(listed), question.DefaultRows)]
	if query.Namespace != "" {
		for i := range listed {
			listed[i] = strings.TrimSuffix(listed[i], " -n "+query.Namespace)
		}
	}
	return nil, question.Errorf(question.Invalid, "%s could be any of these, so name one: %s",
		query.Name, strings.Join(listed, ", "))
}

// named returns the visible jobs of a name, or else the Workloads, or else the first element of each such array.
func (v *view) named(word, name string) (found []*job, byWorkload bool) {
	var workloads []*job
	arrays := sets.New[string]()
	for namespace := range v.namespaces {
		for _, j := range v.byNamespace[namespace] {
			switch {
			case j.names.job.Name == name && snapshot.MatchesKind(word, j.kind().GroupKind()):
				found = append(found, j)
			case j.names.workload == name && snapshot.MatchesKind(word, snapshot.KindOf[*kueue.Workload]()):
				workloads = append(workloads, j)
			case (word == "" || word == "array") && name != "" && j.labels().Get(workload.ArrayLabel) == name:
				arrays.Insert(namespace)
			}
		}
	}
	if len(found) > 0 || len(workloads) > 0 {
		return append(found, workloads...), len(found) == 0
	}

	for namespace := range arrays {
		elements := slices.DeleteFunc(v.visibleRows(scope{namespace: namespace}), func(r *row) bool {
			return r.array != name
		})
		waiting := slices.IndexFunc(elements, func(r *row) bool { return !r.holdsQuota() && !r.state.Ended() })
		found = append(found, elements[max(0, waiting)].job)
	}
	return found, false
}

// read completes a subject from the store.
func (m *Manager) read(ctx context.Context, s *subject) (*subject, error) {
	isItsKind := func(kind schema.GroupKind) bool { return kind == s.kind.GroupKind() }
	err := m.inspect(ctx, func() {
		for _, j := range s.jobs {
			key := store.Key{Namespace: s.ref.Namespace, Name: j.names.workload}
			if j.id == "" {
				s.objects = m.roster.lookUp(isItsKind, j.object.key)
				s.outdated = len(s.objects) == 0 || m.controllers.Cluster.WorkloadsByOwner.Has(string(j.object.uid))
			} else if wl := m.controllers.Cluster.Workloads.Get(key); wl != nil {
				s.objects = append(s.objects, snapshot.Stored{Kind: workloadKind, Object: wl})
				s.pods = append(s.pods, m.roster.podsOf(wl)...)
			}
			s.outdated = s.outdated || j.id != "" && m.roster.workloads[types.UID(j.id)] != j.workloadRecord
		}
	})
	if err != nil {
		return nil, errAway
	}
	slices.SortFunc(s.pods, func(a, b *corev1.Pod) int { return cmp.Compare(a.Name, b.Name) })
	s.pods = slices.Compact(s.pods) // an elastic job's Workloads have the same
	return s, nil
}

var workloadKind = kueue.GroupVersion.WithKind("Workload")

// findInStore finds a job by one of its pods, or one that is in no queue. Either takes the right to list its kind.
func (m *Manager) findInStore(ctx context.Context, v *view, word string, key store.Key) (*subject, error) {
	matches := func(kind schema.GroupKind) bool { return snapshot.MatchesKind(word, kind) }
	var objects []snapshot.Stored
	err := m.inspect(ctx, func() {
		objects = m.roster.lookUp(matches, key)
		if pod := m.controllers.Cluster.Pods.Get(key); pod != nil && matches(snapshot.PodKind) {
			objects = append(objects, snapshot.Stored{Kind: snapshot.PodKind.WithVersion("v1"), Object: pod})
		}
	})
	if err != nil {
		return nil, errAway
	}

	for _, o := range objects {
		allowed, err := m.may(ctx, v.caller, "list", o.Kind, key.Namespace, "")
		if err != nil {
			return nil, err
		}
		if !allowed {
			continue
		}
		if found := v.paidFor(o.Object); len(found) > 0 {
			return m.read(ctx, &subject{ref: v.ref(found[0]), kind: found[0].kind(), jobs: found})
		}
		// What becomes of a child is up to owners that the store may not have. A stripped pod tells too little.
		if len(o.Object.GetOwnerReferences()) == 0 && o.Kind.GroupKind() != snapshot.PodKind {
			ref := snapshot.Ref{Kind: o.Kind.Kind, Namespace: key.Namespace, Name: key.Name}
			return &subject{ref: ref, kind: o.Kind, objects: []snapshot.Stored{o}, outdated: true}, nil
		}
	}
	return nil, nil
}

// paidFor returns the jobs whose Workloads an object has, runs under, or has from its owner.
func (v *view) paidFor(object client.Object) (found []*job) {
	under := object.GetAnnotations()[kueue.WorkloadAnnotation]
	for _, j := range v.byNamespace[object.GetNamespace()] {
		ownsIt := func(owner metav1.OwnerReference) bool { return slices.Contains(j.owners, owner.UID) }
		if under != "" && j.names.workload == under || slices.Contains(j.owners, object.GetUID()) ||
			slices.ContainsFunc(object.GetOwnerReferences(), ownsIt) {
			found = append(found, j)
		}
	}
	return found
}

// lookUp returns the jobs of a name, among some kinds. It is for the loop's goroutine.
func (r *roster) lookUp(matches func(schema.GroupKind) bool, key store.Key) (found []snapshot.Stored) {
	for table := range r.jobs {
		kind := table.Resource().Kind
		if !matches(kind.GroupKind()) {
			continue
		}
		if object, exists := table.Lookup(key); exists {
			found = append(found, snapshot.Stored{Kind: kind, Object: object})
		}
	}
	slices.SortFunc(found, func(a, b snapshot.Stored) int { return cmp.Compare(a.Kind.String(), b.Kind.String()) })
	return found
}
