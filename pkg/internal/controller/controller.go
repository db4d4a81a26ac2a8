package controller

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/go-logr/logr"
	ctrl "sigs.k8s.io/controller-runtime"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobkinds"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/controller/jobs/kinds/batch"
	"allot.dev/allot/pkg/internal/controller/jobs/kinds/pods"
	"allot.dev/allot/pkg/internal/controller/multicluster"
	"allot.dev/allot/pkg/internal/controller/multicluster/connect"
	"allot.dev/allot/pkg/internal/controller/multicluster/health"
	"allot.dev/allot/pkg/internal/controller/multicluster/workers"
	"allot.dev/allot/pkg/internal/controller/policies"
	"allot.dev/allot/pkg/internal/controller/provisioning"
	"allot.dev/allot/pkg/internal/controller/queues"
	"allot.dev/allot/pkg/internal/controller/topology"
	"allot.dev/allot/pkg/internal/controller/workloads"
	"allot.dev/allot/pkg/internal/object/config"
	"allot.dev/allot/pkg/internal/object/framework"
	"allot.dev/allot/pkg/internal/object/translate"
	"allot.dev/allot/pkg/internal/runtime/kube"
	"allot.dev/allot/pkg/internal/runtime/loop"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// keptDecoded is how many of the jobs and Workloads that were used last are not packed.
const keptDecoded = 1024

// Controllers are a loop and all that runs on it. Only the loop's goroutine may use them, but for the Driver.
type Controllers struct {
	Loop      *loop.Loop
	Cluster   *store.Cluster
	Jobs      *jobs.Registry
	Workloads workloads.Viewer
	Meter     *policies.Meter
	// Recount does nothing until it is started, as Setup does.
	Recount *workloads.Recount
	// Workers and Health are nil until AddWorkers is called. Connections is also nil if the gate MultiKueue is off.
	Workers     *workers.Set
	Health      *health.Monitor
	Connections *connect.Connections
	// Dispatcher is nil until AddWorkers, and if the gate MultiKueue is off.
	Dispatcher *multicluster.Dispatcher
	// Driver is nil until the loop is connected to a server.
	Driver *loop.Driver
}

// New returns a loop with every controller on it but provisioning, which only a real autoscaler can answer.
func New(log logr.Logger, options config.Options, directory *jobs.Directory) *Controllers {
	l := loop.New(log, options.Scheduling)
	cluster := store.NewCluster(l.Tracker)
	l.Watch(cluster.Tables...)
	if len(options.Resources.Devices.Quota) > 0 {
		l.Watch(cluster.DeviceClasses, cluster.ClaimTemplates)
	}

	registry := jobs.NewRegistry(l, cluster, options.Jobs, directory)
	var job jobs.Kind
	if jobs.Enabled(options.Jobs, framework.Job) {
		job = batch.Kind{}
	}
	registry.Set(batch.GroupKind, job)
	pods.Setup(l, cluster, registry, options)
	jobkinds.Setup(l, cluster, registry, options)

	queues.Setup(l, cluster, options.Jobs)
	topology.Setup(l, cluster, registry)
	meter := policies.Setup(l, cluster)
	viewer := workloads.Setup(l, cluster, registry, meter, options)
	return &Controllers{
		Loop: l, Cluster: cluster, Jobs: registry, Meter: meter,
		Workloads: viewer, Recount: workloads.NewRecount(l, viewer, log),
	}
}

// Setup has the manager run the controllers.
func Setup(mgr ctrl.Manager, options config.Options, directory *jobs.Directory) (*Controllers, error) {
	c := New(mgr.GetLogger().WithName("loop"), options, directory)
	c.Loop.Tracker.Decoded = keptDecoded
	provisioning.Setup(c.Loop, c.Cluster, c.Jobs)
	c.Jobs.ServePeers()
	c.AddWorkers(options, dialLike(mgr.GetConfig(), mgr.GetScheme()))
	c.Recount.Start()

	server := kube.NewServer(mgr.GetConfig(), mgr.GetHTTPClient(), mgr.GetScheme())
	c.Driver = loop.NewDriver(c.Loop, server, mgr.Elected())
	return c, errors.Join(mgr.AddReadyzCheck("cluster-read", c.Driver.Ready), mgr.Add(c.Driver))
}

// Pending is Workloads.Pending for any goroutine.
func (c *Controllers) Pending(ctx context.Context, queue store.Key) ([]*kueue.Workload, bool, error) {
	if err := c.Driver.Ready(nil); err != nil {
		return nil, false, err
	}
	var pending iter.Seq[*kueue.Workload]
	var exists bool
	read := func() {
		c.Loop.Engine.Follow(translate.Time(c.Loop.Now()))
		pending, exists = c.Workloads.Pending(queue)
	}
	if err := c.Driver.Inspect(ctx, read); err != nil {
		return nil, false, err
	}
	return slices.Collect(pending), exists, nil
}
