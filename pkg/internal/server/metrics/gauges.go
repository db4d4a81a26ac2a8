package metrics

import (
	"math"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	apiresource "k8s.io/apimachinery/pkg/api/resource"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// scrape is one reading of every gauge.
type scrape struct {
	*Collector
	role    string
	descs   map[string]*prometheus.Desc
	samples []sample
}

type sample struct {
	desc   *prometheus.Desc
	value  float64
	labels []string
}

// set adds a sample. Its labels are given as name, value, name, value.
func (s *scrape) set(metric, help string, value float64, labels ...string) {
	var names, values []string
	for i := 0; i < len(labels); i += 2 {
		names = append(names, labels[i])
		values = append(values, labels[i+1])
	}
	if s.descs[metric] == nil {
		s.descs[metric] = prometheus.NewDesc(metric, help, names, prometheus.Labels{role: s.role})
	}
	s.samples = append(s.samples, sample{s.descs[metric], value, values})
}

// read sets every gauge. It runs on the loop's goroutine.
func (s *scrape) read() {
	s.role = s.leaderRole()
	if s.elected && !s.Loop.Leading() {
		s.role = "follower"
	}
	s.set("allot_leader", "1 while this replica decides.", bit(s.Loop.Deciding()))
	for lane := range commit.Events + 1 {
		// A follower's writes wait for it to lead, or for the leader to make them.
		s.set("allot_write_lane_depth", "Writes that wait to be sent.",
			float64(s.Loop.Depth(lane))*bit(s.Loop.Leading()), "lane", lane.String())
	}
	if !s.Loop.Synced() {
		return
	}

	clusterQueues, localQueues := s.totalsByQueue()
	subtrees := map[string]*subtree{}
	for name := range s.cohorts() {
		subtrees[name] = &subtree{reserved: map[quota.Pair]float64{}}
	}
	for cq := range s.Cluster.ClusterQueues.All() {
		status, _ := s.Loop.Engine.ClusterQueueStatus(cq.Name)
		s.clusterQueue(cq, status, clusterQueues.of(store.Key{Name: cq.Name}))
		for _, above := range s.Cluster.Ancestry(cq.Spec.CohortName) {
			subtrees[above].add(status)
		}
	}
	for lq := range s.Cluster.LocalQueues.All() {
		if s.shows(lq) {
			s.localQueue(lq, localQueues.of(store.KeyOf(lq)))
		}
	}
	for name, total := range subtrees {
		s.cohort(name, total)
	}
	s.waiting("", clusterQueues.of(store.Key{}))
}

func (s *scrape) waiting(queue string, t *queueTotals) {
	for why, count := range t.reasons {
		s.set("allot_waiting_workloads", "Workloads without quota, by why.", count,
			clusterQueue, queue, "verdict", string(why.Verdict), "cause", string(why.Cause))
	}
}

// counts sets the gauges that ClusterQueues and LocalQueues share.
func (s *scrape) counts(prefix string, status model.QueueStatus, t *queueTotals, queue ...string) {
	inadmissible := min(t.inadmissible, float64(status.Pending))
	if status.Inactive != nil {
		inadmissible = float64(status.Pending)
	}
	const help = "Waiting Workloads: inadmissible if set aside until something changes, else active."
	s.set(prefix+"pending_workloads", help, float64(status.Pending)-inadmissible, append(queue, "status", "active")...)
	s.set(prefix+"pending_workloads", help, inadmissible, append(queue, "status", "inadmissible")...)
	s.set(prefix+"reserving_active_workloads", "Workloads that hold quota.", float64(status.Reserving), queue...)
	s.set(prefix+"admitted_active_workloads", "Workloads that are admitted and have not finished.",
		float64(status.Admitted), queue...)
	s.set(prefix+"finished_workloads", "Finished Workloads that still exist.", t.finished, queue...)
}

func (s *scrape) clusterQueue(cq *kueue.ClusterQueue, status model.QueueStatus, t *queueTotals) {
	s.counts("kueue_", status, t, clusterQueue, cq.Name)
	s.waiting(cq.Name, t)
	s.hours(cq.Name, status)
	s.set("allot_oldest_wait_seconds", "The longest that any Workload with the verdict Waiting has been in the queue.",
		t.oldest, clusterQueue, cq.Name)
	s.set("kueue_admission_cycle_preemption_skips",
		"Always 0: a preemptor whose victims another took is given others in the same step.", 0, clusterQueue, cq.Name)
	terminating := cq.DeletionTimestamp != nil
	for state, is := range map[string]bool{
		"active": status.Inactive == nil, "pending": status.Inactive != nil && !terminating, "terminating": terminating,
	} {
		s.set("kueue_cluster_queue_status", "1 for the queue's state.", bit(is), clusterQueue, cq.Name, "status", state)
	}
	parent := string(cq.Spec.CohortName)
	if s.options.Cohorts {
		s.set("kueue_cluster_queue_info", "Always 1; the labels place the queue in its tree.", 1,
			clusterQueue, cq.Name, "parent_cohort", parent, "root_cohort", s.root(parent))
	}
	if s.options.ClusterQueueResources {
		s.clusterQueueResources(cq, status, t)
	}
}

func (s *scrape) clusterQueueResources(cq *kueue.ClusterQueue, status model.QueueStatus, t *queueTotals) {
	parent := string(cq.Spec.CohortName)
	pair := func(metric, help string, value float64, in string, of corev1.ResourceName) {
		s.set("kueue_cluster_queue_"+metric, help, value,
			cohort, parent, clusterQueue, cq.Name, flavor, in, resource, string(of))
	}
	for _, u := range status.Usage {
		pair("resource_reservation", "Quota that Workloads hold.", amount(u.Resource, u.Reserved), u.Flavor, u.Resource)
		pair("resource_usage", "Quota that admitted Workloads hold.",
			amount(u.Resource, u.Admitted), u.Flavor, u.Resource)
		t.requested[u.Resource] += 0 // so that the series exists while nothing waits
		if q := quotaOf(cq, u); q != nil {
			pair("nominal_quota", "The queue's own quota.", q.NominalQuota.AsApproximateFloat64(), u.Flavor, u.Resource)
			pair("borrowing_limit", "The most that the queue may borrow; +Inf for no limit.",
				limit(q.BorrowingLimit), u.Flavor, u.Resource)
			pair("lending_limit", "The most that the queue lends; +Inf for no limit.",
				limit(q.LendingLimit), u.Flavor, u.Resource)
		}
	}
	for of, total := range t.requested {
		s.set("kueue_cluster_queue_resource_pending", "What waiting Workloads request.",
			total, clusterQueue, cq.Name, resource, string(of))
	}
	if status.Share != nil {
		share := status.Share.Value
		if math.IsInf(share, 1) {
			share = math.NaN()
		}
		s.set("kueue_cluster_queue_weighted_share", "The fair sharing share; NaN for weight 0 while borrowing.",
			share, clusterQueue, cq.Name, cohort, parent)
	}
}

func (s *scrape) localQueue(lq *kueue.LocalQueue, t *queueTotals) {
	status, _ := s.Loop.Engine.LocalQueueStatus(model.LocalQueueID(store.KeyOf(lq)))
	s.counts("kueue_local_queue_", status, t, name, lq.Name, namespace, lq.Namespace)
	active := status.Inactive == nil
	for state, is := range map[string]bool{"True": active, "False": !active, "Unknown": false} {
		s.set("kueue_local_queue_status", "1 for the status of the queue's Active condition.",
			bit(is), name, lq.Name, namespace, lq.Namespace, "active", state)
	}
	for _, u := range status.Usage {
		labels := []string{name, lq.Name, namespace, lq.Namespace, flavor, u.Flavor, resource, string(u.Resource)}
		s.set("kueue_local_queue_resource_reservation", "Quota that Workloads hold.",
			amount(u.Resource, u.Reserved), labels...)
		s.set("kueue_local_queue_resource_usage", "Quota that admitted Workloads hold.",
			amount(u.Resource, u.Admitted), labels...)
	}
	if status.History != nil {
		s.set("kueue_local_queue_admission_fair_sharing_usage",
			"The weighted past usage that orders the queue's Workloads.",
			s.Loop.Engine.PastUsage(model.LocalQueueID(store.KeyOf(lq))),
			name, lq.Name, namespace, lq.Namespace, clusterQueue, string(lq.Spec.ClusterQueue))
	}
}

func quotaOf(cq *kueue.ClusterQueue, u model.Usage) *kueue.ResourceQuota {
	for _, group := range cq.Spec.ResourceGroups {
		for _, f := range group.Flavors {
			for i := range f.Resources {
				if string(f.Name) == u.Flavor && f.Resources[i].Name == u.Resource {
					return &f.Resources[i]
				}
			}
		}
	}
	return nil
}

func amount(of corev1.ResourceName, a quota.Amount) float64 {
	q := a.Quantity(of)
	return q.AsApproximateFloat64()
}

func limit(q *apiresource.Quantity) float64 {
	if q == nil {
		return math.Inf(1)
	}
	return q.AsApproximateFloat64()
}

func bit(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
