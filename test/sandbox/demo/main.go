// Command demo shows two teams sharing GPUs, Ray and PyTorch jobs, and two people taking turns, in
// a sandbox. It exits 0 only if the cluster did all that the story needs.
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
	flag.Parse()
	if err := run(*samples, *image); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(samples string, image bool) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()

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
