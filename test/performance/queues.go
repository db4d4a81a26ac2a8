package main

import (
	"context"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"allot.dev/allot/test/sandbox"
)

var priorities = []string{"low", "medium", "high"}

const flavor = "standard"

func queueName(i int) string { return fmt.Sprint("team-", i) }

// createQueues makes n queues of one cohort, which borrow from each other, and waits until the manager is at rest.
// Memory is ample.
func (s *stand) createQueues(ctx context.Context, n, cpu int, withinClusterQueue string) error {
	var checks string
	if len(s.workers) > 0 {
		checks = "admissionChecksStrategy: {admissionChecks: [{name: " + sandbox.WorkersCheck + "}]}"
	}
	var manifests strings.Builder
	add := func(kind, name, format string, args ...any) {
		fmt.Fprintf(&manifests, "---\napiVersion: kueue.x-k8s.io/v1beta2\nkind: %s\nmetadata: {name: %s}\n%s\n", kind, name, fmt.Sprintf(format, args...))
	}
	add("ResourceFlavor", flavor, "spec: {nodeLabels: {pool: %s}}", flavor)
	for i, name := range priorities {
		add("WorkloadPriorityClass", name, "value: %d", 100*(i+1))
	}
	for i := range n {
		add("ClusterQueue", queueName(i), `spec:
  cohortName: all
  namespaceSelector: {}
  preemption: {withinClusterQueue: %s}
  %s
  resourceGroups:
    - coveredResources: [cpu, memory]
      flavors: [{name: %s, resources: [{name: cpu, nominalQuota: %d}, {name: memory, nominalQuota: 1Ti}]}]`, withinClusterQueue, checks, flavor, cpu)
		add("LocalQueue", queueName(i), "spec: {clusterQueue: %s}", queueName(i))
	}
	// A manager's webhooks answer a moment after it has started.
	if err := sandbox.Await(ctx, func(ctx context.Context) error {
		if _, err := s.jobs.Create(ctx, shape{queue: "none", cpu: 1}.job("probe"), metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}); err != nil {
			return err
		}
		return s.Apply(ctx, manifests.String())
	}, s.manager); err != nil {
		return err
	}
	return s.settle(ctx, longQuiet)
}
