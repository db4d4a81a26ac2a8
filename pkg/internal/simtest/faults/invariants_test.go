package faults

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
)

// rule is what a failure breaks. The numbers are those of site/architecture.md.
type rule string

const (
	overAdmission rule = "invariant 1, over-admission"
	overfilled    rule = "invariant 1, a node is overfilled"
	overLimit     rule = "invariant 1, a user is past a limit"
	unfairTurn    rule = "invariant 8, a time slice is not kept"
	bookingBroken rule = "invariant 8, a booking is delayed"
	drift         rule = "invariant 1, usage differs from a recount"
	unpaid        rule = "invariant 2, running without quota"
	stuck         rule = "invariant 3, a job that fits is left waiting"
	unrest        rule = "invariant 4, no rest"
	needless      rule = "invariant 4, a needless eviction"
	claimBroken   rule = "invariant 4, claimed quota goes to another"
	withinQuota   rule = "invariant 5, a victim within its quota"
	harm          rule = "invariant 6, harm"
	silence       rule = "invariant 7, a missing or wrong reason"
	ignored       rule = "invariant 8, a field is ignored"
	leak          rule = "a leak"
)

type violation struct {
	rule rule
	text string
}

func (v *violation) Error() string { return string(v.rule) + ": " + v.text }

func (w *world) failf(broken rule, format string, args ...any) {
	panic(&violation{broken, fmt.Sprintf(format, args...)})
}

// checkChange checks what must hold after every write, whoever made it.
func (w *world) checkChange(c change) {
	switch obj := c.subject().(type) {
	case *kueue.Workload:
		old, _ := c.old.(*kueue.Workload)
		wl, _ := c.new.(*kueue.Workload)
		w.noteDemand()
		if old != nil && wl != nil && *old.Spec.Priority != *wl.Spec.Priority {
			w.repriced = true
		}
		if w.trial != nil && is(wl, kueue.WorkloadEvicted) && !is(old, kueue.WorkloadEvicted) && !is(wl, kueue.WorkloadPreempted) {
			w.trial.over = true // time has run out for some job, which is an outside event too
		}
		if holds(wl) && holds(old) && !maps.Equal(placement(wl), placement(old)) {
			w.count("replaced nodes")
			w.checkPlacement(wl)
		}
		switch {
		case holds(wl) && (!holds(old) || w.held(wl).cpus > w.held(old).cpus):
			w.checkAdmission(wl)
			w.checkUser(wl, old)
		case holds(wl) && is(wl, kueue.WorkloadPreempted) && !is(old, kueue.WorkloadPreempted):
			w.checkPreemption(wl)
		}
		if holds(wl) && is(wl, kueue.WorkloadAdmitted) && !is(old, kueue.WorkloadAdmitted) &&
			slices.ContainsFunc(wl.Status.AdmissionChecks, func(c kueue.AdmissionCheckState) bool { return c.State != kueue.CheckStateReady }) {
			w.failf(ignored, "%s has not passed its check", summary(wl))
		}
		if holds(old) {
			w.freed = w.freed || !holds(wl)
			w.checkPaid(chainOf(obj))
		}
	case *batchv1.Job:
		w.checkPaid(startedUnder(obj.Spec.Template.Annotations))
	case *corev1.Pod:
		w.checkPaid(startedUnder(obj.Annotations))
		if c.new != nil {
			w.checkSeated(obj)
		}
	case *kueue.ClusterQueue:
		for _, held := range w.recount(every) {
			if c.new == nil && held.queue.name == obj.Name {
				w.failf(drift, "ClusterQueue %s is gone while quota is held in it", obj.Name)
			}
		}
	}
}

func (w *world) checkAdmission(wl *kueue.Workload) {
	w.count("admissions")
	held, others := w.held(wl), func(other *kueue.Workload) bool { return other != wl }
	if n := w.recount(others).exceeded(held); n != nil {
		w.failf(overAdmission, "%s takes %s past what it may use", summary(wl), n.name)
	}
	if w.recount(every).used(held.queue, held.flavor) > held.queue.high[held.flavor] {
		w.count("admissions that borrow")
	}
	if pods, size := paidFor(wl); pods > 0 && size != cpuOf(&wl.Spec.PodSets[0].Template.Spec) || held.queue.name != string(wl.Spec.QueueName) {
		w.failf(overAdmission, "%s is not charged what it asks for", summary(wl))
	}
	w.checkPlacement(wl)
	w.checkGrowth(wl)
	if w.trial != nil && !w.trial.over {
		w.checkBookingKept(wl)
		w.checkClaimKept(wl)
	}
}

// checkPaid checks the Job and the pods that run under the named chain of Workloads; with no name, that none runs under none.
func (w *world) checkPaid(name string) {
	wl := w.cover(name)
	for _, job := range all[*batchv1.Job](w.server) {
		if startedUnder(job.Spec.Template.Annotations) == name && !suspended(job) && !admitted(wl) && !jobEnded(job) && !deleted(job) && !marked(job, unmanaged) && !dispatched(job) {
			w.failf(unpaid, "Job %s is not suspended, with %s", job.Name, summary(wl))
		}
	}
	var count int64
	for _, pod := range all[*corev1.Pod](w.server) {
		if startedUnder(pod.Annotations) != name || !w.holdsNode(pod) || marked(pod, unmanaged) {
			continue
		}
		if !admitted(wl) {
			w.failf(unpaid, "pod %s holds a node, with %s", pod.Name, summary(wl))
		}
		// A manager shrinks an elastic Job's copy and that of its Workload together. The surplus pods are charged as seen.
		if !isCopy(wl) || !elastic(wl) {
			count++
		}
		if pods, size := paidFor(wl); count > pods || cpuOf(&pod.Spec) > size || pod.Spec.NodeSelector[flavorLabel] != flavors[w.held(wl).flavor] {
			w.failf(unpaid, "pod %s, number %d, with %d CPUs on %v, is not covered by %s", pod.Name, count, cpuOf(&pod.Spec), pod.Spec.NodeSelector, summary(wl))
		}
	}
}

// holdsNode goes by the leader's clock where that is ahead, as the leader has no other.
func (w *world) holdsNode(pod *corev1.Pod) bool {
	return !gated(pod) && !ended(pod) && (!deleted(pod) || pod.DeletionTimestamp.After(w.now) && pod.DeletionTimestamp.After(w.latest))
}

func (w *world) noteDemand() {
	workloads := all[*kueue.Workload](w.server)
	for _, q := range w.queues {
		var asked int64
		for _, wl := range workloads {
			if podSet := &wl.Spec.PodSets[0]; string(wl.Spec.QueueName) == q.name && !is(wl, kueue.WorkloadFinished) {
				asked += int64(podSet.Count) * cpuOf(&podSet.Template.Spec)
			}
		}
		q.asked = max(q.asked, asked)
	}
}

// trial follows one arrival in a cluster at rest. It is over at the first sign that another job has a plan too.
type trial struct {
	job     client.Object
	victims int
	over    bool
	since   time.Time
	// booking is that of the job's queue when it arrived, or nil.
	booking *booking
}

// claimant returns the Workload of the trial's job, if it has the only claim.
func (w *world) claimant() (claimant *kueue.Workload) {
	for _, wl := range all[*kueue.Workload](w.server) {
		if is(wl, claimCondition) {
			claimant, w.trial.over = wl, w.trial.over || !ownedBy(wl, w.trial.job)
		}
	}
	if w.trial.over {
		return nil
	}
	return claimant
}

func (w *world) checkPreemption(victim *kueue.Workload) {
	preempted, held := meta.FindStatusCondition(victim.Status.Conditions, kueue.WorkloadPreempted), w.held(victim)
	w.count("preemptions " + preempted.Reason)
	if preemptedForTurn(victim) {
		w.checkTurn(victim)
	}
	foreign := !strings.Contains(preempted.Message, " in ClusterQueue "+held.queue.name+",")
	if foreign && held.queue.asked <= held.queue.low[held.flavor] {
		w.failf(withinQuota, "%s is %s", summary(victim), preempted.Message)
	}
	if w.trial == nil {
		return
	}
	claimant := w.claimant()
	if w.trial.over {
		return
	} else if claimant == nil {
		w.failf(needless, "%s is %s, and no claim is stored", summary(victim), preempted.Message)
	}
	w.trial.victims++
	w.count("victims judged exactly")
	claim, spared := w.claimed(claimant), append(w.recount(staying), held)
	// One that reclaims may have to end up within its own quota, or that of its cohort.
	home := claim.queue.parent != nil && len(w.options.Scheduling.FairSharing) == 0 && spared.used(claim.queue, claim.flavor)+claim.cpus > claim.queue.high[claim.flavor]
	room := claim.cpus <= spared.free(claim.queue, claim.flavor) && w.hasRoom(spared, claimant, claim.flavor, claim.cpus)
	if claim.flavor != held.flavor || room && !home {
		w.failf(needless, "%s has no need to evict %s", summary(claimant), summary(victim))
	}
	if foreign && w.recount(every).used(held.queue, held.flavor) <= held.queue.low[held.flavor] {
		w.failf(withinQuota, "%s is %s", summary(victim), preempted.Message)
	}
}

// checkClaimKept checks that an admission leaves room for the trial's claim, unless it has a right to it.
func (w *world) checkClaimKept(wl *kueue.Workload) {
	claimant := w.claimant()
	if claimant == nil {
		w.trial.over = true
		return
	}
	claim, held := w.claimed(claimant), w.held(wl)
	borrowed := w.recount(every).used(claim.queue, claim.flavor)+claim.cpus > claim.queue.low[claim.flavor]
	if held.queue == claim.queue && *wl.Spec.Priority >= *claimant.Spec.Priority ||
		held.queue != claim.queue && borrowed && held.queue.spec.Preemption.ReclaimWithinCohort != kueue.PreemptionPolicyNever {
		w.trial.over = true
		return
	}
	w.count("admissions beside a claim")
	without := w.recount(func(other *kueue.Workload) bool { return other != wl && staying(other) })
	if without.exceeded(claim) == nil && w.recount(staying).exceeded(claim) != nil {
		w.failf(claimBroken, "%s takes what is kept for %s", summary(wl), summary(claimant))
	}
}

// checkTrial checks that victims did not go for a job that then could not start.
func (w *world) checkTrial() {
	if w.trial.victims > 0 && !w.trial.over {
		w.failf(needless, "%d were evicted for %s, which never started", w.trial.victims, w.trial.job.GetName())
	}
}
