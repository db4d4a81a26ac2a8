package actions

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/controller/jobs/kinds/pods"
	"allot.dev/allot/pkg/internal/object/framework"
	"allot.dev/allot/pkg/internal/object/workload"
)

const pageSize = 2000

// catalog is the reading of a namespace's jobs. It reads only metadata, which is small and alike for all kinds.
//
// A tenant may not read JobKinds, so it takes the built-in kinds, and those that the Workloads name as their owners.
type catalog struct {
	*Client
	namespace string
	// listed has each kind that has been asked for, and whether the caller may list it.
	listed    map[schema.GroupKind]bool
	objects   []*object
	workloads []*object
}

func (c *Client) newCatalog(namespace string) *catalog {
	return &catalog{Client: c, namespace: namespace, listed: map[schema.GroupKind]bool{}}
}

// readAll returns every job of the namespace.
func (c *catalog) readAll(ctx context.Context) ([]*Job, error) {
	if err := c.readWorkloads(ctx, nil); err != nil {
		return nil, err
	}
	var kinds []schema.GroupKind
	for _, f := range framework.All() {
		kinds = append(kinds, f.GroupKind())
	}
	for _, wl := range c.workloads {
		if owner := ownerOf(wl); owner != nil && !slices.Contains(kinds, jobs.KindOf(owner)) {
			kinds = append(kinds, jobs.KindOf(owner))
		}
	}
	err := c.readObjects(ctx, kinds, nil)
	return c.assemble(), err
}

// readOne returns the job that KIND/NAME stands for, without reading the others. It returns none if that takes readAll.
func (c *catalog) readOne(ctx context.Context, argument string) ([]*Job, error) {
	word, name := split(argument)
	at := slices.IndexFunc(framework.All(), func(f framework.Framework) bool {
		return word != "" && !f.Gated && snapshot.MatchesKind(word, f.GroupKind())
	})
	if at < 0 {
		return nil, nil
	}
	kind := framework.All()[at].GroupKind()
	err := c.readObjects(ctx, []schema.GroupKind{kind}, fields.OneTermEqualSelector(metav1.ObjectNameField, name))
	if err != nil || len(c.objects) == 0 {
		return nil, err
	}
	err = c.readWorkloads(ctx, labels.SelectorFromSet(labels.Set{kueue.JobUIDLabel: string(c.objects[0].UID)}))
	return c.assemble(), err
}

func (c *catalog) readWorkloads(ctx context.Context, selector labels.Selector) (err error) {
	c.workloads, err = c.list(ctx, workloadKind, client.ListOptions{LabelSelector: selector})
	if meta.IsNoMatchError(err) {
		return snapshot.ErrNotInstalled
	}
	return c.Plainly(err, "list", workloadKind.GroupKind(), c.namespace)
}

// readObjects passes over a kind that is not installed, or that the caller may not list.
func (c *catalog) readObjects(ctx context.Context, kinds []schema.GroupKind, selector fields.Selector) error {
	lists, errs := make([][]*object, len(kinds)), make([]error, len(kinds))
	var group errgroup.Group
	group.SetLimit(inFlight)
	for i, kind := range kinds {
		group.Go(func() error {
			lists[i], errs[i] = c.listKind(ctx, kind, selector)
			if apierrors.IsForbidden(errs[i]) || meta.IsNoMatchError(errs[i]) {
				return nil
			}
			return c.Plainly(errs[i], "list", kind, c.namespace)
		})
	}
	err := group.Wait()
	for i, kind := range kinds {
		c.listed[kind] = errs[i] == nil
		c.objects = append(c.objects, lists[i]...)
	}
	return err
}

func (c *catalog) listKind(ctx context.Context, kind schema.GroupKind, selector fields.Selector) ([]*object, error) {
	mapping, err := c.Cluster.RESTMapper().RESTMapping(kind)
	if err != nil {
		return nil, err
	}
	options := client.ListOptions{FieldSelector: selector}
	if kind == snapshot.PodKind {
		options.LabelSelector = labels.SelectorFromSet(labels.Set{kueue.ManagedByKueueLabel: "true"})
	}
	return c.list(ctx, mapping.GroupVersionKind, options)
}

func (c *catalog) list(
	ctx context.Context, kind schema.GroupVersionKind, options client.ListOptions,
) (all []*object, err error) {
	options.Namespace, options.Limit = c.namespace, pageSize
	empty := &metav1.PartialObjectMetadataList{}
	empty.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	err = snapshot.Pages(ctx, c.Cluster, empty, options, func(page *metav1.PartialObjectMetadataList) error {
		for i := range page.Items {
			page.Items[i].SetGroupVersionKind(kind)
			page.Items[i].ManagedFields = nil
			all = append(all, &page.Items[i])
		}
		return nil
	})
	return all, err
}

// ownerOf returns the job that a Workload is for, or nil if it is a pod group's or has none.
func ownerOf(wl metav1.Object) *metav1.OwnerReference {
	if owner := metav1.GetControllerOfNoCopy(wl); owner != nil {
		return owner
	}
	if owners := wl.GetOwnerReferences(); len(owners) > 0 && jobs.KindOf(&owners[0]) != snapshot.PodKind {
		return &owners[0]
	}
	return nil
}

// assemble ties what has been read together into jobs, in the order of arrays, indexes and names.
func (c *catalog) assemble() []*Job {
	var all []*Job
	byUID, groups := map[types.UID]*Job{}, map[string]*Job{}
	for _, obj := range c.objects {
		job := newJob(obj)
		byUID[obj.UID] = job
		all = append(all, job)
		name := groupOf(job)
		switch {
		case name == "":
		case groups[name] == nil:
			groups[name] = newPodGroup(obj, name)
			all = append(all, groups[name])
		default:
			groups[name].Objects = append(groups[name].Objects, obj)
		}
	}

	for _, wl := range c.workloads {
		job := groups[wl.Name]
		switch owner := ownerOf(wl); {
		case owner != nil && byUID[owner.UID] != nil:
			job = byUID[owner.UID]
		case owner != nil && c.listed[jobs.KindOf(owner)]: // its job has been deleted
			continue
		case owner != nil:
			job = newUnlistedJob(wl, owner)
			byUID[owner.UID] = job
			all = append(all, job)
		case job == nil:
			job = newJob(wl)
			job.notAJob = `it has no job that you can read; an administrator can use "allot stop workload" on it`
			all = append(all, job)
		}
		job.User = workload.User(wl)
		job.workloadNames = append(job.workloadNames, wl.Name)
	}

	for _, job := range all {
		if len(job.workloadNames) == 0 && job.GroupKind != PodGroupKind {
			job.notAJob = c.whyNoJob(job)
		}
	}
	slices.SortFunc(all, func(a, b *Job) int {
		return cmp.Or(cmp.Compare(cmp.Or(a.Array, a.Name), cmp.Or(b.Array, b.Name)),
			cmp.Compare(a.Index, b.Index), cmp.Compare(a.Short(), b.Short()))
	})
	return all
}

// groupOf returns the name of the group that a plain pod is in, or "".
func groupOf(job *Job) string {
	if job.GroupKind != snapshot.PodKind || job.isReplica() {
		return ""
	}
	return pods.GroupName(job.Objects[0])
}

func newPodGroup(pod *object, name string) *Job {
	return &Job{
		Ref:       snapshot.Ref{Kind: PodGroupKind.Kind, Namespace: pod.Namespace, Name: name},
		GroupKind: PodGroupKind, User: workload.User(pod), Objects: []*object{pod},
	}
}

// newUnlistedJob returns a job that only its Workload tells of. To act on it will show which right is missing.
func newUnlistedJob(wl *object, owner *metav1.OwnerReference) *Job {
	return newJob(&object{
		TypeMeta:   metav1.TypeMeta{APIVersion: owner.APIVersion, Kind: owner.Kind},
		ObjectMeta: metav1.ObjectMeta{Namespace: wl.Namespace, Name: owner.Name, UID: owner.UID},
	})
}

// whyNoJob returns why an object without a Workload is not a job. It returns "" for one that has yet to get its
// Workload, or has outlived it.
func (c *catalog) whyNoJob(job *Job) string {
	obj := job.Objects[0]
	if group := groupOf(job); group != "" {
		return "it is part of podgroup/" + group + "; name that instead"
	}
	if owner := metav1.GetControllerOfNoCopy(obj); owner != nil {
		_, builtin := framework.ForKind(jobs.KindOf(owner))
		if _, owns := c.listed[jobs.KindOf(owner)]; builtin || owns {
			return "it is part of " + strings.ToLower(owner.Kind) + "/" + owner.Name + "; name that instead"
		}
	}
	if jobs.QueueName(obj) == "" && job.Status() == "" {
		return "it is in no queue, so Allot leaves it alone; use kubectl"
	}
	return ""
}

// fill reads the jobs' Workloads, and finds out which jobs have ended.
func (c *Client) fill(ctx context.Context, found []*Job) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(inFlight)
	for _, job := range found {
		group.Go(func() error { return c.fillOne(ctx, job) })
	}
	return group.Wait()
}

func (c *Client) fillOne(ctx context.Context, job *Job) error {
	var workloads []*kueue.Workload
	for _, name := range job.workloadNames {
		wl := &kueue.Workload{}
		err := c.Cluster.Get(ctx, client.ObjectKey{Namespace: job.Namespace, Name: name}, wl)
		if client.IgnoreNotFound(err) != nil {
			return c.Plainly(err, "get", workloadKind.GroupKind(), job.Namespace)
		}
		if err == nil {
			workloads = append(workloads, wl)
			job.End = cmp.Or(job.End, WorkloadEnd(wl))
		}
	}
	job.Workloads = workloads

	// The job's own status is all there is once its Workload has been deleted. And a Workload that has yet to hear of
	// the end, as when the manager is away, must not have a finished job's logs cancelled.
	mayHaveEnded := len(workloads) == 0 || job.find(workload.Admitted) != nil
	if job.End != nil || !mayHaveEnded || job.GroupKind == PodGroupKind {
		return nil
	}
	whole := &unstructured.Unstructured{}
	whole.SetGroupVersionKind(job.Objects[0].GroupVersionKind())
	err := c.Cluster.Get(ctx, client.ObjectKeyFromObject(job.Objects[0]), whole)
	switch {
	case apierrors.IsNotFound(err) || apierrors.IsForbidden(err):
	case err != nil:
		return c.Plainly(err, "get", job.GroupKind, job.Namespace)
	case whole.GetUID() == job.UID:
		job.End = ObjectEnd(whole)
	}
	return nil
}
