//go:build e2e

package chaos_test

import (
	"flag"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"allot.dev/allot/test/chaos/audit"
	"allot.dev/allot/test/sandbox"
)

var soakFor = flag.Duration("soak", 0, "how long to soak the manager; 9m at least")

const (
	// A round is bursts of jobs, large enough to queue and preempt, and then a rest.
	roundLength    = 3 * time.Minute
	bursts, burst  = 3, 45
	burstInterval  = 30 * time.Second
	settle, atRest = 10 * time.Second, 50 * time.Second

	mebibyte = 1 << 20
)

// patientLease keeps a busy machine from ending the processes that are measured.
const patientLease = "leaderElection: {leaseDuration: 2m, renewDeadline: 100s}"

// A footprint is a manager's at the end of a rest.
type footprint struct{ heap, resident, goroutines float64 }

// A soaked manager has its footprint taken after each round.
type soaked struct {
	*sandbox.Manager
	role       string
	profiles   sandbox.Port
	footprints []footprint
}

// soakBoth starts a follower, and has it and the leader serve their profiles.
func (c *cluster) soakBoth() []*soaked {
	ctx := c.t.Context()
	second, err := c.Manager.Replica(ctx)
	c.must(err)
	c.watchLog(second)
	c.must(second.Stop())
	leader, follower := &soaked{Manager: c.Manager, role: "leader"}, &soaked{Manager: second, role: "follower"}
	for _, m := range []*soaked{leader, follower} {
		c.must(c.ReservePorts(ctx, &m.profiles))
		c.must(m.Configure(patientLease + "\npprofBindAddress: " + m.profiles.Address()))
	}
	c.must(leader.Restart(ctx))
	c.await(func() error { return c.expectLeading(leader, true) })
	c.must(follower.Process.Start())
	c.await(func() error { return c.expectLeading(follower, false) })
	return []*soaked{leader, follower}
}

func (c *cluster) expectLeading(m *soaked, leading bool) error {
	all, err := c.scrape(c.t.Context(), m.Manager)
	if err == nil && (all.sum("leader_election_master_status") > 0) != leading {
		return fmt.Errorf("the %s does not have that role", m.role)
	}
	return err
}

func TestMemoryStaysFlatAndNothingIsWrittenAtRest(t *testing.T) {
	if *soakFor == 0 {
		t.Skip(`"make soak" runs it`)
	}
	if *soakFor < 3*roundLength {
		t.Fatalf("a soak takes at least %s: a round to warm up, and two to compare", 3*roundLength)
	}
	c := startCluster(t, sandbox.Options{Nodes: true, Operators: []*sandbox.Operator{sandbox.JobSet}}, preempting)
	managers := c.soakBoth()

	u, start := newUsers(c, 1), time.Now()
	// On a busy machine the rounds take longer, and there are fewer.
	for round := 0; round < 3 || time.Since(start)+roundLength/2 < *soakFor; round++ {
		for range bursts {
			u.allowed += burst
			u.workFor(burstInterval)
		}
		u.drain()
		if round%2 == 0 {
			u.restFull(fmt.Sprint("rest", round))
		} else {
			u.rest(false)
		}
		time.Sleep(max(settle, time.Until(start.Add(time.Duration(round+1)*roundLength))))
		t.Logf("%6s: %4d jobs, %4d evictions", time.Since(start).Round(time.Second), u.submitted, c.auditor.Evictions)
		for _, m := range managers {
			f := c.footprint(m)
			m.footprints = append(m.footprints, f)
			t.Logf("%16s: heap %.2f MiB, resident %.1f MiB, %.0f goroutines",
				m.role, f.heap/mebibyte, f.resident/mebibyte, f.goroutines)
		}
	}
	c.auditor.Close(u.cancelled)

	for _, m := range managers {
		c.must(c.expectLeading(m, m.role == "leader"))
		// A leak raises the floor, which one high reading does not. The first round fills caches.
		third := len(m.footprints) / 3
		early, late := floor(m.footprints[1:1+third]), floor(m.footprints[len(m.footprints)-third:])
		if late.heap > 1.05*early.heap || late.resident > 1.15*early.resident || late.goroutines > early.goroutines+2 {
			t.Errorf("the %s grew from %+v to %+v", m.role, early, late)
		}
	}
}

func floor(all []footprint) footprint {
	least := all[0]
	for _, f := range all {
		least = footprint{min(least.heap, f.heap), min(least.resident, f.resident), min(least.goroutines, f.goroutines)}
	}
	return least
}

func (c *cluster) footprint(manager *soaked) footprint {
	for range 2 { // Pools are emptied by the second collection.
		_, err := sandbox.Get(c.t.Context(), http.DefaultClient, "http://"+manager.profiles.Address()+"/debug/pprof/heap?gc=1")
		c.must(err)
	}
	m, err := c.scrape(c.t.Context(), manager.Manager)
	c.must(err)
	if repairs := m.sum("allot_ledger_repairs_total"); repairs > 0 {
		c.t.Errorf("the manager's recounts made %.0f repairs", repairs)
	}
	f := footprint{m.sum("go_gc_heap_live_bytes"), m.sum("process_resident_memory_bytes"), m.sum("go_goroutines")}
	if f.heap*f.resident*f.goroutines == 0 {
		c.t.Fatalf("the manager does not report all of %+v", f)
	}
	return f
}

// restFull rests with all quota held, a job that waits and one that can never fit.
func (u *users) restFull(id string) {
	running := u.fill(id)
	waiting := []*job{steady(id+"-waits", teams[0], "", 1), steady(id+"-huge", teams[0], "", 1000)}
	u.hold(waiting)
	u.awaitJobs(waiting, "queued", (*audit.Job).Queued)
	u.rest(true)
	u.release(slices.Concat(waiting, running))
}

// rest expects no writes but to the lease and, while quota is held, to usage records. It also counts
// the manager's requests, since one that is refused or changes nothing does not reach etcd.
func (u *users) rest(held bool) {
	sent := func() int {
		m, err := u.scrape(u.t.Context(), u.Manager)
		u.must(err)
		return int(m.sum("rest_client_requests_total", http.MethodGet))
	}
	u.workFor(settle)
	from, sentBefore := len(u.changes), sent()
	u.workFor(atRest)
	requests := sent() - sentBefore
	u.workFor(time.Second)

	var renewals, records int
	for _, change := range u.changes[from:] {
		under := func(resource string) bool { return strings.HasPrefix(change.Key, "/registry/"+resource+"/") }
		switch {
		case under("leases/" + sandbox.ManagerNamespace):
			renewals++
		// The last use of quota is recorded up to 45 s after it ended.
		case under("allot.dev/usagerecords") && (held || records == 0):
			records++
		case under("leases/kube-system"), under("peerserverleases"), change.Key == "compact_rev_key", under("events") && change.Deleted: // the API server's own
		default:
			u.t.Errorf("%s was written at rest", change.Key)
		}
	}
	u.t.Logf("at rest: %d requests to write; %d renewals of the lease and %d usage records stored", requests, renewals, records)
	// The manager asks the API server who scrapes it and whether they may, and a renewal may straddle the start.
	const allowance = 3
	if renewals == 0 || requests < renewals/2 || requests > renewals+records+allowance {
		u.t.Error("the manager's requests at rest are not those that were stored")
	}
}
