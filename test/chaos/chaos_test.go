//go:build e2e

package chaos_test

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"syscall"
	"testing"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/chaos/audit"
	"allot.dev/allot/test/sandbox"
)

var (
	seedCount = flag.Uint64("seeds", 1, "how many runs of chaos to make, each with a seed of its own")
	jobCount  = flag.Int("jobs", 45, "how many jobs to submit in each")
	killCount = flag.Int("kills", 2, "how often to kill the leader in each")
)

// The lease lets a leader live through the API server's restart. A dead leader's is cut short.
const chaosConfig = "leaderElection: {leaseDuration: 40s, renewDeadline: 30s, retryPeriod: 300ms}"

func TestNothingIsOverAdmittedOrLostThroughCrashesAndOutages(t *testing.T) {
	if *seedCount < 1 || *killCount < 0 || *jobCount < 10*max(1, *killCount) {
		t.Fatal("chaos needs a seed, and at least 10 jobs for each kill")
	}
	for seed := range *seedCount {
		t.Run(fmt.Sprintf("seed=%d", seed+1), func(t *testing.T) { runChaos(t, seed+1, runSize{*jobCount, *killCount}, "") })
	}
}

func TestEveryJobIsRecordedOnceThroughCrashesAndOutages(t *testing.T) {
	size := runSize{jobs: max(20, *jobCount/3), kills: max(1, *killCount/3)}
	for i, database := range []sandbox.Database{sandbox.SQLite, sandbox.PostgreSQL} {
		t.Run(string(database), func(t *testing.T) { runChaos(t, *seedCount+1+uint64(i), size, database) })
	}
}

type runSize struct{ jobs, kills int }

// A storm does harm to the processes of one sandbox, while its users work.
type storm struct {
	*users
	dice     *rand.Rand
	replicas []*sandbox.Manager
	// exits counts the managers that ended by themselves.
	exits int
}

// runChaos keeps a history, unless the database is empty.
func runChaos(t *testing.T, seed uint64, size runSize, database sandbox.Database) {
	c := startCluster(t, sandbox.Options{Nodes: true, Operators: []*sandbox.Operator{sandbox.JobSet}, ManagerConfig: chaosConfig, History: database}, preempting)
	second, err := c.Manager.Replica(t.Context())
	c.must(err)
	c.watchLog(second)
	s := &storm{users: newUsers(c, seed), dice: rand.New(rand.NewPCG(seed, 1)), replicas: []*sandbox.Manager{c.Manager, second}}

	mischief := startNeighbour(c)
	s.mischievous = true

	// A short run has no restart: Kubernetes' own controllers take half a minute to come back from one.
	pauses, restarts, compactions := 1+size.kills/5, size.kills/10, 1+size.kills/5
	type fault struct {
		name   string
		strike func()
		// recovery is how long afterwards a manager's watches may still be away.
		recovery time.Duration
	}
	faults := slices.Concat(
		slices.Repeat([]fault{{"killing the leader", s.killLeader, 0}}, size.kills),
		slices.Repeat([]fault{{"pausing the API server", s.pauseAPIServer, time.Second}}, pauses),
		slices.Repeat([]fault{{"restarting the API server", s.restartAPIServer, 45 * time.Second}}, restarts),
		slices.Repeat([]fault{{"compacting etcd", s.compact, 0}}, compactions))
	if database != "" {
		c.History.LogOnFailure(t)
		faults = append(faults, slices.Repeat([]fault{{"interrupting the history", s.interruptHistory, 0}}, size.kills)...)
	}
	start := time.Now()
	s.dice.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
	// Each fault comes with its share of the jobs, so that it meets work in progress on any machine.
	first := min(window, size.jobs*2/3)
	s.allowed = first
	for i, fault := range faults {
		s.workUntil(func() bool { s.revive(); return s.submitted == s.allowed })
		s.allowed = first + (size.jobs-first)*(i+1)/len(faults)
		s.workFor(s.upTo(time.Second))
		t.Logf("%3.0f s, %d jobs open, %d violations: %s", time.Since(start).Seconds(), len(s.open), len(c.auditor.Violations), fault.name)
		over := c.auditor.Outage(time.Now())
		fault.strike()
		over(time.Now().Add(fault.recovery))
	}
	s.workUntil(func() bool { s.revive(); return s.idle() })
	t.Logf("%3.0f s: the last job has ended", time.Since(start).Seconds())
	s.drain()
	s.release(s.fill("last"))
	if database != "" {
		s.await(s.checkRecords)
		s.await(s.checkHours)
	}
	s.deleteQueues()
	c.auditor.Close(s.cancelled)
	t.Logf("%d jobs, %d kills, %d other exits, %d pauses, %d restarts, %d compactions: %d admissions, %d evictions, %d writes audited, %d violations",
		s.submitted, size.kills, s.exits, pauses, restarts, compactions, c.auditor.Admissions, c.auditor.Evictions, len(c.changes), len(c.auditor.Violations))

	t.Logf("%d jobs had pods beyond their reservation, which counted against %d admissions; the neighbour's calls: %v",
		len(c.auditor.Overruns), c.auditor.BesideOverruns, mischief.counts())

	if size.jobs >= 500 && c.auditor.BesideOverruns == 0 {
		t.Error("nothing was admitted beside a sidecar, so the run proves too little")
	}
	if size.jobs >= 500 && c.auditor.Evictions == 0 {
		t.Error("nothing was preempted, so the run proves too little")
	}
	strict := audit.New(audit.Limits{Queue: limits.Queue - 1, Cohort: limits.Cohort - 1})
	strict.Read(c.changes)
	t.Logf("with limits one CPU lower: %d violations", len(strict.Violations))
	if len(strict.Violations) <= len(c.auditor.Violations) {
		t.Error("the audit finds nothing more with limits one CPU lower, so it proves nothing")
	}
}

func (s *storm) upTo(limit time.Duration) time.Duration {
	return time.Duration(s.dice.Int64N(int64(limit)))
}

// revive starts the managers that have ended, as their kubelets would.
func (s *storm) revive() {
	for _, m := range s.replicas {
		if m.Err() != nil {
			s.exits++
			s.must(m.Process.Start())
		}
	}
}

// leader waits until a replica leads, and returns it with the lease as it was just before.
func (s *storm) leader() (leader *sandbox.Manager, lease *coordinationv1.Lease) {
	s.await(func() error {
		s.revive()
		s.workFor(5 * tick)
		var leases coordinationv1.LeaseList
		if err := s.Client.List(s.t.Context(), &leases, client.InNamespace(sandbox.ManagerNamespace)); err != nil {
			return err
		}
		for _, m := range s.replicas {
			if metrics, _ := s.scrape(s.t.Context(), m); metrics.sum("leader_election_master_status") == 1 && len(leases.Items) == 1 {
				leader, lease = m, &leases.Items[0]
				return nil
			}
		}
		return errors.New("no replica leads")
	})
	return leader, lease
}

// killLeader leaves the lead to a warm follower or, one time in three, to a replica that starts cold.
func (s *storm) killLeader() {
	leader, lease := s.leader()
	cold := s.dice.IntN(3) == 0
	// Some kills catch a new leader as it takes over, and the others one that is at work.
	s.workFor(s.upTo(time.Second))
	for _, m := range s.replicas {
		if m == leader || cold {
			m.Kill()
			s.must(m.Process.Start())
		}
	}
	shorten := fmt.Appendf(nil, `[{"op": "test", "path": "/spec/holderIdentity", "value": %q},
		{"op": "replace", "path": "/spec/leaseDurationSeconds", "value": 1}]`, *lease.Spec.HolderIdentity)
	if err := s.Client.Patch(s.t.Context(), lease, client.RawPatch(types.JSONPatchType, shorten)); err != nil {
		s.t.Log("The lease will have to run out:", err)
	}
	s.leader()
}

func (s *storm) pauseAPIServer() {
	s.must(s.APIServer.Signal(syscall.SIGSTOP))
	time.Sleep(time.Second + s.upTo(2*time.Second))
	s.must(s.APIServer.Signal(syscall.SIGCONT))
}

// restartAPIServer loses the answers to writes in flight, and leaves no watch anything to resume from.
func (s *storm) restartAPIServer() {
	s.APIServer.Kill()
	s.compact()
	s.must(s.APIServer.Start())
	s.must(s.AwaitAPIServer(s.t.Context()))
}

func (s *storm) compact() {
	if err := s.history.Compact(s.t.Context()); !errors.Is(err, rpctypes.ErrCompacted) {
		s.must(err)
	}
}

// deleteQueues expects them to count nothing, and no finalizer to keep them or their flavors.
func (s *storm) deleteQueues() {
	ctx := s.t.Context()
	var queues kueue.ClusterQueueList
	s.await(func() error {
		err := s.Client.List(ctx, &queues)
		for _, q := range queues.Items {
			if q.Status.ReservingWorkloads+q.Status.PendingWorkloads > 0 {
				return fmt.Errorf("ClusterQueue %s still says %+v", q.Name, q.Status)
			}
		}
		return err
	})
	s.await(func() error {
		var left kueue.ResourceFlavorList
		err := errors.Join(s.Client.DeleteAllOf(ctx, &kueue.ClusterQueue{}), s.Client.DeleteAllOf(ctx, &kueue.ResourceFlavor{}),
			s.Client.List(ctx, &queues), s.Client.List(ctx, &left))
		if err == nil && len(queues.Items)+len(left.Items) > 0 {
			return fmt.Errorf("%d queues and %d flavors are kept", len(queues.Items), len(left.Items))
		}
		return err
	})
}
