//go:build e2e

package ui_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/sandbox"
)

var (
	waiting = flag.Int("waiting", 300, "how many jobs wait in the benchmark")
	queues  = flag.Int("queues", 10, "how many queues they wait in")
)

// Each queue has room for one of its jobs.
const queueManifests = `
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: queue-%[1]d}
spec:
  cohortName: cohort-%[2]d
  namespaceSelector: {}
  resourceGroups:
  - coveredResources: [nvidia.com/gpu]
    flavors: [{name: gpu, resources: [{name: nvidia.com/gpu, nominalQuota: 8}]}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: queue-%[1]d, namespace: bench}
spec: {clusterQueue: queue-%[1]d}
`

// BenchmarkPage reports the median time from opening each view in a browser with an empty cache until it shows its
// data, and from creating a job until the Jobs view shows it.
func BenchmarkPage(b *testing.B) {
	s := start(b, sandbox.Options{})
	s.fill(b)

	kubectl, err := sandbox.Program(b.Context(), os.Stderr, "kubectl")
	must(b, err)
	job, err := json.Marshal(gpuJob("bench", "queue-0", "NAME", 8, sandbox.Forever))
	must(b, err)
	file := filepath.Join(b.TempDir(), "figures.json")
	s.set("KUBECONFIG", s.Kubeconfig)
	s.set("ALLOT_KUBECTL", kubectl)
	s.set("ALLOT_JOB", string(job))
	s.set("ALLOT_FIGURES", file)
	s.set("ALLOT_ADMIN_LINK", s.serve(b, "ui", []string{"--no-browser"}))
	s.browse(b, "speed.spec")

	text, err := os.ReadFile(file)
	must(b, err)
	var figures map[string]float64
	must(b, json.Unmarshal(text, &figures))
	b.ReportMetric(0, "ns/op")
	for unit, figure := range figures {
		b.ReportMetric(figure, unit)
	}
}

// fill returns once all jobs wait, and the manager has stopped writing their reasons.
func (s *site) fill(b *testing.B) {
	manifests := "{apiVersion: v1, kind: Namespace, metadata: {name: bench}}\n---\n" +
		"{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: gpu}}"
	must(b, s.Apply(b.Context(), "---\n"+manifests))
	for i := range *queues {
		must(b, s.Apply(b.Context(), fmt.Sprintf(queueManifests, i, i/10)))
	}
	group, ctx := errgroup.WithContext(b.Context())
	group.SetLimit(8)
	for i := range *waiting + *queues {
		group.Go(func() error {
			queue := fmt.Sprintf("queue-%d", i%*queues)
			return s.Client.Create(ctx, gpuJob("bench", queue, fmt.Sprintf("job-%d", i), 8, sandbox.Forever))
		})
	}
	must(b, group.Wait())

	for last := 0; ; time.Sleep(2 * time.Second) {
		var workloads kueue.WorkloadList
		must(b, s.Client.List(b.Context(), &workloads, client.Limit(1)))
		var all kueue.ClusterQueueList
		must(b, s.Client.List(b.Context(), &all))
		pending := 0
		for _, queue := range all.Items {
			pending += int(queue.Status.PendingWorkloads)
		}
		// A list has the version of all storage. At rest, only leases and usage records advance it.
		version, _ := strconv.Atoi(workloads.ResourceVersion)
		if pending == *waiting && version-last < 20 {
			return
		}
		last = version
	}
}
