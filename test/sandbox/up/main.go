// Command up runs a sandbox until it is interrupted.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"allot.dev/allot/test/sandbox"
)

func main() {
	config := flag.String("config", "", "`file` to merge into the manager's shipped Configuration")
	nodes := flag.Bool("nodes", true, "run simulated nodes, kube-scheduler and kube-controller-manager")
	operators := flag.String("operators", "", "comma-separated `names` of operators to run")
	flag.Parse()
	if err := run(*config, *operators, *nodes); err != nil {
		fmt.Fprintln(os.Stderr, "sandbox:", err)
		os.Exit(1)
	}
}

func run(configFile, operatorNames string, nodes bool) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()

	operators, err := sandbox.OperatorsNamed(operatorNames)
	if err != nil {
		return err
	}
	options := sandbox.Options{Nodes: nodes, Operators: operators, PrivateEtcd: true}
	if configFile != "" {
		config, err := os.ReadFile(configFile)
		if err != nil {
			return fmt.Errorf("the manager's configuration: %w", err)
		}
		options.ManagerConfig = string(config)
	}
	fmt.Fprintln(os.Stderr, "Starting a Kubernetes control plane and Allot ...")
	cluster, err := sandbox.Start(ctx, options)
	if err != nil {
		return err
	}
	defer cluster.Stop()
	kubectl, err := sandbox.Program(ctx, io.Discard, "kubectl")
	if err != nil {
		return err
	}

	fmt.Printf(`The sandbox is up until you press Ctrl-C. In another terminal:

  export KUBECONFIG=%s
  export PATH=%s:"$PATH"
  kubectl apply -f %s
  kubectl get clusterqueues,workloads,pods -A

Logs are in %s.
`, shellWord(cluster.Kubeconfig), shellWord(filepath.Dir(kubectl)), shellWord(filepath.Join(cluster.Root, "config", "samples")), cluster.Dir)

	select {
	case <-ctx.Done():
		return nil
	case <-cluster.Manager.Exited():
		return cluster.Manager.Err()
	case <-cluster.APIServer.Exited():
		return cluster.APIServer.Err()
	}
}

// shellWord quotes a path if a shell would not take it as it stands.
func shellWord(path string) string {
	if !strings.ContainsAny(path, " \t\n'\"`\\$&|;<>()*?[]{}!#~") {
		return path
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}
