package snapshot

import (
	"context"
	"errors"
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
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/usage"
)

const inFlight = 8

// ErrNotInstalled means that the cluster has no queues' API.
var ErrNotInstalled = errors.New("the cluster does not serve the API group kueue.x-k8s.io; install Allot, or choose another --context")

// Cluster reads objects from an API server.
type Cluster struct {
	Client client.Client
	// Namespace is all that is read for a user who may not read the whole cluster.
	Namespace string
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
