//go:build e2e

package chaos_test

import (
	"flag"
	"fmt"
	"slices"
	"testing"

	"golang.org/x/sync/errgroup"

	"allot.dev/allot/test/chaos/audit"
	"allot.dev/allot/test/sandbox"
)

var (
	waitingCount = flag.Int("waiting", 60, "how many jobs wait while the manager restarts")
	restartCount = flag.Int("restarts", 2, "how often it does")
)

// The cohort has 2 CPUs free, and each waiting job needs 3: overlooking any one reservation starts one.
func TestNothingStartsAfterARestartBeforeEveryReservationIsCharged(t *testing.T) {
	c := startCluster(t, sandbox.Options{}, "{}")
	submit := func(jobs ...*job) {
		var group errgroup.Group
		group.SetLimit(8)
		for _, j := range jobs {
			group.Go(func() error { return j.submit(t.Context(), c.Client) })
		}
		c.must(group.Wait())
	}

	// Lists are in order of name, so some holders come before all who wait, and some after.
	var holders, waiting []*job
	for i := range int(limits.Cohort) - 2 {
		holders = append(holders, steady(fmt.Sprint("az"[i%2:][:1], i), teams[i%len(teams)], flavors[0], 1))
	}
	submit(holders...)
	c.awaitJobs(holders, "running", (*audit.Job).Runs)
	for i := range *waitingCount {
		waiting = append(waiting, steady(fmt.Sprint("m", i), teams[i%len(teams)], flavors[0], 3))
		waiting[i].priority = "high"
	}
	for batch := range slices.Chunk(waiting, 200) {
		submit(batch...)
		c.awaitJobs(batch, "queued", (*audit.Job).Queued)
	}

	for i := range *restartCount {
		c.Manager.Kill()
		c.must(c.Manager.Start(t.Context()))
		// It comes last in its queue, so once it runs, all the others have had their turn.
		witness := steady(fmt.Sprint("witness", i), teams[0], flavors[1], 1)
		submit(witness)
		c.awaitJobs([]*job{witness}, "running", (*audit.Job).Runs)
		c.must(witness.withdraw(t.Context(), c.Client))
	}
	if want := len(holders) + *restartCount; c.auditor.Admissions != want || c.auditor.Evictions > 0 {
		t.Fatalf("%d admissions and %d evictions, want %d and none", c.auditor.Admissions, c.auditor.Evictions, want)
	}

	// They did wait only for that one CPU.
	c.must(holders[0].withdraw(t.Context(), c.Client))
	c.await(func() error {
		if !slices.ContainsFunc(waiting, func(j *job) bool { return c.auditor.Job(j.name()).Runs() }) {
			return fmt.Errorf("none of the %d waiting jobs has started", len(waiting))
		}
		return nil
	})
	t.Logf("%d jobs waited through %d restarts: %d writes audited, %d violations", len(waiting), *restartCount, len(c.changes), len(c.auditor.Violations))
}
