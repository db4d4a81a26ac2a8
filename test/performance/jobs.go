package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	batchclient "k8s.io/client-go/kubernetes/typed/batch/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
)

const (
	namespace = metav1.NamespaceDefault
	// clients is how many submit at once, and how many end Jobs at once.
	clients = 8
	// patience only delays the report of a manager that is stuck.
	patience = 10 * time.Minute
)

var errOutOfTurn = errors.New("a Job started that had no room")

// A shape is what a Job asks for. It has one pod.
type shape struct {
	queue, priority string
	cpu, memoryMiB  int
	// limit is its time limit, or 0.
	limit time.Duration
}

func (s shape) job(name string) *batchv1.Job {
	labels := map[string]string{kueue.QueueLabel: s.queue}
	if s.priority != "" {
		labels[kueue.WorkloadPriorityClassLabel] = s.priority
	}
	if s.limit > 0 {
		labels[kueue.MaxExecTimeSecondsLabel] = fmt.Sprint(int(s.limit.Seconds()))
	}
	return &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: labels},
		Spec: batchv1.JobSpec{Template: corev1.PodTemplateSpec{Spec: corev1.PodSpec{
			RestartPolicy: corev1.RestartPolicyNever,
			Containers: []corev1.Container{{
				Name: "train", Image: "trainer:1", Command: []string{"python", "train.py", "--run=" + name},
				Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{
					corev1.ResourceCPU:    resource.MustParse(strconv.Itoa(s.cpu)),
					corev1.ResourceMemory: resource.MustParse(fmt.Sprint(max(s.memoryMiB, 256), "Mi")),
				}},
			}},
		}}},
	}
}

// A start is a Job as it was unsuspended, and when that was seen.
type start struct {
	*batchv1.Job
	at time.Time
}

// A jobController plays Kubernetes' own, for Jobs whose pods start and stop at once.
type jobController struct {
	batchclient.JobInterface
	starts chan start
}

func newJobController(config *rest.Config) (*jobController, error) {
	config = rest.CopyConfig(config)
	config.ContentType = runtime.ContentTypeProtobuf
	batch, err := batchclient.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	return &jobController{JobInterface: batch.Jobs(namespace), starts: make(chan start, 1<<16)}, nil
}

// follow reports starts, and stops the pods of Jobs that are suspended, until ctx ends.
func (c *jobController) follow(ctx context.Context) error {
	list, err := c.List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	watcher, err := watchtools.NewRetryWatcherWithContext(ctx, list.ResourceVersion, &cache.ListWatch{WatchFuncWithContext: c.Watch})
	if err != nil {
		return err
	}
	running := map[string]bool{}
	for event := range watcher.ResultChan() {
		job, ok := event.Object.(*batchv1.Job)
		switch {
		case !ok:
			return fmt.Errorf("watching Jobs: %v", event.Object)
		case !*job.Spec.Suspend && !running[job.Name]:
			running[job.Name] = true
			c.starts <- start{job, time.Now()}
		case *job.Spec.Suspend && running[job.Name]:
			delete(running, job.Name)
			if err := c.setStatus(ctx, job, batchv1.JobStatus{}); err != nil {
				return err
			}
		}
	}
	return context.Cause(ctx)
}

func (c *jobController) submit(ctx context.Context, name string, s shape) error {
	_, err := c.Create(ctx, s.job(name), metav1.CreateOptions{})
	return err
}

// next waits for a Job to start.
func (c *jobController) next(ctx context.Context) (start, error) {
	select {
	case s := <-c.starts:
		return s, nil
	case <-time.After(patience):
		return start{}, fmt.Errorf("no Job started for %s", patience)
	case <-ctx.Done():
		return start{}, context.Cause(ctx)
	}
}

// timeStart returns how long it is from calling cause until the named Job starts, and leaves that running.
func (c *jobController) timeStart(ctx context.Context, name string, cause func() error) (*batchv1.Job, time.Duration, error) {
	began := time.Now()
	if err := cause(); err != nil {
		return nil, 0, err
	}
	s, err := c.next(ctx)
	switch {
	case err != nil:
		return nil, 0, err
	case s.Name != name || s.at.Before(began):
		return nil, 0, fmt.Errorf("%w: %s, while waiting for %s", errOutOfTurn, s.Name, name)
	}
	return s.Job, s.at.Sub(began), c.run(ctx, s.Job)
}

func (c *jobController) run(ctx context.Context, job *batchv1.Job) error {
	job.Status = batchv1.JobStatus{StartTime: new(metav1.Now()), Active: 1, Ready: new(int32(1))}
	return c.setStatus(ctx, job, job.Status)
}

func (c *jobController) finish(ctx context.Context, job *batchv1.Job) error {
	now := metav1.Now()
	status := batchv1.JobStatus{StartTime: &now, CompletionTime: &now, Succeeded: 1}
	if job.Status.StartTime != nil {
		status.StartTime = job.Status.StartTime
	}
	for _, kind := range []batchv1.JobConditionType{batchv1.JobSuccessCriteriaMet, batchv1.JobComplete} {
		status.Conditions = append(status.Conditions, batchv1.JobCondition{Type: kind, Status: corev1.ConditionTrue, LastTransitionTime: now})
	}
	return c.setStatus(ctx, job, status)
}

func (c *jobController) setStatus(ctx context.Context, job *batchv1.Job, status batchv1.JobStatus) error {
	next := *job
	next.ResourceVersion, next.ManagedFields, next.Status = "", nil, status // without a version, it cannot conflict
	if _, err := c.UpdateStatus(ctx, &next, metav1.UpdateOptions{}); err != nil {
		return fmt.Errorf("writing the status of Job %s: %w", job.Name, err)
	}
	return nil
}

// inParallel calls do with each number below n, from that many goroutines.
func inParallel(ctx context.Context, goroutines, n int, do func(context.Context, int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(goroutines)
	for i := 0; i < n && ctx.Err() == nil; i++ {
		group.Go(func() error { return do(ctx, i) })
	}
	return group.Wait()
}
