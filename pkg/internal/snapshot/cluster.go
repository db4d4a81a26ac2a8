package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/kube"
	"allot.dev/allot/pkg/internal/manifest"
	"allot.dev/allot/pkg/internal/usage"
	"allot.dev/allot/pkg/internal/webhook/convert"
)

const (
	pageSize = 500
	inFlight = 8
)

// ErrNotInstalled means that the cluster has no queues' API.
var ErrNotInstalled = errors.New("the cluster does not serve the API group kueue.x-k8s.io; install Allot, or choose another --context")

// Cluster reads objects from an API server.
type Cluster struct {
	Client client.Client
	// Namespace is all that is read for a user who may not read the whole cluster.
	Namespace string
}

// Query selects objects of one kind. Empty fields select all.
type Query struct {
	Kind                      schema.GroupKind
	Namespace, Labels, Fields string
}

// Named returns the query for one object.
func Named(kind schema.GroupKind, namespace, name string) Query {
	return Query{Kind: kind, Namespace: namespace, Fields: "metadata.name=" + fields.EscapeValue(name)}
}

// Read returns all that the engine needs. For a user who may not read that, it returns their own
// namespace's queues and Workloads, and sets Denied.
func (c Cluster) Read(ctx context.Context, given *Configuration) (*Snapshot, error) {
	s, err := c.begin()
	if err != nil {
		return nil, err
	}
	// The small kinds first, so that a refusal comes before the Workloads of a whole cluster.
	unread, err := c.load(ctx, s, Query{Kind: KindOf[*kueue.ClusterQueue]()}, Query{Kind: KindOf[*kueue.ResourceFlavor]()}, Query{Kind: KindOf[*kueue.Cohort]()})
	if err == nil && len(unread) == 0 {
		unread, err = c.load(ctx, s, Query{Kind: KindOf[*kueue.Workload]()}, Query{Kind: KindOf[*kueue.LocalQueue]()})
	}
	if err != nil {
		return nil, err
	}
	if len(unread) > 0 {
		if s, err = c.ReadLines(ctx, c.Namespace); err != nil {
			return nil, err
		}
		s.Denied = unread[0].err
		return s, s.complete(given)
	}
	if err := c.readSurroundings(ctx, s, given == nil); err != nil {
		return nil, err
	}
	if err := s.complete(given); err != nil {
		return nil, err
	}
	if err := c.readDevices(ctx, s); err != nil {
		return nil, err
	}
	if s.Configuration == nil {
		s.Notes = append(s.Notes, "the manager's configuration could not be read, so the defaults are assumed; name its file with --config")
	}
	return s, nil
}

// ReadLines returns only the LocalQueues and Workloads of a namespace, or of all for "".
func (c Cluster) ReadLines(ctx context.Context, namespace string) (*Snapshot, error) {
	s, err := c.begin()
	if err != nil {
		return nil, err
	}
	unread, err := c.load(ctx, s, Query{Kind: KindOf[*kueue.Workload](), Namespace: namespace}, Query{Kind: KindOf[*kueue.LocalQueue](), Namespace: namespace})
	if err != nil {
		return nil, err
	} else if len(unread) > 0 {
		return nil, unread[0].err
	}
	return s, s.complete(nil)
}

func (c Cluster) begin() (*Snapshot, error) {
	_, err := c.Client.RESTMapper().RESTMapping(KindOf[*kueue.Workload]())
	if meta.IsNoMatchError(err) {
		err = ErrNotInstalled
	}
	s := empty(time.Now().Round(0))
	s.Live = true
	return s, err
}

// readSurroundings reads what changes some answers, and that not everyone who administers queues may read.
func (c Cluster) readSurroundings(ctx context.Context, s *Snapshot, configuration bool) error {
	checks, configMaps := KindOf[*kueue.AdmissionCheck](), KindOf[*corev1.ConfigMap]()
	queries := []Query{
		{Kind: checks}, {Kind: KindOf[*kueue.WorkloadPriorityClass]()}, {Kind: KindOf[*schedulingv1.PriorityClass]()},
		{Kind: KindOf[*corev1.Namespace]()}, {Kind: KindOf[*corev1.LimitRange]()}, {Kind: KindOf[*nodev1.RuntimeClass]()}, {Kind: JobKindKind},
		{Kind: KindOf[*kueue.Topology]()},
		{Kind: KindOf[*allot.QueuePolicy]()}, {Kind: KindOf[*allot.UsageRecord](), Labels: usage.Months(s.Now.Add(-usage.Horizon), s.Now)},
	}
	unread, err := c.load(ctx, s, queries...)
	var kinds []string
	for _, u := range unread {
		kinds = append(kinds, u.Kind.Kind)
		if s.unread = append(s.unread, u.Kind); u.Kind == checks {
			s.assumeChecks()
		}
	}
	if len(kinds) > 0 {
		s.Notes = append(s.Notes, "you may not list these kinds, so answers that depend on them may be off: "+strings.Join(kinds, ", "))
	}
	if err == nil {
		err = c.readNodes(ctx, s)
	}
	if err == nil && configuration {
		_, err = c.load(ctx, s, Query{Kind: configMaps, Labels: nameLabel + " in (allot,kueue)"},
			Named(configMaps, "allot-system", "allot-manager-config"), Named(configMaps, "kueue-system", "kueue-manager-config"))
	}
	return err
}

// readDevices reads what decides the charge for devices, if they have quota.
func (c Cluster) readDevices(ctx context.Context, s *Snapshot) error {
	if len(s.Options.Resources.Devices.Quota) == 0 {
		return nil
	}
	unread, err := c.load(ctx, s,
		Query{Kind: schema.GroupKind{Group: resourcev1.GroupName, Kind: "DeviceClass"}},
		Query{Kind: schema.GroupKind{Group: resourcev1.GroupName, Kind: "ResourceClaimTemplate"}})
	for _, u := range unread {
		s.Notes = append(s.Notes, "you may not list the kind "+u.Kind.Kind+", so answers about jobs with devices may be off")
	}
	return err
}

// assumeChecks stands in for AdmissionChecks that cannot be read, going by their queues' status.
func (s *Snapshot) assumeChecks() {
	for _, queue := range All[*kueue.ClusterQueue](s) {
		if queue.Spec.AdmissionChecksStrategy == nil || !meta.IsStatusConditionTrue(queue.Status.Conditions, kueue.ClusterQueueActive) {
			continue
		}
		for _, rule := range queue.Spec.AdmissionChecksStrategy.AdmissionChecks {
			check := &kueue.AdmissionCheck{}
			check.Name, check.Status.Conditions = string(rule.Name), queue.Status.Conditions // both call the condition Active
			s.put(&Entry{Object: check, Kind: kindOf(check), Assumed: true})
		}
	}
}

// Extend returns the snapshot with the queries' objects too, as far as the user may read them.
func (c Cluster) Extend(ctx context.Context, s *Snapshot, queries ...Query) (*Snapshot, error) {
	next := s.clone()
	unread, err := c.load(ctx, next, queries...)
	for _, u := range unread {
		next.unread = append(slices.Clip(next.unread), u.Kind)
	}
	next.assumeNamespaces()
	return next, err
}

// Unread reports whether the user was refused a list of the kind.
func (s *Snapshot) Unread(kind schema.GroupKind) bool { return slices.Contains(s.unread, kind) }

// JobKinds returns the kinds of job that the cluster may have.
func (c Cluster) JobKinds(s *Snapshot) []schema.GroupKind {
	kinds := slices.Concat(builtinJobKinds, KueueOnlyJobKinds)
	for _, e := range s.Entries(JobKindKind) {
		if kind, err := c.Client.RESTMapper().KindFor(schema.ParseGroupResource(e.GetName()).WithVersion("")); err == nil {
			kinds = append(kinds, kind.GroupKind())
		}
	}
	return kinds
}

// Runtimes selects what a TrainJob's pods are made from.
func Runtimes(namespace string) []Query {
	const group = "trainer.kubeflow.org"
	return []Query{{Kind: schema.GroupKind{Group: group, Kind: "ClusterTrainingRuntime"}}, {Kind: schema.GroupKind{Group: group, Kind: "TrainingRuntime"}, Namespace: namespace}}
}

// QueuedJobs selects the jobs that name a queue, and what they are made from.
func (c Cluster) QueuedJobs(s *Snapshot) []Query {
	queries := Runtimes("")
	for _, kind := range c.JobKinds(s) {
		queries = append(queries, Query{Kind: kind, Labels: kueue.QueueLabel})
	}
	return queries
}

// Concerned selects the stored jobs that the objects would be updates to, and what jobs are made from.
func (c Cluster) Concerned(s *Snapshot, objects []*manifest.Object) []Query {
	queries, kinds := Runtimes(""), c.JobKinds(s)
	for _, o := range objects {
		if kind := o.GroupVersionKind().GroupKind(); slices.Contains(kinds, kind) && o.GetName() != "" {
			queries = append(queries, Named(kind, o.GetNamespace(), o.GetName()))
		}
	}
	return queries
}

type refusal struct {
	Query
	err error
}

// load adds the queries' objects, and returns the queries that the user has no right to. A kind that is not installed has no objects.
func (c Cluster) load(ctx context.Context, s *Snapshot, queries ...Query) (unread []refusal, err error) {
	lists, errs := make([][]*Entry, len(queries)), make([]error, len(queries))
	var group errgroup.Group
	group.SetLimit(inFlight)
	for i, query := range queries {
		group.Go(func() error {
			if lists[i], errs[i] = c.List(ctx, query); apierrors.IsForbidden(errs[i]) || meta.IsNoMatchError(errs[i]) {
				return nil
			}
			return errs[i]
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for i, list := range lists {
		if apierrors.IsForbidden(errs[i]) {
			unread = append(unread, refusal{queries[i], errs[i]})
		}
		for _, e := range list {
			s.put(e)
		}
	}
	return unread, nil
}

// List returns a query's objects. Those of an older Kueue are converted.
func (c Cluster) List(ctx context.Context, query Query) ([]*Entry, error) {
	mapping, err := c.Client.RESTMapper().RESTMapping(query.Kind)
	if err != nil {
		return nil, err
	}
	options := client.ListOptions{Namespace: query.Namespace, Limit: pageSize}
	var labelsErr, fieldsErr error
	options.LabelSelector, labelsErr = labels.Parse(query.Labels)
	options.FieldSelector, fieldsErr = fields.ParseSelector(query.Fields)
	if err := cmp.Or(labelsErr, fieldsErr); err != nil {
		return nil, fmt.Errorf("invalid selector: %w", err)
	}
	var entries []*Entry
	empty := &unstructured.UnstructuredList{}
	empty.SetGroupVersionKind(mapping.GroupVersionKind)
	err = Pages(ctx, c.Client, empty, options, func(page *unstructured.UnstructuredList) error {
		for i := range page.Items {
			e, err := stored(&page.Items[i])
			if err != nil {
				return fmt.Errorf("reading %s: %w", e.Ref(), err)
			}
			entries = append(entries, e)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return entries, nil
}

func stored(content *unstructured.Unstructured) (*Entry, error) {
	unstructured.RemoveNestedField(content.Object, "metadata", "managedFields")
	if content.GroupVersionKind().Group == kueue.GroupVersion.Group {
		_ = convert.To(kueue.GroupVersion.String(), content) // a version that we do not know stays unstructured
	}
	e := &Entry{Object: content, Stored: content, Kind: content.GroupVersionKind()}
	typed := blank(e.Kind)
	if typed == nil {
		return e, nil
	}
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(content.Object, typed)
	if err != nil {
		kube.MarkMalformed(content.Object)
		typed = blank(e.Kind)
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(content.Object, typed)
	}
	e.Object, e.Stored = typed, typed
	return e, err
}
