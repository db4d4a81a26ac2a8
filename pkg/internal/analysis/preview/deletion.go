package preview

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/manifest"
	"allot.dev/allot/pkg/internal/analysis/rehearsal"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/object/spelling"
	"allot.dev/allot/pkg/internal/object/workload"
)

// Deletion is what "kubectl delete" would be given.
type Deletion struct {
	Files []*manifest.Object
	// Names are each KIND/NAME, in the Namespace if the kind has those.
	Names     []string
	Namespace string
}

var (
	// protected are the kinds that the manager's finalizer keeps while they are in use.
	protected = []schema.GroupKind{
		snapshot.KindOf[*kueue.ClusterQueue](), snapshot.KindOf[*kueue.ResourceFlavor](),
		snapshot.KindOf[*kueue.AdmissionCheck](), snapshot.KindOf[*kueue.Topology](),
	}
	// installed are the kinds that the manager itself is made of.
	installed = []schema.GroupKind{
		snapshot.KindOf[*corev1.ConfigMap](), snapshot.KindOf[*apiextensionsv1.CustomResourceDefinition](),
	}
	// intermediateOwners are the kinds that own queued jobs or pods without being queued.
	intermediateOwners = []snapshot.Query{
		{Kind: schema.GroupKind{Group: "apps", Kind: "ReplicaSet"}},
		{Kind: schema.GroupKind{Group: "batch", Kind: "CronJob"}},
	}
)

// OfDeletion deletes objects from a copy of the state. The cluster is nil if that is from files.
func OfDeletion(ctx context.Context, cluster *snapshot.Cluster, s *snapshot.Snapshot, d Deletion) (*Report, error) {
	if err := s.RequireComplete("a preview"); err != nil {
		return nil, err
	}
	var err error
	if cluster != nil {
		s, err = cluster.Extend(ctx, s, d.queries(cluster, s)...)
		if err != nil {
			return nil, fmt.Errorf("a preview of a deletion takes the jobs too: %w", err)
		}
	}

	before, err := settle(ctx, s)
	if err != nil {
		return nil, err
	}
	r := &Report{Notes: s.Assumptions()}
	named, err := d.find(before.state, r)
	if err != nil {
		return nil, err
	}

	gone, terminating := before.cascade(named)
	classes := sets.New[string]()
	for _, e := range named {
		if isClass(e.Kind.GroupKind()) {
			classes.Insert(e.GetName())
		}
	}

	after, err := settle(ctx, withResubmitted(before.state.Without(gone...).With(terminating...), classes))
	if err != nil {
		return nil, err
	}
	r.addDeleted(before, gone)
	r.addJobs(before, after)
	r.addQueues(before, after)
	r.addPolicies(before, after)
	for _, e := range named {
		if slices.Contains(protected, e.Kind.GroupKind()) && after.Has(e) {
			r.Notes = append(r.Notes, e.Ref().String()+" would stay until it is no longer in use")
		}
	}
	return r, nil
}

// queries selects the jobs that are named, those that they may own, and those that may need a class.
func (d Deletion) queries(cluster *snapshot.Cluster, s *snapshot.Snapshot) []snapshot.Query {
	queries := slices.Concat(cluster.QueuedJobs(s), intermediateOwners, cluster.AffectedBy(s, d.Files))
	for _, argument := range d.Names {
		if word, name, qualified := strings.Cut(argument, "/"); qualified && word != "" && name != "" {
			queries = append(queries, cluster.JobsNamed(s, word, d.Namespace, name)...)
		}
	}
	return queries
}

// find returns the objects to delete, and notes those of the files that play no part.
func (d Deletion) find(s *snapshot.Snapshot, r *Report) (named []*snapshot.Entry, err error) {
	for _, o := range d.Files {
		if e := s.Find(o.GroupVersionKind().GroupKind(), o.GetNamespace(), o.GetName()); e != nil {
			named = append(named, e)
		} else {
			r.Notes = append(r.Notes,
				o.String()+" is left out: it does not exist, or is of a kind that the manager does not read")
		}
	}

	for _, argument := range d.Names {
		e, err := d.lookUp(s, argument)
		if err != nil {
			return nil, err
		}
		named = append(named, e)
	}

	for _, e := range named {
		if slices.Contains(installed, e.Kind.GroupKind()) {
			return nil, fmt.Errorf("%s belongs to the manager's installation, whose deletion cannot be previewed",
				e.Ref())
		}
	}
	return named, nil
}

func (d Deletion) lookUp(s *snapshot.Snapshot, argument string) (*snapshot.Entry, error) {
	word, name, _ := strings.Cut(argument, "/")
	if word == "" || name == "" {
		return nil, fmt.Errorf("%s: write KIND/NAME, as in clusterqueue/team-a", argument)
	}
	var known []string
	for _, e := range s.Entries() {
		elsewhere := e.GetNamespace() != "" && e.GetNamespace() != d.Namespace
		if elsewhere || !snapshot.MatchesKind(word, e.Kind.GroupKind()) {
			continue
		}
		if e.GetName() == name {
			return e, nil
		}
		known = append(known, e.GetName())
	}

	hint := "if it is not in namespace " + d.Namespace + ", name its own with -n"
	if near := spelling.Nearest(name, known); near != "" {
		hint = "did you mean " + near + "?"
	}
	return nil, fmt.Errorf("found no %s among the objects that the manager reads; %s", argument, hint)
}

// cascade does what the API server and the garbage collector would. It returns the objects
// that go at once, and copies of those that the manager has to let go of first.
func (o outcome) cascade(named []*snapshot.Entry) (gone, terminating []client.Object) {
	toDelete, namespaces := sets.New[types.UID](), sets.New[string]()
	for _, e := range named {
		switch kind := e.Kind.GroupKind(); {
		case slices.Contains(protected, kind):
			marked, _ := e.DeepCopyObject().(client.Object)
			marked.SetDeletionTimestamp(new(metav1.NewTime(o.state.Now)))
			controllerutil.AddFinalizer(marked, kueue.ResourceInUseFinalizerName)
			terminating = append(terminating, marked)
			continue
		case kind == snapshot.KindOf[*corev1.Namespace]():
			namespaces.Insert(e.GetName())
		}
		toDelete.Insert(e.GetUID())
	}

	// The pods of a Deployment in files are only played, so no owner leads from them to it.
	for _, sub := range o.submissions {
		if toDelete.Has(sub.Job.GetUID()) && sub.Job.Kind.GroupKind() != snapshot.PodKind {
			for _, wl := range sub.Workloads {
				toDelete.Insert(wl.UID)
			}
		}
	}

	survives := func(owner metav1.OwnerReference) bool { return !toDelete.Has(owner.UID) }
	entries := o.state.Entries()
	for count := 0; count < toDelete.Len(); {
		count = toDelete.Len()
		for _, e := range entries {
			owners := e.GetOwnerReferences()
			if namespaces.Has(e.GetNamespace()) || len(owners) > 0 && !slices.ContainsFunc(owners, survives) {
				toDelete.Insert(e.GetUID())
			}
		}
	}

	for _, e := range entries {
		if toDelete.Has(e.GetUID()) {
			gone = append(gone, e.Object)
		}
	}
	return gone, terminating
}

func (r *Report) addDeleted(before outcome, gone []client.Object) {
	for _, object := range gone {
		if wl, _ := object.(*kueue.Workload); wl != nil && !workload.Finished(wl) {
			r.Deleted = append(r.Deleted, Job{
				Job: snapshot.JobOf(wl), User: workload.User(wl),
				ClusterQueue: rehearsal.ClusterQueue(before.state, wl),
				Needs:        before.Requests(wl), Flavors: rehearsal.Flavors(wl),
			})
		}
	}
}
