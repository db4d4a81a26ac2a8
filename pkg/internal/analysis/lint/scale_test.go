package lint_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"allot.dev/allot/pkg/internal/analysis/lint"
	"allot.dev/allot/pkg/internal/analysis/manifest"
	"allot.dev/allot/test/cost"
)

// campus returns a check of one cohort of queues, among which the jobs are spread.
// Those of the first borrow what the later ones own.
func campus(tb testing.TB, queues, jobs int) func() {
	var text strings.Builder
	text.WriteString("{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: plain}}\n")
	text.WriteString(cost.Repeat(queues, `---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: ClusterQueue, metadata: {name: team-#},
  spec: {cohortName: all, namespaceSelector: {},
  preemption: {reclaimWithinCohort: Any},
  resourceGroups: [{coveredResources: [cpu], flavors: [{name: plain, resources: [{name: cpu, nominalQuota: 4}]}]}]}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: main, namespace: team-#},
  spec: {clusterQueue: team-#}}
`))
	for i := range jobs {
		fmt.Fprintf(&text, `---
{apiVersion: batch/v1, kind: Job,
  metadata: {name: job-%d, namespace: team-%d, labels: {kueue.x-k8s.io/queue-name: main}},
  spec: {template: {spec: {restartPolicy: Never,
    containers: [{name: main, image: none, resources: {requests: {cpu: %d}}}]}}}}
`, i, i*queues/jobs, 1+i%3)
	}
	g := NewWithT(tb)
	objects, err := manifest.Reader{}.Parse("campus.yaml", strings.NewReader(text.String()))
	g.Expect(err).NotTo(HaveOccurred())
	return func() {
		report, err := lint.Check(tb.Context(), nil, objects, nil)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(report.Errors()).To(BeZero())
	}
}

func TestCheckCostsInProportion(t *testing.T) {
	t.Run("to the queues of a cohort", func(t *testing.T) {
		cost.Linear(t, 100, func(n int) func() { return campus(t, n, 0) })
	})
	t.Run("to the jobs of a queue", func(t *testing.T) {
		cost.Linear(t, 50, func(n int) func() { return campus(t, 1, n) })
	})
	t.Run("to both", func(t *testing.T) { cost.Linear(t, 25, func(n int) func() { return campus(t, n, 3*n) }) })
}

func BenchmarkCheck(b *testing.B) {
	for _, size := range []struct{ queues, jobs int }{{1000, 0}, {1, 10000}, {1000, 10000}} {
		b.Run(fmt.Sprintf("queues=%d/jobs=%d", size.queues, size.jobs), func(b *testing.B) {
			work := campus(b, size.queues, size.jobs)
			b.ReportAllocs()
			for b.Loop() {
				work()
			}
		})
	}
}
