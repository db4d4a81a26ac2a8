//go:build e2e

package peer_test

import (
	"context"
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueuev1beta1 "allot.dev/allot/apis/kueue/v1beta1"
	"allot.dev/allot/test/sandbox"
)

var _ = Describe("A busy cluster", Ordered, func() {
	// In order of submission, which is not that of the names.
	line := []string{"job-9", "ray-8", "torch-7", "torch-6", "job-5", "ray-4", "ray-3", "torch-2", "job-1"}
	var (
		s                                  *site
		ordered, roomy, contested, checked *team
		admitted                           int
		inRoomy                            []string
	)

	submitEachKind := func(ctx context.Context, suffix string) {
		for kind := range kinds {
			roomy.submit(ctx, kind+suffix)
			inRoomy = append(inRoomy, kind+suffix)
		}
		roomy.awaitRunning(ctx, inRoomy...)
	}
	move := func(ctx context.Context, heading string, to *deployment) {
		now := func(ctx context.Context) []string { return census(ctx, ordered, roomy, contested, checked) }
		before := now(ctx)
		s.follow(ctx, heading)
		to.awaitLead(ctx)
		// Once it has run a job of its own, the new manager is at work.
		s.team(ctx, "after-"+to.name, 1, "").submit(ctx, "job-probe")
		(&team{site: s, name: "after-" + to.name}).awaitRunning(ctx, "job-probe")
		Consistently(ctx, now).Should(ConsistOf(before))

		var old kueuev1beta1.WorkloadList
		Eventually(ctx, s.Client.List).WithArguments(&old, client.InNamespace(ordered.name)).Should(Succeed(), "conversion")
		Expect(old.Items).To(HaveLen(len(line)))
	}
	// takesOver is what either manager must be able to do with the other's Workloads.
	takesOver := func() {
		It("admits in the order of submission", func(ctx context.Context) {
			for range 3 {
				admitted++
				ordered.setQuota(ctx, admitted)
				ordered.awaitRunning(ctx, line[:admitted]...)
			}
		})
		It("evicts, releases and admits again every kind of job", func(ctx context.Context) {
			roomy.setActive(ctx, false)
			roomy.awaitRunning(ctx)
			roomy.setActive(ctx, true)
			roomy.awaitRunning(ctx, inRoomy...)
		})
		It("preempts, and admits the victim again", func(ctx context.Context) {
			contested.submit(ctx, "job-urgent", "kueue.x-k8s.io/priority-class: urgent")
			contested.awaitRunning(ctx, "job-urgent")
			urgent := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: contested.name, Name: "job-urgent"}}
			Expect(s.Client.Delete(ctx, urgent, client.PropagationPolicy(metav1.DeletePropagationBackground))).To(Succeed())
			contested.awaitRunning(ctx, "job-patient")
			Eventually(ctx, contested.workloads).Should(HaveLen(1))
		})
		It("starts a job whose admission check passes, and resets the check on eviction", func(ctx context.Context) {
			Expect(s.Client.Status().Patch(ctx, checked.workloads(ctx)["job-checked"], client.RawPatch(types.JSONPatchType,
				[]byte(`[{"op": "replace", "path": "/status/admissionChecks/0/state", "value": "Ready"}]`)))).To(Succeed())
			checked.awaitRunning(ctx, "job-checked")
			checked.setActive(ctx, false)
			checked.awaitRunning(ctx)
			checked.setActive(ctx, true)
			Eventually(ctx, checked.holders).Should(ConsistOf("job-checked"))
			Expect(checked.workloads(ctx)["job-checked"].Status.AdmissionChecks).To(ConsistOf(HaveField("State", BeEquivalentTo("Pending"))))
		})
	}

	BeforeAll(func(ctx context.Context) {
		s = startSite(ctx, sandbox.Options{Operators: []*sandbox.Operator{sandbox.KubeRay, sandbox.TrainingOperator}})
		s.addSlots(ctx, 32)
		s.installKueue(ctx)

		s.apply(ctx, `
{apiVersion: kueue.x-k8s.io/v1beta2, kind: WorkloadPriorityClass, metadata: {name: urgent}, value: 100}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: AdmissionCheck, metadata: {name: budget}, spec: {controllerName: example.com/budget}}`)
		s.run(ctx, fmt.Sprintf(`kubectl patch admissioncheck budget --subresource status --type merge --patch '{"status": {"conditions": [
			{"type": "Active", "status": "True", "reason": "Active", "message": "", "lastTransitionTime": %q}]}}'`, time.Now().UTC().Format(time.RFC3339)))

		admitted = 3
		ordered = s.team(ctx, "ordered", admitted, "")
		roomy = s.team(ctx, "roomy", 6, "")
		contested = s.team(ctx, "contested", 1, "preemption: {withinClusterQueue: LowerPriority}")
		checked = s.team(ctx, "checked", 1, "admissionChecksStrategy: {admissionChecks: [{name: budget}]}")
		for _, name := range line {
			ordered.submit(ctx, name)
			// Creation times are whole seconds, and ties have no set order.
			Eventually(time.Now).Should(BeTemporally(">", ordered.workloads(ctx)[name].CreationTimestamp.Add(time.Second)))
		}
		contested.submit(ctx, "job-patient")
		checked.submit(ctx, "job-checked")
		submitEachKind(ctx, "-by-kueue")
		ordered.awaitRunning(ctx, line[:admitted]...)
		contested.awaitRunning(ctx, "job-patient")
		Eventually(ctx, checked.holders).Should(ConsistOf("job-checked"))
	})

	It("moves to Allot with its pods and Workloads untouched", func(ctx context.Context) { move(ctx, "To Allot", s.allot) })
	Context("where Allot", takesOver)
	It("takes new jobs", func(ctx context.Context) { submitEachKind(ctx, "-by-allot") })

	It("moves back with its pods and Workloads untouched", func(ctx context.Context) { move(ctx, "Back to Kueue", s.kueue) })
	Context("where Kueue", takesOver)
})
