package scale

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime/pprof"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr/funcr"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/object/config"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/loop"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// patience only delays the report of a manager that is stuck.
const patience = 6 * time.Minute

// A size says how large a fleet is. Each worker has every queue, and the manager's quota is the sum of theirs.
type size struct {
	workers, queues int
	// slots is how many Jobs run at once in each queue of each worker.
	slots int
	// jobs is how many are running or waiting at any time.
	jobs int
}

func (s size) running() int { return s.workers * s.queues * s.slots }

// A fleet is a manager under allot.dev/best-fit, its workers, and their users and Job controllers.
type fleet struct {
	size
	tb      testing.TB
	manager *server
	workers map[string]*server
	dice    *rand.Rand
	// template is the Job that is submitted, under many names.
	template  *batchv1.Job
	submitted int
	starts    chan run

	mu sync.Mutex
	// runs are the Jobs that are running.
	runs []run
	// freed has, for each queue, the times at which Jobs ended whose quota the manager has yet to reserve again.
	freed map[string][]time.Time
	// roomSince has, for each Job that is being dispatched, when the Job ended whose quota it has.
	roomSince map[string]time.Time
	// delays are the times from then until the start on a worker.
	delays []time.Duration
}

type run struct {
	worker *server
	job    store.Key
	queue  string
}

// startFleet returns once the workers are full, and the fleet is at rest.
func startFleet(tb testing.TB, s size) *fleet {
	f := &fleet{
		size: s, tb: tb, workers: map[string]*server{}, dice: rand.New(rand.NewPCG(1, 2)), starts: make(chan run, s.jobs),
		freed: map[string][]time.Time{}, roomSince: map[string]time.Time{}, template: parse[batchv1.Job](tb, submittedJob),
	}
	var running sync.WaitGroup
	tb.Cleanup(running.Wait)
	options := config.Default()
	options.MultiKueue.Dispatcher = config.BestFit

	f.manager = newServer(f.noteReservation)
	f.createQueues(f.manager, s.workers*s.slots, "admissionChecksStrategy: {admissionChecks: [{name: workers}]}")
	var names []string
	for i := range s.workers {
		name := fmt.Sprint("worker-", i)
		names = append(names, name)
		f.addWorker(name, options.Namespace)
	}
	f.manager.create(parse[kueue.MultiKueueConfig](tb, "{metadata: {name: workers}, spec: {clusters: [%s]}}", strings.Join(names, ",")))
	f.manager.create(parse[kueue.AdmissionCheck](tb, `{metadata: {name: workers}, spec: {controllerName: kueue.x-k8s.io/multikueue,
		parameters: {apiGroup: kueue.x-k8s.io, kind: MultiKueueConfig, name: workers}}}`))

	running.Go(func() { f.lead(f.manager, "manager", options) })
	for _, worker := range f.workers {
		running.Go(func() { f.lead(worker, "worker", config.Default()) })
	}
	running.Go(func() { f.runPods(tb.Context()) })
	f.settle()
	for i := range s.jobs {
		f.submit(queueName(i % s.queues))
	}
	f.awaitFull()
	f.settle()
	return f
}

func (f *fleet) addWorker(name, secretNamespace string) {
	var worker *server
	worker = newServer(func(old, obj client.Object) { f.noteStart(worker, old, obj) })
	f.workers[name] = worker
	f.createQueues(worker, f.slots, "")
	f.manager.create(&corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: secretNamespace, Name: name},
		Data:       map[string][]byte{"kubeconfig": fmt.Appendf(nil, kubeconfig, name)},
	})
	f.manager.create(parse[kueue.MultiKueueCluster](f.tb,
		"{metadata: {name: %[1]s}, spec: {clusterSource: {kubeConfig: {locationType: Secret, location: %[1]s}}}}", name))
}

// The server's name only tells dial which worker is meant.
const kubeconfig = `{apiVersion: v1, kind: Config, current-context: main, contexts: [{name: main, context: {cluster: main, user: main}}],
  clusters: [{name: main, cluster: {server: "https://%s.invalid"}}], users: [{name: main, user: {token: none}}]}`

func (f *fleet) dial(settings *rest.Config) (loop.Link, error) {
	return f.workers[strings.TrimSuffix(strings.TrimPrefix(settings.Host, "https://"), ".invalid")], nil
}

// lead runs a cluster's queue manager until the test ends. A CPU profile has its role as a label.
func (f *fleet) lead(s *server, role string, options config.Options) {
	log := funcr.New(func(_, line string) { f.tb.Errorf("a %s logged: %s", role, line) }, funcr.Options{})
	c := controller.New(log, options, &jobs.Directory{})
	c.Loop.Tracker.Decoded = 1024
	c.AddWorkers(options, f.dial)
	elected := make(chan struct{})
	close(elected)
	pprof.Do(f.tb.Context(), pprof.Labels("role", role), func(ctx context.Context) {
		if err := loop.NewDriver(c.Loop, s, elected).Start(ctx); err != nil {
			f.tb.Error(err)
		}
	})
}

func queueName(i int) string { return fmt.Sprint("team-", i) }

func (f *fleet) createQueues(s *server, cpus int, more string) {
	s.create(parse[corev1.Namespace](f.tb, "metadata: {name: default}"))
	s.create(parse[kueue.ResourceFlavor](f.tb, "metadata: {name: standard}"))
	for i := range f.queues {
		s.create(parse[kueue.ClusterQueue](f.tb, `{metadata: {name: %s}, spec: {namespaceSelector: {}, resourceGroups: [
			{coveredResources: [cpu], flavors: [{name: standard, resources: [{name: cpu, nominalQuota: %d}]}]}], %s}}`,
			queueName(i), cpus, more))
		s.create(parse[kueue.LocalQueue](f.tb, "{metadata: {namespace: default, name: %[1]s}, spec: {clusterQueue: %[1]s}}", queueName(i)))
	}
}

// submittedJob is a Job as the API server and the webhook leave it.
const submittedJob = `{metadata: {namespace: default}, spec: {
	suspend: true, managedBy: kueue.x-k8s.io/multikueue, parallelism: 1, completions: 1, backoffLimit: 6,
	completionMode: NonIndexed, manualSelector: false, podReplacementPolicy: TerminatingOrFailed,
	template: {spec: {restartPolicy: Never, dnsPolicy: ClusterFirst, schedulerName: default-scheduler, securityContext: {},
		terminationGracePeriodSeconds: 30, containers: [{name: train, image: "trainer:1", command: [python, train.py],
			imagePullPolicy: IfNotPresent, terminationMessagePath: /dev/termination-log, terminationMessagePolicy: File,
			resources: {requests: {cpu: 1}}}]}}}}`

func (f *fleet) submit(queue string) {
	f.submitted++
	f.template.Name = fmt.Sprint("job-", f.submitted)
	f.template.Labels = map[string]string{kueue.QueueLabel: queue}
	f.manager.create(f.template)
}

func parse[T any](tb testing.TB, format string, args ...any) *T {
	obj := new(T)
	text := strings.ReplaceAll(fmt.Sprintf(format, args...), "\t", " ")
	if err := yaml.UnmarshalStrict([]byte(text), obj); err != nil {
		tb.Fatal(err)
	}
	return obj
}

func (f *fleet) noteReservation(old, obj client.Object) {
	before, _ := old.(*kueue.Workload)
	wl, _ := obj.(*kueue.Workload)
	if before == nil || wl == nil || workload.Reserved(before) || !workload.Reserved(wl) {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if queue := string(wl.Spec.QueueName); len(f.freed[queue]) > 0 {
		f.roomSince[wl.OwnerReferences[0].Name] = f.freed[queue][0]
		f.freed[queue] = f.freed[queue][1:]
	}
}

func (f *fleet) noteStart(worker *server, old, obj client.Object) {
	before, _ := old.(*batchv1.Job)
	job, _ := obj.(*batchv1.Job)
	if job == nil || *job.Spec.Suspend || before != nil && !*before.Spec.Suspend {
		return
	}
	f.starts <- run{worker, store.KeyOf(job), job.Labels[kueue.QueueLabel]}
	f.mu.Lock()
	defer f.mu.Unlock()
	if since, timed := f.roomSince[job.Name]; timed {
		f.delays = append(f.delays, time.Since(since))
		delete(f.roomSince, job.Name)
	}
}

// runPods plays the workers' Job controllers. A Job's pod is ready as soon as the Job has started.
func (f *fleet) runPods(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case r := <-f.starts:
			edit(r.worker, r.job, func(job *batchv1.Job) {
				job.Status = batchv1.JobStatus{StartTime: new(metav1.Now().Rfc3339Copy()), Active: 1, Ready: new(int32(1))}
			})
			f.mu.Lock()
			f.runs = append(f.runs, r)
			f.mu.Unlock()
		}
	}
}

// replaceOne ends a Job of those that have run longest, and submits another to its queue.
func (f *fleet) replaceOne() {
	f.await("half the slots are in use", func() bool { return f.countRuns() > f.running()/2 })
	f.mu.Lock()
	i := f.dice.IntN(1 + len(f.runs)/2)
	r := f.runs[i]
	f.runs = slices.Delete(f.runs, i, i+1)
	f.freed[r.queue] = append(f.freed[r.queue], time.Now())
	f.mu.Unlock()

	edit(r.worker, r.job, func(job *batchv1.Job) {
		now := metav1.Now().Rfc3339Copy()
		job.Status = batchv1.JobStatus{StartTime: job.Status.StartTime, CompletionTime: &now, Succeeded: 1}
		for _, kind := range []batchv1.JobConditionType{batchv1.JobSuccessCriteriaMet, batchv1.JobComplete} {
			job.Status.Conditions = append(job.Status.Conditions,
				batchv1.JobCondition{Type: kind, Status: corev1.ConditionTrue, LastTransitionTime: now})
		}
	})
	f.submit(r.queue)
}

func (f *fleet) countRuns() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.runs)
}

// awaitFull waits until every slot has a running Job, and the workers have no other copies.
func (f *fleet) awaitFull() {
	f.await("the workers are full", func() bool {
		copies := 0
		for _, worker := range f.workers {
			copies += worker.count("Job") + worker.count("Workload")
		}
		return f.countRuns() == f.running() && copies == 2*f.running() && f.manager.count("Workload") == f.submitted
	})
}

func (f *fleet) await(what string, reached func() bool) {
	for deadline := time.Now().Add(patience); !reached(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			f.tb.Fatalf("after %s, it is not so that %s: %d Jobs run, and the writes are %v", patience, what, f.countRuns(), f.writes())
		}
	}
}

// settle waits until nothing has been written for longer than any of the managers' pauses between writes.
func (f *fleet) settle() {
	f.await("the fleet is at rest", func() bool {
		before := f.writes()
		time.Sleep(2 * time.Second)
		return f.writes().since(before).total() == 0
	})
}

// A tally counts writes by kind.
type tally map[string]int

// writes returns all that the managers have written, on every cluster. Usage records follow the clock, not the jobs.
func (f *fleet) writes() tally {
	all := tally(f.manager.writesByKind())
	for _, worker := range f.workers {
		for kind, n := range worker.writesByKind() {
			all[kind] += n
		}
	}
	delete(all, "UsageRecord")
	return all
}

func (t tally) since(before tally) tally {
	more := tally{}
	for kind, n := range t {
		if n > before[kind] {
			more[kind] = n - before[kind]
		}
	}
	return more
}

func (t tally) total() (sum int) {
	for _, n := range t {
		sum += n
	}
	return sum
}
