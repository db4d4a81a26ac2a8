//go:build integration

package reapply_test

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/google/go-cmp/cmp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/integration/internal/rig"
)

// picture returns, by kind and name, all that an unchanged manifest must leave alone.
func (u user) picture(ctx context.Context, manifests []object) map[string]any {
	GinkgoHelper()
	picture := map[string]any{}
	for _, manifest := range manifests {
		obj := u.read(manifest)
		annotations := obj.GetAnnotations()
		delete(annotations, corev1.LastAppliedConfigAnnotation)
		delete(annotations, rig.StatusAnnotation) // a reason may be on its way
		parts := map[string]any{"uid": obj.GetUID(), "labels": obj.GetLabels(), "annotations": fmt.Sprint(annotations), "spec": obj.Object["spec"]}
		if obj.GetKind() == "Pod" {
			parts["finalizers"] = obj.GetFinalizers()
		}
		picture[obj.GetKind()+" "+obj.GetName()] = parts
	}
	for _, wl := range u.workloads(ctx) {
		picture["admission of "+wl.Name] = []any{wl.UID, wl.Generation, wl.DeletionTimestamp, wl.Status.Admission, wl.Status.SchedulingStats}
	}
	return picture
}

// phase says how far a job is between its start and its stop.
func phase(job object) string {
	switch started := strings.Contains(fmt.Sprint(job.Object["spec"]), kueue.WorkloadAnnotation); {
	case !held(job):
		return "running"
	case started:
		return "stopping"
	}
	return "held"
}

func gated(pod object) bool {
	gates, _, _ := unstructured.NestedSlice(pod.Object, "spec", "schedulingGates")
	return len(gates) > 0
}

var _ = DescribeTable("An unchanged manifest of any kind, in any state, is accepted and disturbs nothing", func(ctx context.Context, turn int, by method) {
	u := newUser(ctx, "stopPolicy: Hold")
	admin := user{u.Team, cluster.Kubeconfig}
	jobs, queues := jobManifests(turn), queueManifests(u.Name)
	Expect(by.first.send(ctx, u, "jobs", jobs...)).To(Succeed())
	Expect(by.first.send(ctx, admin, "queues", queues...)).To(Succeed())

	again := func(state string, queues ...object) {
		GinkgoHelper()
		By(state)
		before := u.picture(ctx, slices.Concat(jobs, queues))
		for _, tool := range by.again {
			Expect(tool.send(ctx, u, "jobs", jobs...)).To(Succeed())
			if len(queues) > 0 {
				Expect(tool.send(ctx, admin, "queues", queues...)).To(Succeed())
			}
			Expect(cmp.Diff(before, u.picture(ctx, slices.Concat(jobs, queues)))).To(BeEmpty())
		}
	}
	suspendable := slices.DeleteFunc(slices.Clone(jobs), func(job object) bool { return kinds[job.GetKind()].hold == "" })
	report := func(status func(kind) string) {
		for _, job := range jobs {
			if text := status(kinds[job.GetKind()]); text != "" {
				u.report(ctx, job, text)
			}
		}
	}
	await := func(want string, jobs []object) {
		GinkgoHelper()
		for _, job := range jobs {
			Eventually(u.find(job).Get).Should(WithTransform(phase, Equal(want)), job.GetKind())
		}
	}
	// A pod does not outlive its eviction, and a Workload that a manifest makes is stopped by editing that.
	stoppable := func() []kueue.Workload {
		return slices.DeleteFunc(u.workloads(ctx), func(wl kueue.Workload) bool {
			return len(wl.OwnerReferences) == 0 || wl.OwnerReferences[0].Kind == "Pod"
		})
	}
	activate := func(active bool) {
		for _, wl := range stoppable() {
			rig.Find(cluster, &wl).Patch("spec: {active: %t}", active)
		}
	}
	admitted := WithTransform(func(wl kueue.Workload) bool {
		return meta.IsStatusConditionTrue(wl.Status.Conditions, kueue.WorkloadAdmitted)
	}, BeTrue())

	// The pod group has one Workload and the Deployment none, and two are among the manifests.
	Eventually(ctx, u.workloads).Should(HaveLen(len(jobs)))
	for _, manifest := range queues {
		Expect(within(u.read(manifest).Object, manifest.Object)).To(BeComparableTo(manifest.Object))
	}
	written := map[object]any{}
	for _, job := range suspendable {
		written[job] = u.read(job).Object["spec"]
	}
	again("waiting", queues...)

	u.ClusterQueue.Patch("spec: {stopPolicy: None}")
	Eventually(ctx, u.workloads).Should(HaveEach(admitted))
	await("running", suspendable)
	for _, job := range jobs {
		if job.GetKind() == "Pod" {
			Eventually(u.find(job).Get).ShouldNot(Satisfy(gated))
		}
	}
	partial := u.read(batchJob("partial", "", ""))
	Expect(partial.Object["spec"]).To(HaveKeyWithValue("parallelism", int64(3)))
	Expect(templates(partial.Object)[0].Object["spec"]).To(HaveKeyWithValue("tolerations", HaveLen(3)))
	report(func(k kind) string { return k.active })
	again("running, in full or in part", queues...) // from here on, their state stays as it is

	activate(false)
	await("stopping", slices.DeleteFunc(slices.Clone(suspendable), func(job object) bool { return kinds[job.GetKind()].active == "" }))
	Eventually(stoppable).Should(HaveEach(WithTransform(func(wl kueue.Workload) bool {
		waits := kinds[wl.OwnerReferences[0].Kind].active != ""
		return meta.IsStatusConditionTrue(wl.Status.Conditions, kueue.WorkloadEvicted) && (waits || wl.Status.Admission == nil)
	}, BeTrue())))
	await("held", samples("rayservice"))
	again("being evicted")

	report(func(k kind) string { return k.idle })
	await("held", suspendable)
	Eventually(stoppable).Should(HaveEach(HaveField("Status.Admission", BeNil())))
	for _, job := range suspendable {
		Expect(within(u.read(job).Object["spec"], written[job])).To(BeComparableTo(runtime.DeepCopyJSONValue(written[job])))
	}
	again("stopped")

	activate(true)
	await("running", suspendable)
	Eventually(ctx, u.workloads).Should(HaveEach(admitted))
	report(func(k kind) string { return k.finished })
	for _, wl := range u.workloads(ctx) {
		if len(wl.OwnerReferences) > 0 && kinds[wl.OwnerReferences[0].Kind].finished != "" {
			rig.Find(cluster, &wl).Has("Finished=True")
		}
	}
	for _, job := range jobs {
		if job.GetKind() == "Pod" {
			Eventually(u.find(job).Get).Should(WithTransform(object.GetFinalizers, BeEmpty()))
		}
	}
	again("finished")
},
	Entry("by kubectl apply", 0, only(clientSide)),
	Entry("by kubectl apply --server-side", 1, only(serverSide)),
	Entry("by kubectl replace", 2, method{create, []tool{replace}}),
	Entry("by Helm", 0, only(helm)),
	Entry("by other tools than made it", 0, method{create, []tool{serverSide, kubectl("apply", "--server-side", "--field-manager=other")}}),
)
