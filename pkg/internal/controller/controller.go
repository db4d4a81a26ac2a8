// Package controller puts the controllers of the packages below it on one loop.
package controller

import (
	"github.com/go-logr/logr"
	ctrl "sigs.k8s.io/controller-runtime"

	"allot.dev/allot/pkg/internal/config"
	"allot.dev/allot/pkg/internal/controller/queues"
	"allot.dev/allot/pkg/internal/controller/workloads"
	"allot.dev/allot/pkg/internal/jobs"
	"allot.dev/allot/pkg/internal/jobs/batch"
	"allot.dev/allot/pkg/internal/kube"
	"allot.dev/allot/pkg/internal/loop"
	"allot.dev/allot/pkg/internal/store"
)

// NewLoop returns a loop with every controller on it.
func NewLoop(log logr.Logger, options config.Options, directory *jobs.Directory) *loop.Loop {
	l := loop.New(log, options.Scheduling)
	cluster := store.NewCluster(l.Tracker)
	l.Watch(cluster.Tables...)
	registry := jobs.NewRegistry(l, cluster, options.Jobs, directory)
	var job jobs.Kind
	if jobs.Enabled(options.Jobs, "batch/job") {
		job = batch.Kind{}
	}
	registry.Set(batch.GroupKind, job)
	queues.Setup(l, cluster, options.Jobs)
	workloads.Setup(l, cluster, registry, options)
	return l
}

// Setup has the manager run the controllers.
func Setup(mgr ctrl.Manager, options config.Options, directory *jobs.Directory) error {
	server := kube.NewServer(mgr.GetConfig(), mgr.GetHTTPClient(), mgr.GetScheme())
	driver := loop.NewDriver(NewLoop(mgr.GetLogger().WithName("loop"), options, directory), server, mgr.Elected())
	if err := mgr.AddReadyzCheck("cluster-read", driver.Ready); err != nil {
		return err
	}
	return mgr.Add(driver)
}
