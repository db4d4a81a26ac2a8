package explain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/controller/jobs/kinds/pods"
	"allot.dev/allot/pkg/internal/object/spelling"
)

// maxOwners is how far up from a pod its job is looked for.
const maxOwners = 10

// target is a job and its Workloads. Either may be missing.
type target struct {
	ref       snapshot.Ref
	job       *snapshot.Entry
	workloads []*kueue.Workload
}

// split takes [KIND/]NAME apart.
func split(argument string) (word, name string) {
	if word, name, qualified := strings.Cut(argument, "/"); qualified {
		return word, name
	}
	return "", argument
}

// find returns the one job that [KIND/]NAME stands for.
func (q *explainer) find(ctx context.Context, argument string) (*target, error) {
	if argument == "" {
		return q.onlyJob(ctx)
	}
	word, name := split(argument)
	targets := map[snapshot.Ref]*target{}
	known := []string{}
	for _, e := range q.s.Entries() {
		wl, _ := e.Object.(*kueue.Workload)
		if q.Namespace != "" && e.GetNamespace() != q.Namespace || wl == nil && !q.s.IsJob(e) {
			continue
		}
		if snapshot.MatchesKind(word, e.Kind.GroupKind()) {
			known = append(known, e.GetName())
			if e.GetName() == name {
				t, err := q.resolve(ctx, e)
				if err != nil {
					return nil, err
				}
				targets[t.ref] = t
			}
		}
		// The job itself may be of a kind that was not read.
		if owner := ownerOf(wl); owner != nil && snapshot.MatchesKind(word, jobs.KindOf(owner)) {
			known = append(known, owner.Name)
			if owner.Name == name && targets[snapshot.JobOf(wl)] == nil {
				targets[snapshot.JobOf(wl)] = &target{ref: snapshot.JobOf(wl), workloads: q.ownedBy(owner.UID)}
			}
		}
	}
	return q.onlyTarget(targets, argument, spelling.Nearest(name, known))
}

// fetchJobs reads the jobs that [KIND/]NAME may stand for. A kind that is out of reach matters only if none is found.
func (q *explainer) fetchJobs(ctx context.Context, word, name string) (err error) {
	if q.Cluster != nil && name != "" {
		q.searchDenied, err = q.tryFetch(ctx, q.Cluster.JobsNamed(q.s, word, q.Namespace, name)...)
	}
	return err
}

func ownerOf(wl *kueue.Workload) *metav1.OwnerReference {
	if wl == nil || snapshot.JobOf(wl).Kind == "Workload" {
		return nil
	}
	return cmp.Or(metav1.GetControllerOfNoCopy(wl), &wl.OwnerReferences[0])
}

func (q *explainer) onlyTarget(targets map[snapshot.Ref]*target, argument, nearest string) (*target, error) {
	var found []string
	for ref := range targets {
		if q.Namespace == "" {
			found = append(found, ref.Short()+" -n "+ref.Namespace)
		} else {
			found = append(found, ref.Short())
		}
	}

	slices.Sort(found)
	switch {
	case len(found) == 1:
		return slices.Collect(maps.Values(targets))[0], nil
	case len(found) > 1:
		return nil, fmt.Errorf("%s could be any of these, so name one: %s", argument, strings.Join(found, ", "))
	}

	where, hint := "", ""
	if q.Namespace != "" {
		where, hint = " in namespace "+q.Namespace, "; name its namespace with -n"
	}
	if q.Namespace != "" && !q.s.NamespaceOnly {
		hint += ", or search all with -A"
	}

	if nearest != "" {
		hint = "; did you mean " + nearest + "?"
	}
	if q.searchDenied != nil {
		return nil, fmt.Errorf("found no %s%s among what you may read, as %w%s", argument, where, q.searchDenied, hint)
	}
	return nil, fmt.Errorf("found no job, Workload or pod %s%s%s", argument, where, hint)
}

// resolve goes from an object to the Workloads that pay for it, which may be those of an owner.
func (q *explainer) resolve(ctx context.Context, e *snapshot.Entry) (*target, error) {
	if wl, ok := e.Object.(*kueue.Workload); ok {
		return &target{ref: snapshot.JobOf(wl), workloads: []*kueue.Workload{wl}}, nil
	}
	if e.Kind == pods.Deployment.Kind && e.Stored != nil {
		return q.resolveDeployment(ctx, e)
	}

	for depth := 0; ; depth++ {
		owner := metav1.GetControllerOfNoCopy(e)
		workloads := q.ownedBy(e.GetUID())
		wl := snapshot.Get[*kueue.Workload](q.s, e.GetNamespace(), e.GetAnnotations()[kueue.WorkloadAnnotation])
		if wl != nil && len(workloads) == 0 {
			workloads = []*kueue.Workload{wl}
		}
		if len(workloads) == 0 && owner != nil {
			workloads = q.ownedBy(owner.UID)
		}
		if len(workloads) > 0 {
			return &target{ref: snapshot.JobOf(workloads[0]), workloads: workloads}, nil
		}
		var above *snapshot.Entry
		if owner != nil && depth < maxOwners {
			if err := q.fetchOwner(ctx, e, owner); err != nil {
				return nil, err
			}
			above = q.s.Find(jobs.KindOf(owner), e.GetNamespace(), owner.Name)
		}
		if above == nil || !q.s.IsJob(above) {
			t := &target{ref: e.Ref(), job: e}
			if sub := q.submissions[e.Ref()]; sub != nil {
				t.workloads = sub.Workloads
			}
			return t, nil
		}
		e = above
	}
}

// fetchOwner reads what controls an object. One that is no job has no quota to pass on, and may be out of reach.
func (q *explainer) fetchOwner(ctx context.Context, e *snapshot.Entry, owner *metav1.OwnerReference) error {
	kind := jobs.KindOf(owner)
	if q.s.Find(kind, e.GetNamespace(), owner.Name) != nil {
		return nil
	}
	denied, err := q.tryFetch(ctx, snapshot.Named(kind, e.GetNamespace(), owner.Name))
	if denied != nil && slices.Contains(q.Cluster.JobKinds(q.s), kind) {
		return fmt.Errorf("what becomes of %s is up to its %s, and %w", e.Ref().Short(), kind.Kind, denied)
	}
	return err
}

// resolveDeployment gathers the Workloads of a Deployment's pods, which have one each.
func (q *explainer) resolveDeployment(ctx context.Context, e *snapshot.Entry) (*target, error) {
	fields := snapshot.Unstructured(e.Object).Object
	selector, _, _ := unstructured.NestedStringMap(fields, "spec", "selector", "matchLabels")
	query := snapshot.Query{Kind: snapshot.PodKind, Namespace: e.GetNamespace(), Labels: labels.Set(selector).String()}
	err := q.fetch(ctx, query)

	t := &target{ref: e.Ref(), job: e}
	for _, pod := range q.s.Entries(snapshot.PodKind) {
		if pod.GetNamespace() == e.GetNamespace() && pods.ParentOf(pod) == pods.Deployment &&
			labels.SelectorFromSet(selector).Matches(labels.Set(pod.GetLabels())) {
			t.workloads = append(t.workloads, q.ownedBy(pod.GetUID())...)
		}
	}
	return t, err
}

func (q *explainer) ownedBy(uid types.UID) (owned []*kueue.Workload) {
	for _, wl := range q.workloads {
		if slices.ContainsFunc(wl.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.UID == uid }) {
			owned = append(owned, wl)
		}
	}
	return owned
}

// fetch reads more of the cluster, if there is one.
func (q *explainer) fetch(ctx context.Context, queries ...snapshot.Query) (err error) {
	if q.Cluster != nil {
		q.s, err = q.Cluster.Extend(ctx, q.s, queries...)
	}
	return err
}

// tryFetch is fetch for objects that an answer can do without, if it says so.
func (q *explainer) tryFetch(ctx context.Context, queries ...snapshot.Query) (snapshot.Denial, error) {
	err := q.fetch(ctx, queries...)
	if denied, ok := errors.AsType[snapshot.Denial](err); ok {
		return denied, nil
	}
	return nil, err
}
