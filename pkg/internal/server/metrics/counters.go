package metrics

import (
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"allot.dev/allot/pkg/internal/controller/workloads"
)

// counters are the metrics that accumulate.
type counters struct {
	*Collector
	all []*prometheus.MetricVec

	attempts, evictedOnce, preempted, replaced, cohortAdmitted     *prometheus.CounterVec
	resourceHours                                                  *prometheus.CounterVec
	attemptTime, stepTime, readyToEvicted, evictionTime            *prometheus.HistogramVec
	creationTime, ungatingTime                                     *prometheus.HistogramVec
	reserved, admitted, finished, evicted                          queuePair[*prometheus.CounterVec]
	toReserved, toAdmitted, toChecked, toReady, admittedUntilReady queuePair[*prometheus.HistogramVec]
}

// queuePair is one metric by ClusterQueue and by LocalQueue.
type queuePair[V any] struct{ cluster, local V }

// waitBuckets returns 1, then 2.5 doubling, n bounds in all.
func waitBuckets(n int) []float64 {
	return append([]float64{1}, prometheus.ExponentialBuckets(2.5, 2, n-1)...)
}

func newCounters(collector *Collector) *counters {
	c := &counters{Collector: collector}
	waits := waitBuckets(14)

	c.reserved = c.counterPair("quota_reserved_workloads_total", "Reservations made.", priorityClass)
	c.admitted = c.counterPair("admitted_workloads_total", "Admissions.", priorityClass)
	c.finished = c.counterPair("finished_workloads_total", "Workloads that finished.", priorityClass)
	c.evicted = c.counterPair("evicted_workloads_total", "Evictions of Workloads that held quota.",
		reason, cause, priorityClass)
	c.evictedOnce = c.counter("kueue_evicted_workloads_once_total",
		"Evictions that were a Workload's first for that reason and cause.", clusterQueue, reason, cause, priorityClass)
	c.preempted = c.counter("kueue_preempted_workloads_total", "Victims of preemption.",
		"preempting_cluster_queue", reason)
	c.replaced = c.counter("kueue_replaced_workload_slices_total",
		"Workloads of elastic jobs that a larger one took over from.", clusterQueue)
	c.cohortAdmitted = c.counter("kueue_cohort_subtree_admitted_workloads_total",
		"Admissions in the cohort and below it.", cohort, priorityClass)
	c.attempts = c.counter("kueue_admission_attempts_total",
		"Steps of the engine that decided something, by whether any Workload got quota.", "result")

	c.toReserved = c.histogramPair("quota_reserved_wait_time_seconds",
		"Time from joining the queue to the reservation.", waits)
	c.toAdmitted = c.histogramPair("admission_wait_time_seconds", "Time from joining the queue to the admission.",
		waitBuckets(16))
	c.toChecked = c.histogramPair("admission_checks_wait_time_seconds", "Time from the reservation to the admission.",
		waits)
	c.toReady = c.histogramPair("ready_wait_time_seconds", "Time from joining the queue until all pods were ready.",
		waits)
	c.admittedUntilReady = c.histogramPair("admitted_until_ready_wait_time_seconds",
		"Time from the admission until all pods were ready.", waits)
	c.readyToEvicted = c.histogram("kueue_pods_ready_to_evicted_time_seconds",
		"Time from all pods being ready to an eviction.", waits, clusterQueue, reason, cause)
	c.evictionTime = c.histogram("kueue_workload_eviction_latency_seconds",
		"Time from an eviction to the release of its quota.", waits, clusterQueue, reason)
	c.creationTime = c.histogram("kueue_workload_creation_latency_seconds",
		"Time from a job's creation, in whole seconds, to its Workload's.",
		prometheus.ExponentialBuckets(0.01, 2, 11), "job_kind")
	c.ungatingTime = c.histogram("kueue_pod_scheduling_gate_removal_seconds",
		"Time from the admission to a pod's gate being lifted.", prometheus.DefBuckets, name, clusterQueue, "is_group")
	c.attemptTime = c.histogram("kueue_admission_attempt_duration_seconds",
		"Duration of the steps that kueue_admission_attempts_total counts.", prometheus.DefBuckets, "result")
	c.stepTime = c.histogram("allot_step_duration_seconds", "Duration of each step of the engine.",
		prometheus.ExponentialBuckets(1e-5, 4, 10))

	c.follow()
	c.followRepairs()
	c.followUsage()
	c.followDispatch()
	return c
}

func (c *counters) followRepairs() {
	repairs := c.counter("allot_ledger_repairs_total", "Errors that a recount found in the ledger, and repaired.",
		"kind")
	for _, drift := range []workloads.Drift{workloads.WorkloadDrift, workloads.TotalDrift} {
		repairs.WithLabelValues(string(drift)) // from 0, or the first repair would be no increase
	}
	c.Recount.OnRepair = func(drift workloads.Drift) { repairs.WithLabelValues(string(drift)).Inc() }
}

func (c *counters) counter(metric, help string, labels ...string) *prometheus.CounterVec {
	vector := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: metric, Help: help, ConstLabels: prometheus.Labels{role: c.leaderRole()},
	}, labels)
	c.all = append(c.all, vector.MetricVec)
	return vector
}

func (c *counters) histogram(metric, help string, buckets []float64, labels ...string) *prometheus.HistogramVec {
	vector := prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: metric, Help: help, Buckets: buckets, ConstLabels: prometheus.Labels{role: c.leaderRole()},
	}, labels)
	c.all = append(c.all, vector.MetricVec)
	return vector
}

func (c *counters) counterPair(metric, help string, labels ...string) queuePair[*prometheus.CounterVec] {
	return queuePair[*prometheus.CounterVec]{
		cluster: c.counter("kueue_"+metric, help, slices.Concat([]string{clusterQueue}, labels)...),
		local:   c.counter("kueue_local_queue_"+metric, help, slices.Concat([]string{name, namespace}, labels)...),
	}
}

func (c *counters) histogramPair(metric, help string, buckets []float64) queuePair[*prometheus.HistogramVec] {
	return queuePair[*prometheus.HistogramVec]{
		cluster: c.histogram("kueue_"+metric, help, buckets, clusterQueue, priorityClass),
		local:   c.histogram("kueue_local_queue_"+metric, help, waitBuckets(14), name, namespace, priorityClass),
	}
}

// forget drops the series that have those labels.
func (c *counters) forget(labels prometheus.Labels) {
	for _, vector := range c.all {
		vector.DeletePartialMatch(labels)
	}
}

func seconds(from metav1.Time, to time.Time) float64 { return max(0, to.Sub(from.Time).Seconds()) }
