//go:build integration

package cli_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/integration/internal/rig"
	"allot.dev/allot/test/sandbox"
)

var _ = Describe("Once the manager has stopped", Ordered, func() {
	var (
		cluster                   *rig.Cluster
		team                      *rig.Team
		running, victim, claimant *rig.Job
		held                      *rig.Job
	)
	versions := func(ctx context.Context) map[string]string {
		all := map[string]string{}
		for _, list := range []client.ObjectList{&kueue.WorkloadList{}, &kueue.ClusterQueueList{}, &corev1.PodList{}, &batchv1.JobList{}} {
			Expect(cluster.Client.List(ctx, list)).To(Succeed())
			Expect(meta.EachListItem(list, func(o runtime.Object) error {
				object, err := meta.Accessor(o)
				all[string(object.GetUID())] = object.GetResourceVersion()
				return err
			})).To(Succeed())
		}
		return all
	}

	BeforeAll(func() {
		cluster = rig.Start(sandbox.Options{})
		cluster.Must(`
{apiVersion: kueue.x-k8s.io/v1beta2, kind: WorkloadPriorityClass, metadata: {name: urgent}, value: 100}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: AdmissionCheck, metadata: {name: budget}, spec: {controllerName: example.com/budget}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: Topology, metadata: {name: racks}, spec: {levels: [{nodeLabel: rack}]}}`)
		team = cluster.Team("cpu=2", "preemption: {withinClusterQueue: LowerPriority}")
		urgent := rig.WithLabel(kueue.WorkloadPriorityClassLabel, "urgent")
		running = team.Submit("running", 1, "cpu=1", urgent).Starts().RunPods()
		running.Workload().Has("PodsReady=True")
		victim = team.Submit("victim", 1, "cpu=1").Starts().RunPods()
		claimant = team.Submit("claimant", 1, "cpu=1", urgent)
		victim.Stops()
		held = team.Submit("held", 1, "cpu=1", rig.WithAnnotation("allot.dev/hold", "true"))
		held.Says("HeldByUser")
		claimant.Workload().Has("allot.dev/QuotaClaimed=True")
		Eventually(claimant.Get).Should(HaveField("Annotations", HaveKey("allot.dev/status")))
		Eventually(rig.Find(cluster, &kueue.Topology{ObjectMeta: metav1.ObjectMeta{Name: "racks"}}).Get).Should(HaveField("Finalizers", HaveLen(1)))
		Eventually(rig.Find(cluster, &kueue.AdmissionCheck{ObjectMeta: metav1.ObjectMeta{Name: "budget"}}).Get).Should(HaveField("Finalizers", HaveLen(1)))
		Expect(cluster.Manager.Stop()).To(Succeed())
	})

	DescribeTable("a command says in one line why it cannot work", func(ctx context.Context, command string) {
		var unused sandbox.Port
		Expect(cluster.ReservePorts(ctx, &unused)).To(Succeed())
		Expect(refusal(cluster, command, "--server=https://"+unused.Address())).To(MatchRegexp(`^Error: cannot reach the cluster at https://127.0.0.1:\d+: .*refused`))
		Expect(refusal(cluster, command, "--as=visitor")).To(MatchRegexp(`is forbidden: User "visitor" cannot list resource "(pods|workloads)"`))
		Expect(refusal(cluster, command, "--token=expired")).To(ContainSubstring("does not accept your credentials"))
		Expect(refusal(cluster, command, "--dry-run")).To(ContainSubstring("a webhook does not answer"))
		Expect(refusal(cluster, command, "--namespace=one")).To(ContainSubstring("unknown flag"))
	}, Entry(nil, "hand-back"), Entry(nil, "remove-finalizers"))

	Describe("hand-back", func() {
		// release does what Kueue does to free quota: it applies the status without the admission.
		release := func(ctx context.Context, job *rig.Job) *kueue.Workload {
			wl := &kueue.Workload{ObjectMeta: team.Meta(job.Workload().Now().Name)}
			conditions, err := json.Marshal([]metav1.Condition{
				{Type: kueue.WorkloadQuotaReserved, Status: metav1.ConditionFalse, Reason: "Pending", LastTransitionTime: metav1.Now()},
				{Type: kueue.WorkloadAdmitted, Status: metav1.ConditionFalse, Reason: "NoReservation", LastTransitionTime: metav1.Now()},
			})
			Expect(err).NotTo(HaveOccurred())
			patch := fmt.Appendf(nil, `{"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "Workload", "status": {"conditions": %s}}`, conditions)
			manager, err := cluster.ClientFor(asManager[len("--as="):])
			Expect(err).NotTo(HaveOccurred())
			Expect(manager.Status().Patch(ctx, wl, client.RawPatch(types.ApplyPatchType, patch),
				client.FieldOwner("kueue-admission"), client.ForceOwnership, client.DryRunAll)).To(Succeed())
			return wl
		}

		It("changes nothing in a dry run", func(ctx context.Context) {
			before := versions(ctx)
			Expect(allot(cluster, "hand-back", "--dry-run", asManager)).To(And(
				HaveEach(HaveSuffix(" (dry run)")), ContainElement("Workloads handed back: 4 (dry run)")))
			Expect(versions(ctx)).To(Equal(before))
			Expect(release(ctx, running).Status.Admission).NotTo(BeNil(), "without a hand-back, the admission is stuck")
		})

		It("lets Kueue's field manager clear an admission, and keeps the rest", func(ctx context.Context) {
			before := running.Workload().Now()
			Expect(allot(cluster, "hand-back", asManager)).To(ContainElements(
				fmt.Sprintf("workload %s/%s: dropped its claim; handed over its fields; removed allot.dev/status from job %[1]s/claimant",
					before.Namespace, claimant.Workload().Now().Name),
				"Workloads handed back: 4"))
			Expect(running.Workload().Now()).To(And(HaveField("Status", before.Status), HaveField("Spec", before.Spec), HaveField("Annotations", BeEmpty())))
			Expect(claimant.Workload().Now().Status.Conditions).NotTo(ContainElement(HaveField("Type", HavePrefix("allot.dev/"))))
			Expect(claimant.Now().Annotations).NotTo(HaveKey("allot.dev/status"))
			Expect(held.Workload().Now().Spec.Active).To(HaveValue(BeFalse()), "Kueue would start it")

			for _, job := range []*rig.Job{running, victim} {
				Expect(release(ctx, job).Status.Admission).To(BeNil())
			}
			Expect(meta.IsStatusConditionTrue(release(ctx, running).Status.Conditions, kueue.WorkloadPodsReady)).To(BeTrue())
		})

		It("has nothing to do a second time", func() {
			Expect(allot(cluster, "hand-back", asManager)).To(ConsistOf("Workloads handed back: 0"))
		})

		It("names a MultiKueueConfig that is too long for Kueue", func(ctx context.Context) {
			for _, length := range []int{20, 21} {
				config := &kueue.MultiKueueConfig{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("of-", length)}}
				for i := range length {
					config.Spec.Clusters = append(config.Spec.Clusters, fmt.Sprint("worker-", i))
				}
				Expect(cluster.Client.Create(ctx, config)).To(Succeed())
				DeferCleanup(func(ctx context.Context) error { return cluster.Client.Delete(ctx, config) })
			}
			Expect(allot(cluster, "hand-back", asManager)).To(ConsistOf("Workloads handed back: 0",
				HavePrefix("multikueueconfig of-21 names 21 clusters, and Kueue takes at most 20: split it")))
		})
	})

	Describe("remove-finalizers", func() {
		const other = "example.com/other"
		var shared, deleted rig.Ref[*corev1.Pod]

		BeforeAll(func(ctx context.Context) {
			Expect(cluster.Client.DeleteAllOf(ctx, &admissionv1.MutatingWebhookConfiguration{})).To(Succeed())
			Expect(cluster.Client.DeleteAllOf(ctx, &admissionv1.ValidatingWebhookConfiguration{})).To(Succeed())
			Eventually(running.Workload().TryPatch).WithArguments("metadata: {finalizers: [%s, %s]}", kueue.ResourceInUseFinalizerName, other).Should(Succeed())
			pod := func(name string, finalizers ...string) rig.Ref[*corev1.Pod] {
				return rig.Create(cluster, &corev1.Pod{
					ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name, Finalizers: finalizers}, Spec: rig.Template("cpu=1").Spec,
				})
			}
			// These push the others onto a second page.
			for i := range 500 {
				pod(fmt.Sprint("bystander-", i))
			}
			shared, deleted = pod("shared", other, kueue.PodFinalizer), pod("deleted", kueue.PodFinalizer)
			deleted.Delete()
		})

		It("removes only Allot's, and says what a dry run said", func(ctx context.Context) {
			before := versions(ctx)
			foretold := allot(cluster, "remove-finalizers", "--dry-run")
			Expect(versions(ctx)).To(Equal(before))

			done := allot(cluster, "remove-finalizers")
			Expect(strings.Join(foretold, "\n")).To(Equal(strings.Join(done, " (dry run)\n") + " (dry run)"))
			Expect(done).To(HaveExactElements(
				"pod default/deleted: removed kueue.x-k8s.io/managed",
				"pod default/shared: removed kueue.x-k8s.io/managed",
				HavePrefix("workload "), HavePrefix("workload "), HavePrefix("workload "), HavePrefix("workload "),
				HavePrefix("clusterqueue "),
				"admissioncheck budget: removed kueue.x-k8s.io/resource-in-use",
				HavePrefix("resourceflavor "),
				"topology racks: removed kueue.x-k8s.io/resource-in-use",
				HavePrefix("validatingadmissionpolicybinding allot-keep-crds: removed allot.dev/keep-crds"),
				HavePrefix("validatingadmissionpolicy allot-keep-crds: removed allot.dev/keep-crds"),
				"Finalizers removed: 12"))
			Expect(deleted.Gone()).To(BeTrue())
			Expect(shared.Now().Finalizers).To(ConsistOf(other))
			Expect(running.Workload().Now().Finalizers).To(ConsistOf(other))
			Expect(victim.Workload().Now().Finalizers).To(BeEmpty())
		})

		It("lets the CRDs go, and still frees pods after that", func(ctx context.Context) {
			running.Workload().Patch("metadata: {finalizers: []}")
			// The API server takes a second to drop the policy that kept them.
			Eventually(func() error {
				return cluster.Kubectl(ctx, "delete", "crd", "--selector=app.kubernetes.io/name=allot", "--timeout=2m").Run()
			}).Should(Succeed())
			shared.Patch("metadata: {finalizers: [%s]}", kueue.PodFinalizer)
			Expect(allot(cluster, "remove-finalizers")).To(HaveExactElements("pod default/shared: removed kueue.x-k8s.io/managed", "Finalizers removed: 1"))
			Eventually(func() error {
				_, _, err := execute(cluster, []string{"hand-back"})
				return err
			}).Should(MatchError(ContainSubstring("no Workload CRD")))
		})
	})
})
