package rehearsal_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/manifest"
	"allot.dev/allot/pkg/internal/analysis/rehearsal"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/test/cost"
)

// Each arrival of the owner's evicts either a borrower of 2 cpu, whose other half the small job then
// takes, or that job.
func TestAJobThatManyArrivalsEvictIsNoLoop(t *testing.T) {
	const (
		quota = 800
		queue = `---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: ClusterQueue, metadata: {name: %[1]s}, spec: {
  cohortName: all, namespaceSelector: {}, preemption: {reclaimWithinCohort: Any},
  resourceGroups: [{coveredResources: [cpu], flavors: [{name: plain, resources: [{name: cpu, nominalQuota: %d}]}]}]}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: %[1]s}, spec: {clusterQueue: %[1]s}}
`
		job = `---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: Workload, metadata: {name: "%s"}, spec: {queueName: %s, priority: %d,
  podSets: [{name: main, template: {spec: {containers: [{name: main, resources: {requests: {cpu: %d}}}]}}}]}}
`
	)
	text := "{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: plain}}\n" +
		fmt.Sprintf(queue, "owner", quota) + fmt.Sprintf(queue, "borrower", 0) +
		cost.Repeat(quota/2, fmt.Sprintf(job, "large-#", "borrower", 1, 2)) +
		fmt.Sprintf(job, "small", "borrower", 0, 1) +
		cost.Repeat(quota, fmt.Sprintf(job, "own-#", "owner", 1, 1))
	g := NewWithT(t)
	objects, err := manifest.Reader{}.Parse("jobs.yaml", strings.NewReader(text))
	g.Expect(err).NotTo(HaveOccurred())
	s, err := snapshot.FromFiles(objects, nil, snapshot.FailOnInvalid)
	g.Expect(err).NotTo(HaveOccurred())

	r, err := rehearsal.Decide(s)
	g.Expect(err).NotTo(HaveOccurred())
	small := r.Workload(snapshot.Get[*kueue.Workload](s, "default", "small"))
	g.Expect(workload.LastEviction(small).Count).To(BeEquivalentTo(quota / 2))
}
