// Command demo shows two teams sharing GPUs, Ray and PyTorch jobs, and two people taking turns, in
// a sandbox. With -clusters it shows a manager and two workers instead (clusters.go). It exits 0 only if
// the clusters did all that the story needs.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"allot.dev/allot/test/sandbox"
)

func main() {
	samples := flag.String("samples", "config/samples", "`folder` of the story's manifests")
	image := flag.Bool("image", false, "run the manager from its image, as its Deployment would")
	clusters := flag.Bool("clusters", false, "tell the story of a manager and two workers")
	flag.Parse()
	if err := run(*samples, *image, *clusters); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(samples string, image, clusters bool) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	if clusters {
		return runClusters(ctx)
	}

	fmt.Fprintln(os.Stderr, "Starting a Kubernetes control plane, KubeRay, training-operator and Allot ...")
	cluster, err := sandbox.Start(ctx, sandbox.Options{
		History: sandbox.SQLite,
		Nodes:   true, FromImage: image, Operators: []*sandbox.Operator{sandbox.KubeRay, sandbox.TrainingOperator},
		Users: []string{sweeper, teammate},
	})
	if err != nil {
		return err
	}
	defer cluster.Stop()
	return (&story{cluster: cluster, samples: samples, began: time.Now()}).tell(ctx)
}

func runClusters(ctx context.Context) error {
	fmt.Fprintln(os.Stderr, "Starting three Kubernetes control planes, each with KubeRay, training-operator and Allot ...")
	worker := sandbox.Options{Nodes: true, Operators: []*sandbox.Operator{sandbox.KubeRay, sandbox.TrainingOperator}}
	manager := worker
	manager.ManagerConfig = fleetConfig
	fleet, err := sandbox.StartFleet(ctx, manager, worker, worker)
	if err != nil {
		return err
	}
	defer fleet.Stop()
	if !fleet.Manager.AtLeast("1.32") {
		return fmt.Errorf("a manager of Jobs needs Kubernetes 1.32 or later, and this is %s", fleet.Manager.Version)
	}
	s := &fleetStory{story: story{cluster: fleet.Manager, began: time.Now()}, fleet: fleet}
	return s.tell(ctx)
}
