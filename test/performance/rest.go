package main

import (
	"context"
	"fmt"
	"time"

	batchv1 "k8s.io/api/batch/v1"
)

// restRounds is how many samples of each delay a run takes the median of.
const restRounds = 7

// delays are one run's samples.
type delays map[*measure][]float64

func (d delays) add(m *measure, took time.Duration) { d[m] = append(d[m], milliseconds(took)) }

func (s *stand) recordDelays(d delays) {
	for _, m := range []*measure{submitDelay, finishDelay, preemptDelay} {
		s.record(m, median(d[m]))
	}
}

// atRest times single starts in a queue that has room for one Job, with the manager idle before each.
func atRest(ctx context.Context, s *stand) error {
	if err := s.createQueues(ctx, 1, 1, "LowerPriority"); err != nil {
		return err
	}
	samples := delays{}
	low, high := shape{queue: queueName(0), priority: "low", cpu: 1}, shape{queue: queueName(0), priority: "high", cpu: 1}
	for round := range restRounds {
		first, second, urgent := fmt.Sprint("first-", round), fmt.Sprint("second-", round), fmt.Sprint("urgent-", round)
		var running *batchv1.Job
		finish := func() error { return s.jobs.finish(ctx, running) }
		submit := func(name string, kind shape) func() error {
			return func() error { return s.jobs.submit(ctx, name, kind) }
		}
		for _, step := range []struct {
			cause   func() error
			starts  string
			measure *measure
		}{
			{submit(first, low), first, submitDelay},
			{cause: submit(second, low)},
			{finish, second, finishDelay},
			{submit(urgent, high), urgent, preemptDelay},
			{cause: finish, starts: second},
			{cause: finish},
		} {
			var took time.Duration
			var err error
			if step.starts == "" {
				err = step.cause()
			} else {
				running, took, err = s.jobs.timeStart(ctx, step.starts, step.cause)
			}
			if err != nil {
				return err
			}
			samples.add(step.measure, took)
			if err := s.settle(ctx, shortQuiet); err != nil {
				return err
			}
		}
	}
	s.recordDelays(samples)
	return nil
}
