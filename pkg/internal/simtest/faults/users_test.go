package faults

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/controller/jobs/kinds/batch"
	"allot.dev/allot/pkg/internal/controller/jobs/kinds/pods"
)

var priorities = []string{"low", "middle", "high"}

// These words in a job's name say what is special about it.
const (
	unmanaged = "unmanaged"
	// The server refuses to reserve or claim quota for a banned job, as a policy might.
	banned = "banned"
	// One that is banned late may claim quota, and so evict, but is refused the reservation.
	bannedLate = banned + "-late"
)

func marked(obj client.Object, word string) bool { return strings.Contains(obj.GetName(), word) }

// act does one of the things that users, administrators and their programs do.
func (w *world) act() {
	acts := []func(){
		w.submit, w.submit, w.submit, w.submit, w.submit, w.endPod, w.endPod, w.endPod,
		w.editJob, w.editJob, w.remove, w.remove, w.toggleWorkload, w.editQueue, w.hangPod,
	}
	if len(w.hosts) > 0 {
		acts = append(acts, w.shakeHost, w.shakeHost, w.shakeHost)
	}
	if w.elasticJobs {
		acts = append(acts, slices.Repeat([]func(){w.resize}, 6)...)
	}
	oneOf(w, acts...)()
}

// nextName counts a submission, and names its job.
func (w *world) nextName() string {
	w.submitted++
	return fmt.Sprint("j", w.submitted)
}

func (w *world) submit() {
	name, queue, class := w.nextName(), oneOf(w, w.queues...).name, oneOf(w, priorities...)
	switch w.IntN(30) {
	case 0:
		queue = "missing"
	case 1:
		class = "missing"
	case 2:
		name += "-" + oneOf(w, banned, bannedLate)
	case 3:
		job := w.drawJob(name+"-"+unmanaged, nil)
		job.Spec.Suspend = new(w.chance(0.5))
		w.create(job)
		return
	case 4, 5, 6, 7, 8, 9, 10:
		if w.plainPods {
			w.submitGroup(name, queue, class)
			return
		}
	}
	w.submitAs(name, queue, class)
}

// submitAs creates a Job or a pod, held as the webhook would hold it.
func (w *world) submitAs(name, queue, class string) client.Object {
	job := w.drawJob(name, w.labelsFor(queue, class))
	if !w.plainPods || elastic(job) || w.chance(0.6) {
		return w.create(job)
	}
	pod := &corev1.Pod{ObjectMeta: named(name), Spec: job.Spec.Template.Spec}
	pod.Labels, pod.Annotations = job.Labels, job.Spec.Template.Annotations
	w.sign(pod)
	pods.Gate(pod, w.options.Jobs)
	return w.create(pod)
}

func (w *world) drawJob(name string, labels map[string]string) *batchv1.Job {
	parallelism := oneOf[int32](w, 1, 1, 1, 2, 2, 3)
	job := &batchv1.Job{ObjectMeta: named(name), Spec: batchv1.JobSpec{
		Suspend: new(true), Parallelism: &parallelism, Completions: new(parallelism + oneOf[int32](w, 0, 0, 1)), BackoffLimit: new(w.Int32N(2)),
		Template: template(oneOf[int64](w, 1, 1, 2, 2, 3)),
	}}
	job.Spec.Template.Labels = map[string]string{batchv1.JobNameLabel: name}
	if job.Labels = labels; parallelism > 1 && w.chance(0.2) {
		job.Annotations = map[string]string{kueue.JobMinParallelismAnnotation: "1"}
	}
	w.askForPlacement(&job.Spec.Template)
	if w.elasticJobs && labels != nil && w.chance(0.6) {
		makeElastic(job)
	}
	w.sign(job)
	if len(w.workers) > 0 {
		w.handOver(job)
	}
	return job
}

func template(size int64) corev1.PodTemplateSpec {
	return corev1.PodTemplateSpec{Spec: corev1.PodSpec{RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{
		Name: "main", Image: "work", Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: cpus(size)}},
	}}}}
}

func (w *world) running() []*corev1.Pod {
	return slices.DeleteFunc(all[*corev1.Pod](w.server), func(pod *corev1.Pod) bool { return pod.Status.Phase != corev1.PodRunning || deleted(pod) })
}

func (w *world) endPod() {
	if pod := oneOf(w, w.running()...); pod != nil {
		w.setPhase(pod, oneOf(w, corev1.PodSucceeded, corev1.PodSucceeded, corev1.PodSucceeded, corev1.PodFailed))
	}
}

func (w *world) hangPod() {
	if pod := oneOf(w, w.running()...); pod != nil && w.stubborn == "" {
		w.stubborn = pod.UID
	}
}

func (w *world) editJob() {
	job := oneOf(w, all[*batchv1.Job](w.server)...)
	if job == nil || marked(job, unmanaged) || jobEnded(job) || deleted(job) {
		return
	}
	next := clone(job)
	switch w.IntN(5) {
	case 0:
		next.Labels[kueue.QueueLabel] = oneOf(w, w.queues...).name
	case 1:
		next.Labels[kueue.WorkloadPriorityClassLabel] = oneOf(w, priorities...)
	case 2:
		// Kubernetes itself would start the pods of a running Job that grows, before any queue could object.
		if next.Spec.Parallelism = new(1 + w.Int32N(3)); !suspended(job) && !elastic(job) && *next.Spec.Parallelism > *job.Spec.Parallelism {
			return
		}
	case 3:
		next.Spec.Template.Spec.Containers = template(1 + w.Int64N(3)).Spec.Containers
	case 4:
		next.Spec.Suspend = new(true)
	}
	if len(jobs.ValidateUpdate(batch.Kind{}.Job(job, nil), batch.Kind{}.Job(next, nil), false)) == 0 {
		if stored, err := w.update(job, next); err == nil && stored != client.Object(job) {
			w.count("edits")
		}
	}
}

func (w *world) remove() {
	kind := oneOf(w, "Job", "Job", "Pod", "Workload")
	obj := oneOf(w, w.collection(kind).objects...)
	// The Job controller here counts ended pods by looking at them.
	if pod, ok := obj.(*corev1.Pod); obj == nil || deleted(obj) || ok && ended(pod) {
		return
	}
	w.count("deletions")
	if kind == "Job" && w.chance(0.25) {
		edit(w, obj, func(next client.Object) { next.SetFinalizers([]string{metav1.FinalizerOrphanDependents}) })
		obj = w.lookup(kind, obj.GetName())
	}
	w.delete(obj)
	if w.lookup(kind, obj.GetName()) == nil && kind == "Job" && !marked(obj, unmanaged) && w.chance(0.4) {
		w.create(w.drawJob(obj.GetName(), clone(obj).GetLabels()))
	}
}

func (w *world) toggleWorkload() {
	if wl := oneOf(w, all[*kueue.Workload](w.server)...); wl != nil {
		edit(w, wl, func(next *kueue.Workload) { next.Spec.Active = new(!*wl.Spec.Active) })
	}
}

func (w *world) editQueue() {
	q := oneOf(w, w.queues...)
	switch w.IntN(8) {
	case 0:
		if stored := w.lookup(oneOf(w, "ClusterQueue", "LocalQueue"), q.name); stored != nil {
			w.delete(stored)
		}
		return
	case 1, 2:
		q.spec.StopPolicy = new(oneOf(w, kueue.Hold, kueue.HoldAndDrain))
	case 3:
		q.spec = w.drawPolicies()
	default:
		f := w.IntN(w.flavors)
		if q.nominal[f], q.spec.StopPolicy = w.Int64N(8), nil; q.lending[f] != unlimited {
			q.nominal[f] = max(q.nominal[f], q.lending[f])
		}
	}
	w.apply(q)
}

// touch is another program's write, which only gets in the way.
func (w *world) touch(kind, name string) {
	if stored := w.lookup(kind, name); stored != nil {
		edit(w, stored, func(next client.Object) { jobs.Annotate(next, "example.com/seen", strconv.Itoa(w.version)) })
	}
}

func edit[T client.Object](w *world, stored T, change func(T)) {
	next := clone(stored)
	change(next)
	must(w.update(stored, next))
}
