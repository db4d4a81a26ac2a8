package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sync/errgroup"
)

// dispatchMeasures are what one dispatcher is reported under.
type dispatchMeasures struct{ throughput, writes, cpu, delay *measure }

func newDispatchMeasures(scenario string) dispatchMeasures {
	return dispatchMeasures{
		throughput: &measure{scenario: scenario, name: "Jobs a second", better: 3, more: true},
		writes:     &measure{scenario: scenario, name: "Writes a Job, on all clusters", better: 3},
		cpu:        &measure{scenario: scenario, name: "CPU a Job, of managers, API servers and etcd", unit: "ms"},
		delay:      &measure{scenario: scenario, name: "Submit to the start on a worker", unit: "ms", better: 2},
	}
}

func (m dispatchMeasures) rows() []*measure {
	return []*measure{m.throughput, m.writes, m.cpu, m.delay}
}

var (
	byDefault  = newDispatchMeasures("All at once")
	byBestFit  = newDispatchMeasures("Best fit")
	idleMemory = &measure{scenario: "100 idle workers", name: "The manager's memory for each", unit: "MiB", limit: 5}
	idleWrites = &measure{scenario: idleMemory.scenario, name: "Writes at rest"}
)

const (
	idleWorkers = 100
	// restFor is longer than the time between two probes of a worker.
	restFor = 12 * time.Second
)

// benchmarkClusters measures a manager with two workers, each on a control plane of its own.
func benchmarkClusters(ctx context.Context, w io.Writer, p *plan, managers []contender) error {
	all := results{}
	defer func() {
		// Kueue has no such dispatcher, so Allot's is compared with Kueue's default too.
		for i, m := range byBestFit.rows() {
			all.add(peer, figures{m: all[peer][byDefault.rows()[i]]})
		}
		fmt.Fprintf(w, "\nA manager and two workers. Median (least–most) of %d runs. Churn: %d Jobs.\n\n",
			p.runs, p.dispatched)
		all.printTable(w, slices.Concat(byDefault.rows(), byBestFit.rows(), []*measure{idleMemory, idleWrites}))
	}()
	for range p.runs {
		for _, who := range managers {
			log.Printf("%s: clusters", who)
			found, err := onFleet(ctx, who, p.profiles, threeClusters(p.dispatched))
			all.add(who, found)
			if err != nil {
				return fmt.Errorf("%s: clusters: %w", who, err)
			}
		}
	}
	return nil
}

func threeClusters(jobs int) func(context.Context, *stand) error {
	return func(ctx context.Context, s *stand) error {
		if err := s.join(ctx); err != nil {
			return err
		}
		if err := s.measureDispatch(ctx, "default", jobs, byDefault); err != nil || s.who != allot {
			return err
		}
		if err := s.reconfigure(ctx, bestFit); err != nil {
			return err
		}
		if err := s.measureDispatch(ctx, "best-fit", jobs, byBestFit); err != nil {
			return err
		}
		return s.measureIdleWorkers(ctx)
	}
}

// measureDispatch times single Jobs with the clusters idle before each, and then a churn.
func (s *stand) measureDispatch(ctx context.Context, name string, jobs int, m dispatchMeasures) error {
	var delays []float64
	for round := range restRounds {
		if err := s.settle(ctx, shortQuiet); err != nil {
			return err
		}
		began := time.Now()
		started, err := s.dispatch(ctx, fmt.Sprint(name, "-alone-", round), 1)
		if err != nil {
			return err
		}
		delays = append(delays, milliseconds(started.Sub(began)))
	}
	s.record(m.delay, median(delays))
	if err := s.settle(ctx, longQuiet); err != nil {
		return err
	}

	var took time.Duration
	s.profileCPU(ctx, "clusters-"+name)
	spent, err := s.costOf(ctx, func() error {
		began := time.Now()
		_, err := s.dispatch(ctx, name, jobs)
		took = time.Since(began)
		return err
	})
	if err != nil {
		return err
	}
	s.record(m.throughput, float64(jobs)/took.Seconds())
	s.record(m.writes, float64(spent.writes.total())/float64(jobs))
	s.record(m.cpu, milliseconds(spent.manager+spent.controlPlane)/float64(jobs))
	log.Printf("  %s", spent.writes)
	throttled := strings.Count(s.manager.Log(), "client-side throttling")
	log.Printf("  the manager has logged %d waits for a rate limit", throttled)
	return nil
}

// dispatch submits Jobs to the manager, ends each as soon as it starts on a worker, and waits until the manager shows
// them all complete. It returns the time of the last start.
func (s *stand) dispatch(ctx context.Context, stem string, jobs int) (last time.Time, err error) {
	err = s.jobs.untilComplete(ctx, jobs, func() error {
		group, ctx := errgroup.WithContext(ctx)
		group.Go(func() error {
			return inParallel(ctx, clients, jobs, func(ctx context.Context, i int) error {
				return s.jobs.submit(ctx, fmt.Sprint(stem, "-", i), churnShape(i))
			})
		})
		group.Go(func() (err error) {
			last, err = s.finishOnWorkers(ctx, jobs)
			return err
		})
		return group.Wait()
	})
	return last, err
}

// finishOnWorkers ends the next n Jobs that start on either worker.
func (s *stand) finishOnWorkers(ctx context.Context, n int) (last time.Time, err error) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(clients)
	seen := map[string]bool{}
	for len(seen) < n && ctx.Err() == nil {
		var started start
		var worker *jobController
		select {
		case started = <-s.workers[0].jobs.starts:
			worker = s.workers[0].jobs
		case started = <-s.workers[1].jobs.starts:
			worker = s.workers[1].jobs
		case <-time.After(patience):
			return last, fmt.Errorf("no Job started for %s", patience)
		case <-ctx.Done():
			continue
		}
		if seen[started.Name] {
			return last, fmt.Errorf("%s started on both workers", started.Name)
		}
		seen[started.Name], last = true, started.at
		group.Go(func() error { return worker.finish(ctx, started.Job) })
	}
	return last, group.Wait()
}

// measureIdleWorkers compares a new process that has two workers with the same once it has a hundred.
func (s *stand) measureIdleWorkers(ctx context.Context) error {
	if err := s.reconfigure(ctx, bestFit); err != nil {
		return err
	}
	var resident []float64
	for _, workers := range []int{fleetWorkers, idleWorkers} {
		if err := s.connect(ctx, workers); err != nil {
			return err
		}
		if err := s.settle(ctx, longQuiet); err != nil {
			return err
		}
		proc, err := procfs.NewProc(s.manager.PID())
		if err != nil {
			return err
		}
		status, err := proc.NewStatus()
		if err != nil {
			return err
		}
		resident = append(resident, float64(status.VmRSS)/(1<<20))
	}
	s.profileHeap(ctx, "idle-workers")
	s.record(idleMemory, (resident[1]-resident[0])/(idleWorkers-fleetWorkers))

	idle, err := s.costOf(ctx, func() error { return s.settle(ctx, restFor-longQuiet) })
	if err != nil {
		return err
	}
	s.record(idleWrites, float64(idle.writes.total()))
	log.Printf("  %s", idle.writes)
	return nil
}
