package faults

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
)

// live is the story of every seed.
func (w *world) live() {
	w.install()
	if w.leader = w.newReplica(); w.chance(0.25) {
		w.follower = w.newReplica()
	}
	w.leader.lead()
	for range 3 + w.IntN(3) {
		w.submit()
	}
	w.storm(2 + w.IntN(16))
	w.rest()
	for range 1 + w.IntN(2) {
		w.tryOneArrival(oneOf(w, w.queues...), oneOf(w, priorities[1:]...), w.submitAs)
	}
	w.tryGaps()
	w.tryGrowth()
	w.tryCrowd()
	w.storm(w.IntN(8))
	w.mend()
	w.drain()
	w.uninstall()
}

// storm has users act while things fail.
func (w *world) storm(acts int) {
	w.drawWeather()
	for range acts {
		w.act()
		w.pass(w.IntN(50))
	}
}

func (w *world) rest() {
	if w.stubborn != "" {
		w.settle(gracePeriod*time.Second + time.Second)
		for _, pod := range all[*corev1.Pod](w.server) {
			w.notice(change{old: pod, new: pod})
		}
		w.stubborn = ""
	}
	w.settle(quiet)
	w.noteRest()
	w.checkRest()
}

// noteRest forgets the changes that excused the manager, which has now heard of them all.
func (w *world) noteRest() {
	for _, q := range w.queues {
		if q.low, q.asked = q.nominal, 0; w.lookup("ClusterQueue", q.name) == nil {
			q.low = amounts{}
		}
		q.high = q.low
	}
	for _, h := range w.hosts {
		h.shaken = !w.isOpen(h.name)
	}
	w.repriced = false
	w.noteDemand()
}

// tryOneArrival submits one job to a cluster at rest, while things fail. With nothing else going on, the
// manager cannot be excused by news that has yet to reach it, so each eviction can be judged exactly.
func (w *world) tryOneArrival(q *node, class string, submit func(name, queue, class string) client.Object) {
	w.drawWeather()
	w.weather.crash, w.weather.clockStep, w.weather.pause, w.weather.veto = oneOf(w, 0, 0.02, 0.04), 0, 0, 0
	w.trial = &trial{over: w.orphans(), since: w.now, booking: w.plainBooking(q)}
	w.trial.job = submit(w.nextName(), q.name, class)
	for w.pass(60); w.trial.victims > 0 && !w.trial.over && w.chance(0.9); {
		w.pass(30)
	}
	w.rest()
	w.checkTrial()
	w.trial = nil
}

// mend undoes what people did to keep jobs from running.
func (w *world) mend() {
	w.rest()
	for _, q := range w.queues {
		q.spec.StopPolicy = nil
		w.apply(q)
	}
	for _, h := range w.hosts {
		w.reopen(h)
	}
	for _, wl := range all[*kueue.Workload](w.server) {
		edit(w, wl, func(next *kueue.Workload) { next.Spec.Active = new(true) })
	}
}

// drain lets every pod succeed, and gives up only on the jobs that cannot run.
func (w *world) drain() {
	for range 20 * w.submitted {
		w.settle(5 * time.Second)
		if len(w.running()) == 0 {
			w.rest()
		}
		if running := w.running(); len(running) > 0 {
			for _, pod := range running {
				w.setPhase(pod, corev1.PodSucceeded)
			}
			continue
		}
		version, left := w.version, w.unfinished()
		for _, q := range w.queues {
			w.apply(q) // it may have been on its way out until now
		}
		if w.version > version {
			continue
		} else if len(left) == 0 {
			w.checkGroupsEnded()
			return
		}
		hopeless := slices.DeleteFunc(slices.Clone(left), func(j job) bool { return w.verdict(j) == waiting })
		if len(hopeless) == 0 {
			w.failf(stuck, "%s never runs, in an empty cluster: %q", left[0].GetName(), left[0].says())
		}
		for _, j := range hopeless {
			w.abandon(j)
		}
	}
	w.failf(stuck, "the jobs never end")
}

// uninstall deletes all that people made, after which nothing may be left or written.
func (w *world) uninstall() {
	for _, wl := range all[*kueue.Workload](w.server) {
		if !is(wl, kueue.WorkloadFinished) || len(wl.Finalizers) > 0 {
			w.failf(leak, "every job has ended, but there is %s", summary(wl))
		}
	}
	for _, kind := range []string{
		"Job", "Pod", "Workload", "LocalQueue", "ClusterQueue", "QueuePolicy", "Cohort", "ResourceFlavor", "Topology", "Node",
		"AdmissionCheck", "WorkloadPriorityClass", "Namespace",
	} {
		for _, obj := range slices.Clone(w.collection(kind).objects) {
			w.delete(obj)
		}
	}
	w.settle(quiet)
	for _, kind := range slices.Sorted(maps.Keys(w.kinds)) {
		if left := w.kinds[kind].objects; len(left) > 0 && kind != "UsageRecord" {
			w.failf(leak, "everything was deleted, but there is %s", summary(left[0]))
		}
	}
	version := w.version
	if w.settle(time.Hour); w.version != version {
		w.failf(unrest, "the manager writes to an empty cluster")
	}
}
