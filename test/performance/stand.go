package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/prometheus/procfs"

	"allot.dev/allot/test/sandbox"
)

// A stand is a fresh cluster with one contender in it. It has no nodes and no controllers of Kubernetes' own.
type stand struct {
	*sandbox.Sandbox
	who      contender
	manager  *sandbox.Process // nil for the floor
	pprof    sandbox.Port
	profiles string
	jobs     *jobController
	audit    *auditLog
	found    figures
	// settings are added to the manager's configuration.
	settings string
	// workers are the clusters that this one dispatches to. What they spend counts as its own.
	workers []*stand
	// connected counts the MultiKueueClusters that lead to them.
	connected int
}

// onStand runs a scenario, and returns what it found.
func onStand(ctx context.Context, who contender, profiles string, scenario func(context.Context, *stand) error) (figures, error) {
	s := &stand{who: who, profiles: profiles, settings: sameLimit, found: figures{}}
	return s.found, s.run(ctx, scenario)
}

// run starts the stand's cluster, runs a scenario on it, and stops it.
func (s *stand) run(ctx context.Context, scenario func(context.Context, *stand) error) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	dir, err := os.MkdirTemp("", "allot-audit-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if s.audit, err = newAuditLog(dir); err != nil {
		return err
	}
	defer s.audit.close()
	if s.Sandbox, err = sandbox.Start(ctx, sandbox.Options{WithoutAllot: s.who != allot, APIServerFlags: s.audit.flags}); err != nil {
		return err
	}
	defer func() { fail(nil); s.Stop() }()
	if err := s.install(ctx); err != nil {
		return err
	}
	if s.jobs, err = newJobController(s.Config); err != nil {
		return err
	}
	if s.who != floor {
		go func() { fail(s.jobs.follow(ctx)) }()
	}
	err = scenario(ctx, s)
	if err != nil && s.manager != nil && s.manager.Err() != nil {
		return s.manager.Err()
	}
	return err
}

func (s *stand) record(m *measure, value float64) {
	log.Printf("  %s: %.1f %s", m.name, value, m.unit)
	s.found[m] = append(s.found[m], value)
}

// writes returns all that the manager has written, and its workers' managers too.
func (s *stand) writes() (tally, error) {
	all, err := s.audit.writes()
	if err != nil {
		return nil, err
	}
	for _, w := range s.workers {
		theirs, err := w.audit.writes()
		if err != nil {
			return nil, err
		}
		for kind, n := range theirs {
			all[kind+" on workers"] += n
		}
	}
	return all, nil
}

// settle waits until the manager has written nothing for a while.
func (s *stand) settle(ctx context.Context, quiet time.Duration) error {
	for last, since := -1, time.Now(); time.Since(since) < quiet; {
		writes, err := s.writes()
		if err != nil {
			return err
		}
		if writes.total() != last {
			last, since = writes.total(), time.Now()
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(100 * time.Millisecond):
		}
	}
	return nil
}

// A cost is what has been spent since the stand was started.
type cost struct {
	writes                tally
	manager, controlPlane time.Duration
}

func (s *stand) cost() (c cost, err error) {
	if c.writes, err = s.writes(); err != nil {
		return c, err
	}
	sums := map[*sandbox.Process]*time.Duration{}
	for _, each := range append([]*stand{s}, s.workers...) {
		sums[each.manager], sums[each.APIServer], sums[each.Etcd] = &c.manager, &c.controlPlane, &c.controlPlane
	}
	for process, sum := range sums {
		if process == nil {
			continue
		}
		proc, err := procfs.NewProc(process.PID())
		if err != nil {
			return c, fmt.Errorf("reading CPU time, which takes Linux: %w", err)
		}
		stat, err := proc.Stat()
		if err != nil {
			return c, err
		}
		*sum += time.Duration(stat.CPUTime() * float64(time.Second))
	}
	return c, nil
}

// costOf returns what work costs, with all that the manager writes after it has returned.
func (s *stand) costOf(ctx context.Context, work func() error) (cost, error) {
	before, err := s.cost()
	if err != nil {
		return cost{}, err
	}
	if err := work(); err != nil {
		return cost{}, err
	}
	if err := s.settle(ctx, longQuiet); err != nil {
		return cost{}, err
	}
	after, err := s.cost()
	return cost{after.writes.since(before.writes), after.manager - before.manager, after.controlPlane - before.controlPlane}, err
}

// peakMemory returns the most that the manager's present process has had resident, in MiB.
func (s *stand) peakMemory() (float64, error) {
	proc, err := procfs.NewProc(s.manager.PID())
	if err != nil {
		return 0, err
	}
	status, err := proc.NewStatus()
	return float64(status.VmHWM) / (1 << 20), err
}

// Both are longer than either manager's pauses between writes: at rest, and under load.
const shortQuiet, longQuiet = 1200 * time.Millisecond, 3 * time.Second

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }
