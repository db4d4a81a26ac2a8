//go:build e2e

package operations_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/sandbox"
)

var _ = Describe("A cluster that Prometheus watches", Ordered, func() {
	var began time.Time
	teams := []string{"team-a", "team-b", "checked", "elastic", "stopped"}

	BeforeAll(func(ctx context.Context) {
		Eventually(ctx, query("allot_leader")).Should(ConsistOf(0.0, 1.0))
		began = time.Now()
		Expect(cluster.ApplyFile(ctx, "config/samples/1-queues.yaml")).To(Succeed())
		Expect(cluster.Apply(ctx, `{apiVersion: allot.dev/v1alpha1, kind: QueuePolicy, metadata: {name: team-a},
  spec: {budgets: [{resource: nvidia.com/gpu, hours: 5000, period: Month}]}}`)).To(Succeed())
	})

	It("lends GPUs, takes them back, and runs both Jobs to completion", func(ctx context.Context) {
		const gpus = `{cluster_queue="team-a", flavor="gpu", resource="nvidia.com/gpu", replica_role="leader"}`
		borrower := create(ctx, newJob("team-a", "pretrain", 2, "cpu: 1, nvidia.com/gpu: 4"))
		workloadOf(ctx, borrower, kueue.WorkloadPodsReady, metav1.ConditionTrue)
		Eventually(ctx, query("kueue_cluster_queue_resource_usage"+gpus)).Should(ConsistOf(8.0))

		owner := create(ctx, newJob("team-b", "finetune", 1, "cpu: 1, nvidia.com/gpu: 4"))
		awaitRunning(ctx, owner, 1)
		awaitRunning(ctx, borrower, 0)
		Eventually(ctx, query(`kueue_cluster_queue_resource_pending{cluster_queue="team-a", resource="nvidia.com/gpu", replica_role="leader"}`)).Should(ConsistOf(8.0))

		finish(ctx, owner)
		awaitRunning(ctx, borrower, 2)
		finish(ctx, borrower)
		for expression, value := range map[string]float64{
			`kueue_preempted_workloads_total{preempting_cluster_queue="team-b", reason="InCohortReclamation"}`: 1,
			`kueue_evicted_workloads_total{cluster_queue="team-a", reason="Preempted"}`:                        1,
			`kueue_admitted_workloads_total{cluster_queue="team-a"}`:                                           2,
			`kueue_local_queue_finished_workloads_total{namespace="team-a", name="main"}`:                      1,
			`kueue_cohort_subtree_admitted_workloads_total{cohort="research"}`:                                 3,
			"kueue_cluster_queue_resource_usage" + gpus:                                                        0,
			"kueue_cluster_queue_borrowing_limit" + gpus:                                                       math.Inf(1),
		} {
			Eventually(ctx, query(expression)).Should(ConsistOf(value), expression)
		}
	})

	It("starts to alert on a job that can never fit and on an inactive queue", func(ctx context.Context) {
		create(ctx, newJob("team-b", "huge", 3, "nvidia.com/gpu: 4"))
		addQueue(ctx, "stopped", 1, "stopPolicy: Hold")
		Eventually(ctx, query(`ALERTS{alertname="AllotJobNeverFits", cluster_queue="team-b", cause="ExceedsMaximumQuota"}`)).Should(HaveLen(1))
		Eventually(ctx, query(`ALERTS{alertname="AllotQueueInactive", cluster_queue="stopped"}`)).Should(HaveLen(1))
		Eventually(ctx, query(`ALERTS{alertname="AllotNoLeader"} or ALERTS{alertname="AllotQueueInactive", cluster_queue="team-b"}`)).Should(BeEmpty())
	})

	It("has data for every query of the dashboard, and counts nothing twice", func(ctx context.Context) {
		var board struct {
			Panels []struct {
				Title   string
				Targets []struct{ Expr, LegendFormat string }
			}
			Templating struct {
				List []struct{ Type, Query string }
			}
		}
		Expect(json.Unmarshal([]byte(fetch(ctx, &corev1.ConfigMap{ObjectMeta: named("dashboard")}).Data["allot.json"]), &board)).To(Succeed())
		for _, variable := range board.Templating.List {
			if variable.Type == "query" {
				parts := regexp.MustCompile(`^label_values\((\w+), (\w+)\)$`).FindStringSubmatch(variable.Query)
				Expect(query(fmt.Sprintf(`%s{%s!=""}`, parts[1], parts[2]))(ctx)).NotTo(BeEmpty(), variable.Query)
			}
		}

		variables := strings.NewReplacer("$cluster_queue", "team-a|team-b", "$resource", "cpu", "$__interval", "6s")
		graphs := map[string]func() ([]float64, error){}
		for _, panel := range board.Panels {
			for _, target := range panel.Targets {
				name := panel.Title + ": " + target.LegendFormat
				graphs[name] = func() ([]float64, error) { return history(ctx, variables.Replace(target.Expr), began) }
				Eventually(ctx, graphs[name]).ShouldNot(BeEmpty(), name)
			}
		}
		for name, peak := range map[string]float64{
			"GPUs by queue: {{cluster_queue}}":       8,
			"GPUs by queue: {{cluster_queue}} quota": 4,
			"GPUs by flavor: {{flavor}} quota":       8,
			"GPUs borrowed: {{cluster_queue}}":       4,
			"Running jobs: {{cluster_queue}}":        1,
			// A counter's first event, which increase() does not see.
			"Preemptions, by who gained: {{preempting_cluster_queue}}: {{reason}}": 1,
			"Replicas: leading": 1,
			"Replicas: running": 2,
		} {
			Eventually(ctx, graphs[name]).Should(WithTransform(slices.Max[[]float64], Equal(peak)), name)
		}
	})

	It("serves every metric with its type, labels and buckets", func(ctx context.Context) {
		By("passing an admission check")
		Expect(cluster.Apply(ctx, `{apiVersion: kueue.x-k8s.io/v1beta2, kind: AdmissionCheck, metadata: {name: approval}, spec: {controllerName: example.com/approval}}`)).To(Succeed())
		patchStatus(ctx, &kueue.AdmissionCheck{ObjectMeta: metav1.ObjectMeta{Name: "approval"}}, types.MergePatchType,
			`{"status": {"conditions": [{"type": "Active", "status": "True", "reason": "Active", "message": "", "lastTransitionTime": "2026-01-01T00:00:00Z"}]}}`)
		addQueue(ctx, "checked", 1, "admissionChecksStrategy: {admissionChecks: [{name: approval}]}")
		reserved := workloadOf(ctx, create(ctx, newJob("checked", "approved", 1, "cpu: 1")), kueue.WorkloadQuotaReserved, metav1.ConditionTrue)
		patchStatus(ctx, &reserved, types.JSONPatchType, `[{"op": "replace", "path": "/status/admissionChecks/0/state", "value": "Ready"}]`)

		By("growing an elastic Job, whose pods are gated")
		addQueue(ctx, "elastic", 2, "admissionScope: {admissionMode: UsageBasedAdmissionFairSharing}")
		elastic := newJob("elastic", "growing", 1, "cpu: 1")
		elastic.Annotations = map[string]string{"kueue.x-k8s.io/elastic-job": "true"}
		awaitRunning(ctx, create(ctx, elastic), 1)
		patch(ctx, elastic, `{"spec": {"parallelism": 2}}`)
		awaitRunning(ctx, elastic, 2)

		leader, _ := roles(ctx)
		Eventually(ctx, leader.scrape).WithPolling(scrapePause).Should(WithTransform(departures, BeEmpty()))
	})

	It("serves metrics to no one else", func(ctx context.Context) {
		anonymous := must(rest.HTTPClientFor(rest.AnonymousClientConfig(credentials(ctx))))
		Expect(sandbox.Get(ctx, anonymous, "https://"+replicas[0].ports["metrics"].Address()+"/metrics")).Error().To(MatchError(HavePrefix("401")))
	})

	It("drops every series with its object", func(ctx context.Context) {
		for _, name := range teams {
			Expect(cluster.Client.Delete(ctx, newNamespace(name))).To(Succeed())
			Expect(cluster.Client.Delete(ctx, &kueue.ClusterQueue{ObjectMeta: metav1.ObjectMeta{Name: name}})).To(Succeed())
		}
		mentions := regexp.MustCompile(`(?m)^.*="(research|` + strings.Join(teams, "|") + `)".*$`)
		for _, r := range replicas {
			Eventually(ctx, func() ([]string, error) {
				text, err := r.scrape(ctx)
				return mentions.FindAllString(text, -1), err
			}).WithPolling(scrapePause).Should(BeEmpty())
		}
	})
})

// history returns the numbers that an expression has given since a time.
func history(ctx context.Context, expression string, since time.Time) (values []float64, err error) {
	result, _, err := prometheus.QueryRange(ctx, expression, promv1.Range{Start: since, End: time.Now(), Step: 250 * time.Millisecond})
	all, _ := result.(model.Matrix)
	for _, series := range all {
		for _, sample := range series.Values {
			values = append(values, float64(sample.Value))
		}
	}
	return slices.DeleteFunc(values, math.IsNaN), err
}

func patchStatus(ctx context.Context, object client.Object, kind types.PatchType, change string) {
	GinkgoHelper()
	Expect(cluster.Client.Status().Patch(ctx, object, client.RawPatch(kind, []byte(change)))).To(Succeed())
}
