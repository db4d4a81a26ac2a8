package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/sandbox"
	"allot.dev/allot/test/sandbox/inspect"
)

// lab names the namespace and the ClusterQueue, in every cluster.
const lab = "lab"

// fleetConfig is the manager's. By default a worker is lost after 15 minutes.
const fleetConfig = "multiKueue: {workerLostTimeout: 10s}"

// fleetStory is the story of a manager and two workers.
type fleetStory struct {
	story
	fleet *sandbox.Fleet
	// ran has where each job was last seen to start, and on which pods.
	ran map[string]*sent
	// The urgent job preempts the victim, and leaves the bystander alone.
	victim, bystander string
}

// sent is a job of the manager's, and what the workers have of it.
type sent struct {
	kueue.Workload
	owner *metav1.OwnerReference
	// worker is the one that the Workload names, or nil, and pods are those that run there.
	worker *sandbox.Worker
	pods   []corev1.Pod
}

func (s *fleetStory) tell(ctx context.Context) error {
	s.ran = map[string]*sent{}
	first, second, urgent := new("train-1"), new("train-2"), new("urgent")
	return s.playAll(ctx, []step{
		{expect: "both workers are connected", line: s.connected},
		{act: s.createQueues, expect: "the quota is the workers' sum", line: s.queue(lab, summed(2))},

		{act: s.submit(*first, ""), expect: "train-1 runs", line: s.sent(first, s.runs)},
		{act: s.submit(*second, ""), expect: "train-2 runs", line: s.sent(second, s.runs)},
		{expect: "both workers are full", line: s.full},

		{act: s.submit(*urgent, "high"), expect: "urgent runs", line: s.sent(urgent, s.runs)},
		{expect: "only one job was preempted", line: s.preemptedOnce},
		{act: s.end(urgent), expect: "urgent finishes", line: s.sent(urgent, ended)},
		{expect: "the preempted job runs again", line: s.sent(&s.victim, s.runs)},
		{act: s.end(&s.bystander), expect: "the other job finishes", line: s.sent(&s.bystander, ended)},

		{act: s.cut, expect: "the worker is out of reach", line: s.outOfReach},
		{expect: "its job runs on the other worker", line: s.sent(&s.victim, s.moved)},
		{expect: "its quota no longer counts", line: s.queue(lab, summed(1))},
		{act: s.restore, expect: "the worker returns, and its copy is removed", line: s.cleanedUp},
		{expect: "its quota counts again", line: s.queue(lab, summed(2))},

		{act: s.submitSample("rayjob.yaml"), expect: "the RayJob runs", line: s.sent(new("tokenize"), s.runs)},
		{expect: "the RayJob succeeds", line: s.sent(new("tokenize"), ended)},
		{act: s.submitSample("pytorchjob.yaml"), expect: "the PyTorchJob runs", line: s.sent(new("distill"), s.runs)},
		{expect: "the PyTorchJob succeeds", line: s.sent(new("distill"), ended)},
		{expect: "the manager has run no pod", line: s.noPodHere},
	})
}

func (s *fleetStory) createQueues(ctx context.Context) error {
	for _, w := range s.fleet.Workers {
		if err := w.ApplyFile(ctx, "config/clusters/worker.yaml"); err != nil {
			return err
		}
	}
	config := &kueue.MultiKueueConfig{ObjectMeta: metav1.ObjectMeta{Name: sandbox.WorkersCheck}}
	return errors.Join(
		s.cluster.ApplyFile(ctx, "config/clusters/manager.yaml"),
		s.cluster.Client.Patch(ctx, config, mergePatch(`{"spec": {"quotaManagement": "Automated"}}`)),
		s.cluster.Client.Create(ctx, &kueue.WorkloadPriorityClass{ObjectMeta: metav1.ObjectMeta{Name: "high"}, Value: 100}))
}

func mergePatch(format string, args ...any) client.Patch {
	return client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...))
}

// create submits a sample to the manager, in the lab's namespace.
func (s *fleetStory) create(ctx context.Context, file string, change func(*unstructured.Unstructured) error) error {
	text, err := os.ReadFile(filepath.Join(s.cluster.Root, "config", file))
	if err != nil {
		return err
	}
	objects, err := sandbox.Decode(string(text))
	if err != nil {
		return err
	}
	objects[0].SetNamespace(lab)
	if err := change(objects[0]); err != nil {
		return err
	}
	fmt.Println()
	return s.cluster.Client.Create(ctx, objects[0])
}

// submit creates a Job that fills a worker, and runs until the story ends it.
func (s *fleetStory) submit(name, class string) func(context.Context) error {
	return func(ctx context.Context) error {
		return s.create(ctx, "clusters/job.yaml", func(job *unstructured.Unstructured) error {
			job.SetName(name)
			if class != "" {
				job.SetLabels(map[string]string{kueue.QueueLabel: "main", kueue.WorkloadPriorityClassLabel: class})
			}
			return unstructured.SetNestedField(job.Object, sandbox.Forever, "spec", "template", "metadata", "annotations", sandbox.RunFor)
		})
	}
}

func (s *fleetStory) submitSample(file string) func(context.Context) error {
	return func(ctx context.Context) error {
		return s.create(ctx, "samples/operators/"+file, func(*unstructured.Unstructured) error { return nil })
	}
}

// end has a job's pods succeed.
func (s *fleetStory) end(name *string) func(context.Context) error {
	return func(ctx context.Context) error {
		job, err := s.read(ctx, *name)
		if err != nil || job == nil {
			return errors.Join(err, fmt.Errorf("%s cannot be read", *name))
		}
		for _, pod := range job.pods {
			if err := job.worker.Client.Patch(ctx, &pod, mergePatch(`{"metadata": {"annotations": {%q: "0s"}}}`, sandbox.RunFor)); err != nil {
				return err
			}
		}
		return nil
	}
}

// lost is the worker whose link is cut: the one on which the victim ran again.
func (s *fleetStory) lost() *sandbox.Worker { return s.ran[s.victim].worker }

func (s *fleetStory) cut(context.Context) error {
	fmt.Println()
	s.lost().Link.Cut()
	return nil
}

func (s *fleetStory) restore(context.Context) error {
	s.lost().Link.Restore()
	return nil
}

// read returns nil for a job that has no Workload yet.
func (s *fleetStory) read(ctx context.Context, name string) (job *sent, err error) {
	var workloads kueue.WorkloadList
	if err := s.cluster.Client.List(ctx, &workloads, client.InNamespace(lab)); err != nil {
		return nil, err
	}
	for _, workload := range workloads.Items {
		if owner := metav1.GetControllerOf(&workload); owner != nil && owner.Name == name {
			job = &sent{Workload: workload, owner: owner}
		}
	}
	for _, w := range s.fleet.Workers {
		if job != nil && w.Name == ptr.Deref(job.Status.ClusterName, "") {
			job.worker = w
			job.pods, err = runningPods(ctx, w, job.Name)
		}
	}
	return job, err
}

func runningPods(ctx context.Context, w *sandbox.Worker, workload string) ([]corev1.Pod, error) {
	var pods corev1.PodList
	err := w.Client.List(ctx, &pods, client.InNamespace(lab))
	return slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool {
		return pod.Annotations[kueue.WorkloadAnnotation] != workload || pod.Status.Phase != corev1.PodRunning
	}), err
}

// sent reads a job whose name may be known only once the story has come to it.
func (s *fleetStory) sent(name *string, say func(*sent) string) line {
	return func(ctx context.Context) (string, error) {
		job, err := s.read(ctx, *name)
		if job == nil || err != nil {
			return "", err
		}
		return say(job), nil
	}
}

func (s *fleetStory) runs(job *sent) string {
	// An operator may start its pods one after the other, and the first may end before the last begins.
	if len(job.pods) == 0 || job.owner.Kind == "Job" && len(job.pods) < int(job.Spec.PodSets[0].Count) {
		return ""
	}
	again := s.ran[job.owner.Name] != nil
	s.ran[job.owner.Name] = job
	if again {
		return fmt.Sprintf("%s runs again, on %s.", job.owner.Name, job.worker.Name)
	}
	return fmt.Sprintf("The %s %s is submitted to the manager, with priority %d. Its pods run on %s.",
		job.owner.Kind, job.owner.Name, ptr.Deref(job.Spec.Priority, 0), job.worker.Name)
}

func (s *fleetStory) moved(job *sent) string {
	if len(job.pods) == 0 || job.worker == s.lost() {
		return ""
	}
	return fmt.Sprintf("%s counts as lost, so %s is requeued. It now runs on %s.", s.lost().Name, job.owner.Name, job.worker.Name)
}

func ended(job *sent) string {
	end := meta.FindStatusCondition(job.Status.Conditions, kueue.WorkloadFinished)
	if end == nil || end.Reason != kueue.WorkloadFinishedReasonSucceeded {
		return ""
	}
	return fmt.Sprintf("%s finishes, and the manager knows (%s).", job.owner.Name, end.Reason)
}

func summed(workers int) func(*kueue.ClusterQueue, inspect.Quota) string {
	const gpusOfAWorker = 8
	return func(queue *kueue.ClusterQueue, gpus inspect.Quota) string {
		sum := meta.FindStatusCondition(queue.Status.Conditions, "MultiKueueManagerQuotaAutomation")
		if sum == nil || !strings.Contains(sum.Message, fmt.Sprint("over ", workers)) || gpus.Nominal != int64(workers*gpusOfAWorker) {
			return ""
		}
		return fmt.Sprintf("The manager's queue %s has %d GPUs. %s.", queue.Name, gpus.Nominal, sum.Message)
	}
}

func (s *fleetStory) active(ctx context.Context, w *sandbox.Worker) (*metav1.Condition, error) {
	var cluster kueue.MultiKueueCluster
	err := s.cluster.Client.Get(ctx, client.ObjectKey{Name: w.Name}, &cluster)
	if active := meta.FindStatusCondition(cluster.Status.Conditions, kueue.MultiKueueClusterActive); active != nil {
		return active, err
	}
	return &metav1.Condition{}, err
}

func (s *fleetStory) connected(ctx context.Context) (string, error) {
	var names []string
	for _, w := range s.fleet.Workers {
		if active, err := s.active(ctx, w); active.Status != metav1.ConditionTrue {
			return "", err
		}
		names = append(names, w.Name)
	}
	return fmt.Sprintf("The manager is connected to %s. Each is a cluster of its own, on Kubernetes %s.",
		strings.Join(names, " and "), s.fleet.Workers[0].Version), nil
}

func (s *fleetStory) full(ctx context.Context) (string, error) {
	var parts []string
	for _, w := range s.fleet.Workers {
		var queue kueue.ClusterQueue
		if err := w.Client.Get(ctx, client.ObjectKey{Name: lab}, &queue); err != nil {
			return "", err
		}
		gpus := inspect.QuotaOf(&queue, sandbox.GPU)
		if gpus.Used < gpus.Nominal {
			return "", nil
		}
		parts = append(parts, fmt.Sprintf("%s uses %d of its %d GPUs", w.Name, gpus.Used, gpus.Nominal))
	}
	return "Both are full: " + strings.Join(parts, ", and ") + ".", nil
}

// preemptedOnce finds which job made room, and checks that the other still has the pods that it began with.
func (s *fleetStory) preemptedOnce(ctx context.Context) (string, error) {
	s.victim, s.bystander = "train-1", "train-2"
	if s.ran[s.victim].worker != s.ran["urgent"].worker {
		s.victim, s.bystander = s.bystander, s.victim
	}
	victim, errVictim := s.read(ctx, s.victim)
	bystander, errBystander := s.read(ctx, s.bystander)
	if err := errors.Join(errVictim, errBystander); err != nil || victim.worker != nil {
		return "", err
	}
	samePod := func(a, b corev1.Pod) bool { return a.UID == b.UID }
	if !slices.EqualFunc(bystander.pods, s.ran[s.bystander].pods, samePod) {
		return "", fmt.Errorf("%s has lost its pods too", s.bystander)
	}
	return fmt.Sprintf("To make room, %s was preempted on %s. On %s, %s still has the %d pods that it began with.",
		s.victim, s.ran[s.victim].worker.Name, bystander.worker.Name, s.bystander, len(bystander.pods)), nil
}

func (s *fleetStory) outOfReach(ctx context.Context) (string, error) {
	active, err := s.active(ctx, s.lost())
	if active.Status != metav1.ConditionFalse {
		return "", err
	}
	return fmt.Sprintf("The link to %s is cut, and the manager says: %s.", s.lost().Name, active.Message), nil
}

func (s *fleetStory) cleanedUp(ctx context.Context) (string, error) {
	w := s.lost()
	var copies kueue.WorkloadList
	errCopies := w.Client.List(ctx, &copies, client.InNamespace(lab))
	pods, errPods := runningPods(ctx, w, s.ran[s.victim].Name)
	job, errJob := s.read(ctx, s.victim)
	if err := errors.Join(errCopies, errPods, errJob); err != nil || len(copies.Items)+len(pods) > 0 {
		return "", err
	}
	if job.worker == nil || job.worker == w {
		return "", fmt.Errorf("%s was disturbed", s.victim)
	}
	return fmt.Sprintf("%s returns. Its copy of %s is removed, with its pods, and the job stays on %s.",
		w.Name, s.victim, job.worker.Name), nil
}

func (s *fleetStory) noPodHere(ctx context.Context) (string, error) {
	var pods corev1.PodList
	if err := s.cluster.Client.List(ctx, &pods, client.InNamespace(lab)); err != nil || len(pods.Items) > 0 {
		return "", err
	}
	return "The manager has the same operators as the workers, and no pod.", nil
}
