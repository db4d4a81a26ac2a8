package faults

import (
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
)

// roundsQuiet is longer than the five minutes after which more workers are nominated, or another may preempt.
const roundsQuiet = 5*time.Minute + quiet

// liveWithWorkers is the story of every seed with several clusters.
func (w *world) liveWithWorkers() {
	w.installWorkers()
	w.install()
	if w.leader = w.newReplica(); w.chance(0.25) {
		w.follower = w.newReplica()
	}
	w.leader.lead()
	for range 3 + w.IntN(3) {
		w.submitToFleet()
	}
	w.stormFleet(2 + w.IntN(10))
	w.restFleet()
	if w.chance(0.5) {
		w.tryLoss(oneOf(w, w.workers...))
	}
	w.stormFleet(w.IntN(10))
	w.restFleet()
	w.drainFleet()
}

func (w *world) submitToFleet() {
	name := w.nextName()
	if w.chance(0.4) {
		name += "-" + atMostOnce
	}
	w.submitAs(name, oneOf(w, w.queues...).name, oneOf(w, priorities...))
}

// stormFleet has users and administrators act in every cluster, while things fail in each and between them.
func (w *world) stormFleet(acts int) {
	for _, c := range w.clusters() {
		c.drawWeather()
	}
	for range acts {
		other := oneOf(w, w.workers...)
		link := func() { w.cutLink(other) }
		if other.cut() {
			link = func() { w.restoreLink(other) }
		}
		oneOf(w,
			w.submitToFleet, w.submitToFleet, w.submitToFleet, w.editJob, w.remove, w.toggleWorkload, w.editQueue, w.resize,
			other.endPod, other.endPod, other.endPod, other.submitOwn, other.editQueue, other.removeCopy,
			link, link, func() { w.rotateToken(other) },
		)()
		w.pass(w.IntN(150))
	}
}

// submitOwn submits a job of the worker's own users. It may preempt a copy, or have the name of one that is to come.
func (w *worker) submitOwn() {
	if name := w.nextName(); w.lookup("Job", name) == nil {
		w.submitAs(name, oneOf(w.world, w.queues...).name, oneOf(w.world, priorities...))
	}
}

// removeCopy is an administrator's deletion of a Job or Workload that the manager has made.
func (w *worker) removeCopy() {
	obj := oneOf(w.world, w.copies()...)
	if obj == nil || deleted(obj) {
		return
	}
	w.count("deleted copies")
	w.delete(obj)
	// With the copy goes the only record of how the job has ended.
	for _, r := range w.home.runs {
		r.forgotten = r.forgotten || r.job == obj.GetName() || r.workload == obj.GetName()
	}
}

func (w *worker) copies() []client.Object {
	objects := slices.Concat(w.collection("Job").objects, w.collection("Workload").objects)
	return slices.DeleteFunc(objects, func(obj client.Object) bool { return !isCopy(obj) })
}

// tryLoss cuts a worker off for longer than the manager waits for it, while its pods go on and some end.
func (w *world) tryLoss(other *worker) {
	w.count("lost workers")
	w.cutLink(other)
	for range 4 {
		w.settle(lostTimeout / 2)
		oneOf(w, other.endPod, w.submitToFleet, w.remove, w.crash)()
	}
	w.settle(roundsQuiet)
	w.checkGivenUp(other)
}

func (w *world) restFleet() {
	for _, other := range w.workers {
		w.restoreLink(other)
	}
	w.settle(roundsQuiet)
	for _, c := range w.clusters() {
		c.noteRest()
	}
	w.checkFleetAtRest()
	for _, r := range w.runs {
		r.excused = r.excused || r.endedOn != nil && r.endedOn.lost
	}
	for _, other := range w.workers {
		other.lost = false
	}
}

// drainFleet gives every queue room for all jobs and lets every pod succeed. Then each job must have ended.
func (w *world) drainFleet() {
	for range 2 { // a queue may have been on its way out until the jobs in it had ended
		for _, c := range w.clusters() {
			c.openUp()
		}
		w.finishPods()
	}
	w.restFleet()
	for _, job := range all[*batchv1.Job](w.server) {
		if !jobEnded(job) {
			w.failf(lostJob, "%s has not ended, in clusters with room for it", summary(job))
		}
	}
	for _, wl := range all[*kueue.Workload](w.server) {
		if !is(wl, kueue.WorkloadFinished) || len(wl.Finalizers) > 0 {
			w.failf(leak, "every job has ended, but there is %s", summary(wl))
		}
	}
}

// openUp undoes all that keeps jobs from running in one cluster.
func (w *world) openUp() {
	for _, q := range w.queues {
		q.spec.StopPolicy = nil
		q.nominal = amounts{100, 100}
		w.apply(q)
	}
	for _, wl := range all[*kueue.Workload](w.server) {
		if !isCopy(wl) {
			edit(w, wl, func(next *kueue.Workload) { next.Spec.Active = new(true) })
		}
	}
	for _, job := range all[*batchv1.Job](w.server) {
		if w.home != nil && !isCopy(job) { // its name may be needed
			w.delete(job)
		}
	}
}

// finishPods lets the pods on the workers succeed until no more start.
func (w *world) finishPods() {
	for range 20 * w.submitted {
		w.settle(5 * time.Second)
		if !slices.ContainsFunc(w.workers, (*worker).busy) {
			w.settle(roundsQuiet)
		}
		if !slices.ContainsFunc(w.workers, (*worker).busy) {
			return
		}
		for _, other := range w.workers {
			for _, pod := range other.running() {
				other.setPhase(pod, corev1.PodSucceeded)
			}
		}
	}
	w.failf(stuck, "the jobs never end")
}

func (w *worker) busy() bool { return len(w.running()) > 0 }
