package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/test/sandbox"
)

const (
	backlogQueues, backlogQueueCPU = 100, 8
	// handOvers is how many samples a run takes the median of.
	handOvers = 3
)

// backlogMeasures are what a backlog of one size is reported under.
type backlogMeasures struct{ handOver, writes, memory, restart *measure }

// A relay is a full cohort in which one CPU passes from Job to Job. No blocked Job is small enough for it,
// and the one that is comes last in its queue.
type relay struct {
	*stand
	running *batchv1.Job
	legs    int
	// limited gives each Job a time limit, so that there are estimates to work out.
	limited bool
}

// backlog blocks n Jobs, and then takes each measure as many times as runs says.
func backlog(n, runs int, measures backlogMeasures) func(context.Context, *stand) error {
	return func(ctx context.Context, s *stand) error {
		r := &relay{stand: s}
		if err := r.fill(ctx, n); err != nil {
			return err
		}
		s.profileHeap(ctx, fmt.Sprint("backlog-", n))
		filling, err := s.peakMemory()
		for run := 0; run < runs && err == nil; run++ {
			err = r.measure(ctx, measures, filling)
		}
		return err
	}
}

func (r *relay) fill(ctx context.Context, n int) error {
	if err := r.createQueues(ctx, backlogQueues, backlogQueueCPU, "Never"); err != nil {
		return err
	}
	for i := range backlogQueues + 1 {
		name, filler := fmt.Sprint("filler-", i), shape{queue: queueName(i % backlogQueues), cpu: backlogQueueCPU}
		filler.limit = r.limitOf(i)
		switch i {
		case 0:
			filler.cpu--
		case backlogQueues:
			filler.cpu = 1
		}
		var err error
		if r.running, _, err = r.jobs.timeStart(ctx, name, func() error { return r.jobs.submit(ctx, name, filler) }); err != nil {
			return err
		}
	}
	if err := inParallel(ctx, clients, n, func(ctx context.Context, i int) error {
		random := rand.New(rand.NewPCG(2, uint64(i))) //nolint:gosec // seeded on purpose
		blocked := shape{queue: queueName(i % backlogQueues), cpu: 2 + random.IntN(backlogQueueCPU-1), memoryMiB: 256 * (1 + random.IntN(64))}
		blocked.limit = r.limitOf(random.Int())
		return r.jobs.submit(ctx, fmt.Sprint("blocked-", i), blocked)
	}); err != nil {
		return err
	}
	return r.settle(ctx, longQuiet)
}

// limitOf returns one that no Job reaches during a run, or 0.
func (r *relay) limitOf(seed int) time.Duration {
	if !r.limited {
		return 0
	}
	return 12*time.Hour + time.Duration(seed%720)*time.Minute
}

// queueNext submits the Job that the CPU will pass to, and returns its name.
func (r *relay) queueNext(ctx context.Context) (string, error) {
	r.legs++
	name := fmt.Sprint("next-", r.legs)
	if err := r.jobs.submit(ctx, name, shape{queue: queueName(0), cpu: 1}); err != nil {
		return "", err
	}
	return name, r.settle(ctx, longQuiet)
}

func (r *relay) handOver(ctx context.Context) (took time.Duration, spent cost, err error) {
	name, err := r.queueNext(ctx)
	if err != nil {
		return 0, spent, err
	}
	spent, err = r.costOf(ctx, func() (err error) {
		r.running, took, err = r.jobs.timeStart(ctx, name, func() error { return r.jobs.finish(ctx, r.running) })
		return err
	})
	return took, spent, err
}

// restart ends the running Job while the manager is dead, and times the next start from the manager's own.
func (r *relay) restart(ctx context.Context) (took time.Duration, err error) {
	name, err := r.queueNext(ctx)
	if err != nil {
		return 0, err
	}
	r.manager.Kill()
	// The wait for a dead leader's lease is a setting, and the same for both.
	for _, ns := range []string{sandbox.ManagerNamespace, peerNamespace} {
		err = errors.Join(err, r.Client.DeleteAllOf(ctx, &coordinationv1.Lease{}, client.InNamespace(ns)))
	}
	if err := errors.Join(err, r.jobs.finish(ctx, r.running)); err != nil {
		return 0, err
	}
	r.running, took, err = r.jobs.timeStart(ctx, name, r.manager.Start)
	return took, err
}

func (r *relay) measure(ctx context.Context, m backlogMeasures, filling float64) error {
	var times, writes []float64
	for range handOvers {
		took, spent, err := r.handOver(ctx)
		if err != nil {
			return err
		}
		log.Printf("  %s", spent.writes)
		times, writes = append(times, milliseconds(took)), append(writes, float64(spent.writes.total()))
	}
	r.record(m.handOver, median(times))
	r.record(m.writes, median(writes))
	before, err := r.peakMemory()
	if err != nil {
		return err
	}

	took, err := r.restart(ctx)
	if errors.Is(err, errOutOfTurn) && r.who == peer {
		log.Printf("  after the restart, %v; this run has no figure for it", err)
		r.record(m.memory, before)
		return nil
	} else if err != nil {
		return err
	}
	r.record(m.restart, took.Seconds())
	if err := r.settle(ctx, longQuiet); err != nil {
		return err
	}
	after, err := r.peakMemory()
	log.Printf("  peak memory: %.0f MiB while filling, %.0f MiB after the restart", filling, after)
	r.record(m.memory, max(filling, before, after))
	if extra := len(r.jobs.starts); extra > 0 && r.who == allot {
		return fmt.Errorf("%w: %d of them, after the restart", errOutOfTurn, extra)
	}
	return err
}
