package metrics

import (
	"slices"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/workloads"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// follow has the counters told of steps and of stored changes.
func (c *counters) follow() {
	var began time.Time
	c.Loop.BeforeStep(func() { began = time.Now() })
	c.Loop.OnStep(func(_ time.Time, output *model.Output) { c.stepped(output, time.Since(began).Seconds()) })

	c.Cluster.Workloads.OnChange(func(old, wl *kueue.Workload) {
		if wl != nil && c.Loop.Deciding() {
			c.workloadChanged(old, wl)
		}
	})
	c.Cluster.Pods.OnChange(func(old, pod *corev1.Pod) {
		if pod != nil && c.Loop.Deciding() {
			c.podChanged(old, pod)
		}
	})
	c.Cluster.LocalQueues.OnChange(func(old, lq *kueue.LocalQueue) {
		if c.shows(old) && !c.shows(lq) {
			c.forget(prometheus.Labels{namespace: old.Namespace, name: old.Name})
		}
	})
	c.Cluster.ClusterQueues.OnChange(func(old, cq *kueue.ClusterQueue) {
		if cq == nil {
			c.forget(prometheus.Labels{clusterQueue: old.Name})
			c.forget(prometheus.Labels{"preempting_cluster_queue": old.Name})
		}
		if old != nil && (cq == nil || cq.Spec.CohortName != old.Spec.CohortName) {
			c.forgetUnnamed(string(old.Spec.CohortName))
		}
	})
	c.Cluster.Cohorts.OnChange(func(old, stored *kueue.Cohort) {
		if old != nil && (stored == nil || stored.Spec.ParentName != old.Spec.ParentName) {
			c.forgetUnnamed(old.Name, string(old.Spec.ParentName))
		}
	})
}

// forgetUnnamed drops the series of those cohorts that have no object and no member left.
func (c *counters) forgetUnnamed(cohorts ...string) {
	existing := c.cohorts()
	for _, gone := range cohorts {
		if !existing[gone] {
			c.forget(prometheus.Labels{cohort: gone})
		}
	}
}

func (c *counters) stepped(output *model.Output, took float64) {
	c.stepTime.WithLabelValues().Observe(took)
	if len(output.Decisions)+len(output.Reasons) == 0 {
		return
	}
	result := "inadmissible"
	if slices.ContainsFunc(output.Decisions, func(d model.Decision) bool { return d.Admit != nil }) {
		result = "success"
	}
	c.attempts.WithLabelValues(result).Inc()
	c.attemptTime.WithLabelValues(result).Observe(took)
}

// change is one stored change of a Workload.
type change struct {
	*counters
	old, wl *kueue.Workload
	queue   *kueue.ClusterQueue
	// local is nil unless the LocalQueue has metrics.
	local *kueue.LocalQueue
	class string
}

func (c *counters) workloadChanged(old, wl *kueue.Workload) {
	if old == nil || old.UID != wl.UID {
		old = &kueue.Workload{}
		if job := c.Jobs.Owner(wl); job != nil && job.GetGeneration() == 1 && c.options.CreationLatency {
			took := seconds(job.GetCreationTimestamp(), time.Now())
			c.creationTime.WithLabelValues(metav1.GetControllerOfNoCopy(wl).Kind).Observe(took)
		}
	}

	x := change{counters: c, old: old, wl: wl}
	x.class = ptr.Deref(wl.Spec.PriorityClassRef, kueue.PriorityClassRef{}).Name
	x.queue, x.local = c.queuesOf(workloads.StateOf(wl))
	if old.Status.Admission != nil { // a release counts for the queue that it held quota in
		x.queue, _ = c.queuesOf(workloads.StateOf(old))
	}
	if !c.shows(x.local) {
		x.local = nil
	}
	// Without its queue, nothing would ever remove the series.
	if x.queue != nil {
		x.countStart()
		x.countEnd()
	}
}

// queuesOf returns the queues in which a Workload holds quota or waits. Either may be nil.
func (c *Collector) queuesOf(s workloads.State) (*kueue.ClusterQueue, *kueue.LocalQueue) {
	local := c.Cluster.LocalQueues.Get(s.LocalQueue)
	if s.ClusterQueue == "" && local != nil {
		s.ClusterQueue = string(local.Spec.ClusterQueue)
	}
	return c.Cluster.ClusterQueues.Get(store.Key{Name: s.ClusterQueue}), local
}

// became returns the condition if this change made it true.
func (x change) became(kind string) *metav1.Condition {
	if workload.True(x.old, kind) != nil {
		return nil
	}
	return workload.True(x.wl, kind)
}

// countStart counts a reservation, an admission and the pods becoming ready.
func (x change) countStart() {
	queued, reserved := workload.QueuedSince(x.wl), workload.True(x.wl, kueue.WorkloadQuotaReserved)
	if reserved == nil {
		return
	}
	if x.became(kueue.WorkloadQuotaReserved) != nil {
		x.count(x.reserved, x.class)
		x.observe(x.toReserved, queued, reserved)
	}
	if admitted := x.became(kueue.WorkloadAdmitted); admitted != nil {
		x.count(x.admitted, x.class)
		x.observe(x.toAdmitted, queued, admitted)
		if len(x.wl.Status.AdmissionChecks) > 0 {
			x.observe(x.toChecked, reserved.LastTransitionTime, admitted)
		}
		for _, above := range x.Cluster.Ancestry(x.queue.Spec.CohortName) {
			if x.options.Cohorts {
				x.cohortAdmitted.WithLabelValues(above, x.class).Inc()
			}
		}
	}
	admitted := workload.True(x.wl, kueue.WorkloadAdmitted)
	ready := x.became(kueue.WorkloadPodsReady)
	if ready != nil && admitted != nil && ready.Reason != kueue.WorkloadRecovered {
		x.observe(x.toReady, queued, ready)
		x.observe(x.admittedUntilReady, admitted.LastTransitionTime, ready)
	}
}

// countEnd counts a finish, an eviction and the release that follows it.
func (x change) countEnd() {
	if finished := x.became(kueue.WorkloadFinished); finished != nil {
		x.count(x.finished, x.class)
		if finished.Reason == kueue.WorkloadSliceReplaced {
			x.replaced.WithLabelValues(x.queue.Name).Inc()
		}
	}
	evicted := workload.True(x.wl, kueue.WorkloadEvicted)
	if evicted == nil || !workload.HoldsQuota(x.old) {
		return
	}
	eviction := workload.LastEviction(x.wl)
	if !workload.Reserved(x.wl) {
		took := seconds(evicted.LastTransitionTime, time.Now())
		x.evictionTime.WithLabelValues(x.queue.Name, eviction.Reason).Observe(took)
	}
	if workload.Evicted(x.old) {
		return
	}
	why := string(eviction.UnderlyingCause)
	x.count(x.evicted, eviction.Reason, why, x.class)
	if eviction.Count <= 1 {
		x.evictedOnce.WithLabelValues(x.queue.Name, eviction.Reason, why, x.class).Inc()
	}
	if ready := workload.True(x.old, kueue.WorkloadPodsReady); ready != nil {
		ran := seconds(ready.LastTransitionTime, evicted.LastTransitionTime.Time)
		x.readyToEvicted.WithLabelValues(x.queue.Name, eviction.Reason, why).Observe(ran)
	}
	if preempted := x.became(kueue.WorkloadPreempted); preempted != nil {
		x.preempted.WithLabelValues(workload.PreemptingQueue(preempted), preempted.Reason).Inc()
	}
}

func (x change) count(metric queuePair[*prometheus.CounterVec], labels ...string) {
	metric.cluster.WithLabelValues(slices.Concat([]string{x.queue.Name}, labels)...).Inc()
	if x.local != nil {
		metric.local.WithLabelValues(slices.Concat([]string{x.local.Name, x.local.Namespace}, labels)...).Inc()
	}
}

func (x change) observe(metric queuePair[*prometheus.HistogramVec], from metav1.Time, to *metav1.Condition) {
	span := seconds(from, to.LastTransitionTime.Time)
	metric.cluster.WithLabelValues(x.queue.Name, x.class).Observe(span)
	if x.local != nil {
		metric.local.WithLabelValues(x.local.Name, x.local.Namespace, x.class).Observe(span)
	}
}

// podChanged times the lifting of our gates. A plain pod enters the store by the write that lifts its gate.
func (c *counters) podChanged(old, pod *corev1.Pod) {
	gated := func(pod *corev1.Pod) bool { return pod != nil && workload.ElasticGate.Holds(&pod.Spec) }
	key := store.Key{Namespace: pod.Namespace, Name: pod.Annotations[kueue.WorkloadAnnotation]}
	wl := c.Cluster.Workloads.Get(key)
	if wl == nil || !workload.Reserved(wl) {
		return
	}

	gate := kueue.AdmissionSchedulingGate
	group := wl.Annotations[kueue.IsGroupWorkloadAnnotation] == "true"
	switch {
	case gated(old) && !gated(pod):
		gate = kueue.ElasticJobSchedulingGate
		wl = c.Jobs.Current(wl)
	case old != nil || !group && !metav1.IsControlledBy(wl, pod):
		return
	}
	queue, _ := c.queuesOf(workloads.StateOf(wl))
	if admitted := workload.True(wl, kueue.WorkloadAdmitted); admitted != nil && queue != nil {
		took := seconds(admitted.LastTransitionTime, time.Now())
		c.ungatingTime.WithLabelValues(gate, queue.Name, strconv.FormatBool(group)).Observe(took)
	}
}
