package logs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/command/options"
	"allot.dev/allot/pkg/internal/object/spelling"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/server/actions"
)

const (
	lookPause = time.Second
	// mostStreams bounds the connections that one command keeps open through the API server to the nodes.
	mostStreams = 100
	// mostFailures is how often in a row a container's log, or the list of pods, may fail to be read.
	mostFailures = 10
)

// reader is one run of the command.
type reader struct {
	flags
	cmd     *cobra.Command
	client  *actions.Client
	pods    corev1client.PodInterface
	jobs    []*actions.Job
	printer *printer
	// connection leads to the caller's other contexts, and workers has the clusters that have been reached by them.
	connection *options.Connection
	workers    map[string]worker
	// choosesPrefix is true unless the user has said whether lines get a prefix.
	choosesPrefix bool
}

// sources returns the containers that have output now, by job and pod.
func (r *reader) sources(ctx context.Context) (found []*source, err error) {
	pods, err := r.client.Pods(ctx, r.jobs...)
	slices.SortStableFunc(pods, func(a, b *corev1.Pod) int { return cmp.Compare(a.Name, b.Name) })
	for _, job := range r.jobs {
		for _, pod := range pods {
			if !wasSent(job) && job.Owns(pod) && r.wantsPod(pod.Name) {
				found = append(found, r.sourcesOf(job, pod)...)
			}
		}
	}
	if err != nil {
		return found, err
	}
	sent, err := r.sourcesOnWorkers(ctx)
	return append(found, sent...), err
}

// wantsPod goes by whole parts of the name, so that train-1 is not train-10.
func (r *reader) wantsPod(name string) bool {
	return r.pod == "" || name == r.pod || strings.HasPrefix(name, strings.TrimSuffix(r.pod, "-")+"-")
}

func (r *reader) sourcesOf(job *actions.Job, pod *corev1.Pod) (found []*source) {
	for i, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		ended, run := status.State.Terminated, status.RestartCount
		started := ended != nil || status.State.Running != nil
		// One that waits to be restarted still has the output of its last run.
		if !started || r.previous {
			ended = status.LastTerminationState.Terminated
			started = ended != nil
		}
		// An init container matters if it is why the pod does not run.
		isInit := i < len(pod.Status.InitContainerStatuses)
		wanted := status.Name == r.container || r.container == "" && (!isInit || ended != nil && ended.ExitCode != 0)
		if !started || !wanted {
			continue
		}

		s := &source{
			id: sourceID{pod.UID, status.Name, run}, job: job.Ref, pod: pod.Name, label: pod.Name, ended: ended != nil,
			pods: r.pods,
		}
		if r.container == "" && (isInit || len(pod.Spec.Containers) > 1) {
			s.label += "/" + status.Name
		}
		found = append(found, s)
	}
	return found
}

// printAll prints what there is now, one container after the other.
func (r *reader) printAll(ctx context.Context) error {
	sources, err := r.sources(ctx)
	if err != nil {
		return err
	}
	if len(sources) == 0 {
		return r.nothingToShow(ctx)
	}
	r.choosePrefix(len(sources) > 1)

	failures := 0
	for _, s := range sources {
		switch err := r.read(ctx, s); {
		case isFinal(err) || err != nil && len(sources) == 1:
			return err
		case err != nil:
			failures++
			r.cmd.PrintErrln("note:", err)
		}
	}
	return unread(failures)
}

func unread(failures int) error {
	if failures == 0 {
		return nil
	}
	return fmt.Errorf("the output of %s could not be read", spelling.Count(failures, "container"))
}

func (r *reader) choosePrefix(several bool) {
	if r.choosesPrefix {
		r.printer.setPrefix(several || len(r.jobs) > 1)
	}
}

// nothingToShow says why no container has output.
func (r *reader) nothingToShow(ctx context.Context) error {
	job := r.jobs[0]
	pods, err := r.client.Pods(ctx, r.jobs...)
	switch {
	case err != nil:
		return err
	case wasSent(job) && isOver(job):
		return fmt.Errorf("%s has ended, and its pods have been removed from the worker cluster", job.Short())
	case wasSent(job):
		return fmt.Errorf("no such container of %s has started on its worker; --follow waits for it", job.Short())
	case len(pods) > 0 && (r.pod != "" || r.container != "" || r.previous):
		var names []string
		for _, c := range slices.Concat(pods[0].Spec.InitContainers, pods[0].Spec.Containers) {
			names = append(names, c.Name)
		}
		return fmt.Errorf("no such container has any output; of the %s, %s has the containers %s",
			spelling.Count(len(pods), "pod"), pods[0].Name, strings.Join(names, ", "))
	case len(pods) > 0:
		return fmt.Errorf("no container has started yet: pod %s is %s; --follow waits for it",
			pods[0].Name, state(pods[0]))
	case isOver(job):
		return fmt.Errorf("%s has ended, and its output went with its pods", job.Short())
	}
	return fmt.Errorf("%s has no pods, which --follow would wait for: %s",
		job.Short(), cmp.Or(job.Status(), "it has yet to start"))
}

// state says in a word why a pod's containers have not started.
func state(pod *corev1.Pod) string {
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if c.State.Waiting != nil && c.State.Waiting.Reason != "" {
			return "in " + c.State.Waiting.Reason
		}
	}
	return string(cmp.Or(pod.Status.Phase, corev1.PodPending))
}

// isOver reports whether a job will make no more pods by itself.
func isOver(job *actions.Job) bool {
	gaveUp := func(wl *kueue.Workload) bool { return workload.DeactivatedByManager(wl) != nil }
	return job.End != nil || slices.ContainsFunc(job.Workloads, gaveUp)
}

// follower is the state of --follow. Only the goroutine of followAll uses it, and a stream has its source to itself.
type follower struct {
	*reader
	known map[sourceID]*source
	// streaming counts the open streams, each of which reports its end to closed.
	streaming int
	closed    chan closing
	// open are the jobs that are not known to be over.
	open []*actions.Job
	// lost counts the containers that were given up on.
	lost    int
	crowded bool
}

type closing struct {
	*source
	err error
}

// followAll prints the output of each container from when it starts, until the jobs are over and all is printed.
func (r *reader) followAll(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	f := &follower{reader: r, known: map[sourceID]*source{}, closed: make(chan closing, mostStreams), open: r.jobs}
	r.choosePrefix(slices.ContainsFunc(r.jobs[0].Workloads, hasSeveralPods))

	for failures := 0; ; {
		done, err := f.look(ctx)
		failures++
		if err == nil {
			failures = 0
		}
		switch {
		case isFinal(err) || failures == mostFailures:
			return err
		case done && len(f.known) == 0:
			return r.nothingToShow(ctx)
		case done:
			return unread(f.lost)
		}
		if err := f.rest(ctx); err != nil {
			return err
		}
	}
}

func hasSeveralPods(wl *kueue.Workload) bool {
	return len(wl.Spec.PodSets) > 1 || len(wl.Spec.PodSets) == 1 && wl.Spec.PodSets[0].Count > 1
}

// look opens a stream for each container that has more to say, and reports whether nothing more can come.
func (f *follower) look(ctx context.Context) (done bool, err error) {
	// The jobs are read before the pods, so that a job's last pod cannot slip between the two.
	if f.streaming == 0 {
		if err := f.dropEndedJobs(ctx); err != nil {
			return false, err
		}
	}
	sources, err := f.sources(ctx)
	if err != nil {
		return false, err
	}
	if len(sources) > 1 {
		f.choosePrefix(true)
	}

	for _, fresh := range sources {
		s := cmp.Or(f.known[fresh.id], fresh)
		f.known[s.id] = s
		switch {
		case s.busy || s.done:
		case f.streaming < mostStreams:
			s.busy, s.ended = true, fresh.ended
			f.streaming++
			go func() { f.closed <- closing{s, f.read(ctx, s)} }()
		case !f.crowded:
			f.crowded = true
			f.cmd.PrintErrf("note: following %d containers at a time; the others come as those end\n", mostStreams)
		}
	}
	return f.streaming == 0 && len(f.open) == 0, nil
}

// dropEndedJobs stops at the first job that goes on, as one is enough to keep following.
func (f *follower) dropEndedJobs(ctx context.Context) error {
	for ; len(f.open) > 0; f.open = f.open[1:] {
		job := f.open[0]
		if isOver(job) {
			continue
		}
		now, err := f.client.Get(ctx, job.Namespace, job.Short())
		switch {
		case errors.Is(err, actions.ErrNotFound):
		case err != nil:
			return err
		case now.UID == job.UID:
			job.Workloads, job.End = now.Workloads, now.End
			if !isOver(job) {
				return nil
			}
		}
	}
	return nil
}

// rest waits for the next look, and meanwhile takes note of the streams that end.
func (f *follower) rest(ctx context.Context) error {
	for next := time.After(lookPause); ; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-next:
			return nil
		case c := <-f.closed:
			if isFinal(c.err) {
				return c.err
			}
			f.close(c)
		}
	}
}

// close leaves a source open to another stream, unless its container had ended before this one began.
// A stream also ends when a proxy or the node drops it.
func (f *follower) close(c closing) {
	f.streaming--
	c.busy = false
	if c.err == nil {
		c.failures = 0
		c.done = c.ended
		return
	}
	c.failures++
	if c.failures == mostFailures {
		c.done = true
		f.lost++
		f.cmd.PrintErrln("note:", c.err)
	}
}

// isFinal reports whether an error would only come again, for every container.
func isFinal(err error) bool {
	_, denied := errors.AsType[snapshot.Denial](err)
	_, unreachable := errors.AsType[noContext](err)
	return denied || unreachable || errors.Is(err, errOutput) || errors.Is(err, context.Canceled)
}
