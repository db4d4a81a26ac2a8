package main

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"
	"time"

	"golang.org/x/sync/errgroup"
)

const churnQueues, churnQueueCPU = 20, 16

// churnShape gives the same Jobs to every contender.
func churnShape(i int) shape {
	random := rand.New(rand.NewPCG(1, uint64(i))) //nolint:gosec // seeded on purpose
	return shape{queue: queueName(random.IntN(churnQueues)), priority: priorities[random.IntN(len(priorities))], cpu: 1 + random.IntN(8)}
}

// churn submits n Jobs as fast as the API server takes them, and ends each as soon as it starts.
func churn(n int) func(context.Context, *stand) error {
	return func(ctx context.Context, s *stand) error {
		if err := s.createQueues(ctx, churnQueues, churnQueueCPU, "Never"); err != nil {
			return err
		}
		return s.measureChurn(ctx, n, func() error {
			group, ctx := errgroup.WithContext(ctx)
			group.Go(func() error {
				return inParallel(ctx, clients, n, func(ctx context.Context, i int) error {
					return s.jobs.submit(ctx, fmt.Sprint("job-", i), churnShape(i))
				})
			})
			group.Go(func() error {
				return inParallel(ctx, clients, n, func(ctx context.Context, _ int) error {
					started, err := s.jobs.next(ctx)
					if err != nil {
						return err
					}
					return s.jobs.finish(ctx, started.Job)
				})
			})
			return group.Wait()
		})
	}
}

func (s *stand) measureChurn(ctx context.Context, n int, work func() error) error {
	var took time.Duration
	s.profileCPU(ctx, "churn")
	spent, err := s.costOf(ctx, func() error {
		began := time.Now()
		defer func() { took = time.Since(began) }()
		return work()
	})
	if err != nil {
		return err
	}
	jobs := float64(n)
	s.record(throughput, jobs/took.Seconds())
	s.record(serverCPU, milliseconds(spent.controlPlane)/jobs)
	if s.manager != nil {
		s.record(managerCPU, milliseconds(spent.manager)/jobs)
		s.record(writesPerJob, float64(spent.writes.total())/jobs)
		log.Printf("  %s", spent.writes)
	}
	return nil
}
