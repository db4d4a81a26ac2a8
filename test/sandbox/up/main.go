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
	"slices"
	"strings"
	"syscall"

	"allot.dev/allot/test/sandbox"
)

// maxClusters keeps a slip of the finger from filling the memory.
const maxClusters = 10

func main() {
	config := flag.String("config", "", "`file` to merge into the manager's shipped Configuration")
	nodes := flag.Bool("nodes", true, "run simulated nodes, kube-scheduler and kube-controller-manager")
	operators := flag.String("operators", "", "comma-separated `names` of operators to run")
	clusters := flag.Int("clusters", 1, "how many clusters to run: the first is the manager of the others")
	flag.Parse()
	if err := run(*config, *operators, *nodes, *clusters); err != nil {
		fmt.Fprintln(os.Stderr, "sandbox:", err)
		os.Exit(1)
	}
}

func run(configFile, operatorNames string, nodes bool, clusters int) error {
	if clusters < 1 || clusters > maxClusters {
		return fmt.Errorf("cannot run %d clusters; ask for 1 to %d", clusters, maxClusters)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()

	operators, err := sandbox.OperatorsNamed(operatorNames)
	if err != nil {
		return err
	}
	options := sandbox.Options{Nodes: nodes, Operators: operators, PrivateEtcd: true, History: sandbox.SQLite}
	if configFile != "" {
		config, err := os.ReadFile(configFile)
		if err != nil {
			return fmt.Errorf("the manager's configuration: %w", err)
		}
		options.ManagerConfig = string(config)
	}
	fmt.Fprintln(os.Stderr, "Starting a Kubernetes control plane and Allot ...")
	fleet, err := sandbox.StartFleet(ctx, options, slices.Repeat([]sandbox.Options{options}, clusters-1)...)
	if err != nil {
		return err
	}
	defer fleet.Stop()
	cluster := fleet.Manager
	kubectl, err := sandbox.Program(ctx, io.Discard, "kubectl")
	if err != nil {
		return err
	}

	printInstructions(fleet, kubectl)

	select {
	case <-ctx.Done():
		return nil
	case <-cluster.Manager.Exited():
		return cluster.Manager.Err()
	case <-cluster.APIServer.Exited():
		return cluster.APIServer.Err()
	}
}

func printInstructions(fleet *sandbox.Fleet, kubectl string) {
	cluster := fleet.Manager
	samples := filepath.Join(cluster.Root, "config", "samples")
	kubeconfig := cluster.Kubeconfig
	commands := []string{"kubectl apply -f " + shellWord(samples), "kubectl get clusterqueues,workloads,pods -A"}
	var logs strings.Builder
	fmt.Fprintf(&logs, "Logs are in %s.\n", cluster.Dir)
	if len(fleet.Workers) > 0 {
		kubeconfig, commands = fleet.Kubeconfig, nil
		for _, w := range fleet.Workers {
			file := shellWord(filepath.Join(cluster.Root, "config", "clusters", "worker.yaml"))
			commands = append(commands, "kubectl --context "+w.Name+" apply -f "+file)
			fmt.Fprintf(&logs, "Those of %s are in %s.\n", w.Name, w.Dir)
		}
		commands = append(commands,
			"kubectl apply -f "+shellWord(filepath.Join(cluster.Root, "config", "clusters", "manager.yaml")),
			"kubectl create -f "+shellWord(filepath.Join(cluster.Root, "config", "clusters", "job.yaml")),
			"kubectl get multikueueclusters,clusterqueues,workloads -A")
	}

	fmt.Printf(`The sandbox is up until you press Ctrl-C. In another terminal:

  export KUBECONFIG=%s
  export PATH=%s:"$PATH"
  %s

%s`, shellWord(kubeconfig), shellWord(filepath.Dir(kubectl)), strings.Join(commands, "\n  "), logs.String())
}

// shellWord quotes a path if a shell would not take it as it stands.
func shellWord(path string) string {
	if !strings.ContainsAny(path, " \t\n'\"`\\$&|;<>()*?[]{}!#~") {
		return path
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}
