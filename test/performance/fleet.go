package main

import (
	"context"
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/sandbox"
)

const (
	noLimit = "clientConnection: {qps: -1}\n"
	// Kueue connects only to a worker that has every kind that it has turned on.
	builtInKinds = "integrations: {frameworks: [batch/job, pod, deployment, statefulset]}\n"
	bestFit      = "multiKueue: {dispatcherName: allot.dev/best-fit}\n"
	fleetWorkers = 2
)

// onFleet is onStand for a manager that has workers. The contender runs on all of them.
func onFleet(
	ctx context.Context, who contender, profiles string, scenario func(context.Context, *stand) error,
) (figures, error) {
	newStand := func() *stand {
		return &stand{who: who, profiles: profiles, settings: noLimit + builtInKinds, found: figures{}}
	}
	manager := newStand()
	// A cluster lasts as long as its scenario, so each worker's scenario starts the next cluster.
	var next func(context.Context) error
	next = func(ctx context.Context) error {
		if len(manager.workers) == fleetWorkers {
			return manager.run(ctx, scenario)
		}
		return newStand().run(ctx, func(ctx context.Context, worker *stand) error {
			manager.workers = append(manager.workers, worker)
			return next(ctx)
		})
	}
	return manager.found, next(ctx)
}

// join gives the manager and its workers the queues of the churn. Together, the workers have the manager's quota.
func (s *stand) join(ctx context.Context) error {
	for _, w := range s.workers {
		if err := w.createQueues(ctx, churnQueues, churnQueueCPU/fleetWorkers, "Never"); err != nil {
			return err
		}
	}
	if err := s.connect(ctx, fleetWorkers); err != nil {
		return err
	}
	return s.createQueues(ctx, churnQueues, churnQueueCPU, "Never")
}

// connect waits until the manager has so many workers. Each has a link and a token of its own, to one of the clusters.
func (s *stand) connect(ctx context.Context, n int) error {
	namespace := sandbox.ManagerNamespace
	if s.who == peer {
		namespace = peerNamespace
	}
	var names []string
	for i := range n {
		names = append(names, fmt.Sprint("worker-", i+1))
		if i < s.connected {
			continue
		}
		worker, err := s.workers[i%fleetWorkers].AsWorker(ctx, names[i])
		if err != nil {
			return err
		}
		// A manager's webhooks answer a moment after it has started.
		add := func(ctx context.Context) error { return s.AddWorker(ctx, namespace, worker) }
		if err := sandbox.Await(ctx, add, s.manager); err != nil {
			return err
		}
	}
	s.connected = n
	if err := s.AddWorkersCheck(ctx, sandbox.WorkersCheck, names...); err != nil {
		return err
	}
	return sandbox.Await(ctx, s.allActive, s.manager)
}

func (s *stand) allActive(ctx context.Context) error {
	var clusters kueue.MultiKueueClusterList
	if err := s.Client.List(ctx, &clusters); err != nil {
		return err
	}
	for _, cluster := range clusters.Items {
		if !meta.IsStatusConditionTrue(cluster.Status.Conditions, "Active") {
			return fmt.Errorf("%s is not active: %v", cluster.Name, cluster.Status.Conditions)
		}
	}
	return nil
}

// untilComplete calls work, and returns once that has returned and n more Jobs are complete.
func (c *jobController) untilComplete(ctx context.Context, n int, work func() error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	list, err := c.List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return err
	}
	source := &cache.ListWatch{WatchFuncWithContext: c.Watch}
	watcher, err := watchtools.NewRetryWatcherWithContext(ctx, list.ResourceVersion, source)
	if err != nil {
		return err
	}
	failed := make(chan error, 1)
	go func() {
		err := work()
		if err != nil {
			cancel()
		}
		failed <- err
	}()
	complete := map[string]bool{}
	for event := range watcher.ResultChan() {
		if job, ok := event.Object.(*batchv1.Job); ok && slices.ContainsFunc(job.Status.Conditions, isComplete) {
			complete[job.Name] = true
		}
		if len(complete) == n {
			return <-failed
		}
	}
	if err := <-failed; err != nil {
		return err
	}
	return fmt.Errorf("only %d of %d Jobs became complete: %w", len(complete), n, context.Cause(ctx))
}

func isComplete(c batchv1.JobCondition) bool {
	return c.Type == batchv1.JobComplete && c.Status == corev1.ConditionTrue
}
