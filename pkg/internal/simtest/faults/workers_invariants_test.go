package faults

import (
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
)

const (
	lostJob   rule = "a job is lost"
	leftover  rule = "a copy is left over"
	secondRun rule = "a job runs twice"
)

// atMostOnce in a job's name says that it is annotated so.
const atMostOnce = "once"

// runLabel is on the pods of a job that is dispatched, and tells it from any other of its name.
const runLabel = "example.com/run"

// run is what has become of one job of the manager's, in all clusters.
type run struct {
	job, workload string
	once          bool
	// endedOn is the worker on which a copy has come to its end, or nil.
	endedOn *worker
	// forgotten is true if someone else has deleted a copy.
	forgotten bool
	// excused is true if it may be started again although it has ended, as that was on a worker that was lost.
	excused bool
}

func isCopy(obj client.Object) bool { return obj.GetLabels()[kueue.MultiKueueOriginLabel] != "" }

func dispatched(job *batchv1.Job) bool {
	return ptr.Deref(job.Spec.ManagedBy, "") == kueue.MultiKueueControllerName
}

// handOver does to a new job of the manager's what the webhook would.
func (w *world) handOver(job *batchv1.Job) {
	job.Spec.ManagedBy = new(kueue.MultiKueueControllerName)
	id := job.Name + "." + w.now.Format("150405.000000000")
	job.Spec.Template.Labels[runLabel] = id
	w.runs[id] = &run{job: job.Name, once: marked(job, atMostOnce)}
	if marked(job, atMostOnce) {
		if job.Annotations == nil {
			job.Annotations = map[string]string{}
		}
		job.Annotations["allot.dev/at-most-once"] = "true"
	}
}

// podsOfRun returns those of the worker's that hold nodes.
func (w *worker) podsOfRun(id string) []*corev1.Pod {
	return slices.DeleteFunc(all[*corev1.Pod](w.server), func(pod *corev1.Pod) bool { return pod.Labels[runLabel] != id || !w.holdsNode(pod) })
}

// checkAcrossClusters checks what must hold after every write in a worker or in the manager's cluster.
func (w *world) checkAcrossClusters(in *world, c change) {
	other := w.worker(in.name)
	switch obj := c.subject().(type) {
	case *batchv1.Job:
		r := w.runs[obj.Spec.Template.Labels[runLabel]]
		switch {
		case r == nil || !jobEnded(obj):
		case other != nil:
			r.endedOn = other
		case r.endedOn == nil:
			w.failf(lostJob, "%s, which has not ended on any worker", summary(obj))
		}
	case *corev1.Pod:
		old, _ := c.old.(*corev1.Pod)
		if other == nil {
			w.failf(unpaid, "the manager's cluster has %s", summary(obj))
		} else if r := w.runs[obj.Labels[runLabel]]; r != nil && c.new != nil && other.holdsNode(obj) && (old == nil || gated(old)) {
			r.workload = obj.Annotations[kueue.WorkloadAnnotation]
			w.checkStart(other, obj, r)
		}
	case *kueue.Workload:
		old, _ := c.old.(*kueue.Workload)
		if wl, _ := c.new.(*kueue.Workload); other == nil && holds(old) && !holds(wl) {
			w.checkCharged(old.Spec.PodSets[0].Template.Labels[runLabel])
		}
	}
}

// checkStart checks a pod that has just come to hold a node. Only the loss of a worker excuses a second run, and
// nothing does for a job that is to run at most once.
func (w *world) checkStart(on *worker, pod *corev1.Pod, r *run) {
	w.count("pods on workers")
	id := pod.Labels[runLabel]
	for _, other := range w.workers {
		if other == on || len(other.podsOfRun(id)) == 0 {
			continue
		}
		if r.once || !other.lost && !on.lost {
			w.failf(secondRun, "pod %s starts on %s while the job has pods on %s", pod.Name, on.name, other.name)
		}
		w.count("second runs beside a lost worker")
	}
	if r.endedOn != nil && !r.forgotten && (r.once || !r.endedOn.lost && !on.lost && !r.excused) {
		w.failf(secondRun, "pod %s starts on %s after the job has ended on %s", pod.Name, on.name, r.endedOn.name)
	}
	r.excused = r.excused || r.endedOn != nil
	w.checkCharged(id)
}

// checkCharged checks that a job with pods on a worker that is not lost holds quota on the manager.
func (w *world) checkCharged(id string) {
	for _, wl := range all[*kueue.Workload](w.server) {
		if holds(wl) && wl.Spec.PodSets[0].Template.Labels[runLabel] == id {
			return
		}
	}
	for _, other := range w.workers {
		if pods := other.podsOfRun(id); len(pods) > 0 && !other.lost {
			w.failf(unpaid, "%s runs on %s, and holds no quota on the manager", summary(pods[0]), other.name)
		}
	}
}

// checkGivenUp checks that only jobs that run at most once still wait for a worker that has long been silent.
func (w *world) checkGivenUp(other *worker) {
	for _, wl := range all[*kueue.Workload](w.server) {
		if !holds(wl) || ptr.Deref(wl.Status.ClusterName, "") != other.name {
			continue
		}
		if !marked(wl, atMostOnce) {
			w.failf(stuck, "%s still counts on %s", summary(wl), other.name)
		}
		w.count("jobs that wait for their lost worker")
	}
}

func (w *world) checkFleetAtRest() {
	w.count("rests")
	for _, c := range w.clusters() {
		for _, stored := range all[*kueue.ClusterQueue](c.server) {
			c.checkStatus(stored, c.recount(every))
		}
	}
	for _, other := range w.workers {
		for _, obj := range other.copies() {
			w.checkWanted(other, obj)
		}
	}
	for _, j := range w.unfinished() {
		switch {
		case admitted(j.wl):
			w.checkRunsOnWorker(j)
		case j.started || j.says() == "":
			w.failf(silence, "%s, with %s", summary(j.Object), summary(j.wl))
		case holds(j.wl):
			w.checkNoWorkerHasRoom(j)
		}
	}
}

// checkWanted checks that a copy is that of a job which holds quota, and has not been admitted elsewhere.
func (w *world) checkWanted(on *worker, obj client.Object) {
	name := obj.GetName()
	job, isJob := obj.(*batchv1.Job)
	if isJob {
		name = job.Annotations[kueue.PrebuiltWorkloadAnnotation]
	}
	wl := get[*kueue.Workload](w.server, name)
	if !holds(wl) || deleted(obj) || (admitted(wl) || isJob) && ptr.Deref(wl.Status.ClusterName, "") != on.name {
		w.failf(leftover, "%s has %s, and the manager has %s", on.name, summary(obj), summary(wl))
	}
}

func (w *world) checkRunsOnWorker(j job) {
	on := w.worker(ptr.Deref(j.wl.Status.ClusterName, ""))
	if on == nil {
		w.failf(lostJob, "%s names no worker", summary(j.wl))
	}
	local, _ := j.Object.(*batchv1.Job)
	remote := get[*batchv1.Job](on.server, j.GetName())
	switch {
	case remote == nil || !isCopy(remote) || suspended(remote) || jobEnded(remote) || !j.started:
		w.failf(lostJob, "%s, with %s; %s has %s", summary(local), summary(j.wl), on.name, summary(remote))
	case local.Status.Active != remote.Status.Active || local.Status.Succeeded < remote.Status.Succeeded:
		w.failf(drift, "%s does not show what %s has: %s", summary(local), on.name, summary(remote))
	case w.held(j.wl).flavor != on.held(get[*kueue.Workload](on.server, j.wl.Name)).flavor:
		w.failf(unpaid, "%s runs in another flavor on %s", summary(j.wl), on.name)
	}
	w.count("jobs that run on a worker")
}

// checkNoWorkerHasRoom checks a job that has quota on the manager, and waits for a worker.
func (w *world) checkNoWorkerHasRoom(j job) {
	w.count("jobs that wait for a worker")
	held := w.held(j.wl)
	for _, other := range w.workers {
		q := other.queue(held.queue.name)
		if q == nil || !other.takes(q) || other.lookup("Job", j.GetName()) != nil || other.mustWait(j.wl, q) {
			continue
		}
		if held.cpus <= other.recount(every).free(q, held.flavor) {
			w.failf(stuck, "%s has room for %s, whose job says %q", other.name, summary(j.wl), j.says())
		}
	}
}
