//go:build integration

package reapply_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/integration/internal/rig"
	"allot.dev/allot/test/neighbour"
)

func (u user) beside(ctx context.Context, do neighbour.Action) {
	GinkgoHelper()
	webhook := neighbour.Webhook{Namespaces: []string{u.Name}, Resources: []string{"jobs", "xgboostjobs"}, Do: do}
	DeferCleanup(must(neighbour.Start(ctx, cluster.Sandbox, webhook)).Stop)
}

// addSidecars gives every template of a job a container of 2 CPUs.
func addSidecars(ctx context.Context, call neighbour.Call) error {
	for _, template := range templates(call.Object.Object["spec"]) {
		wrapped := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"template": template.Object}}}
		if err := neighbour.AddSidecar("2")(ctx, neighbour.Call{Object: wrapped}); err != nil {
			return err
		}
		template.Object["spec"], _, _ = unstructured.NestedFieldNoCopy(wrapped.Object, "spec", "template", "spec")
	}
	return nil
}

var _ = Describe("A webhook that runs after Allot's", func() {
	It("and adds the queue label has a job refused, or queued if it is suspended", func(ctx context.Context) {
		u := newUser(ctx)
		u.beside(ctx, neighbour.AddLabel(kueue.QueueLabel, rig.Queue))
		for _, manifest := range []object{batchJob("job", "", "cpu: 1"), samples("xgboostjob")[0]} {
			manifest.SetLabels(nil)
			Expect(create.send(ctx, u, "", manifest)).To(MatchError(ContainSubstring("added by a webhook that runs after Allot's")))
			Expect(create.send(ctx, u, "", set(manifest, kinds[manifest.GetKind()].hold, true))).To(Succeed())
			rig.Find(cluster, u.read(manifest)).Workload().Has("Admitted=True")
		}
	})

	It("and adds a sidecar has that charged, and does not make a manifest look changed", func(ctx context.Context) {
		u := newUser(ctx)
		u.beside(ctx, addSidecars)
		manifests := []object{batchJob("job", "", "cpu: 1"), placed(samples("xgboostjob")[0])}
		Expect(create.send(ctx, u, "", manifests...)).To(Succeed())
		u.Uses("cpu=21 ephemeral-storage=0 example.com/dongle=0 memory=6Gi nvidia.com/gpu=0")
		for _, manifest := range manifests {
			Eventually(u.find(manifest).Get).Should(beInPhase("running"))
		}
		before := u.picture(ctx, manifests)
		Expect(replace.send(ctx, u, "", manifests...)).To(Succeed())
		Expect(u.picture(ctx, manifests)).To(BeComparableTo(before))
	})

	It("and adds a sidecar to the write that starts a job has it wait for that quota first", func(ctx context.Context) {
		u := newUser(ctx)
		u.SetQuota("cpu=3 memory=6Gi", flavor)
		u.beside(ctx, neighbour.When(neighbour.Starts, addSidecars))
		manifest := samples("xgboostjob")[0]
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(manifest.GroupVersionKind())
		versions := must(cluster.Changes(ctx, list, u.Name))
		defer versions.Stop()
		Expect(create.send(ctx, u, "", manifest)).To(Succeed())
		Eventually(func(g Gomega) object {
			var event watch.Event
			g.Expect(versions.ResultChan()).To(Receive(&event))
			Expect(event.Object).To(Satisfy(held))
			return event.Object.(object)
		}).Should(rig.Say("NeverFits", "cpu"))

		u.SetQuota("cpu=9 memory=6Gi", flavor)
		Eventually(u.find(manifest).Get).Should(beInPhase("running"))
		u.Uses("cpu=9 memory=6Gi")
	})
})
