package rehearsal

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/controller/jobs/kinds/pods"
	"allot.dev/allot/pkg/internal/controller/review"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// maxReplicas is how many of a Deployment's pods are played.
const maxReplicas = 1000

// Submission is what became of a job that had no Workload, or was edited.
type Submission struct {
	Job *snapshot.Entry
	// Refusal is why the webhooks would not let it in, or nil: a review.Refusal, or the error of a review.Step.
	Refusal error
	// Reason is why it is held without a Workload, if it is.
	Reason *model.Reason
	// Workloads is empty too for a job that is not managed.
	Workloads []*kueue.Workload
}

// Submit puts the snapshot's new and edited jobs through the webhooks, and lets the manager
// make Workloads for them and for stored jobs that have none. It decides no admission.
func Submit(ctx context.Context, s *snapshot.Snapshot) (*snapshot.Snapshot, []*Submission, error) {
	owned := map[types.UID][]*kueue.Workload{}
	for _, wl := range snapshot.All[*kueue.Workload](s) {
		for _, owner := range wl.OwnerReferences {
			owned[owner.UID] = append(owned[owner.UID], wl)
		}
	}

	// A manager has one version of a kind, and files may have two, as of MPIJob. Each gets a round of its own.
	var rounds [][]*Submission
	versions := map[schema.GroupKind][]string{}
	for _, e := range s.Entries() {
		if kind := e.Kind.GroupKind(); s.IsJob(e) && (!e.Applied() || len(owned[e.GetUID()]) == 0 && !servesParent(e)) {
			if !slices.Contains(versions[kind], e.Kind.Version) {
				versions[kind] = append(versions[kind], e.Kind.Version)
			}
			round := slices.Index(versions[kind], e.Kind.Version)
			if round == len(rounds) {
				rounds = append(rounds, nil)
			}
			rounds[round] = append(rounds[round], &Submission{Job: e})
		}
	}

	for _, submissions := range rounds {
		var err error
		s, err = submit(ctx, s, submissions, owned)
		if err != nil {
			return nil, nil, err
		}
	}
	return s, slices.Concat(rounds...), nil
}

func submit(
	ctx context.Context, s *snapshot.Snapshot, submissions []*Submission, owned map[types.UID][]*kueue.Workload,
) (*snapshot.Snapshot, error) {
	sb := newSandbox(s)
	for _, e := range s.Entries() {
		kind := e.Kind.GroupKind()
		if kind != snapshot.KindOf[*kueue.Workload]() && kind != snapshot.KindOf[*kueue.ClusterQueue]() &&
			kind != crdKind && !s.IsJob(e) {
			sb.include(kind, e.Object)
		}
	}

	before := map[store.Key]*kueue.Workload{}
	for _, sub := range submissions {
		job := sub.Job
		sb.install(job.Kind)
		prebuilt := snapshot.Get[*kueue.Workload](s, job.GetNamespace(), jobs.PrebuiltName(job))
		for _, wl := range append(owned[job.GetUID()], prebuilt) {
			if wl != nil {
				before[store.KeyOf(wl)] = wl
			}
		}
	}

	sb.lead()
	sb.run(0)
	origins := map[types.UID]*Submission{}
	for _, sub := range submissions {
		for _, object := range sb.admit(ctx, s, sub) {
			origins[object.GetUID()] = sub
			sb.create(object)
		}
	}

	// After their jobs, or they would be orphans.
	for _, wl := range before {
		sb.store(sb.Cluster.Workloads, wl.DeepCopy())
	}
	sb.run(reasonDelay)
	return sb.collect(s, origins, before), sb.err
}

// servesParent reports whether the entry is a pod that waits on the Workload of a StatefulSet or the like.
func servesParent(e *snapshot.Entry) bool {
	family := pods.ParentOf(e)
	return family != nil && family != pods.Deployment
}

var crdKind = snapshot.KindOf[*apiextensionsv1.CustomResourceDefinition]()

// install gives the sandbox a kind's CRD, without a schema: that a job is there shows that it is served.
func (sb *sandbox) install(kind schema.GroupVersionKind) {
	name := snapshot.CRDName(kind)
	isIt := func(crd client.Object) bool { return crd.GetName() == name }
	if !strings.Contains(kind.Group, ".") || slices.ContainsFunc(sb.initial[crdKind], isIt) {
		return
	}
	plural, _, _ := strings.Cut(name, ".")
	sb.include(crdKind, &apiextensionsv1.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name), ResourceVersion: "1"},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: kind.Group, Scope: apiextensionsv1.NamespaceScoped,
			Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: kind.Kind, Plural: plural},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{
				{Name: kind.Version, Served: true, Storage: true},
			},
		},
		Status: apiextensionsv1.CustomResourceDefinitionStatus{
			Conditions: []apiextensionsv1.CustomResourceDefinitionCondition{
				{Type: apiextensionsv1.Established, Status: apiextensionsv1.ConditionTrue},
			},
		},
	})
}

// admit returns the job as the API server would store it, and the pods that Kubernetes would make of a new Deployment.
func (sb *sandbox) admit(ctx context.Context, s *snapshot.Snapshot, sub *Submission) []*unstructured.Unstructured {
	job := snapshot.Unstructured(sub.Job.Object)
	if sub.Job.Applied() {
		return []*unstructured.Unstructured{job}
	}
	reviewer := &review.Reviewer{Cached: reader{s}, Live: reader{s}, Options: s.Options.Jobs, Kinds: sb.directory}
	old, _ := sub.Job.Stored.(*unstructured.Unstructured)
	job, sub.Refusal = sb.reviewAs(ctx, s.Caller, *reviewer, job, old)
	if sub.Refusal != nil {
		return nil
	}

	// With no pods to report, an edited job stops at once if it must.
	delete(job.Object, "status")
	objects := []*unstructured.Unstructured{job}
	if sub.Job.Kind != pods.Deployment.Kind || old != nil {
		return objects
	}
	replicas, stated, _ := unstructured.NestedInt64(job.Object, "spec", "replicas")
	if !stated {
		replicas = 1
	}

	for i := range min(replicas, maxReplicas) {
		template, _, _ := unstructured.NestedMap(job.Object, "spec", "template")
		pod := &unstructured.Unstructured{Object: template}
		pod.SetGroupVersionKind(pods.Pod.Kind)
		pod.SetNamespace(job.GetNamespace())
		pod.SetName(fmt.Sprint(job.GetName(), "-", i))
		pod.SetUID(types.UID(fmt.Sprint(job.GetUID(), "-", i)))
		jobs.Annotate(pod, workload.UserAnnotation, workload.User(job))
		jobs.Annotate(pod, workload.ServingAnnotation, "true") // as its ReplicaSet would show
		pod, sub.Refusal = reviewer.Review(ctx, "", pod, nil)
		if sub.Refusal != nil {
			return nil
		}
		objects = append(objects, pod)
	}
	return objects
}

// reviewAs reviews a job as one that the caller submits. Without a caller, it has the user that its manifest names.
// A question to the cluster that fails is an error of the rehearsal: it says nothing against the job.
func (sb *sandbox) reviewAs(
	ctx context.Context, caller snapshot.Caller, reviewer review.Reviewer, job, old *unstructured.Unstructured,
) (*unstructured.Unstructured, error) {
	if caller == nil {
		return reviewer.Review(ctx, "", job, old)
	}
	author, err := caller.Name(ctx)
	if err != nil {
		sb.err = cmp.Or(sb.err, err)
		return nil, err
	}

	allows := func(ctx context.Context, right authorizationv1.ResourceAttributes) (bool, error) {
		right.Namespace = job.GetNamespace()
		allowed, err := caller.May(ctx, right)
		sb.err = cmp.Or(sb.err, err)
		return allowed, err
	}
	reviewer.Authorizer = review.Rights{Kinds: caller.Kinds(), Allows: allows}
	return reviewer.Review(ctx, author, job, old)
}

// create puts a job in the tables that would have it.
func (sb *sandbox) create(job *unstructured.Unstructured) {
	for _, table := range sb.Loop.Tables() {
		if table.Resource().Kind.GroupKind() == job.GroupVersionKind().GroupKind() &&
			table != store.Objects(sb.Cluster.Pods) {
			if object := inTypeOf(table, job.DeepCopy()); object != nil {
				sb.store(table, object)
			}
		}
	}
}

// collect returns the snapshot with the Workloads that the manager made, edited and deleted.
func (sb *sandbox) collect(
	s *snapshot.Snapshot, origins map[types.UID]*Submission, before map[store.Key]*kueue.Workload,
) *snapshot.Snapshot {
	var made, gone []client.Object
	order := map[client.Object]int{}
	for current := range sb.Cluster.Workloads.All() {
		wl := current.DeepCopy()
		old := before[store.KeyOf(current)]
		at := slices.IndexFunc(wl.OwnerReferences, func(owner metav1.OwnerReference) bool {
			return origins[owner.UID] != nil
		})
		if at < 0 {
			continue
		}
		wl.ResourceVersion = ""
		if old == nil || old.UID != wl.UID {
			// The snapshot gives a new Workload these.
			wl.UID = ""
			wl.CreationTimestamp = metav1.Time{}
			wl.Status = kueue.WorkloadStatus{}
		} else {
			delete(before, store.KeyOf(wl))
			if workload.Reserved(old) {
				wl.Status = old.Status // the sandbox has no ClusterQueue to hold it in
			}
		}

		made = append(made, wl)
		order[wl] = origins[wl.OwnerReferences[at].UID].Job.Order
		for _, owner := range wl.OwnerReferences { // a pod group has many
			if sub := origins[owner.UID]; sub != nil {
				sub.Workloads = append(sub.Workloads, wl)
			}
		}
	}

	for wl := range maps.Values(before) {
		if current := sb.Cluster.Workloads.Get(store.KeyOf(wl)); current == nil || current.UID != wl.UID {
			gone = append(gone, wl)
		}
	}
	for _, sub := range origins {
		slices.SortFunc(sub.Workloads, func(a, b *kueue.Workload) int { return cmp.Compare(a.Name, b.Name) })
		if len(sub.Workloads) == 0 && sub.Reason == nil {
			sub.Reason = sb.reasonOn(sub.Job)
		}
	}

	slices.SortFunc(made, func(a, b client.Object) int {
		return cmp.Or(cmp.Compare(order[a], order[b]), cmp.Compare(a.GetName(), b.GetName()))
	})
	return s.Without(gone...).With(made...)
}

// reasonOn returns the reason that the manager has written on a job.
func (sb *sandbox) reasonOn(job *snapshot.Entry) *model.Reason {
	kind, key := job.Kind, store.KeyOf(job)
	if kind == pods.Deployment.Kind {
		kind = pods.Pod.Kind
		key.Name += "-0"
	}
	for _, table := range sb.Loop.Tables() {
		if object, exists := table.Lookup(key); exists && table.Resource().Kind.GroupKind() == kind.GroupKind() {
			return workload.Parse(object.GetAnnotations()[jobs.StatusAnnotation])
		}
	}
	return nil
}
