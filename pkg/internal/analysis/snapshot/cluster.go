package snapshot

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/usage"
)

const inFlight = 8

// ErrNotInstalled means that the cluster has no queues' API.
var ErrNotInstalled = errors.New("the cluster does not serve the API group kueue.x-k8s.io; " +
	"install Allot, or choose another --context")

// devices decide the charge for claimed devices, if those have quota.
var devices = []Query{
	{Kind: schema.GroupKind{Group: resourcev1.GroupName, Kind: "DeviceClass"}},
	{Kind: schema.GroupKind{Group: resourcev1.GroupName, Kind: "ResourceClaimTemplate"}},
}

// Cluster reads objects from an API server.
type Cluster struct {
	Client client.Client
	Server discovery.DiscoveryInterface
	// Namespace is all that is read for a user who may not read the whole cluster.
	Namespace string
}

func all[T client.Object]() Query { return Query{Kind: KindOf[T]()} }

// Read returns all that the manager decides by. If any of that cannot be read, it sets Missing; and for
// a user who may not read all queues and Workloads, it returns only those of their own namespace.
func (c Cluster) Read(ctx context.Context, given *Configuration) (*Snapshot, error) {
	s, err := c.newSnapshot()
	if err != nil {
		return nil, err
	}
	// The small kinds first, so that a refusal comes before the Workloads of a whole cluster.
	denied, err := c.load(ctx, s, all[*kueue.ClusterQueue](), all[*kueue.ResourceFlavor](), all[*kueue.Cohort]())
	if err == nil && denied == nil {
		denied, err = c.load(ctx, s, all[*kueue.Workload](), all[*kueue.LocalQueue]())
	}
	if err != nil {
		return nil, err
	}

	if denied != nil {
		s, err = c.ReadQueued(ctx, c.Namespace)
		if err != nil {
			return nil, err
		}
		s.NamespaceOnly = true
		s.Missing = withRemedy(denied)
		return s, nil
	}

	s.podLevelDropped, err = c.dropsPodLevel()
	if err != nil {
		return nil, err
	}
	denied, err = c.readRest(ctx, s, given)
	if err != nil {
		return nil, err
	}

	if denied != nil {
		s.Missing = withRemedy(denied)
	} else if s.Configuration == nil {
		s.Missing = fmt.Sprintf("its configuration is not in %s; name the file with --config",
			s.installations()[0].configMap())
	}
	return s, nil
}

// dropsPodLevel goes by the default of the API server's feature gate.
// The manager tries it, which takes the right to write.
func (c Cluster) dropsPodLevel() (bool, error) {
	info, err := c.Server.ServerVersion()
	if err != nil {
		return false, err
	}
	running, err := version.ParseGeneric(info.GitVersion)
	if err != nil {
		return false, fmt.Errorf("reading the version of the API server: %w", err)
	}
	return running.LessThan(version.MajorMinor(1, 34)), nil
}

func withRemedy(denied Denial) string {
	return denied.Error() + ", which a ClusterRoleBinding to allot-batch-admin-role grants"
}

// ReadQueued returns only the LocalQueues and Workloads of a namespace, or of all for "".
func (c Cluster) ReadQueued(ctx context.Context, namespace string) (*Snapshot, error) {
	s, err := c.newSnapshot()
	if err != nil {
		return nil, err
	}
	for _, kind := range []schema.GroupKind{KindOf[*kueue.Workload](), KindOf[*kueue.LocalQueue]()} {
		entries, err := c.List(ctx, Query{Kind: kind, Namespace: namespace})
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			s.put(e)
		}
	}
	return s, s.complete(nil)
}

func (c Cluster) newSnapshot() (*Snapshot, error) {
	_, err := c.Client.RESTMapper().RESTMapping(KindOf[*kueue.Workload]())
	if meta.IsNoMatchError(err) {
		err = ErrNotInstalled
	}
	s := empty(time.Now().Round(0))
	s.Live = true
	s.Caller = &selfReviews{client: c.Client, rights: map[authorizationv1.ResourceAttributes]bool{}}
	return s, err
}

// readRest reads what the manager does beside queues and Workloads, and completes the snapshot.
func (c Cluster) readRest(ctx context.Context, s *Snapshot, given *Configuration) (Denial, error) {
	var denied Denial
	var failure error
	read := func(queries ...Query) {
		if failure == nil {
			var more Denial
			more, failure = c.load(ctx, s, queries...)
			denied = append(denied, more...)
		}
	}

	read(
		all[*kueue.AdmissionCheck](), all[*kueue.WorkloadPriorityClass](), all[*kueue.Topology](),
		all[*corev1.Namespace](), all[*corev1.LimitRange](), all[*nodev1.RuntimeClass](),
		all[*schedulingv1.PriorityClass](), all[*allot.QueuePolicy](), Query{Kind: JobKindKind},
		Query{Kind: KindOf[*allot.UsageRecord](), Labels: usage.Months(s.Now.Add(-usage.Horizon), s.Now)},
		all[*corev1.Node](), StartedPods(""),
	)
	if s.HasTopology() {
		read(occupants)
	}

	if given == nil {
		read(Named(crdKind, "", workloadCRD))
		if s.Find(crdKind, "", workloadCRD) != nil {
			read(s.installations()[0].queries()...)
		}
	}
	if failure == nil {
		failure = s.complete(given)
	}

	if len(s.Options.Resources.Devices.Quota) > 0 {
		read(devices...)
	}
	return denied, failure
}

// Extend returns the snapshot with the queries' objects too. If the error is a Denial, it has those that could be read.
func (c Cluster) Extend(ctx context.Context, s *Snapshot, queries ...Query) (*Snapshot, error) {
	next := s.clone()
	denied, err := c.load(ctx, next, queries...)
	next.assumeNamespaces()
	if err != nil {
		return next, err
	}
	return next, denied.orNil()
}

// load adds the queries' objects, and returns the rights that were lacking.
// A kind that is not installed has no objects.
func (c Cluster) load(ctx context.Context, s *Snapshot, queries ...Query) (denied Denial, err error) {
	lists, errs := make([][]*Entry, len(queries)), make([]error, len(queries))
	var group errgroup.Group
	group.SetLimit(inFlight)
	for i, query := range queries {
		group.Go(func() error {
			lists[i], errs[i] = c.List(ctx, query)
			if apierrors.IsForbidden(errs[i]) || meta.IsNoMatchError(errs[i]) {
				return nil
			}
			return errs[i]
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}

	for i, query := range queries {
		switch {
		case apierrors.IsForbidden(errs[i]):
			denied = append(denied, c.Right(query))
		case query == occupants:
			s.setOccupants(lists[i])
		case query == StartedPods(""):
			s.Pods = podsOf(lists[i])
		default:
			for _, e := range lists[i] {
				s.put(e)
			}
		}
	}
	return denied, nil
}
