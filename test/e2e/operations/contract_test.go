//go:build e2e

package operations_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// A shape is what dashboards rely on in a metric.
type shape struct {
	kind, labels string
	buckets      []float64
}

// contract returns the shape of every metric. Labels leave out replica_role.
func contract() map[string]shape {
	waits := []float64{1, 2.5, 5, 10, 20, 40, 80, 160, 320, 640, 1280, 2560, 5120, 10240}
	short := []float64{.005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10}
	all := map[string]shape{}
	add := func(kind, labels string, buckets []float64, names ...string) {
		for _, name := range names {
			all[name] = shape{kind, labels, buckets}
		}
	}
	twins := func(kind, labels string, buckets []float64, names ...string) {
		for _, name := range names {
			add(kind, "cluster_queue "+labels, buckets, "kueue_"+name)
			add(kind, "name namespace "+labels, buckets, "kueue_local_queue_"+name)
		}
	}
	const gauge, counter, histogram = "GAUGE", "COUNTER", "HISTOGRAM"

	twins(gauge, "status", nil, "pending_workloads")
	twins(gauge, "", nil, "reserving_active_workloads", "admitted_active_workloads", "finished_workloads")
	twins(counter, "priority_class", nil, "quota_reserved_workloads_total", "admitted_workloads_total", "finished_workloads_total")
	twins(counter, "reason underlying_cause priority_class", nil, "evicted_workloads_total")
	twins(histogram, "priority_class", waits, "quota_reserved_wait_time_seconds", "admission_wait_time_seconds",
		"admission_checks_wait_time_seconds", "ready_wait_time_seconds", "admitted_until_ready_wait_time_seconds")
	add(histogram, "cluster_queue priority_class", slices.Concat(waits, []float64{20480, 40960}), "kueue_admission_wait_time_seconds")

	add(gauge, "git_version git_commit build_date go_version compiler platform", nil, "kueue_build_info")
	add(counter, "result", nil, "kueue_admission_attempts_total")
	add(histogram, "result", short, "kueue_admission_attempt_duration_seconds")
	add(gauge, "cluster_queue", nil, "kueue_admission_cycle_preemption_skips", "allot_oldest_wait_seconds")
	add(counter, "cluster_queue reason underlying_cause priority_class", nil, "kueue_evicted_workloads_once_total")
	add(histogram, "cluster_queue reason underlying_cause", waits, "kueue_pods_ready_to_evicted_time_seconds")
	add(histogram, "cluster_queue reason", waits, "kueue_workload_eviction_latency_seconds")
	add(counter, "preempting_cluster_queue reason", nil, "kueue_preempted_workloads_total")
	add(counter, "cluster_queue", nil, "kueue_replaced_workload_slices_total")
	add(histogram, "job_kind", []float64{.01, .02, .04, .08, .16, .32, .64, 1.28, 2.56, 5.12, 10.24}, "kueue_workload_creation_latency_seconds")
	add(histogram, "name cluster_queue is_group", short, "kueue_pod_scheduling_gate_removal_seconds")

	add(gauge, "cluster_queue status", nil, "kueue_cluster_queue_status")
	add(gauge, "cohort cluster_queue flavor resource", nil, "kueue_cluster_queue_resource_reservation", "kueue_cluster_queue_resource_usage",
		"kueue_cluster_queue_nominal_quota", "kueue_cluster_queue_borrowing_limit", "kueue_cluster_queue_lending_limit")
	add(gauge, "cluster_queue resource", nil, "kueue_cluster_queue_resource_pending")
	add(gauge, "cluster_queue cohort", nil, "kueue_cluster_queue_weighted_share")
	add(gauge, "cluster_queue parent_cohort root_cohort", nil, "kueue_cluster_queue_info")
	add(gauge, "name namespace active", nil, "kueue_local_queue_status")
	add(gauge, "name namespace flavor resource", nil, "kueue_local_queue_resource_reservation", "kueue_local_queue_resource_usage")
	add(gauge, "name namespace cluster_queue", nil, "kueue_local_queue_admission_fair_sharing_usage")
	add(gauge, "cohort", nil, "kueue_cohort_weighted_share", "kueue_cohort_subtree_admitted_active_workloads")
	add(gauge, "cohort flavor resource", nil, "kueue_cohort_subtree_quota", "kueue_cohort_subtree_resource_reservations")
	add(counter, "cohort priority_class", nil, "kueue_cohort_subtree_admitted_workloads_total")
	add(gauge, "cohort parent_cohort root_cohort", nil, "kueue_cohort_info")

	add(gauge, "cluster_queue verdict cause", nil, "allot_waiting_workloads")
	add(counter, "cluster_queue flavor resource", nil, "allot_resource_hours_total")
	add(counter, "name namespace flavor resource", nil, "allot_local_queue_resource_hours_total")
	add(gauge, "cluster_queue resource flavor period when_exhausted", nil, "allot_budget_hours", "allot_budget_left_hours")
	add(gauge, "lane", nil, "allot_write_lane_depth")
	add(gauge, "", nil, "allot_leader")
	add(histogram, "", []float64{1e-5, 4e-5, 16e-5, 64e-5, 256e-5, 1024e-5, 4096e-5, 16384e-5, 65536e-5, 262144e-5}, "allot_step_duration_seconds")
	return all
}

// departures lists how a scrape differs from the contract.
func departures(scrape string) (found []string, err error) {
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(scrape))
	promised := contract()
	for name, family := range families {
		want, known := promised[name]
		delete(promised, name)
		if !known {
			if strings.HasPrefix(name, "kueue_") || strings.HasPrefix(name, "allot_") {
				found = append(found, name+" is not in the contract")
			}
			continue
		}
		if name != "kueue_build_info" {
			want.labels += " replica_role"
		}
		want.labels = strings.Join(slices.Sorted(strings.FieldsSeq(want.labels)), " ")
		for _, series := range family.GetMetric() {
			got := shape{kind: family.GetType().String()}
			for _, label := range series.GetLabel() {
				got.labels = strings.TrimSpace(got.labels + " " + label.GetName())
			}
			for _, bucket := range series.GetHistogram().GetBucket() {
				if !math.IsInf(bucket.GetUpperBound(), 1) {
					got.buckets = append(got.buckets, bucket.GetUpperBound())
				}
			}
			if fmt.Sprint(got) != fmt.Sprint(want) {
				found = append(found, fmt.Sprintf("%s is %v, not %v", name, got, want))
			}
		}
	}
	for name := range promised {
		found = append(found, name+" is missing")
	}
	return found, err
}

var _ = Describe("The manual", func() {
	It("names every metric", func() {
		page := string(must(os.ReadFile(filepath.Join(cluster.Root, "site", "monitoring.md"))))
		for name := range contract() {
			twin := strings.Replace(name, "local_queue_", "", 1)
			Expect(page).To(Or(ContainSubstring("`"+name+"`"), ContainSubstring("`"+twin+"` (L)")), name)
		}
	})
})
