//go:build integration

package manager_test

import (
	"context"
	"regexp"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/sandbox"
)

// withhold takes from the manager, for one spec, the rules that match.
func withhold(ctx context.Context, matches func(rbacv1.PolicyRule) bool) (whole *rbacv1.ClusterRole) {
	role := fetch(ctx, &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: prefix + "manager-role"}})
	whole = role.DeepCopy()
	role.Rules = slices.DeleteFunc(role.Rules, matches)
	Expect(cluster.Client.Update(ctx, role)).To(Succeed())
	DeferCleanup(func(ctx context.Context) {
		whole.ResourceVersion = ""
		Expect(cluster.Client.Update(ctx, whole)).To(Succeed())
	})
	return whole
}

// complaint waits for the manager to fail, and returns the one line that it wrote after its greeting.
func (r *replica) complaint() string {
	GinkgoHelper()
	lines := strings.Split(strings.TrimSpace(r.failure()), "\n")
	Expect(lines).To(HaveExactElements(ContainSubstring("Starting Allot"), HavePrefix("allot-manager: ")))
	return lines[1]
}

var _ = Describe("A manager that cannot work here", func() {
	DescribeTable("names the right that it lacks, and changes nothing", func(ctx context.Context, resource, named string) {
		class := &kueue.WorkloadPriorityClass{ObjectMeta: metav1.ObjectMeta{GenerateName: "kept-"}}
		Expect(cluster.Client.Create(ctx, class)).To(Succeed())
		DeferCleanup(func(ctx context.Context) error { return cluster.Client.Delete(ctx, class) })
		withhold(ctx, func(rule rbacv1.PolicyRule) bool { return slices.Contains(rule.Resources, resource) })

		Expect(launch(ctx, "").complaint()).To(ContainSubstring("the manager may not " + named + "; give its ServiceAccount"))
		Expect(fetch(ctx, class.DeepCopy())).To(Equal(class))
		Expect(lease(ctx).UID).To(BeEmpty())
	},
		Entry("to read", "priorityclasses", "list, watch priorityclasses.scheduling.k8s.io"),
		Entry("to write", "jobs/status", "patch jobs.batch/status"),
	)

	It("misses every resource that the chart grants it and the cluster has", func(ctx context.Context) {
		role := withhold(ctx, func(rbacv1.PolicyRule) bool { return true })
		complaint := launch(ctx, "").complaint()
		// These serve only kinds or settings that this cluster lacks, or an admission plugin that is off.
		unused := regexp.MustCompile(`^(podtemplates|configmaps|deviceclasses|resourceclaimtemplates|.*/finalizers)$`)
		for _, rule := range role.Rules {
			for _, granted := range rule.Resources {
				name, subresource, _ := strings.Cut(granted, "/")
				resource := schema.GroupResource{Group: rule.APIGroups[0], Resource: name}
				if _, err := cluster.Client.RESTMapper().KindFor(resource.WithVersion("")); err == nil && !unused.MatchString(granted) {
					Expect(complaint).To(ContainSubstring(" " + strings.TrimSuffix(resource.String()+"/"+subresource, "/") + ";"))
				}
			}
		}
	})

	DescribeTable("asks for no more than the chart grants", func(ctx context.Context, framework string) {
		withhold(ctx, func(rbacv1.PolicyRule) bool { return true })
		rendered := must(helm(ctx, cluster, "template", release, "charts/allot", "--set=config.integrations.frameworks={"+framework+"}"))
		for _, object := range must(sandbox.Decode(rendered)) {
			if object.GetKind() == "ClusterRole" && object.GetName() == prefix+"manager-role" {
				Expect(cluster.Client.Update(ctx, object)).To(Succeed())
			}
		}
		launch(ctx, "integrations: {frameworks: ["+framework+"]}").awaitReady(ctx)
	}, Entry(nil, "batch/job"), Entry(nil, "deployment"), Entry(nil, "ray.io/rayjob"))

	DescribeTable("names the setting that needs a newer Kubernetes", func(ctx context.Context, since, config, message string) {
		if cluster.AtLeast(since) {
			Skip("this Kubernetes has the API")
		}
		Expect(launch(ctx, config).complaint()).To(And(ContainSubstring(message), ContainSubstring("upgrade to "+since)))
	},
		Entry("for devices", "1.34", "resources: {deviceClassMappings: [{name: example.com/gpu, deviceClassNames: [gpu]}]}",
			"resources.deviceClassMappings needs DeviceClass of resource.k8s.io/v1"),
		Entry("for visibility", "1.33", "visibilityServer: {bindAddress: 127.0.0.1}",
			"the visibility API needs IPAddress of networking.k8s.io/v1"),
	)
})
