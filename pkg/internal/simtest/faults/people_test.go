package faults

import (
	"cmp"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
)

const (
	userAnnotation    = "allot.dev/user"
	servingAnnotation = "allot.dev/serving-verified"
	turnEnded         = "allot.dev/TurnEnded"
	// timeSlice is many times quiet, so that the cluster comes to rest between turns.
	timeSlice = 30 * time.Minute
)

// hasPeople draws from a stream of its own, so that the other worlds stay as they would be without it.
func hasPeople(seed uint64) bool { return rand.New(rand.NewPCG(seed, 1)).Float64() < 0.4 }

// drawPeople gives jobs users, and each queue some of the policies that treat them fairly.
func (w *world) drawPeople() {
	w.people = []string{"a@example.com", "b, the second", "system:serviceaccounts:team"}
	cpuLimit := func() corev1.ResourceList { return corev1.ResourceList{corev1.ResourceCPU: cpus(1 + w.Int64N(6))} }
	for _, q := range w.queues {
		if w.chance(0.6) {
			q.users.FairShare = &allot.FairShare{}
		}
		if w.chance(0.5) {
			q.users.Limits = cpuLimit()
		}
		if w.chance(0.5) {
			q.timeSlice = &metav1.Duration{Duration: timeSlice}
		}
		if w.chance(0.35) {
			q.ageing = &allot.Ageing{Every: &metav1.Duration{Duration: oneOf(w, time.Minute, 5*time.Minute)}, By: 1, UpTo: 3}
		}

		override := allot.UserOverride{Name: oneOf(w, w.people...)}
		if w.chance(0.3) {
			override.Limits = cpuLimit()
		}
		if q.users.FairShare != nil && w.chance(0.4) {
			override.Weight = new(cpus(w.Int64N(4)))
		}
		q.users.Overrides = []allot.UserOverride{override}
	}
}

// sign says who submitted a job, and now and then that it serves, as the webhook would.
func (w *world) sign(job client.Object) {
	if len(w.people) == 0 {
		return
	}
	jobs.Annotate(job, userAnnotation, oneOf(w, w.people...))
	if w.chance(0.12) {
		jobs.Annotate(job, servingAnnotation, "true")
	}
}

// policy returns the queue's, or nil if it has none.
func (n *node) policy() *allot.QueuePolicy {
	spec := allot.QueuePolicySpec{Backfill: n.backfill, TimeSlice: n.timeSlice, Ageing: n.ageing}
	if n.users.Overrides != nil {
		spec.Users = &n.users
	} else if n.backfill == nil {
		return nil
	}
	return &allot.QueuePolicy{ObjectMeta: metav1.ObjectMeta{Name: n.name}, Spec: spec}
}

// reorders reports whether more than priority and age decide who is first in the queue.
func (n *node) reorders() bool {
	return n.users.FairShare != nil || n.ageing != nil || n.timeSlice != nil
}

func userOf(wl *kueue.Workload) string { return wl.Annotations[userAnnotation] }

// limitFor returns the CPUs that the Workload's user may hold in the queue.
func (n *node) limitFor(wl *kueue.Workload) int64 {
	limits := n.users.Limits
	for _, override := range n.users.Overrides {
		if override.Name == userOf(wl) && override.Limits != nil {
			limits = override.Limits
		}
	}
	if limits == nil {
		return unlimited
	}
	return limits.Cpu().Value()
}

// allowance returns how many more CPUs the Workload's user may take in the queue.
func (w *world) allowance(wl *kueue.Workload, q *node) int64 {
	left := q.limitFor(wl)
	for _, held := range w.recount(func(other *kueue.Workload) bool { return userOf(other) == userOf(wl) }) {
		if held.queue == q {
			left -= held.cpus
		}
	}
	return left
}

func changedAt(wl *kueue.Workload, condition string) time.Time {
	return meta.FindStatusCondition(wl.Status.Conditions, condition).LastTransitionTime.Time
}

func preemptedForTurn(wl *kueue.Workload) bool {
	return is(wl, kueue.WorkloadPreempted) &&
		meta.FindStatusCondition(wl.Status.Conditions, kueue.WorkloadPreempted).Reason == "TimeSlice"
}

// checkUser checks a new admission against its user's limit, and counts whom it has passed.
func (w *world) checkUser(wl, old *kueue.Workload) {
	if len(w.people) == 0 {
		return
	}
	q := w.held(wl).queue
	switch left := w.allowance(wl, q); {
	case userOf(wl) == "":
		w.failf(ignored, "%s has no user", summary(wl))
	case left < 0:
		w.failf(overLimit, "%s takes %q %d CPUs past %d", summary(wl), userOf(wl), -left, q.limitFor(wl))
	case left == 0:
		w.count("admissions up to a user's limit")
	}

	if preemptedForTurn(old) {
		w.count("admissions after a turn")
		if !is(wl, turnEnded) || !changedAt(wl, turnEnded).Equal(changedAt(old, kueue.WorkloadPreempted)) {
			w.failf(unfairTurn, "%s has forgotten when its turn ended", summary(wl))
		}
	}

	for _, other := range all[*kueue.Workload](w.server) {
		if !w.couldHaveStarted(other, wl) {
			continue
		}
		older := other.CreationTimestamp.Before(&wl.CreationTimestamp)
		if q.users.FairShare != nil && *other.Spec.Priority == *wl.Spec.Priority && older && userOf(other) != userOf(wl) {
			w.count("admissions ahead of another user's older job")
		}
		if q.ageing != nil && *other.Spec.Priority > *wl.Spec.Priority {
			w.count("admissions ahead of a higher priority, with ageing")
		}
	}
}

// couldHaveStarted reports whether a Workload has been waiting for no more quota than another has just got.
func (w *world) couldHaveStarted(wl, instead *kueue.Workload) bool {
	held := w.held(instead)
	unreserved := meta.FindStatusCondition(wl.Status.Conditions, kueue.WorkloadQuotaReserved)
	return unreserved != nil && strings.HasPrefix(unreserved.Message, waiting) && !is(wl, kueue.WorkloadEvicted) &&
		!is(wl, kueue.WorkloadFinished) && wl.Spec.QueueName == instead.Spec.QueueName &&
		least(wl) <= min(held.cpus, w.allowance(wl, held.queue))
}

var preemptorName = regexp.MustCompile(`^preempted by \w+ (\S+) in ClusterQueue (\w+),`)

// checkTurn checks the victim of a time slice.
func (w *world) checkTurn(victim *kueue.Workload) {
	q := w.held(victim).queue
	message := meta.FindStatusCondition(victim.Status.Conditions, kueue.WorkloadPreempted).Message
	named := preemptorName.FindStringSubmatch(message)
	switch {
	case q.timeSlice == nil || named[2] != q.name:
		w.failf(unfairTurn, "%s is %s, without time slices between the two", summary(victim), message)
	case victim.Annotations[servingAnnotation] != "":
		w.failf(unfairTurn, "%s serves, and is %s", summary(victim), message)
	case !admitted(victim) || w.now.Sub(changedAt(victim, kueue.WorkloadAdmitted)) < timeSlice-vagueness:
		w.failf(unfairTurn, "%s has not run for a slice, and is %s", summary(victim), message)
	case w.repriced: // the manager may not have heard of that yet
		return
	}

	for _, wl := range all[*kueue.Workload](w.server) {
		owner := cmp.Or(metav1.GetControllerOfNoCopy(wl), &metav1.OwnerReference{Name: wl.Name})
		if owner.Name != named[1] || is(wl, kueue.WorkloadFinished) {
			continue
		}
		w.count("turns judged by priority")
		if *wl.Spec.Priority != *victim.Spec.Priority {
			w.failf(unfairTurn, "%s gives way to %s, of another priority", summary(victim), summary(wl))
		}
	}
}

// checkLimited checks that a waiting job names its user's limit if, and only if, that is in its way.
// It reports whether it is.
func (w *world) checkLimited(j job, q *node) bool {
	over, says := least(j.wl) > w.allowance(j.wl, q), strings.Contains(j.says(), "(UserLimitReached)")
	if over != says && !w.orphans() && !marked(j, banned) {
		w.failf(silence, "%s says %q, and its user may take %d more CPUs", j.GetName(), j.says(), w.allowance(j.wl, q))
	}
	if over {
		w.count("jobs that wait at a user's limit")
	}
	return over
}

// tryCrowd has people wait for one queue, and then lets jobs end and slices run out while things fail.
func (w *world) tryCrowd() {
	if len(w.people) == 0 {
		return
	}
	q := oneOf(w, w.queues...)
	for range 2 {
		for range 3 + w.IntN(3) {
			w.submitSmall(w.nextName(), q.name, oneOf(w, priorities[0], priorities[0], priorities[1]))
			w.pass(30)
		}
		w.rest()
	}

	for range 2 {
		w.awaitTurn()
		w.drawWeather()
		for range 3 {
			w.pass(60)
			if w.chance(0.4) {
				w.endPod()
			}
		}
		w.rest()
	}
}

// awaitTurn lets time pass, without faults, until the next slice is about to end.
func (w *world) awaitTurn() {
	var ends []time.Time
	for _, wl := range all[*kueue.Workload](w.server) {
		if !admitted(wl) || w.held(wl).queue.timeSlice == nil {
			continue
		}
		if end := changedAt(wl, kueue.WorkloadAdmitted).Add(timeSlice - w.leader.skew - time.Second); end.After(w.now) {
			ends = append(ends, end)
		}
	}
	if len(ends) == 0 {
		return
	}

	until := slices.MinFunc(ends, time.Time.Compare)
	for w.now.Before(until) {
		if w.step() {
			continue
		}
		if alarm := w.leader.alarm; alarm.After(w.now) && alarm.Before(until) {
			w.now = alarm
		} else {
			w.now = until
		}
	}
}
