//go:build e2e

package operations_test

import (
	"context"
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/e2e/internal/story"
)

var _ = Describe("When the leader is killed under load", func() {
	It("the follower takes over in time, loses nothing and remembers nothing that is gone", func(ctx context.Context) {
		const load = 24
		leader, follower := roles(ctx)
		DeferCleanup(bringUp)

		By("running and deleting four Jobs while the other replica follows")
		addQueue(ctx, "four", 4, "preemption: {withinClusterQueue: LowerPriority}")
		var low []*batchv1.Job
		for i := range 4 {
			low = append(low, create(ctx, newJob("four", fmt.Sprint("low-", i), 1, "cpu: 1")))
		}
		for _, job := range low {
			awaitRunning(ctx, job, 1)
		}
		Expect(cluster.Client.DeleteAllOf(ctx, &batchv1.Job{}, client.InNamespace("four"), client.PropagationPolicy(metav1.DeletePropagationBackground))).To(Succeed())
		Eventually(ctx, workloads("four")).Should(BeEmpty())

		By("killing the leader amid a stream of Jobs")
		team := story.NewTeam(ctx, cluster, 6) // It checks that the pods never exceed the quota.
		var stream []*batchv1.Job
		DeferCleanup(func(ctx context.Context) {
			Expect(cluster.Client.DeleteAllOf(ctx, &batchv1.Job{}, client.InNamespace(team.Name), client.PropagationPolicy(metav1.DeletePropagationBackground))).To(Succeed())
		})
		submit := func(count int) {
			for range count {
				stream = append(stream, create(ctx, brief(newJob(team.Name, fmt.Sprint("job-", len(stream)), 1, "cpu: 1"))))
			}
		}
		submit(load / 3)
		awaitComplete(ctx, stream[0])
		submit(load / 3)
		leader.Kill()
		killed := time.Now()

		awaitWebhooks(ctx)
		high := newJob("four", "high", 1, "cpu: 4")
		high.Labels["kueue.x-k8s.io/priority-class"] = "urgent"
		create(ctx, high)
		submit(load / 3)
		workloadOf(ctx, high, kueue.WorkloadAdmitted, metav1.ConditionTrue)
		pause := time.Since(killed)
		AddReportEntry("From the kill to the next admission", pause)
		lease := fetch(ctx, &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "c1f6bfd2.kueue.x-k8s.io"}})
		Expect(pause).To(BeNumerically("<", time.Duration(*lease.Spec.LeaseDurationSeconds+10)*time.Second))

		for _, job := range stream {
			awaitComplete(ctx, job)
		}
		Expect(team.WorkloadsEver()).To(HaveLen(load))
		Expect(team.Pods(ctx)).To(HaveLen(load), "each Job ran once")
		Expect(team.Workloads(ctx)).To(HaveEach(HaveField("Status.SchedulingStats", BeNil())), "none was evicted")
		Eventually(ctx, query(`kueue_cluster_queue_resource_usage{cluster_queue="four", replica_role="leader"}`)).Should(ConsistOf(4.0))
		Expect(follower.scrape(ctx)).NotTo(MatchRegexp(`(evicted|preempted)_workloads_total.*"four"`))
	})
})

var _ = Describe("With every replica down", Ordered, func() {
	const outageLine = "v1beta2/clusterqueues/outage/pendingworkloads"
	var (
		running, waiting *batchv1.Job
		leaving          *corev1.Namespace
		killed           time.Time
	)
	unanswered := MatchError(ContainSubstring("failed calling webhook"))
	unlabelled := func(in string) *batchv1.Job {
		job := brief(newJob(in, "unlabelled", 1, "cpu: 1"))
		job.Labels = nil
		return job
	}

	BeforeAll(func(ctx context.Context) {
		addQueue(ctx, "outage", 1, "")
		Expect(cluster.Apply(ctx, `
{apiVersion: v1, kind: Namespace, metadata: {name: all-queued}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {namespace: all-queued, name: default}, spec: {clusterQueue: outage}}`)).To(Succeed())
		running = create(ctx, newJob("outage", "running", 1, "cpu: 1"))
		awaitRunning(ctx, running, 1)
		waiting = create(ctx, brief(newJob("outage", "waiting", 1, "cpu: 1")))
		Eventually(ctx, func() map[string]string { return fetch(ctx, newNamespace("all-queued")).Labels }).Should(HaveKey("allot.dev/manage-all-jobs"))

		Eventually(ctx, pending(outageLine)).Should(HaveLen(1))
		leaving = create(ctx, newNamespace("leaving"))

		DeferCleanup(bringUp)
		for _, r := range replicas {
			r.Kill() // So that none can tidy up.
		}
		killed = time.Now()
		scale(ctx, 0)
		Expect(cluster.Client.Delete(ctx, leaving)).To(Succeed()) // While the APIServices are there, and unanswered.
	})

	It("unmanaged Jobs and system pods run", func(ctx context.Context) {
		job := create(ctx, unlabelled("outage"))
		pod := create(ctx, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "system"}, Spec: *job.Spec.Template.Spec.DeepCopy()})
		awaitComplete(ctx, job)
		Eventually(ctx, func() corev1.PodPhase { return fetch(ctx, pod).Status.Phase }).Should(BeElementOf(corev1.PodRunning, corev1.PodSucceeded))
	})

	It("no managed job starts, and one that runs can finish", func(ctx context.Context) {
		labelled := newJob("outage", "labelled", 1, "cpu: 1")
		Expect(cluster.Client.Create(ctx, labelled)).To(unanswered)
		Expect(cluster.Client.Create(ctx, unlabelled("all-queued"))).To(unanswered)
		Expect(cluster.Client.Create(ctx, &corev1.Pod{ObjectMeta: labelled.ObjectMeta, Spec: labelled.Spec.Template.Spec})).To(unanswered)
		Expect(cluster.Client.Patch(ctx, waiting, client.RawPatch(client.Merge.Type(), []byte(`{"spec": {"suspend": false}}`)))).To(unanswered)
		finish(ctx, running)
		Expect(status(waiting)(ctx).StartTime).To(BeNil())
	})

	It("Prometheus starts to alert", func(ctx context.Context) {
		Eventually(ctx, query(`ALERTS{alertname="AllotNoLeader"}`)).Should(HaveLen(1))
	})

	It("the visibility API leaves the cluster by itself, so that a namespace's deletion finishes", func(ctx context.Context) {
		Eventually(ctx, func() (string, error) { return kubectl(ctx, "get apiservices --output=name") }).
			WithPolling(time.Second).ShouldNot(ContainSubstring(visibilityGroup))
		AddReportEntry("From the kill until the APIServices were gone", time.Since(killed))
		awaitGone(ctx, leaving)
		AddReportEntry("From the kill until the namespace was gone", time.Since(killed))
	})

	It("an upgrade brings back the replicas and the API, and the waiting Job runs", func(ctx context.Context) {
		must(helm(ctx, "upgrade", release, "charts/allot", "--reuse-values", "--force-conflicts"))
		bringUp(ctx)
		awaitComplete(ctx, waiting)
		Eventually(ctx, pending(outageLine)).Should(BeEmpty())
	})
})
