//go:build e2e

// Package chaos_test runs the manager through crashes and outages, and for a long time, while an
// auditor reads every write. The flags' defaults are the small sizes that CI runs.
package chaos_test

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"k8s.io/client-go/rest"

	"allot.dev/allot/test/chaos/audit"
	"allot.dev/allot/test/sandbox"
)

const (
	// nominal and borrowing are each team's CPUs of each flavor.
	nominal, borrowing = 6, 8
	// patience allows for a busy machine. Only a failure waits to the end.
	patience = 4 * time.Minute
	tick     = 50 * time.Millisecond
)

var (
	// A team has a namespace and a ClusterQueue of its name.
	teams = []string{"red", "green", "blue"}
	// The flavors are the sandbox's pools of nodes. Only their CPUs are used.
	flavors = []string{"cpu", "gpu"}
	limits  = audit.Limits{Queue: nominal + borrowing, Cohort: nominal * int64(len(teams))}
)

const sharedManifests = `
{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: cpu}, spec: {nodeLabels: {sandbox.allot.dev/pool: cpu}}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: gpu},
  spec: {nodeLabels: {sandbox.allot.dev/pool: gpu}, tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: WorkloadPriorityClass, metadata: {name: low}, value: 1}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: WorkloadPriorityClass, metadata: {name: high}, value: 2}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: WorkloadPriorityClass, metadata: {name: urgent}, value: 3}`

const teamManifests = `
{apiVersion: v1, kind: Namespace, metadata: {name: %[1]s}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {namespace: %[1]s, name: main}, spec: {clusterQueue: %[1]s}}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: %[1]s}
spec:
  cohortName: all
  namespaceSelector: {}
  preemption: %[4]s
  resourceGroups:
  - coveredResources: [cpu]
    flavors:
    - {name: cpu, resources: [{name: cpu, nominalQuota: %[2]d, borrowingLimit: %[3]d}]}
    - {name: gpu, resources: [{name: cpu, nominalQuota: %[2]d, borrowingLimit: %[3]d}]}`

const preempting = "{withinClusterQueue: LowerPriority, reclaimWithinCohort: Any, borrowWithinCohort: {policy: LowerPriority}}"

// A cluster is a sandbox with the teams' queues, under audit. Only the test's goroutine may use it.
type cluster struct {
	*sandbox.Sandbox
	t       *testing.T
	history *audit.History
	auditor *audit.Auditor
	// changes are those that the auditor has read.
	changes []audit.Change
}

func startCluster(t *testing.T, options sandbox.Options, preemption string) *cluster {
	s, err := sandbox.Start(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Stop)
	return auditCluster(t, s, nominal, borrowing, preemption)
}

// auditCluster gives a sandbox the teams' queues, each with so many CPUs of its own and so many that it may borrow.
func auditCluster(t *testing.T, s *sandbox.Sandbox, nominal, borrowing int64, preemption string) *cluster {
	limits := audit.Limits{Queue: nominal + borrowing, Cohort: nominal * int64(len(teams))}
	c := &cluster{Sandbox: s, t: t, auditor: audit.New(limits)}
	var err error
	c.history, err = audit.Record(t.Context(), c.EtcdURL)
	c.must(err)
	t.Cleanup(func() { _ = c.history.Close() })
	t.Cleanup(c.reportViolations)
	c.watchLog(c.Manager)

	c.must(c.Apply(t.Context(), sharedManifests))
	for _, team := range teams {
		c.must(c.Apply(t.Context(), fmt.Sprintf(teamManifests, team, nominal, borrowing, preemption)))
	}
	return c
}

func (c *cluster) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

// catchUp has the auditor read what has been recorded.
func (c *cluster) catchUp() {
	changes, err := c.history.Changes()
	c.must(err)
	c.auditor.Read(changes[len(c.changes):])
	c.changes = changes
}

// await repeats check, with the auditor up to date, until it returns nil.
func (c *cluster) await(check func() error) {
	c.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(tick) {
		c.catchUp()
		if err := check(); err == nil {
			return
		} else if time.Now().After(deadline) {
			c.t.Fatalf("after %s: %v", patience, err)
		}
	}
}

// awaitJobs waits until each of the jobs is as wanted.
func (c *cluster) awaitJobs(jobs []*job, state string, wanted func(*audit.Job) bool) {
	c.t.Helper()
	c.await(func() error {
		for len(jobs) > 0 && wanted(c.auditor.Job(jobs[0].name())) {
			jobs = jobs[1:]
		}
		if len(jobs) > 0 {
			return fmt.Errorf("%s is not %s", jobs[0].name(), state)
		}
		return nil
	})
}

func (c *cluster) story(job string) string { return strings.Join(audit.Story(c.changes, job), "\n") }

func (c *cluster) reportViolations() {
	told := map[string]bool{}
	for _, v := range c.auditor.Violations {
		if !told[v.Job] && len(told) < 5 {
			c.t.Errorf("%s: %s at revision %d %s\n%s", v.Rule, v.Job, v.Revision, v.Detail, c.story(v.Job))
		}
		told[v.Job] = true
	}
	if len(told) > 0 {
		c.t.Errorf("%d violations, by %d jobs", len(c.auditor.Violations), len(told))
	}
}

var panicked = regexp.MustCompile(`(?im)^.*(panic|fatal error).*$`)

// watchLog fails the test if the manager panics, which a restart or a retry would hide.
func (c *cluster) watchLog(m *sandbox.Manager) {
	c.t.Cleanup(func() {
		log := m.Log()
		if line := panicked.FindString(log); line != "" {
			c.t.Error(line)
		}
		if c.t.Failed() {
			c.t.Logf("The end of %s:\n%s", m.LogPath, log[max(0, len(log)-5000):])
		}
	})
}

// metrics are a manager's, by name.
type metrics map[string]*dto.MetricFamily

func (c *cluster) scrape(ctx context.Context, m *sandbox.Manager) (metrics, error) {
	web, err := rest.HTTPClientFor(c.Config)
	if err != nil {
		return nil, err
	}
	response, err := sandbox.Get(ctx, web, "https://"+m.Metrics.Address()+"/metrics")
	if err != nil {
		return nil, err
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	return parser.TextToMetricFamilies(strings.NewReader(response))
}

// sum adds up the series of a counter or gauge, leaving out those that have one of the label values.
func (m metrics) sum(name string, except ...string) (total float64) {
	for _, series := range m[name].GetMetric() {
		if !slices.ContainsFunc(series.GetLabel(), func(l *dto.LabelPair) bool { return slices.Contains(except, l.GetValue()) }) {
			total += series.GetGauge().GetValue() + series.GetCounter().GetValue()
		}
	}
	return total
}
