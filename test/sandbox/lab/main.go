// Command lab runs a sandbox in which four teams' jobs keep arriving, and opens the page on it. Its arguments go to
// "allot ui".
package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"allot.dev/allot/test/sandbox"
	"allot.dev/allot/test/tools"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx)
	interrupted := ctx.Err() != nil
	stop()
	if err != nil && !interrupted {
		fmt.Fprintln(os.Stderr, "lab:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	allot, err := tools.Build(ctx, "cmd/allot")
	if err != nil {
		return err
	}
	fmt.Fprintln(os.Stderr, "Starting a Kubernetes control plane and Allot ...")
	cluster, err := sandbox.Start(ctx, sandbox.Options{Nodes: true, PrivateEtcd: true, History: sandbox.SQLite})
	if err != nil {
		return err
	}
	defer cluster.Stop()
	if err := setUp(ctx, cluster); err != nil {
		return err
	}
	arrivals := &arrivals{cluster: cluster, random: rand.New(rand.NewPCG(1, 1))}
	if err := arrivals.begin(ctx); err != nil {
		return err
	}

	fmt.Printf("You are %s, and may see all teams. For commands, set KUBECONFIG=%s\n", visitor, cluster.Kubeconfig)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() { cancel(arrivals.keepUp(ctx)) }()
	page := exec.CommandContext(ctx, allot, "ui", "--kubeconfig="+cluster.Kubeconfig, "--as="+visitor)
	page.Args = append(page.Args, os.Args[1:]...)
	page.Stdout, page.Stderr = os.Stdout, os.Stderr
	page.Cancel = func() error { return page.Process.Signal(os.Interrupt) }
	page.WaitDelay = 5 * time.Second
	err = page.Run()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
