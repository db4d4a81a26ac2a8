//go:build integration

package manager_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/cli"
	"allot.dev/allot/test/sandbox"
)

var _ = Describe("On a managed platform, the chart", Ordered, func() {
	var own *sandbox.Sandbox
	theirs := metav1.LabelSelectorRequirement{Key: "control-plane", Operator: metav1.LabelSelectorOpDoesNotExist}
	upgrade := func(ctx context.Context, values ...string) {
		GinkgoHelper()
		args := []string{"upgrade", "--install", "--reset-values", "--create-namespace", release, "charts/allot"}
		must(helm(ctx, own, append(args, values...)...))
	}
	mutating := func(ctx context.Context) *admissionv1.MutatingWebhookConfiguration {
		GinkgoHelper()
		found := &admissionv1.MutatingWebhookConfiguration{}
		Expect(own.Client.Get(ctx, client.ObjectKey{Name: prefix + "mutating-webhook-configuration"}, found)).To(Succeed())
		return found
	}
	deployment := func(ctx context.Context) *appsv1.Deployment {
		GinkgoHelper()
		found := &appsv1.Deployment{}
		Expect(own.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: account}, found)).To(Succeed())
		return found
	}
	// enforce does what AKS does to every webhook.
	enforce := func(ctx context.Context) {
		GinkgoHelper()
		configuration := mutating(ctx)
		for _, hook := range configuration.Webhooks {
			hook.NamespaceSelector.MatchExpressions = append(hook.NamespaceSelector.MatchExpressions, theirs)
		}
		Expect(own.Client.Update(ctx, configuration, client.FieldOwner("admissionsenforcer"))).To(Succeed())
	}
	jobSelectors := func(ctx context.Context) (selectors []metav1.LabelSelector) {
		for _, hook := range mutating(ctx).Webhooks {
			if hook.Rules[0].Resources[0] == "jobs" && *hook.FailurePolicy == admissionv1.Fail {
				selectors = append(selectors, *hook.NamespaceSelector)
			}
		}
		return selectors
	}

	BeforeAll(func(ctx context.Context) {
		own = startCluster(ctx)
		upgrade(ctx)
	})

	It("upgrades after something else has added to the webhooks' selectors", func(ctx context.Context) {
		enforce(ctx)
		upgrade(ctx, "--set=replicas=3")
		Expect(jobSelectors(ctx)).To(And(HaveLen(2), HaveEach(HaveField("MatchExpressions", ContainElement(theirs)))))

		By("and a change to its own selector still takes effect, in both directions")
		upgrade(ctx, "--set=config.managedJobsNamespaceSelector.matchLabels.batch=yes")
		Expect(jobSelectors(ctx)).To(And(HaveLen(2), HaveEach(HaveField("MatchLabels", HaveKey("batch")))))
		enforce(ctx)
		upgrade(ctx)
		Expect(jobSelectors(ctx)).To(And(HaveLen(2), HaveEach(HaveField("MatchLabels", BeEmpty()))))
	})

	It("can use the host's network and a proxy, and annotate its webhooks", func(ctx context.Context) {
		upgrade(ctx, "--set=hostNetwork=true", `--set-json=env=[{"name": "NO_PROXY", "value": ".svc"}]`,
			`--set-json=webhookAnnotations={"admissions.enforcer/disabled": "true"}`)
		pod := deployment(ctx).Spec.Template.Spec
		Expect(pod.HostNetwork).To(BeTrue())
		Expect(pod.DNSPolicy).To(Equal(corev1.DNSClusterFirstWithHostNet))
		Expect(pod.Containers[0].Env).To(ConsistOf(corev1.EnvVar{Name: "NO_PROXY", Value: ".svc"}))
		Expect(deployment(ctx).Spec.Strategy.RollingUpdate.MaxSurge.IntValue()).To(BeZero(), "a third pod may find no free ports")
		Expect(mutating(ctx).Annotations).To(HaveKeyWithValue("admissions.enforcer/disabled", "true"))
		Expect(helm(ctx, own, "template", release, "charts/allot", "--set=dnsPolicy=Default")).To(ContainSubstring("dnsPolicy: Default"))
	})

	It("stops the old pods first when the lease moves, so that there are never two leaders", func(ctx context.Context) {
		for _, strategy := range []appsv1.DeploymentStrategyType{appsv1.RecreateDeploymentStrategyType, appsv1.RollingUpdateDeploymentStrategyType} {
			upgrade(ctx, "--set=config.leaderElection.resourceNamespace=default")
			Expect(deployment(ctx).Spec.Strategy.Type).To(Equal(strategy))
		}
	})
})

var _ = Describe("The CRDs and what they hold", func() {
	var own *sandbox.Sandbox
	data := &kueue.WorkloadPriorityClass{ObjectMeta: metav1.ObjectMeta{Name: "precious"}}
	kubectl := func(ctx context.Context, args string) string {
		output, _ := own.Kubectl(ctx, strings.Fields(args)...).CombinedOutput()
		return string(output)
	}
	crds := func(ctx context.Context) []apiextensionsv1.CustomResourceDefinition {
		var list apiextensionsv1.CustomResourceDefinitionList
		Expect(own.Client.List(ctx, &list)).To(Succeed())
		return slices.DeleteFunc(list.Items, func(crd apiextensionsv1.CustomResourceDefinition) bool { return crd.DeletionTimestamp != nil })
	}
	// fill also waits until the API server has loaded the policy.
	fill := func(ctx context.Context) {
		Eventually(func() error { return own.Client.Create(ctx, data.DeepCopy()) }).Should(Succeed())
		Eventually(func() error { return own.Client.Delete(ctx, &crds(ctx)[0], client.DryRunAll) }).Should(Satisfy(apierrors.IsForbidden))
	}
	expectWhole := func(ctx context.Context) {
		GinkgoHelper()
		Expect(crds(ctx)).To(HaveLen(len(must(filepath.Glob(filepath.Join(own.Root, "config/crd/bases/*.yaml"))))))
		Expect(own.Client.Get(ctx, client.ObjectKeyFromObject(data), data.DeepCopy())).To(Succeed())
	}
	BeforeEach(func(ctx context.Context) { own = startCluster(ctx) })

	It("outlive kubectl delete -k, however often, until they are deleted on purpose", func(ctx context.Context) {
		Expect(kubectl(ctx, "apply --server-side -k config/default")).NotTo(ContainSubstring("rror"))
		fill(ctx)
		for range 2 {
			Expect(kubectl(ctx, "delete -k config/default")).To(ContainSubstring(`run "allot remove-finalizers" first`))
			Consistently(func() error { return own.Client.Delete(ctx, &crds(ctx)[0], client.DryRunAll) }, "1500ms").ShouldNot(Succeed())
			expectWhole(ctx)
		}
		Expect(kubectl(ctx, "get deployments,mutatingwebhookconfigurations -A")).To(HavePrefix("No resources"))

		command := cli.NewCommand()
		command.SetArgs([]string{"remove-finalizers", "--kubeconfig=" + own.Kubeconfig})
		command.SetOut(GinkgoWriter)
		Expect(command.ExecuteContext(ctx)).To(Succeed())
		Expect(kubectl(ctx, "get validatingadmissionpolicies,validatingadmissionpolicybindings")).To(HavePrefix("No resources"))
		Eventually(func() []apiextensionsv1.CustomResourceDefinition {
			kubectl(ctx, "delete crd --selector app.kubernetes.io/name=allot --wait=false")
			return crds(ctx)
		}).Should(BeEmpty())
	})

	It("outlive the uninstall of the release that they were taken over from, and then Allot's own", func(ctx context.Context) {
		// Like Kueue's, this chart has the CRDs among its templates, and does not keep them.
		earlier := GinkgoT().TempDir()
		Expect(os.CopyFS(filepath.Join(earlier, "templates"), os.DirFS(filepath.Join(own.Root, "config/crd/bases")))).To(Succeed())
		Expect(os.WriteFile(filepath.Join(earlier, "Chart.yaml"), []byte("{apiVersion: v2, name: kueue, version: 1.0.0}"), 0o600)).To(Succeed())
		must(helm(ctx, own, "install", "kueue", earlier, "--create-namespace"))
		must(helm(ctx, own, "install", release, "charts/allot", "--take-ownership", "--force-conflicts"))
		fill(ctx)

		Expect(helm(ctx, own, "uninstall", "kueue")).Error().To(HaveOccurred())
		expectWhole(ctx)
		must(helm(ctx, own, "uninstall", release))
		Expect(helm(ctx, own, "uninstall", "kueue")).Error().To(HaveOccurred())
		expectWhole(ctx)
		must(helm(ctx, own, "install", release, "charts/allot"))
	})
})
