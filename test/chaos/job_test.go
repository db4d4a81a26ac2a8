//go:build e2e

package chaos_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/test/chaos/audit"
	"allot.dev/allot/test/sandbox"
)

type kind string

const (
	batchJob kind = "job"
	jobSet   kind = "jobset"
	barePod  kind = "pod"
	podGroup kind = "group"
)

// mix has most of the kinds that cost the cluster least.
var mix = slices.Concat(slices.Repeat([]kind{barePod}, 10), slices.Repeat([]kind{batchJob}, 7), []kind{podGroup, podGroup, jobSet})

// A job is what a user submits.
type job struct {
	kind           kind
	id             string
	team, priority string
	// It needs so many pods to succeed, runs so many at once, and each has so many CPUs.
	completions, pods, cpus int
	// runFor and stopAfter are values for the sandbox's annotations, and pool is a flavor or empty.
	runFor, stopAfter, pool string
	// attempt counts the times that bare pods were submitted again.
	attempt int
	// trick is what the neighbour does to it, if anything.
	trick      trick
	atMostOnce bool
}

func (j *job) name() string { return fmt.Sprint(j.kind, "-", j.id, "-", j.attempt) }

// steady returns a Job of one pod that runs until it is deleted.
func steady(id, team, pool string, cpus int) *job {
	return &job{kind: batchJob, id: id, team: team, priority: "low", completions: 1, pods: 1, cpus: cpus, runFor: sandbox.Forever, stopAfter: "0s", pool: pool}
}

// randomJob returns the nth job. Teams take turns to submit most, so that each borrows and is reclaimed from.
func randomJob(r *rand.Rand, n int) *job {
	j := &job{
		kind: oneOf(r, mix...),
		id:   fmt.Sprint(n), team: teams[n/15%len(teams)], priority: "low", completions: 1, pods: 1, cpus: 1 + r.IntN(4),
		runFor: fmt.Sprint(time.Duration(100+r.IntN(1200)) * time.Millisecond), stopAfter: oneOf(r, "0s", "0s", "300ms", "2s"),
	}
	if r.IntN(4) == 0 {
		j.team = oneOf(r, teams...)
	}
	if r.IntN(4) == 0 {
		j.priority = oneOf(r, "high", "high", "urgent")
	} else if r.IntN(4) == 0 {
		j.runFor = "6s" // Short jobs alone would make room before anyone had to be preempted.
	}
	switch {
	case j.kind == podGroup || j.kind == jobSet:
		j.completions, j.pods = 2, 2
	case j.kind == batchJob && r.IntN(5) == 0:
		j.completions, j.pods = 2+r.IntN(2), 2
	}
	return j
}

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func (j *job) manifests() string {
	label := fmt.Sprintf("%s: %s, %s: %q", audit.JobLabel, j.name(), trickLabel, j.trick)
	queued := fmt.Sprintf("%s, kueue.x-k8s.io/priority-class: %s", label, j.priority)
	if j.trick != lateLabel {
		queued += ", kueue.x-k8s.io/queue-name: main"
	}
	times := fmt.Sprintf("%s: %s, %s: %s", sandbox.RunFor, j.runFor, sandbox.StopAfter, j.stopAfter)
	var selector string
	if j.pool != "" {
		selector = sandbox.PoolLabel + ": " + j.pool
	}
	spec := fmt.Sprintf(`{restartPolicy: Never, terminationGracePeriodSeconds: 3600, automountServiceAccountToken: false, nodeSelector: {%s},
  containers: [{name: main, image: none, resources: {requests: {cpu: %d}}}]}`, selector, j.cpus)
	template := fmt.Sprintf("{metadata: {labels: {%s}, annotations: {%s}}, spec: %s}", label, times, spec)
	var once string
	if j.atMostOnce {
		once = audit.AtMostOnce + `: "true"`
		times = once + ", " + times
	}
	metadata := fmt.Sprintf("{namespace: %s, name: %s, labels: {%s}, annotations: {%s}}", j.team, j.name(), queued, once)

	switch j.kind {
	case batchJob:
		return fmt.Sprintf("{apiVersion: batch/v1, kind: Job, metadata: %s, spec: {parallelism: %d, completions: %d, template: %s}}",
			metadata, j.pods, j.completions, template)
	case jobSet:
		return fmt.Sprintf(`{apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, metadata: %s, spec: {network: {enableDNSHostnames: false},
  replicatedJobs: [{name: workers, replicas: %d, template: {spec: {parallelism: 1, completions: 1, template: %s}}}]}}`, metadata, j.pods, template)
	case podGroup:
		queued += ", kueue.x-k8s.io/pod-group-name: " + j.name()
		times += fmt.Sprintf(`, %s: "%d"`, audit.GroupSize, j.pods)
	}
	var pods strings.Builder
	for i := range j.pods {
		fmt.Fprintf(&pods, "---\n{apiVersion: v1, kind: Pod, metadata: {namespace: %s, name: %s-%d, labels: {%s}, annotations: {%s}}, spec: %s}\n",
			j.team, j.name(), i, queued, times, spec)
	}
	return pods.String()
}

// each calls do for the job's objects.
func (j *job) each(do func(*unstructured.Unstructured) error) error {
	objects, err := sandbox.Decode(j.manifests())
	for i := 0; err == nil && i < len(objects); i++ {
		err = do(objects[i])
	}
	return err
}

// submit and withdraw may be repeated after an error.
func (j *job) submit(ctx context.Context, c client.Client) error {
	return j.each(func(o *unstructured.Unstructured) error { return client.IgnoreAlreadyExists(c.Create(ctx, o)) })
}

func (j *job) withdraw(ctx context.Context, c client.Client) error {
	return j.each(func(o *unstructured.Unstructured) error {
		return client.IgnoreNotFound(c.Delete(ctx, o, client.PropagationPolicy(metav1.DeletePropagationBackground)))
	})
}
