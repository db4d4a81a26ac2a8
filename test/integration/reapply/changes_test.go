//go:build integration

package reapply_test

import (
	"context"
	"fmt"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	registration "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/integration/internal/rig"
	"allot.dev/allot/test/sandbox"
)

func beInPhase(want string) OmegaMatcher { return WithTransform(phase, Equal(want)) }

// inTemplates matches a job each of whose templates has a value at the path that matches.
func inTemplates(matcher OmegaMatcher, path ...string) OmegaMatcher {
	return WithTransform(func(job object) (values []any) {
		for _, template := range templates(job.Object["spec"]) {
			value, _, _ := unstructured.NestedFieldNoCopy(template.Object, path...)
			values = append(values, value)
		}
		return values
	}, HaveEach(matcher))
}

func selecting(labels map[string]any) OmegaMatcher {
	return inTemplates(Equal(labels), "spec", "nodeSelector")
}

var _ = DescribeTable("A changed manifest takes full effect", func(ctx context.Context, by method, sample string) {
	u := newUser(ctx)
	manifest := placed(samples(sample)[0])
	job, kind := u.find(manifest), kinds[manifest.GetKind()]
	change := func(edit func(template object)) {
		GinkgoHelper()
		for _, template := range templates(manifest.Object) {
			edit(template)
		}
		Expect(by.again[0].send(ctx, u, "jobs", manifest)).To(Succeed())
	}
	version := func(value string) OmegaMatcher { return inTemplates(Equal(value), "metadata", "labels", "version") }
	Expect(by.first.send(ctx, u, "jobs", manifest)).To(Succeed())
	Eventually(job.Get).Should(beInPhase("running"))
	u.report(ctx, manifest, kind.active)

	By("relabelling its pods, which does not stop it, and outlasts a stop")
	change(func(template object) { set(template, "metadata.labels.version", "2") })
	Expect(job.Now()).To(And(beInPhase("running"), version("2"), selecting(map[string]any{"disk": "fast", "pool": "spot"})))
	wl := rig.Find(cluster, job.Now()).Workload()
	wl.Patch("spec: {active: false}")
	Eventually(job.Get).Should(beInPhase("stopping"))

	By("moving it while it is being evicted")
	change(func(template object) { set(template, "spec.nodeSelector.disk", "large") })
	u.report(ctx, manifest, kind.idle)
	Eventually(job.Get).Should(And(beInPhase("held"), version("2"), selecting(map[string]any{"disk": "large"})))
	wl.Patch("spec: {active: true}")
	Eventually(job.Get).Should(And(beInPhase("running"), selecting(map[string]any{"disk": "large", "pool": "spot"})))
	u.report(ctx, manifest, kind.active)

	By("leaving out its node selector while it runs, which stops it in the same write")
	change(func(template object) { unstructured.RemoveNestedField(template.Object, "spec", "nodeSelector") })
	Expect(job.Now()).To(beInPhase("stopping"))
	u.report(ctx, manifest, kind.idle)
	Eventually(job.Get).Should(And(beInPhase("running"), version("2"), selecting(map[string]any{"pool": "spot"})))
	Expect(rig.Find(cluster, job.Now()).Workload().Now().Spec.PodSets).To(HaveEach(HaveField("Template.Spec.NodeSelector", BeEmpty())))
},
	Entry("by kubectl apply", only(clientSide), "raycluster"),
	Entry("by kubectl apply --server-side", only(serverSide), "raycluster"),
	Entry("by kubectl replace", method{create, []tool{replace}}, "xgboostjob"),
	Entry("by Helm", only(helm), "pytorchjob"),
)

var _ = Describe("A manifest", func() {
	It("without a queue label keeps the default queue that it was given", func(ctx context.Context) {
		u := newUser(ctx)
		u.AddQueue("default", u.Name)
		manifest := batchJob("job", "", "cpu: 1")
		manifest.SetLabels(nil)
		Eventually(func() (map[string]string, error) {
			probe := manifest.DeepCopy()
			probe.SetNamespace(u.Name)
			err := cluster.Client.Create(ctx, probe, client.DryRunAll)
			return probe.GetLabels(), err
		}).Should(HaveKey(kueue.QueueLabel))
		Expect(create.send(ctx, u, "", manifest)).To(Succeed())
		Eventually(u.find(manifest).Get).Should(beInPhase("running"))
		Expect(replace.send(ctx, u, "", manifest)).To(Succeed())
		Expect(u.read(manifest)).To(And(beInPhase("running"), WithTransform(object.GetLabels, HaveKeyWithValue(kueue.QueueLabel, "default"))))
	})

	It("does not bring back an admission gate that has been lifted, and cannot add one", func(ctx context.Context) {
		u := newUser(ctx)
		gatedBy := func(gate string) object {
			return batchJob("job", kueue.AdmissionGatedByAnnotation+": "+gate, "cpu: '1'")
		}
		manifest := gatedBy("example.com/budget")
		Expect(clientSide.send(ctx, u, "", manifest)).To(Succeed())
		u.find(manifest).Patch("metadata: {annotations: {%s: null}}", kueue.AdmissionGatedByAnnotation)
		Eventually(u.find(manifest).Get).Should(beInPhase("running"))
		for _, tool := range []tool{clientSide, serverSide, replace} {
			Expect(tool.send(ctx, u, "", manifest)).To(Succeed())
			Expect(u.read(manifest).GetAnnotations()).NotTo(HaveKey(kueue.AdmissionGatedByAnnotation))
		}
		Expect(replace.send(ctx, u, "", gatedBy("example.com/other"))).To(MatchError(ContainSubstring("can only be removed")))
	})

	It("may give a queue a fraction without quotes, and take it away again", func(ctx context.Context) {
		admin := user{cluster.Namespace(), cluster.Kubeconfig}
		for _, kind := range []string{"ClusterQueue", "Cohort"} {
			weighing := func(fields string) object {
				return must(sandbox.Decode(fmt.Sprintf(`{apiVersion: kueue.x-k8s.io/v1beta2, kind: %s, metadata: {name: %s}, spec: {%s
  resourceGroups: [{coveredResources: [cpu], flavors: [{name: spot, resources: [{name: cpu, nominalQuota: 1.5}]}]}]}}`, kind, admin.Name, fields)))[0]
			}
			for weight, stored := range map[string]string{"0.5": "500m", "0.25": "250m"} {
				Expect(serverSide.send(ctx, admin, "", weighing("fairSharing: {weight: "+weight+"},"))).To(Succeed())
				Expect(admin.read(weighing("")).Object["spec"]).To(HaveKeyWithValue("fairSharing", HaveKeyWithValue("weight", stored)))
			}
			Expect(serverSide.send(ctx, admin, "", weighing(""))).To(Succeed())
			Expect(fmt.Sprint(admin.read(weighing("")).Object["spec"])).To(And(ContainSubstring("1500m"), Not(MatchRegexp("weight:.*0m"))))
		}
	})

	It("applies to a job whose start left the manager as the owner of its fields, as earlier releases did", func(ctx context.Context) {
		hooks := rig.Find(cluster, &registration.MutatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: "allot-mutating-webhook-configuration"}})
		all := hooks.Now().Webhooks
		DeferCleanup(hooks.Edit, func(c *registration.MutatingWebhookConfiguration) { c.Webhooks = all })
		hooks.Edit(func(c *registration.MutatingWebhookConfiguration) {
			c.Webhooks = slices.DeleteFunc(c.Webhooks, func(w registration.MutatingWebhook) bool { return w.Name == "own-writes.allot.dev" })
			Expect(c.Webhooks).To(HaveLen(len(all) - 1))
		})
		u := newUser(ctx)
		manifests := []object{set(batchJob("job", "", "cpu: 1"), onSuspend, true), placed(samples("raycluster")[0])}
		Expect(serverSide.send(ctx, u, "", manifests...)).To(Succeed())
		for _, manifest := range manifests {
			Eventually(u.find(manifest).Get).Should(beInPhase("running"))
		}
		before := u.picture(ctx, manifests)
		Eventually(func() error { return serverSide.send(ctx, u, "", manifests...) }).Should(Succeed())
		Expect(u.picture(ctx, manifests)).To(BeComparableTo(before))
	})
})
