//go:build integration

package api_test

import (
	"context"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/sandbox"
)

// kubectl returns what a command prints, with each run of white space as one space.
func kubectl(ctx context.Context, args ...string) string {
	GinkgoHelper()
	output, err := cluster.Kubectl(ctx, args...).CombinedOutput()
	Expect(err).NotTo(HaveOccurred(), "%s", output)
	return strings.Join(strings.Fields(string(output)), " ")
}

var _ = DescribeTableSubtree("Serving", func(version string) {
	DescribeTable("fills in defaults", func(ctx SpecContext, kind, given, want string) {
		Expect(readAs(ctx, "v1beta2", stored(ctx, version+" "+kind, given))).To(haveFields(want))
	},
		Entry("ClusterQueue", "ClusterQueue", "spec: {fairSharing: {}}",
			"spec: {"+queueDefaults+", queueingStrategy: BestEffortFIFO, fairSharing: {weight: 1}, flavorFungibility: {whenCanBorrow: MayStopSearch, whenCanPreempt: TryNextFlavor}}"),
		Entry("Cohort", "Cohort", "spec: {fairSharing: {}}", "spec: {fairSharing: {weight: 1}}"),
		Entry("LocalQueue", "LocalQueue", "spec: {fairSharing: {}}", "spec: {stopPolicy: None, fairSharing: {weight: 1}}"),
		Entry("Workload", "Workload", withPodSet(template)+", status: {admission: {clusterQueue: q, podSetAssignments: [{}]}}",
			"spec: {active: true, podSets: [{name: main, count: 1, "+template+"}]}, status: {admission: {clusterQueue: q, podSetAssignments: [{name: main}]}}"),
		Entry("ProvisioningRequestConfig", "ProvisioningRequestConfig", "spec: {provisioningClassName: c}",
			"spec: {provisioningClassName: c, retryStrategy: {backoffLimitCount: 3, backoffBaseSeconds: 60, backoffMaxSeconds: 1800}}"),
	)

	DescribeTable("adds a finalizer", func(ctx SpecContext, kind, given string, want ...string) {
		Expect(stored(ctx, version+" "+kind, "metadata: {finalizers: ["+given+"]}").GetFinalizers()).To(ConsistOf(want))
	},
		Entry("to a queue", "ClusterQueue", "", kueue.ResourceInUseFinalizerName),
		Entry("to a flavor, beside others", "ResourceFlavor", "example.com/keep", "example.com/keep", kueue.ResourceInUseFinalizerName),
		Entry("only once", "ClusterQueue", kueue.ResourceInUseFinalizerName, kueue.ResourceInUseFinalizerName),
		Entry("never to a cohort", "Cohort", ""),
	)

	DescribeTable("prints columns", func(ctx SpecContext, kind, fields, header, row string) {
		o := stored(ctx, kind, fields)
		Expect(kubectl(ctx, "get", kind+"."+version+"."+kueue.GroupName, o.GetName(), "-o", "wide")).To(MatchRegexp("NAME %s %s %s$", header, o.GetName(), row))
	},
		Entry("ClusterQueue", "ClusterQueue", "spec: {cohortName: c}, status: {pendingWorkloads: 2, admittedWorkloads: 3}",
			"COHORT STRATEGY PENDING WORKLOADS ADMITTED WORKLOADS", "c BestEffortFIFO 2 3"),
		Entry("LocalQueue", "LocalQueue", "spec: {clusterQueue: q}, status: {pendingWorkloads: 2, admittedWorkloads: 3}",
			"CLUSTERQUEUE PENDING WORKLOADS ADMITTED WORKLOADS", "q 2 3"),
		Entry("Workload", "Workload", withSpec("queueName: lq")+", status: {"+admission("")+`, conditions: [
			{type: Admitted, status: "True", reason: R, message: m, `+now+`}, {type: Finished, status: "False", reason: R, message: m, `+now+"}]}",
			"QUEUE RESERVED IN ADMITTED FINISHED AGE", `lq q True False \d+s`),
		Entry("WorkloadPriorityClass", "WorkloadPriorityClass", "value: 7", "VALUE", "7"),
		Entry("MultiKueueCluster", "MultiKueueCluster", `spec: {clusterSource: {kubeConfig: {location: a}}}, status: {conditions: [{type: Active, status: "True", reason: R, message: m, `+now+"}]}",
			"CONNECTED AGE", `True \d+s`),
	)
}, Entry("v1beta2", "v1beta2"), Entry("v1beta1", "v1beta1"))

var _ = Describe("The API server", func() {
	It("lists each kind with its short names and scope", func(ctx SpecContext) {
		Expect(kubectl(ctx, "api-resources", "--no-headers", "--api-group", kueue.GroupName)).To(Equal(strings.ReplaceAll(strings.Join([]string{
			"admissionchecks ac @ false AdmissionCheck",
			"clusterqueues cq @ false ClusterQueue",
			"cohorts co @ false Cohort",
			"localqueues queue,queues,lq @ true LocalQueue",
			"multikueueclusters mkc @ false MultiKueueCluster",
			"multikueueconfigs mkconf @ false MultiKueueConfig",
			"provisioningrequestconfigs prc @ false ProvisioningRequestConfig",
			"resourceflavors flavor,flavors,rf @ false ResourceFlavor",
			"topologies topo @ false Topology",
			"workloadpriorityclasses wpc @ false WorkloadPriorityClass",
			"workloads kwl,kueueworkload,kueueworkloads @ true Workload",
		}, " "), "@", kueue.GroupVersion.String())))
	})

	It("warns of v1beta1, except on a MultiKueueConfig", func(ctx SpecContext) {
		plurals := strings.Fields(kubectl(ctx, "api-resources", "-o", "name", "--api-group", kueue.GroupName))
		output := kubectl(ctx, "get", "-o", "name", strings.ReplaceAll(strings.Join(plurals, ","), "."+kueue.GroupName, ".v1beta1."+kueue.GroupName))
		Expect(strings.Count(output, "is deprecated; use kueue.x-k8s.io/v1beta2")).To(Equal(len(plurals) - 1))
		Expect(output).NotTo(ContainSubstring("MultiKueueConfig is deprecated"))
	})

	It("passes on a warning about a negative subGroupCount", func(ctx SpecContext) {
		workload := stored(ctx, "Workload", withSpec(""))
		Expect(kubectl(ctx, "patch", "kwl", workload.GetName(), "--type", "merge", "-p", string(toJSON(withPodSet(template+", topologyRequest: {subGroupCount: -1}"))))).
			To(ContainSubstring("Warning: spec.podSets[0].topologyRequest.subGroupCount is negative"))
	})

	It("selects Workloads by the queue that they hold quota in", func(ctx SpecContext) {
		stored(ctx, "Workload", reserved("", ""))
		wanted := stored(ctx, "Workload", withStatus("admission: {clusterQueue: selected}"))
		Expect(kubectl(ctx, "get", "kwl", "--field-selector", "status.admission.clusterQueue=selected", "-o", "name")).To(Equal("workload.kueue.x-k8s.io/" + wanted.GetName()))
	})
})

var _ = Describe("A Workload that was stored with a broken template", func() {
	const broken = `podSets: [{name: main, count: 1, template: {futureField: 9007199254740993, spec: {containers: none, overhead: {cpu: lots}}}}]`
	var workload *unstructured.Unstructured

	BeforeEach(func(ctx SpecContext) {
		// The webhooks do not see the manager's own writes.
		manager, err := cluster.ClientFor("system:serviceaccount:" + sandbox.ManagerNamespace + ":" + sandbox.ManagerServiceAccount)
		Expect(err).NotTo(HaveOccurred())
		workload = object("Workload", "metadata: {finalizers: [example.com/keep]}, spec: {"+broken+"}")
		Expect(create(ctx, manager, workload)).To(Succeed())
	})

	It("is listed unharmed in v1beta1", func(ctx SpecContext) {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(object("v1beta1 WorkloadList", "").GroupVersionKind())
		Expect(cluster.Client.List(ctx, list)).To(Succeed())
		Expect(list.Items).To(ContainElement(HaveField("Object", HaveKeyWithValue("spec", HaveKeyWithValue("podSets", workload.Object["spec"].(map[string]any)["podSets"])))))
	})

	It("can be stopped, given a status and repaired, but not made worse", func(ctx SpecContext) {
		Expect(patch(ctx, readAs(ctx, "v1beta1", workload), "spec: {active: false}")).To(accepted)
		Expect(patch(ctx, workload, "status: {requeueState: {count: 1}}")).To(accepted)
		Expect(patch(ctx, workload, "spec: {podSets: []}")).To(refused("spec.podSets", "at least 1"))
		Expect(patch(ctx, workload, withPodSet(template))).To(accepted)
	})

	It("can lose its finalizer and be deleted", func(ctx SpecContext) {
		Expect(patch(ctx, workload, "metadata: {finalizers: null}")).To(accepted)
		Expect(cluster.Client.Delete(ctx, workload)).To(Succeed())
		Expect(cluster.Client.Get(ctx, client.ObjectKeyFromObject(workload), workload)).To(MatchError(apierrors.IsNotFound, "IsNotFound"))
	})
})
