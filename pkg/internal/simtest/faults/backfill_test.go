package faults

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	kueue "allot.dev/allot/apis/kueue/v1beta2"
)

const (
	expressLimit = 10 * time.Minute
	// vagueness is how far the manager's idea of a time can be from ours, when a new leader has another clock.
	vagueness = 2*maxSkew + 2*time.Second
)

// never is later than any time limit ends.
var never = time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC)

// drawBackfill has most queues backfill. Most of those evict nobody, so that their bookings can be judged exactly.
func (w *world) drawBackfill() {
	w.limits = []time.Duration{0, 3 * time.Minute, expressLimit, time.Hour, time.Hour, 4 * time.Hour, 4 * time.Hour}
	for i, q := range w.queues {
		if i > 0 && w.chance(0.3) {
			continue
		}
		q.backfill = &allot.Backfill{}
		if w.chance(0.25) {
			q.backfill.ExpressLimit = &metav1.Duration{Duration: expressLimit}
		}
		if w.chance(0.75) {
			q.spec.Preemption = &kueue.ClusterQueuePreemption{
				WithinClusterQueue: kueue.PreemptionPolicyNever, ReclaimWithinCohort: kueue.PreemptionPolicyNever,
			}
		}
	}
}

// labelsFor returns those of a new job, with a time limit where there are any.
func (w *world) labelsFor(queue, class string) map[string]string {
	labels := map[string]string{kueue.QueueLabel: queue, kueue.WorkloadPriorityClassLabel: class}
	if limit := oneOf(w, w.limits...); limit > 0 {
		labels[kueue.MaxExecTimeSecondsLabel] = strconv.Itoa(int(limit.Seconds()))
	}
	return labels
}

// endFrom returns when a Workload's time is up if it starts then.
func endFrom(wl *kueue.Workload, start time.Time) time.Time {
	if wl.Spec.MaximumExecutionTimeSeconds == nil {
		return never
	}
	left := *wl.Spec.MaximumExecutionTimeSeconds - ptr.Deref(wl.Status.AccumulatedPastExecutionTimeSeconds, 0)
	return start.Add(time.Duration(left) * time.Second)
}

// end returns when the time of a Workload that holds quota is up.
func end(wl *kueue.Workload) time.Time {
	if !admitted(wl) {
		return never
	}
	return endFrom(wl, meta.FindStatusCondition(wl.Status.Conditions, kueue.WorkloadAdmitted).LastTransitionTime.Time)
}

// earliest returns when time limits make room for a Workload, without counting grace periods.
func (w *world) earliest(wl *kueue.Workload, q *node) time.Time {
	ends := []time.Time{w.leader.now()}
	for _, other := range all[*kueue.Workload](w.server) {
		if holds(other) {
			ends = append(ends, end(other))
		}
	}
	slices.SortFunc(ends, time.Time.Compare)
	for _, at := range ends {
		if w.fits(w.recount(func(other *kueue.Workload) bool { return end(other).After(at) }), q, wl) {
			return at
		}
	}
	return never
}

func saysBooked(j job) bool {
	return strings.HasPrefix(j.says(), "Waiting (Booked)") || strings.HasPrefix(j.says(), "Waiting (SavingUp)")
}

// booking is a queue's promise, as worked out here from stored objects at rest.
type booking struct {
	owner *kueue.Workload
	queue *node
	at    time.Time
}

// plainBooking returns a queue's booking if it has just one, and only time limits decide it. Otherwise it returns nil.
func (w *world) plainBooking(q *node) *booking {
	policy := q.spec.Preemption
	if q.backfill == nil || q.reorders() || q.spec.AdmissionChecksStrategy != nil || w.orphans() ||
		policy.WithinClusterQueue != kueue.PreemptionPolicyNever || policy.ReclaimWithinCohort != kueue.PreemptionPolicyNever {
		return nil
	}
	// A banned job of any queue takes quota for a moment at each attempt, and no stored object shows how that moves a booking.
	booked := slices.DeleteFunc(w.unfinished(), func(j job) bool {
		return !marked(j, banned) && (j.GetLabels()[kueue.QueueLabel] != q.name || !saysBooked(j))
	})
	if len(booked) != 1 || booked[0].started || marked(booked[0], banned) {
		return nil
	}
	return &booking{booked[0].wl, q, w.earliest(booked[0].wl, q)}
}

// tryGaps fills a queue that backfills until a job is booked, and then offers it small jobs, one at a time.
func (w *world) tryGaps() {
	q := oneOf(w, w.queues...)
	if q.backfill == nil {
		return
	}
	for i := 0; i < 3 && w.plainBooking(q) == nil; i++ {
		w.tryOneArrival(q, priorities[1], w.submitAs)
	}
	for i := 0; i < 3 && w.plainBooking(q) != nil; i++ {
		w.count("arrivals behind a booking")
		w.tryOneArrival(q, priorities[0], w.submitSmall)
	}
}

func (w *world) submitSmall(name, queue, class string) client.Object {
	job := w.drawJob(name, w.labelsFor(queue, class))
	job.Spec.Parallelism, job.Spec.Template.Spec.Containers = new(int32(1)), template(1).Spec.Containers
	delete(job.Annotations, kueue.JobMinParallelismAnnotation)
	return w.create(job)
}

// checkBookingKept checks that the trial's job, which has just been admitted, puts off no booking that it must respect.
func (w *world) checkBookingKept(wl *kueue.Workload) {
	b := w.trial.booking
	if b == nil || !ownedBy(wl, w.trial.job) || *wl.Spec.Priority > *b.owner.Spec.Priority {
		return
	}
	limit := time.Duration(ptr.Deref(wl.Spec.MaximumExecutionTimeSeconds, 0)) * time.Second
	if b.queue.backfill.ExpressLimit != nil && limit > 0 && limit <= expressLimit {
		return
	}
	w.count("admissions beside a booking")
	late := w.earliest(b.owner, b.queue).After(b.at.Add(w.now.Sub(w.trial.since) + vagueness))
	unsaved := b.at.Equal(never) && w.flavors == 1 && !w.places(0)
	if late || unsaved {
		w.failf(bookingBroken, "%s delays %s, which would have fitted at %s", summary(wl), summary(b.owner), b.at)
	}
}

// fillsGap reports whether a waiting Workload would surely be gone before its queue's booking needs the quota.
func (w *world) fillsGap(wl *kueue.Workload, q *node) bool {
	b := w.plainBooking(q)
	return b != nil && b.owner != wl && q.backfill.ExpressLimit == nil && b.at.Before(never) &&
		endFrom(wl, w.leader.now()).Add(vagueness).Before(b.at)
}

// checkBooked checks that a queue in which jobs wait has booked for one of the first.
func (w *world) checkBooked(q *node, unfinished []job) {
	waiters := slices.DeleteFunc(slices.Clone(unfinished), func(j job) bool {
		return j.GetLabels()[kueue.QueueLabel] != q.name || j.started && j.next == nil
	})
	plain := func(j job) bool { return strings.HasPrefix(j.says(), "Waiting (InsufficientQuota)") }
	special := func(j job) bool {
		return saysBooked(j) || marked(j, banned) || strings.Contains(j.says(), "(BookedForOthers)")
	}
	switch {
	case q.backfill == nil:
	case slices.ContainsFunc(waiters, saysBooked):
		w.count("bookings")
	case slices.ContainsFunc(waiters, plain) && !slices.ContainsFunc(waiters, special) && !w.orphans():
		w.failf(ignored, "jobs wait in %s, and none is booked: %s", q.name, summary(waiters[0].Object))
	}
}
