//go:build integration

// Package client_test uses pkg/client as a program outside Allot would.
package client_test

import (
	"context"
	"encoding/json"
	"os/exec"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	coreapply "k8s.io/client-go/applyconfigurations/core/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	applyold "allot.dev/allot/pkg/client/applyconfiguration/kueue/v1beta1"
	apply "allot.dev/allot/pkg/client/applyconfiguration/kueue/v1beta2"
	"allot.dev/allot/pkg/client/clientset/versioned"
	"allot.dev/allot/pkg/client/clientset/versioned/fake"
	"allot.dev/allot/pkg/client/informers/externalversions"
	"allot.dev/allot/test/integration/internal/rig"
	"allot.dev/allot/test/sandbox"
	"allot.dev/allot/test/tools"
)

var (
	cluster *rig.Cluster
	live    versioned.Interface
)

func TestClient(t *testing.T) { rig.Run(t, "Client") }

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

func as(manager string) metav1.ApplyOptions { return metav1.ApplyOptions{FieldManager: manager} }

var _ = BeforeSuite(func() {
	cluster = rig.Start(sandbox.Options{})
	live = must(versioned.NewForConfig(cluster.Config))
})

var _ = It("runs the example, which leaves others' fields alone", func(ctx context.Context) {
	program := must(tools.Build(ctx, "pkg/client/examples/apply"))
	run := func(args ...string) string {
		cmd := exec.CommandContext(ctx, program, args...)
		cmd.Env, cmd.Stderr = []string{"KUBECONFIG=" + cluster.Kubeconfig}, GinkgoWriter
		return string(must(cmd.Output()))
	}
	Expect(run()).To(Equal("LocalQueue default/example has 8 CPUs\n"))
	queues := live.KueueV1beta2().ClusterQueues()
	must(queues.Patch(ctx, "example", types.MergePatchType, []byte(`{"spec": {"cohortName": "research"}}`), metav1.PatchOptions{}))

	Expect(run("-cpus=12")).To(Equal("LocalQueue default/example has 12 CPUs\n"))
	queue := must(queues.Get(ctx, "example", metav1.GetOptions{}))
	Expect(queue.Spec.CohortName).To(BeEquivalentTo("research"))
	Expect(queue.Spec.NamespaceSelector).NotTo(BeNil())
	Eventually(ctx, live.KueueV1beta2().LocalQueues("default").Get).WithArguments("example", metav1.GetOptions{}).WithTimeout(time.Minute).
		Should(HaveField("Status.Conditions", ContainElement(HaveField("Reason", "Ready"))))
})

var _ = It("shows what one version applies in the informers of both", func(ctx SpecContext) {
	factory := externalversions.NewSharedInformerFactory(live, 0)
	current, old := factory.Kueue().V1beta2().ClusterQueues().Lister(), factory.Kueue().V1beta1().ClusterQueues().Lister()
	factory.Start(ctx.Done())
	DeferCleanup(factory.Shutdown)

	must(live.KueueV1beta1().ClusterQueues().Apply(ctx, applyold.ClusterQueue("old").WithSpec(applyold.ClusterQueueSpec().WithCohort("all")), as("test")))
	Eventually(current.Get).WithArguments("old").Should(HaveField("Spec.CohortName", BeEquivalentTo("all")))
	Eventually(old.Get).WithArguments("old").Should(HaveField("Spec.Cohort", BeEquivalentTo("all")))
})

var _ = It("lists every kind", func(ctx SpecContext) {
	factory := externalversions.NewSharedInformerFactory(live, 0)
	kinds := 0
	for _, version := range []string{"kueue.x-k8s.io/v1beta1", "kueue.x-k8s.io/v1beta2", "allot.dev/v1alpha1"} {
		for _, served := range must(live.Discovery().ServerResourcesForGroupVersion(version)).APIResources {
			// Questions are never stored, so there is nothing to list.
			if !strings.Contains(served.Name, "/") && !strings.HasSuffix(served.Name, "questions") {
				must(factory.ForResource(must(schema.ParseGroupVersion(version)).WithResource(served.Name)))
				kinds++
			}
		}
	}
	factory.Start(ctx.Done())
	DeferCleanup(factory.Shutdown)
	Expect(factory.WaitForCacheSync(ctx.Done())).To(And(HaveLen(kinds), HaveEach(true)))
}, SpecTimeout(2*time.Minute))

var _ = DescribeTable("merges, extracts and refuses by owner", func(ctx context.Context, clientset func() versioned.Interface) {
	workloads := clientset().KueueV1beta2().Workloads("default")
	intent := func(podSet string, count int32) *apply.WorkloadApplyConfiguration {
		return apply.Workload("shared", "default").WithFinalizers("example.com/" + podSet).WithSpec(apply.WorkloadSpec().
			WithPodSets(apply.PodSet().WithName(kueue.PodSetReference(podSet)).WithCount(count).
				WithTemplate(coreapply.PodTemplateSpec().WithSpec(coreapply.PodSpec().
					WithContainers(coreapply.Container().WithName("main").WithImage("none"))))))
	}
	must(workloads.Apply(ctx, intent("driver", 1), as("one")))
	merged := must(workloads.Apply(ctx, intent("workers", 4), as("two")))
	Expect(merged.Finalizers).To(ConsistOf("example.com/driver", "example.com/workers"))
	Expect(merged.Spec.PodSets).To(ConsistOf(HaveField("Count", int32(1)), HaveField("Count", int32(4))))

	// Compared as Workloads, since a template is owned whole and comes back with Go's empty structs, such as "resources: {}".
	typed := func(configuration *apply.WorkloadApplyConfiguration) (wl kueue.Workload) {
		Expect(json.Unmarshal(must(json.Marshal(configuration)), &wl)).To(Succeed())
		return wl
	}
	extracted := must(apply.ExtractWorkload(merged, "two"))
	Expect(typed(extracted)).To(BeComparableTo(typed(intent("workers", 4))))
	Expect(workloads.Apply(ctx, extracted, as("two"))).To(HaveField("Spec", merged.Spec))
	_, err := workloads.Apply(ctx, intent("workers", 5), as("one"))
	Expect(err).To(MatchError(apierrors.IsConflict, "a conflict"))
},
	Entry("on the API server", func() versioned.Interface { return live }),
	Entry("in the fake", func() versioned.Interface { return fake.NewClientset() }),
)
