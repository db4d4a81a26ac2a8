//go:build integration

package capacity_test

import (
	"context"
	"fmt"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/integration/internal/rig"
	"allot.dev/allot/test/sandbox"
)

const (
	consume  = "autoscaling.x-k8s.io/consume-provisioning-request"
	atOnce   = "retryStrategy: {backoffLimitCount: 1, backoffBaseSeconds: 0}"
	prcKind  = "{apiVersion: kueue.x-k8s.io/v1beta2, kind: ProvisioningRequestConfig, metadata: {name: %s}, spec: {provisioningClassName: c, %s}}"
	checkRef = "parameters: {apiGroup: kueue.x-k8s.io, kind: ProvisioningRequestConfig, name: %s}"
)

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Name: name} }

func newCheck(name, controller, parameters string) rig.Ref[*kueue.AdmissionCheck] {
	GinkgoHelper()
	cluster.Must("{apiVersion: kueue.x-k8s.io/v1beta2, kind: AdmissionCheck, metadata: {name: %s}, spec: {controllerName: %s, %s}}", name, controller, parameters)
	return rig.Find(cluster, &kueue.AdmissionCheck{ObjectMeta: named(name)})
}

// provisioning returns the name of a new check, and of its config, which has the settings.
func provisioning(settings string) string {
	GinkgoHelper()
	name := cluster.Name("nodes")
	cluster.Must(prcKind, name, settings)
	newCheck(name, kueue.ProvisioningRequestControllerName, fmt.Sprintf(checkRef, name))
	return name
}

func checkedBy(checks ...string) string {
	return "admissionChecksStrategy: {admissionChecks: [{name: " + strings.Join(checks, "}, {name: ") + "}]}"
}

type request struct {
	rig.Ref[*unstructured.Unstructured]
}

func findRequest(namespace, name string) request {
	r := &unstructured.Unstructured{}
	r.SetAPIVersion("autoscaling.x-k8s.io/v1")
	r.SetKind("ProvisioningRequest")
	r.SetNamespace(namespace)
	r.SetName(name)
	return request{rig.Find(cluster, r)}
}

// asked waits for the request of an attempt.
func asked(wl workloadRef, check string, attempt int) request {
	GinkgoHelper()
	r := findRequest(wl.Namespace, fmt.Sprintf("%s-%s-%d", wl.Name, check, attempt))
	Eventually(r.Gone).Should(BeFalse())
	return r
}

// answer plays the autoscaler: it adds a condition like "Provisioned=True", and details as pairs.
func (r request) answer(condition string, details ...string) {
	GinkgoHelper()
	kind, status, _ := strings.Cut(condition, "=")
	r.EditStatus(func(r *unstructured.Unstructured) {
		conditions, _, _ := unstructured.NestedSlice(r.Object, "status", "conditions")
		conditions = append(conditions, map[string]any{
			"type": kind, "status": status, "reason": "Played", "message": "as told", "lastTransitionTime": time.Now().UTC().Format(time.RFC3339),
		})
		Expect(unstructured.SetNestedSlice(r.Object, conditions, "status", "conditions")).To(Succeed())
		for i := 0; i < len(details); i += 2 {
			Expect(unstructured.SetNestedField(r.Object, details[i+1], "status", "provisioningClassDetails", details[i])).To(Succeed())
		}
	})
}

// pods returns what the request asks for, as "COUNT TEMPLATE" with the request's name left out.
func (r request) pods() (lines []string) {
	GinkgoHelper()
	podSets, _, _ := unstructured.NestedSlice(r.Now().Object, "spec", "podSets")
	for _, podSet := range podSets {
		fields := podSet.(map[string]any)
		name, _, _ := unstructured.NestedString(fields, "podTemplateRef", "name")
		lines = append(lines, fmt.Sprint(fields["count"], " ", strings.TrimPrefix(name, "ppt-"+r.Name+"-")))
	}
	return lines
}

func (r request) template(podSet string) rig.Ref[*corev1.PodTemplate] {
	return rig.Find(cluster, &corev1.PodTemplate{ObjectMeta: metav1.ObjectMeta{Namespace: r.Namespace, Name: "ppt-" + r.Name + "-" + podSet}})
}

func (r request) isCleanedUp() {
	GinkgoHelper()
	Eventually(r.Gone).Should(BeTrue())
	Eventually(r.template("main").Gone).Should(BeTrue())
}

func haveSpec(field string, value any) types.GomegaMatcher {
	return HaveField("Object", HaveKeyWithValue("spec", HaveKeyWithValue(field, value)))
}

func checkIs(wl workloadRef, state kueue.CheckState, message string) {
	GinkgoHelper()
	Eventually(wl.Get).Should(HaveField("Status.AdmissionChecks", ContainElement(And(HaveField("State", state), HaveField("Message", ContainSubstring(message))))))
}

func podSet(name string, count int32, requests, image string) kueue.PodSet {
	template := rig.Template(requests)
	template.Spec.Containers[0].Image = image
	return kueue.PodSet{Name: kueue.PodSetReference(name), Count: count, Template: template}
}

func submitWorkload(team *rig.Team, name string, podSets ...kueue.PodSet) workloadRef {
	GinkgoHelper()
	return rig.Create(cluster, &kueue.Workload{ObjectMeta: team.Meta(name), Spec: kueue.WorkloadSpec{QueueName: rig.Queue, PodSets: podSets}})
}

var _ = Describe("A provisioning check", Ordered, ContinueOnFailure, func() {
	// This installs the CRD for the others.
	BeforeAll(func(ctx SpecContext) {
		By("waiting for its config and for the autoscaler's CRD")
		newCheck("aimless", kueue.ProvisioningRequestControllerName, "").Has("Active=False BadParametersRef: spec.parameters must name")
		check := newCheck("early", kueue.ProvisioningRequestControllerName, fmt.Sprintf(checkRef, "early"))
		check.Has(`Active=False BadParametersRef: ProvisioningRequestConfig "early" does not exist`)
		cluster.Must(prcKind, "early", "")
		check.Has("Active=False CRDNotFound")
		job := cluster.Team("cpu=1", checkedBy("early")).Submit("train", 1, "cpu=1")
		job.Says("Blocked (ClusterQueueInactive): ", "early")
		Expect(cluster.InstallCRDs(ctx, sandbox.Autoscaler)).To(Succeed())
		asked(job.Workload(), "early", 1)
	})

	It("starts the sample's job once its nodes are there, and cleans up after it", func() {
		job := sample("provisioning", "burst")
		wl := job.Workload()
		r := asked(wl, "nodes", 1)
		Expect(r.Now()).To(And(
			haveSpec("provisioningClassName", "best-effort-atomic-scale-up.autoscaling.x-k8s.io"),
			haveSpec("parameters", map[string]any{"ValidUntilSeconds": "1800"})))
		Expect(metav1.IsControlledBy(r.Now(), wl.Now())).To(BeTrue())
		Expect(r.pods()).To(Equal([]string{"4 main"}))
		pod := r.template("main").Now().Template.Spec
		Expect(pod.NodeSelector).To(Equal(map[string]string{"example.com/pool": "on-demand"}))
		Expect(pod.Tolerations).To(ContainElement(HaveField("Key", "nvidia.com/gpu")))
		Expect(pod.Containers[0].Resources.Requests).To(rig.BeResources("cpu=8 memory=32Gi nvidia.com/gpu=8"))
		wl.Reports("Normal ProvisioningRequestCreated")

		r.answer("Accepted=True")
		checkIs(wl, kueue.CheckStatePending, "Accepted=True (Played): as told")
		job.Says("Waiting (AdmissionChecks): ", "nodes")
		r.answer("Provisioned=True")
		Expect(job.Starts().Now().Spec.Template.Annotations).To(And(
			HaveKeyWithValue(consume, r.Name),
			HaveKeyWithValue("autoscaling.x-k8s.io/provisioning-class-name", "best-effort-atomic-scale-up.autoscaling.x-k8s.io")))

		r.answer("BookingExpired=True")
		Consistently(wl.Get).ShouldNot(rig.HaveCondition("Evicted=True"))
		job.Complete()
		r.isCleanedUp()
	})

	It("has a job placed by topology only once its nodes are there", func() {
		check := provisioning("")
		rig.Find(cluster, &kueue.AdmissionCheck{ObjectMeta: named(check)}).Has("Active=True")
		s := newSite(byHost, checkedBy(check))
		job := s.Submit("train", 2, "cpu=4", oneRack)
		wl := job.Workload()
		asked(wl, check, 1).answer("Provisioned=True")
		wl.Has("Admitted=False PendingDelayedTopologyRequests")
		job.Says("NoRoomOnNodes")
		s.add("a1", "a2")
		Expect(job.Starts().Now().Spec.Template.Spec.SchedulingGates).To(HaveLen(1))
		Expect(s.placement(wl)(Default)).To(Equal([]string{"a1", "a2"}))
		Expect(wl.Now().Status.Admission.PodSetAssignments[0].DelayedTopologyRequest).To(HaveValue(BeEquivalentTo("Ready")))
	})

	It("follows its config until it is answered, and steers the pods by the answer", func() {
		check := provisioning("parameters: {a: config, b: config}")
		job := cluster.Team("cpu=1", checkedBy(check)).Submit("train", 1, "cpu=1", rig.WithAnnotation("provreq.kueue.x-k8s.io/b", "job"))
		r := asked(job.Workload(), check, 1)
		cluster.Must(prcKind, check, `parameters: {a: edited, b: config}, podSetUpdates: {nodeSelector: [
  {key: example.com/booking, valueFromProvisioningClassDetail: Booking}, {key: absent, valueFromProvisioningClassDetail: Absent}]}`)
		Eventually(r.Get).Should(haveSpec("parameters", map[string]any{"a": "edited", "b": "job"}))
		r.answer("Provisioned=True", "Booking", "b-17")
		Expect(job.Starts().Now().Spec.Template.Spec.NodeSelector).To(Equal(map[string]string{"example.com/booking": "b-17"}))

		By("stopping the job when the nodes are taken back")
		r.answer("CapacityRevoked=True")
		job.Says("CapacityRevoked")
		job.Workload().Has("Evicted=True DeactivatedDueToAdmissionCheck")
		Eventually(job.Get).Should(HaveField("Spec.Template.Spec.NodeSelector", BeEmpty()))
		r.isCleanedUp()
	})

	It("retries a failure and an expired booking as often as it may, then deactivates the job", func() {
		check := provisioning(atOnce)
		wl := cluster.Team("cpu=1", checkedBy(check)).Submit("train", 1, "cpu=1").Workload()
		first := asked(wl, check, 1)
		first.answer("BookingExpired=True")
		second := asked(wl, check, 2)
		first.isCleanedUp()
		second.answer("Failed=True")
		wl.Has("Evicted=True DeactivatedDueToAdmissionCheck: admission check " + check + " rejected the job: after 1 retries")
		second.isCleanedUp()
	})

	DescribeTable("frees the quota for the back-off", func(retries int32, wait time.Duration) {
		check := provisioning("retryStrategy: {backoffLimitCount: 100, backoffBaseSeconds: 600, backoffMaxSeconds: 3000}")
		team := cluster.Team("cpu=1", checkedBy(check))
		job := team.Submit("train", 1, "cpu=1")
		wl := job.Workload()
		asked(wl, check, 1)
		wl.EditStatus(func(wl *kueue.Workload) { wl.Status.AdmissionChecks[0].RetryCount = &retries })
		asked(wl, check, int(retries)+1).answer("Failed=True")
		wl.Has("QuotaReserved=False")
		Expect(wl.Now().Status.RequeueState.RequeueAt.Time).To(BeTemporally("~", time.Now().Add(wait), time.Minute))
	},
		Entry("at first", int32(0), 600*time.Second),
		Entry("doubled each time", int32(2), 2400*time.Second),
		Entry("up to the limit", int32(70), 3000*time.Second))

	DescribeTable("asks only for pod sets with a managed resource", func(policy string, want ...string) {
		check := provisioning("managedResources: [memory], " + policy)
		team := cluster.Team("cpu=99 memory=99Gi", checkedBy(check))
		submitWorkload(team, "plain", podSet("a", 1, "cpu=1", "x")).Has("Admitted=True")
		wl := submitWorkload(team, "mixed", podSet("a", 1, "memory=1Gi", "x"), podSet("b", 2, "memory=1Gi", "x"), podSet("c", 4, "memory=1Gi", "y"),
			podSet("d", 8, "memory=2Gi", "x"), podSet("empty", 0, "memory=1Gi", "x"), podSet("unmanaged", 1, "cpu=1", "x"))
		r := asked(wl, check, 1)
		Expect(r.pods()).To(Equal(want))
		r.answer("Provisioned=True")
		wl.Has("Admitted=True")
		var updated []string
		for _, update := range wl.Now().Status.AdmissionChecks[0].PodSetUpdates {
			updated = append(updated, string(update.Name))
		}
		Expect(updated).To(ConsistOf("a", "b", "c", "d"))
	},
		Entry("one by one", "", "1 a", "2 b", "4 c", "8 d"),
		Entry("merging equal templates", "podSetMergePolicy: IdenticalPodTemplates", "3 a", "4 c", "8 d"),
		Entry("merging equal needs", "podSetMergePolicy: IdenticalWorkloadSchedulingRequirements", "7 a", "8 d"))

	It("tries another flavor when the autoscaler has no nodes of the first", func() {
		check := provisioning(atOnce)
		team := cluster.Team("cpu=1", checkedBy(check))
		names := pools(team, "cpu=1", "cpu=1")
		job := team.Submit("train", 1, "cpu=1")
		asked(job.Workload(), check, 1).answer("Failed=True")
		asked(job.Workload(), check, 2).answer("Provisioned=True")
		runsIn(job, names[1])
	})

	It("asks for the nodes that a job's RuntimeClass selects", func() {
		check := provisioning(atOnce)
		cluster.Must("{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: %s}, handler: runsc, "+
			"scheduling: {nodeSelector: {runtime: sandboxed}}}", check)
		job := cluster.Team("cpu=1", checkedBy(check)).Submit("train", 1, "cpu=1", rig.WithPodSpec("runtimeClassName: "+check))
		template := asked(job.Workload(), check, 1).template("main").Now().Template
		Expect(template.Spec.NodeSelector).To(Equal(map[string]string{"runtime": "sandboxed"}))
	})

	It("does not take an earlier reservation's answer, even after a crash", func() {
		check := provisioning("")
		team := cluster.Team("cpu=1", checkedBy(check))
		wl := submitWorkload(team, "train", podSet("main", 1, "cpu=1", "x"))
		r := asked(wl, check, 1)
		r.Patch("metadata: {finalizers: [example.com/slow]}")
		team.LocalQueue.Patch("spec: {stopPolicy: Hold}")
		wl.Has("QuotaReserved=False")
		Eventually(func() *metav1.Time { return r.Now().GetDeletionTimestamp() }).ShouldNot(BeNil())
		r.answer("Provisioned=True")
		team.LocalQueue.Patch("spec: {stopPolicy: None}")
		checkIs(wl, kueue.CheckStatePending, "waiting for another ProvisioningRequest")
		old := r.Now().GetUID()
		r.Patch("metadata: {finalizers: null}")
		replaced := WithTransform((*unstructured.Unstructured).GetUID, Not(Equal(old)))
		Eventually(r.Get).Should(replaced)

		old = r.Now().GetUID()
		replaced = WithTransform((*unstructured.Unstructured).GetUID, Not(Equal(old)))
		cluster.Crash(func() {
			r.answer("Provisioned=True")
			r.Patch(`metadata: {annotations: {allot.dev/reservation: "1/0"}}`)
		})
		Eventually(r.Get).Should(replaced)
		Expect(wl.Now()).NotTo(rig.HaveCondition("Admitted=True"))

		By("taking over a request that Kueue made")
		cluster.Crash(func() {
			r.answer("Provisioned=True")
			r.Patch("metadata: {annotations: null}")
		})
		wl.Has("Admitted=True")
		wl.Delete()
		r.isCleanedUp()
	})

	It("asks again if its request is deleted while another check is open", func() {
		check, other := provisioning(""), provisioning("managedResources: [memory]")
		wl := submitWorkload(cluster.Team("cpu=9 memory=9", checkedBy(check, other)), "train", podSet("main", 1, "cpu=1 memory=1", "x"))
		r := asked(wl, check, 1)
		r.answer("Provisioned=True")
		checkIs(wl, kueue.CheckStateReady, r.Name)
		r.Delete()
		checkIs(wl, kueue.CheckStatePending, r.Name+": no answer yet")
	})

	It("leaves running jobs alone, and asks only for what an elastic one adds", func() {
		check := provisioning("")
		team := cluster.Team("cpu=9")
		job := team.Submit("train", 2, "cpu=1", rig.WithAnnotation(kueue.ElasticJobAnnotation, "true"), "spec: {completions: 9}").Starts()
		first := job.Workload()
		team.ClusterQueue.Patch("spec: {%s}", checkedBy(check))
		checkIs(first, kueue.CheckStateReady, "admitted before")
		job.Patch("spec: {parallelism: 5}")
		var second kueue.Workload
		Eventually(job.Workloads).Should(ContainElement(HaveField("Name", Not(Equal(first.Name))), &second))
		r := asked(rig.Find(cluster, &second), check, 1)
		Expect(r.pods()).To(Equal([]string{"3 main"}))
		r.answer("Provisioned=True")
		team.Uses("cpu=5")
		rig.Find(cluster, &second).Has("Admitted=True")
	})

	It("rejects what the API server never will take, and cuts long names", func() {
		check := provisioning("")
		team := cluster.Team("cpu=1", checkedBy(check))
		team.Submit("wordy", 1, "cpu=1", rig.WithAnnotation("provreq.kueue.x-k8s.io/p", strings.Repeat("x", 256))).
			Says("DeactivatedDueToAdmissionCheck", "will not create ProvisioningRequest", "255")

		long := strings.Repeat("w", 250)
		checkIs(submitWorkload(team, long, podSet("main", 1, "cpu=1", "x")), kueue.CheckStatePending, "ProvisioningRequest "+long[:247]+"-")
		var templates corev1.PodTemplateList
		Eventually(func() ([]corev1.PodTemplate, error) {
			err := cluster.Client.List(context.Background(), &templates, client.InNamespace(team.Name))
			return templates.Items, err
		}).Should(ConsistOf(HaveField("Name", HaveLen(253))))
	})
})
