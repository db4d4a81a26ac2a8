package controller

import (
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"

	"allot.dev/allot/pkg/internal/controller/multicluster"
	"allot.dev/allot/pkg/internal/controller/multicluster/autoquota"
	"allot.dev/allot/pkg/internal/controller/multicluster/connect"
	"allot.dev/allot/pkg/internal/controller/multicluster/health"
	"allot.dev/allot/pkg/internal/controller/multicluster/workers"
	"allot.dev/allot/pkg/internal/object/config"
	"allot.dev/allot/pkg/internal/runtime/kube"
	"allot.dev/allot/pkg/internal/runtime/loop"
)

// AddWorkers makes the cluster a manager: it connects to the workers that its MultiKueueClusters describe.
func (c *Controllers) AddWorkers(options config.Options, dial connect.Dial) {
	c.Workers = workers.NewSet(c.Loop, c.Jobs, options.MultiKueue.Origin)
	c.Health = health.Setup(c.Loop, c.Cluster, c.Workers, options.MultiKueue)
	autoquota.Setup(c.Loop, c.Cluster, c.Workers, c.Health, options.MultiKueue)
	if !options.MultiKueue.Enabled {
		return
	}
	c.Connections = connect.Setup(c.Loop, c.Cluster, c.Workers, options, dial)
	c.Dispatcher = multicluster.Setup(c.Loop, c.Cluster, c.Jobs, c.Workers, options.MultiKueue)
	c.Workloads.DispatchWith(c.Dispatcher)
}

// dialLike returns links that behave as the connection to the manager's own cluster does.
func dialLike(own *rest.Config, scheme *runtime.Scheme) connect.Dial {
	return func(settings *rest.Config) (loop.Link, error) {
		settings.UserAgent = own.UserAgent
		settings.WarningHandlerWithContext = rest.NoWarnings{}
		// This is the lease's fence. A leader that has been replaced must not write to a worker either.
		settings.Wrap(own.WrapTransport)
		// Each worker has the whole limit to itself, so that a busy one holds up no other.
		settings.QPS = -1
		if own.RateLimiter != nil {
			settings.RateLimiter = flowcontrol.NewTokenBucketRateLimiter(own.QPS, own.Burst)
		}
		return kube.NewLink(settings, scheme)
	}
}
