package faults

import (
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
)

const (
	waiting   = "Waiting"
	blocked   = "Blocked"
	neverFits = "NeverFits"
)

// job is a managed Job or plain pod, with its Workload or nil.
type job struct {
	client.Object
	// next asks for a running elastic Job's larger size.
	wl, next *kueue.Workload
	started  bool
}

func (j job) says() string { return j.GetAnnotations()["allot.dev/status"] }

func (w *world) unfinished() (list []job) {
	for _, j := range all[*batchv1.Job](w.server) {
		if !jobEnded(j) && !marked(j, unmanaged) {
			list = append(list, job{Object: j, started: !suspended(j)})
		}
	}
	for _, pod := range all[*corev1.Pod](w.server) {
		if !ended(pod) && pod.Labels[kueue.QueueLabel] != "" {
			list = append(list, job{Object: pod, started: !gated(pod) || awaitsPlace(pod)})
		}
	}
	for _, wl := range all[*kueue.Workload](w.server) {
		for i := range list {
			switch j := &list[i]; {
			case !ownedBy(wl, j) && j.GetLabels()[kueue.PodGroupNameLabel] != wl.Name:
			case w.predecessor(wl) != nil && !is(wl, kueue.WorkloadFinished):
				j.next = wl
			case j.wl == nil || !is(wl, kueue.WorkloadFinished):
				j.wl = wl
			}
		}
	}
	return list
}

// verdict returns what a job that does not run should say.
func (w *world) verdict(j job) string {
	labels := j.GetLabels()
	q := w.queue(labels[kueue.QueueLabel])
	switch {
	case !slices.Contains(priorities, labels[kueue.WorkloadPriorityClassLabel]):
		return blocked
	case j.wl == nil:
		w.failf(stuck, "%s has no Workload: %q", j.GetName(), j.says())
	case q == nil || !w.takes(q) || !*j.wl.Spec.Active:
		return blocked
	case !w.fits(nil, q, j.wl) || least(j.wl) > q.limitFor(j.wl):
		return neverFits
	case marked(j, banned):
		return blocked
	}
	return waiting
}

// takes reports whether a queue admits jobs.
func (w *world) takes(q *node) bool {
	stored := get[*kueue.ClusterQueue](w.server, q.name)
	return stored != nil && !deleted(stored) && q.spec.StopPolicy == nil && w.lookup("LocalQueue", q.name) != nil
}

// checkRest checks what must hold once the manager has caught up and has nothing more to do.
func (w *world) checkRest() {
	w.count("rests")
	held, unfinished := w.recount(every), w.unfinished()
	for _, j := range unfinished {
		if j.started {
			w.checkRunning(j)
		} else {
			w.checkWaiting(j, held)
		}
	}
	for _, q := range w.queues {
		w.checkBooked(q, unfinished)
	}
	for _, wl := range all[*kueue.Workload](w.server) {
		runs := slices.ContainsFunc(w.running(), func(pod *corev1.Pod) bool { return startedUnder(pod.Annotations) == chainOf(wl) })
		if (!runs || w.predecessor(wl) != nil) && holds(wl) || !runs && deleted(wl) || is(wl, claimCondition) && !w.orphans() {
			w.failf(leak, "at rest there is %s", summary(wl))
		}
	}
	for _, stored := range all[*kueue.ClusterQueue](w.server) {
		w.checkStatus(stored, held)
	}
	if w.chance(0.3) && !w.orphans() {
		w.checkFromScratch()
	}
}

// orphans reports whether pods outlive their Job. Their quota is on its way back, and may be claimed meanwhile.
func (w *world) orphans() bool {
	return slices.ContainsFunc(all[*kueue.Workload](w.server), func(wl *kueue.Workload) bool { return holds(wl) && len(wl.OwnerReferences) == 0 })
}

func (w *world) checkRunning(j job) {
	stop := ptr.Deref(w.held(j.wl).queue.spec.StopPolicy, kueue.None)
	if !*j.wl.Spec.Active || deleted(j.wl) || !staying(j.wl) || stop == kueue.HoldAndDrain {
		w.failf(ignored, "%s runs on, with %s in a queue whose stop policy is %s", j.GetName(), summary(j.wl), stop)
	}
	if j.says() != "" && j.next == nil {
		w.failf(silence, "%s runs, and says %q", j.GetName(), j.says())
	}
	if w.leader.now().After(end(j.wl).Add(vagueness)) {
		w.failf(ignored, "%s runs past its time limit, with %s", j.GetName(), summary(j.wl))
	}
	w.checkAllSeated(j.wl)
	if elastic(j) {
		w.checkSize(j)
	}
}

func (w *world) checkWaiting(j job, held ledger) {
	verdict := w.verdict(j)
	// A banned job shows as blocked only while it has its turn.
	if said, _, _ := strings.Cut(j.says(), " "); said != verdict && (!marked(j, banned) || said == "") {
		w.failf(silence, "%s says %q, and not %s, with %s", j.GetName(), j.says(), verdict, summary(j.wl))
	}
	if verdict != waiting {
		return
	}
	labels := j.GetLabels()
	q := w.queue(labels[kueue.QueueLabel])
	if string(j.wl.Spec.QueueName) != q.name || priorities[*j.wl.Spec.Priority] != labels[kueue.WorkloadPriorityClassLabel] {
		w.failf(ignored, "%s has the labels %v, and %s", j.GetName(), labels, summary(j.wl))
	}
	if batch, ok := j.Object.(*batchv1.Job); ok && cpuOf(&batch.Spec.Template.Spec) != cpuOf(&j.wl.Spec.PodSets[0].Template.Spec) {
		w.failf(ignored, "%s has other requests than %s", j.GetName(), summary(j.wl))
	}
	if !w.checkLimited(j, q) && !w.mustWait(j.wl, q) && w.fits(held, q, j.wl) {
		w.failf(stuck, "%s says %q, with %s", j.GetName(), j.says(), summary(j.wl))
	}
}

// mustWait reports whether a Workload may be kept waiting although it fits. The first in a queue that is strict or
// backfills keeps quota from later jobs, and its own queue's from borrowers.
func (w *world) mustWait(wl *kueue.Workload, q *node) bool {
	return w.orphans() || slices.ContainsFunc(all[*kueue.Workload](w.server), func(other *kueue.Workload) bool {
		theirs := w.queue(string(other.Spec.QueueName))
		switch {
		case other == wl || holds(other) || is(other, kueue.WorkloadFinished) || !*other.Spec.Active || theirs == nil:
			return false
		case theirs.backfill == nil && theirs.spec.QueueingStrategy != kueue.StrictFIFO:
			return false
		case w.predecessor(other) == nil && least(other) > w.allowance(other, theirs): // which blocks nobody
			return false
		}
		mayBeAhead := *other.Spec.Priority >= *wl.Spec.Priority || q.ageing != nil
		return theirs != q || mayBeAhead && !w.fillsGap(wl, q)
	})
}

func (w *world) checkStatus(stored *kueue.ClusterQueue, held ledger) {
	q := w.queue(stored.Name)
	var reserving int32
	var reported, counted amounts
	for _, c := range held {
		if c.queue == q {
			reserving++
			counted[c.flavor] += c.cpus
		}
	}
	for _, usage := range stored.Status.FlavorsReservation {
		reported[slices.Index(flavors[:], string(usage.Name))] = usage.Resources[0].Total.Value()
	}
	if reported != counted || stored.Status.ReservingWorkloads != reserving {
		w.failf(drift, "%s reports %v for %d Workloads, and holds %v for %d", q.name, reported, stored.Status.ReservingWorkloads, counted, reserving)
	}
	if deleted(stored) && reserving == 0 {
		w.failf(leak, "ClusterQueue %s is deleted and empty, and still there", q.name)
	}
}

// checkFromScratch shows the cluster to a manager that has no past, and sends none of its writes.
func (w *world) checkFromScratch() {
	trace := w.trace
	w.trace = nil
	r := w.newReplica()
	for r.lead(); !r.Loop.Deciding() || r.due(); r.turn() {
		for _, s := range r.streams {
			for s.pending() {
				r.flow(s)
			}
		}
	}
	w.trace = trace
	for _, c := range r.calls {
		wl, ok := c.request.New.(*kueue.Workload)
		if !ok || !holds(wl) || marked(wl, banned) || holds(get[*kueue.Workload](w.server, wl.Name)) {
			continue
		}
		// A restart forgets whose job has come due under fair share. With backfill, another job may then be the booked one.
		if q := w.held(wl).queue; q.backfill == nil || q.users.FairShare == nil {
			w.failf(stuck, "a manager that starts afresh makes it %s", summary(wl))
		}
	}
}
