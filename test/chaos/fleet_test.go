//go:build e2e

package chaos_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"allot.dev/allot/test/chaos/audit"
	"allot.dev/allot/test/sandbox"
)

var (
	dispatchedCount = flag.Int("dispatched", 30, "how many jobs to submit in each run of chaos on three clusters")
	faultCount      = flag.Int("faults", 5, "how many faults to cause in each")
)

const (
	// workerNominal and workerBorrowing leave a worker too small for all that the manager admits.
	workerNominal, workerBorrowing = 4, 4
	workerLostTimeout              = 4 * time.Second

	// The auditor knows the copy of a Workload by the label.
	fleetConfig = chaosConfig + "\nintegrations: {labelKeysToCopy: [" + audit.JobLabel + "]}\n"
	// No job of the highest priority is ever a victim.
	byPriority  = "{withinClusterQueue: LowerPriority, reclaimWithinCohort: LowerPriority}"
	dispatching = "\n  admissionChecksStrategy: {admissionChecks: [{name: " + sandbox.WorkersCheck + "}]}"
)

// The seeds take turns with the dispatchers.
var dispatchers = []string{"kueue.x-k8s.io/multikueue-dispatcher-all-at-once", "allot.dev/best-fit"}

func TestAFleetLosesAndRepeatsNothingThroughCrashesAndPartitions(t *testing.T) {
	if *faultCount < 1 || *dispatchedCount < 5**faultCount {
		t.Fatal("chaos on three clusters needs a fault, and at least 5 jobs for each")
	}
	for seed := range *seedCount {
		t.Run(fmt.Sprintf("seed=%d", seed+1), func(t *testing.T) { runFleetChaos(t, seed+1) })
	}
}

// A fleetStorm does harm to a manager, its workers and the links between them, while the manager's users work.
type fleetStorm struct {
	*users
	dice    *rand.Rand
	workers []*cluster
	links   []*sandbox.Link
}

func runFleetChaos(t *testing.T, seed uint64) {
	s := startFleetStorm(t, seed)
	// A short run has only the first few. Kubernetes' own controllers take half a minute to come back from the last.
	faults := []struct {
		name   string
		strike func()
	}{
		{"losing a worker", s.loseWorker},
		{"killing the manager's Allot", func() { s.kill(s.cluster) }},
		{"killing a worker's Allot", func() { s.kill(oneOf(s.dice, s.workers...)) }},
		{"cutting a link for a moment", s.cutLink},
		{"pausing an API server", func() { s.on(oneOf(s.dice, s.clusters()...)).pauseAPIServer() }},
		{"letting a link hang", s.hangLink},
		{"restarting an API server", func() { s.on(oneOf(s.dice, s.clusters()...)).restartAPIServer() }},
	}
	start := time.Now()
	first := min(window, *dispatchedCount/2)
	s.allowed = first
	for i, turn := range s.dice.Perm(*faultCount) {
		fault := faults[turn%len(faults)]
		// Each fault comes with its share of the jobs, so that it meets work in progress on any machine.
		s.workUntil(func() bool { s.revive(); return s.submitted == s.allowed && s.auditor.Admissions > 0 })
		s.allowed = first + (*dispatchedCount-first)*(i+1) / *faultCount
		s.workFor(s.upTo(time.Second))
		t.Logf("%3.0f s, %d jobs open: %s", time.Since(start).Seconds(), len(s.open), fault.name)
		s.duringOutage(fault.strike)
	}
	s.workUntil(func() bool { s.revive(); return s.idle() })
	t.Logf("%3.0f s: the last job has ended", time.Since(start).Seconds())
	s.drain()
	s.release(s.fill("last"))
	s.judge()
}

func startFleetStorm(t *testing.T, seed uint64) *fleetStorm {
	worker := sandbox.Options{Nodes: true, ManagerConfig: fleetConfig}
	manager := worker
	dispatcher := dispatchers[(seed-1)%uint64(len(dispatchers))]
	t.Log("The dispatcher is", dispatcher)
	manager.ManagerConfig += fmt.Sprintf("multiKueue: {workerLostTimeout: %s, dispatcherName: %s}", workerLostTimeout, dispatcher)
	fleet, err := sandbox.StartFleet(t.Context(), manager, worker, worker)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(fleet.Stop)

	s := &fleetStorm{dice: rand.New(rand.NewPCG(seed, 1))}
	for _, w := range fleet.Workers {
		s.workers = append(s.workers, auditCluster(t, w.Sandbox, workerNominal, workerBorrowing, byPriority))
		s.links = append(s.links, w.Link)
	}
	s.users = newUsers(auditCluster(t, fleet.Manager, nominal, borrowing, byPriority+dispatching), seed)
	s.nthJob = dispatchedJob
	t.Cleanup(s.tellStuck)
	return s
}

// dispatchedJob makes every third job one that runs at most once. Those have the highest priority.
func dispatchedJob(r *rand.Rand, n int) *job {
	j := randomJob(r, n)
	if j.kind == jobSet { // Its operator would have to run three times.
		j.kind = batchJob
	}
	if n%3 == 0 {
		j.atMostOnce, j.priority = true, "urgent"
	}
	return j
}

func (s *fleetStorm) clusters() []*cluster { return append([]*cluster{s.cluster}, s.workers...) }

// on returns a storm over one of the clusters.
func (s *fleetStorm) on(c *cluster) *storm { return &storm{users: &users{cluster: c}, dice: s.dice} }

func (s *fleetStorm) upTo(limit time.Duration) time.Duration { return s.on(s.cluster).upTo(limit) }

// revive starts the managers that have ended, as their kubelets would.
func (s *fleetStorm) revive() {
	for _, c := range s.clusters() {
		if c.Manager.Err() != nil {
			s.must(c.Manager.Start(s.t.Context()))
		}
	}
}

// duringOutage tells the auditors that a manager may not see new pods, from now until a while after the fault.
func (s *fleetStorm) duringOutage(fault func()) {
	var ends []func(time.Time)
	for _, c := range s.clusters() {
		ends = append(ends, c.auditor.Outage(time.Now()))
	}
	fault()
	for _, end := range ends {
		end(time.Now().Add(time.Second))
	}
}

func (s *fleetStorm) kill(c *cluster) {
	c.Manager.Kill()
	s.workFor(s.upTo(2 * time.Second))
	s.revive()
}

func (s *fleetStorm) cutLink() {
	link := oneOf(s.dice, s.links...)
	link.Cut()
	s.workFor(s.upTo(workerLostTimeout / 2))
	link.Restore()
}

// loseWorker cuts a link for so long that the manager gives up on the worker. Half the time it also crashes meanwhile.
func (s *fleetStorm) loseWorker() {
	link := oneOf(s.dice, s.links...)
	link.Cut()
	if s.dice.IntN(2) == 0 {
		s.kill(s.cluster)
	}
	s.workFor(2*workerLostTimeout + s.upTo(workerLostTimeout))
	link.Restore()
}

// hangLink holds back a link's requests and answers, often for longer than the manager waits for them. Then they
// arrive late, or are lost.
func (s *fleetStorm) hangLink() {
	link := oneOf(s.dice, s.links...)
	link.Hang()
	s.workFor(5*time.Second + s.upTo(25*time.Second))
	if s.dice.IntN(2) == 0 {
		link.Cut()
	}
	link.Restore()
}

// judge expects nothing to be left on any cluster, and audits their histories together.
func (s *fleetStorm) judge() {
	var histories [][]audit.Change
	for i, w := range s.workers {
		w.await(func() error {
			if left := w.auditor.Remains(); len(left) > 0 {
				return fmt.Errorf("left behind on worker %d: %s", i+1, left)
			}
			return nil
		})
		histories = append(histories, w.changes)
	}
	s.auditor.Close(s.cancelled)
	for i, c := range s.clusters() {
		s.on(c).deleteQueues()
		s.t.Logf("cluster %d: %d admissions, %d evictions, %d writes audited, %d violations",
			i, c.auditor.Admissions, c.auditor.Evictions, len(c.changes), len(c.auditor.Violations))
	}

	report := audit.Fleet(s.changes, histories...)
	s.t.Logf("%d jobs, %d faults: %d at-most-once jobs ran once; %d others ran again, %d of them on the other worker",
		s.submitted, *faultCount, report.Once, report.Repeated, report.Moved)
	for _, v := range report.Violations[:min(5, len(report.Violations))] {
		s.t.Errorf("%s: %s %s\n%s", v.Rule, v.Job, v.Detail, s.stories(v.Job))
	}
	if report.Once == 0 || *dispatchedCount >= 100 && report.Moved == 0 {
		s.t.Error("no at-most-once job ran, or no other job moved, so the run proves too little")
	}
}

// tellStuck shows, after a failure, what each cluster knows of some jobs that were at fault or had not ended.
func (s *fleetStorm) tellStuck() {
	if !s.t.Failed() {
		return
	}
	var names []string
	for _, c := range s.clusters() {
		c.catchUp()
		for _, v := range c.auditor.Violations {
			names = append(names, v.Job)
		}
	}
	for _, e := range s.open {
		names = append(names, e.name())
	}
	names = slices.Compact(names)
	for _, name := range names[:min(5, len(names))] {
		s.t.Log(s.stories(name))
	}
}

func (s *fleetStorm) stories(job string) string {
	var all strings.Builder
	for i, c := range s.clusters() {
		fmt.Fprintf(&all, "%s on cluster %d:\n%s\n", job, i, c.story(job))
	}
	return all.String()
}
