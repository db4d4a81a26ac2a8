//go:build integration

package main

import (
	"context"
	"fmt"
	"strings"
	"testing"
)

// These budgets are counts, which unlike times are the same on every machine.

func measured(t *testing.T, scenario func(context.Context, *stand) error) figures {
	t.Helper()
	found, err := onStand(t.Context(), allot, "", scenario)
	if err != nil {
		t.Fatal(err)
	}
	return found
}

// Its Workload is created, admitted, marked ready, finished and let go, and it is started.
// How many Events and queue statuses are written depends on the load.
func TestAJobTakesSixWritesAndRestTakesNone(t *testing.T) {
	const jobs = 20
	measured(t, func(ctx context.Context, s *stand) error {
		if err := s.createQueues(ctx, 1, jobs, "Never"); err != nil {
			return err
		}
		spent, err := s.costOf(ctx, func() error {
			for i := range jobs {
				name := fmt.Sprint("job-", i)
				job, _, err := s.jobs.timeStart(ctx, name, func() error { return s.jobs.submit(ctx, name, shape{queue: queueName(0), cpu: 1}) })
				if err != nil {
					return err
				}
				if err := s.jobs.finish(ctx, job); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
		t.Log(spent.writes)
		own := 0
		for kind, n := range spent.writes {
			if strings.Contains(kind, " workloads") || strings.Contains(kind, " jobs") {
				own += n
			}
		}
		if events := spent.writes["create events"]; own > 6*jobs || events < jobs || events > 5*jobs {
			t.Errorf("%d Jobs took %d writes to themselves and their Workloads, and %d Events; want at most 6 a Job, and 1 to 5 Events", jobs, own, events)
		}
		idle, err := s.costOf(ctx, func() error { return nil })
		if idle.writes.total() > 0 {
			t.Errorf("at rest it wrote %s", idle.writes)
		}
		return err
	})
}

func TestAHandOverBehindABacklogKeepsToItsWrites(t *testing.T) {
	writes := measured(t, backlog(200, 1, shallow))[shallow.writes]
	if len(writes) != 1 || writes[0] == 0 || writes[0] > shallow.writes.limit {
		t.Errorf("it took %v writes, and may take %v", writes, shallow.writes.limit)
	}
}
