//go:build integration

package tenancy_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/integration/internal/rig"
	"allot.dev/allot/test/sandbox"
)

const (
	notTheController = "only its controller"
	fixed            = "cannot change"
)

var _ = Describe("A user with rights in one namespace", func() {
	It("cannot write a queue, a Workload, a status or the namespace", func(ctx context.Context) {
		t, other := newTenant("cpu=1"), cluster.Team("cpu=9")
		job := t.submit("large", 2)
		wl := job.Workload()
		for _, err := range []error{
			t.try(&kueue.LocalQueue{ObjectMeta: t.Meta("theirs"), Spec: kueue.LocalQueueSpec{ClusterQueue: kueue.ClusterQueueReference(other.Name)}}),
			t.try(&kueue.Workload{ObjectMeta: t.Meta("mine"), Spec: wl.Now().Spec}),
			t.try(other.NewJob("guest", 1, "cpu=1")),
			by(t.user, t.LocalQueue).TryPatch("spec: {stopPolicy: None}"),
			by(t.user, t.ClusterQueue).TryPatch("spec: {cohortName: theirs}"),
			by(t.user, wl).TryPatch("spec: {priority: 1000}"),
			by(t.user, wl).TryPatch("%s", rig.WithAnnotation("allot.dev/charged-pod-sets", "[]")),
			t.user.Client.Status().Update(ctx, wl.Now()),
			t.user.Client.Delete(ctx, wl.Now()),
			t.user.Client.Status().Update(ctx, job.Now()),
			rig.Find(t.user, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: t.Name}}).TryPatch("%s", rig.WithLabel("team", "theirs")),
		} {
			Expect(err).To(And(Satisfy(apierrors.IsForbidden), beRefused(`User "`+t.Name+`" cannot`)))
		}
	})

	It("cannot reach another team's queue by its name, or through a LocalQueue that its selector excludes", func() {
		t, other := newTenant("cpu=1"), cluster.Team("cpu=9", "namespaceSelector: {matchLabels: {team: theirs}}")
		t.submit("named", 1, rig.WithLabel(kueue.QueueLabel, other.Name)).Says("Blocked (LocalQueueNotFound)")
		t.AddQueue("theirs", other.Name)
		t.submit("pointed", 1, rig.WithLabel(kueue.QueueLabel, "theirs")).Says("Blocked", "namespace")
		other.Uses("cpu=0")
	})

	It("cannot take a running job out of its queue, or move its charge", func() {
		t := newTenant("cpu=1")
		job := t.submit("job", 1).RunPods()
		mine := by(t.user, job.Ref)
		Expect(mine.TryPatch(removeLabel)).To(beRefused("cannot change while the job runs"))
		Expect(mine.TryPatch("%s", rig.WithLabel(kueue.QueueLabel, "other"))).To(beRefused("cannot change while the job runs"))
		Expect(mine.TryPatch("{%s, spec: {parallelism: 2}}", removeLabel)).To(beRefused("cannot change while the job runs"))

		By("suspending it in the same write, which leaves the charge with its pods")
		mine.Patch("{%s, spec: {suspend: true}}", rig.WithLabel(kueue.QueueLabel, "other"))
		t.submit("next", 1).Says("Waiting")
		t.Uses("cpu=1")
	})

	It("has every new job queued where there is a default queue, and cannot remove the label", func() {
		t := newTenant("cpu=1").withDefaultQueue()
		job := t.submit("large", 2, unlabelled, resume)
		job.Says("NeverFits")
		by(t.user, job.Ref).Patch(removeLabel)
		Expect(job.Now().Labels).To(HaveKeyWithValue(kueue.QueueLabel, "default"))
		Expect(by(t.user, job.Ref).TryPatch("%s", rig.WithLabel(kueue.QueueLabel, ""))).To(beRefused("cannot be removed"))
	})

	It("cannot resume a job, whatever it says of its admission", func() {
		t := newTenant("cpu=1")
		admitted := t.submit("admitted", 1).Starts().Workload()
		claim := "spec: {template: {metadata: {annotations: {" + kueue.WorkloadAnnotation + ": " + admitted.Name + "}}}}"
		for _, job := range []*rig.Job{t.submit("plain", 1, resume), t.submit("claims", 1, resume, claim)} {
			mine := by(t.user, job.Ref)
			Expect(mine.Now()).To(rig.BeSuspended())
			job.Says("Waiting")
			for _, patch := range []string{resume, "spec: {suspend: null}"} {
				mine.Patch("%s", patch)
				Expect(mine.Now()).To(rig.BeSuspended())
			}
			Expect(mine.TryPatch("{%s, %s}", removeLabel, resume)).To(beRefused("cannot change while the job runs"))
			mine.Patch("metadata: {annotations: {%s: Started, %s: 'true'}}", rig.StatusAnnotation, kueue.StoppingAnnotation)
			job.Says("Waiting")
			mine.Patch(resume)
			Expect(mine.Now()).To(rig.BeSuspended())
		}
		t.Uses("cpu=1")
	})

	It("cannot start an admitted job ahead of the manager, and so without its flavor", func() {
		t := newTenant("cpu=1")
		job := t.submit("job", 1, "spec: {completions: 2}").RunPods()
		By("keeping the manager from the job, so that the user is first")
		cluster.Must(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: %[1]s}, spec: {
			matchConstraints: {resourceRules: [{apiGroups: [batch], apiVersions: [v1], resources: [jobs], operations: [CREATE, UPDATE]}]},
			validations: [{expression: "request.namespace != '%[1]s' || request.userInfo.username == '%[1]s'"}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: %[1]s},
			spec: {policyName: %[1]s, validationActions: [Deny]}}`, t.Name)
		Eventually(dryRun).WithArguments(cluster, t.NewJob("probe", 1, "cpu=1")).Should(beRefused("ValidatingAdmissionPolicy"))

		mine := by(t.user, job.Ref)
		mine.Patch("spec: {parallelism: 2}")
		mine.Patch("spec: {parallelism: 1, suspend: false}")
		Expect(mine.Now()).To(rig.BeSuspended())
		Expect(job.Workload().Now()).To(rig.HaveCondition("Admitted=True"))
	})

	It("stops a running job by the very write that grows it, so that no further pod is made", func(ctx context.Context) {
		t := newTenant("cpu=3")
		job := t.submit("job", 1, "spec: {completions: 9}").RunPods()
		grown := job.Now()
		grown.Spec.Parallelism = new(int32(9))
		Expect(t.user.Client.Update(ctx, grown)).To(Succeed())
		Expect(grown).To(rig.BeSuspended())
		job.RemovePods()
		job.Says("NeverFits")

		ray, _, _ := t.runRayJob()
		larger, path := ray.Now(), []string{"spec", "rayClusterSpec", "headGroupSpec", "template", "spec", "containers"}
		Expect(unstructured.SetNestedSlice(larger.Object, []any{map[string]any{
			"name": "ray", "image": "none", "resources": map[string]any{"requests": map[string]any{"cpu": "9"}},
		}}, path...)).To(Succeed())
		Expect(t.user.Client.Update(ctx, larger)).To(Succeed())
		Expect(larger).To(Satisfy(suspended))
	})

	It("cannot resize a pod beyond its admission, even with the right to resize", func(ctx context.Context) {
		if !cluster.AtLeast("1.33") {
			Skip("no pod can be resized before 1.33")
		}
		t := newTenant("cpu=2")
		plain := by(cluster, rig.Create(t.user, t.newPod("plain")))
		Eventually(plain.Get).ShouldNot(beGated())
		pods := []rig.Ref[*corev1.Pod]{plain, makePod(podOf(t.submit("job", 1).Starts()))}
		resize := func(ref rig.Ref[*corev1.Pod], requests string) error {
			pod := ref.Now()
			pod.Spec.Containers[0].Resources.Requests = rig.Resources(requests)
			return t.user.Client.SubResource("resize").Update(ctx, pod)
		}
		Expect(resize(plain, "cpu=2")).To(beRefused(`cannot update resource "pods/resize"`))

		rig.Create(cluster, &rbacv1.Role{ObjectMeta: t.Meta("resize"), Rules: []rbacv1.PolicyRule{{
			APIGroups: []string{""}, Resources: []string{"pods/resize"}, Verbs: []string{"update"},
		}}})
		t.bind("Role", "resize")
		for _, pod := range pods {
			Eventually(resize).WithArguments(pod, "cpu=2").Should(beRefused("cannot be resized beyond"))
			Expect(resize(pod, "cpu=500m")).To(Succeed())
		}
	})

	It("cannot have an owner pay for a job or a pod, though the owner's controller can", func() {
		t := newTenant("cpu=1").withDefaultQueue()
		paid := t.submit("paid", 1).Starts()
		owner := ownedBy("batch/v1", "Job", paid.Now())
		Expect(t.try(t.NewJob("child", 9, "cpu=1", owner))).To(beRefused(notTheController))
		Expect(t.try(podOf(paid))).To(beRefused(notTheController))
		Expect(makePod(podOf(paid)).Now()).NotTo(beGated())

		template := rig.Template("cpu=1")
		template.Labels, template.Spec.RestartPolicy = map[string]string{"app": "a"}, corev1.RestartPolicyAlways
		deployment := func(name string) *appsv1.Deployment {
			return &appsv1.Deployment{ObjectMeta: t.Meta(name), Spec: appsv1.DeploymentSpec{Template: template, Selector: &metav1.LabelSelector{MatchLabels: template.Labels}}}
		}
		served := rig.Create(t.user, deployment("served")).Now()
		Expect(t.try(t.newPod("pod", ownedBy("apps/v1", "Deployment", served)))).To(beRefused(notTheController))
		owned := deployment("owned")
		owned.OwnerReferences = podOf(paid).OwnerReferences
		Expect(t.try(owned)).To(beRefused(notTheController))

		By("editing a job that waits")
		waiting := by(t.user, t.submit("waiting", 9).Ref)
		for _, claim := range []string{owner, ownedBy("batch/v1", "Job", &metav1.ObjectMeta{Name: "missing", UID: "none"})} {
			Expect(waiting.TryPatch("%s", claim)).To(beRefused(notTheController))
			Expect(waiting.TryPatch("{%s, %s}", claim, resume)).To(beRefused(notTheController))
		}

		By("naming an owner that pays for nothing")
		Expect(t.submit("run", 9, resume, ownedBy("batch/v1", "CronJob", served)).Now()).To(rig.BeSuspended())
	})

	It("cannot resume a child, and gets no new pods from the child of a job that has given up its quota", func() {
		t := newTenant("cpu=1").withDefaultQueue()
		job, child, pod := t.runRayJob()
		job.EditStatus(func(job *unstructured.Unstructured) {
			job.Object["status"] = map[string]any{"jobDeploymentStatus": "Complete", "jobStatus": "SUCCEEDED"}
		})
		by(t.user, pod).Delete()
		job.Workload().Has("Finished=True")
		Eventually(child.Get).Should(Satisfy(suspended))
		Expect(by(t.user, child).TryPatch(resume)).To(beRefused(notTheController))
	})

	It("cannot run on a Workload that is another job's, a group's, or was left behind with its pods", func() {
		t, other := newTenant("cpu=3"), cluster.Team("cpu=1")
		left := t.submit("left", 1).RunPods()
		names := map[string]string{
			other.Submit("theirs", 1, "cpu=1").Starts().Workload().Name: "does not exist",
			t.submit("running", 1).Starts().Workload().Name:             "belongs to",
			left.Workload().Name: "belongs to another job",
			"group":              "belongs to another job",
		}
		orphan(t, left.Ref, left.Pods[0].Now())
		member := rig.Create(t.user, t.newPod("member", rig.WithLabel(kueue.PodGroupNameLabel, "group"), rig.WithAnnotation(kueue.PodGroupTotalCountAnnotation, "1")))
		Eventually(member.Get).ShouldNot(beGated())

		for name, why := range names {
			prebuilt := rig.WithLabel(kueue.PrebuiltWorkloadLabel, name)
			t.submit(cluster.Name("job"), 1, prebuilt).Says("Blocked", why)
			rig.Create(t.user, t.newPod(cluster.Name("pod"), prebuilt)).Says("Blocked", why)
		}
		t.Uses("cpu=3")
	})

	It("cannot part a pod from its Workload, even while it terminates", func() {
		t := newTenant("cpu=1")
		job := t.submit("job", 1).RunPods()
		mine := by(t.user, job.Pods[0])
		for _, meanwhile := range []func(){func() {}, func() { mine.Delete() }} {
			meanwhile()
			Expect(mine.TryPatch("metadata: {labels: {%s: null}}", kueue.PodSetLabel)).To(beRefused(fixed))
			Expect(mine.TryPatch("metadata: {annotations: {%s: null}}", kueue.WorkloadAnnotation)).To(beRefused(fixed))
			Expect(mine.TryPatch("%s", rig.WithAnnotation(kueue.WorkloadSliceNameAnnotation, "other"))).To(beRefused(fixed))
			mine.Patch("%s", rig.WithLabel("note", cluster.Name("mine")))
		}
	})

	It("cannot remove one of Allot's gates, but can remove their own", func() {
		t := newTenant("cpu=1")
		const own = "example.com/mine"
		gates := "schedulingGates: [{name: " + own + "}]"
		keeps := func(ref rig.Ref[*corev1.Pod], name string) {
			GinkgoHelper()
			mine := by(t.user, ref)
			Expect(mine.TryPatch("spec: {%s}", gates)).To(beRefused("Allot removes the gate " + name))
			mine.Edit(func(pod *corev1.Pod) { pod.Spec.SchedulingGates = pod.Spec.SchedulingGates[1:] })
		}
		elastic := t.submit("elastic", 1, rig.WithAnnotation(kueue.ElasticJobAnnotation, "true"), rig.WithPodSpec(gates)).Starts()
		first := makePod(podOf(elastic))
		Eventually(first.Get).Should(HaveField("Spec.SchedulingGates", HaveLen(1)))
		keeps(makePod(podOf(elastic)), kueue.ElasticJobSchedulingGate)

		plain := rig.Create(t.user, t.newPod("plain", "spec: {"+gates+"}"))
		Expect(plain.TryPatch("spec: {schedulingGates: [{name: %s}]}", kueue.AdmissionSchedulingGate)).To(beRefused(kueue.TopologySchedulingGate))
		keeps(plain, kueue.AdmissionSchedulingGate)

		By("placing a job by topology")
		t = newTenant("cpu=1")
		cluster.Must("{apiVersion: kueue.x-k8s.io/v1beta2, kind: Topology, metadata: {name: racks}, spec: {levels: [{nodeLabel: rack}]}}")
		cluster.Must("{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: racks}, spec: {topologyName: racks, nodeLabels: {site: a}}}")
		rig.Create(cluster, sandbox.Node("node", 0, map[string]string{"site": "a", "rack": "a"})).Edit(func(node *corev1.Node) { node.Spec.Taints = nil })
		t.SetQuota("cpu=1", "racks")
		Eventually(t.ClusterQueue.Get).Should(HaveField("Status.FlavorsReservation", ContainElement(HaveField("Name", BeEquivalentTo("racks")))))
		placed := t.submit("placed", 1, rig.WithPodSpec(gates)).Starts()
		Eventually(makePod(podOf(placed)).Get).Should(HaveField("Spec.SchedulingGates", HaveLen(1)))
		spare := makePod(podOf(placed))
		Expect(by(t.user, spare).TryPatch("spec: {nodeSelector: {rack: b}}")).To(beRefused("admission says where it runs"))
		keeps(spare, kueue.TopologySchedulingGate)
	})

	It("cannot keep borrowed quota from its owner by deleting a job and leaving its pods", func() {
		cohort := "cohortName: " + cluster.Name("cohort")
		t, owner := newTenant("cpu=0", cohort), cluster.Team("cpu=5", cohort, "preemption: {reclaimWithinCohort: Any}")

		orphaned := t.submit("orphaned", 1).RunPods()
		orphan(t, orphaned.Ref, orphaned.Pods[0].Now())

		stuck := t.submit("stuck", 1, "metadata: {finalizers: [example.com/never]}").RunPods()
		by(t.user, stuck.Ref).Delete()

		set := by(cluster, rig.Create(t.user, t.object(`{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: set, labels: {kueue.x-k8s.io/queue-name: main}},
			spec: {selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}},
			spec: {containers: [{name: main, image: none, resources: {requests: {cpu: "1"}}}]}}}}`)))
		member := rig.Create(cluster, t.newPod("set-0", rig.WithAnnotation(kueue.SuspendedByParentAnnotation, "statefulset")))
		Eventually(member.Get).ShouldNot(beGated())
		orphan(t, set)

		ray, child, head := t.runRayJob()
		orphan(t, ray, child.Now())

		second := newTenant("cpu=0", cohort)
		stuckRay, stuckChild, stuckHead := second.runRayJob()
		by(second.user, stuckRay).Patch("metadata: {finalizers: [example.com/never]}")
		By("letting a second pass, as only a child that is older than the deletion is held")
		Consistently(stuckChild.Get).ShouldNot(Satisfy(suspended))
		by(second.user, stuckRay).Delete()
		t.Uses("cpu=4")

		reclaimer := owner.Submit("reclaimer", 5, "cpu=1")
		for _, job := range []*rig.Job{orphaned, stuck} {
			Eventually(job.Pods[0].Get).Should(HaveField("DeletionTimestamp", Not(BeNil())))
			job.RemovePods()
		}
		Eventually(member.Gone).Should(BeTrue())
		Eventually(child.Get).Should(Satisfy(suspended))
		Eventually(stuckChild.Get).Should(Satisfy(suspended))
		head.Delete()
		stuckHead.Delete()
		reclaimer.Starts()
	})

	It("cannot keep recalled quota with a pod that no controller stops", func() {
		t := newTenant("cpu=1")
		job := t.submit("job", 1).Starts()
		wl, forged := job.Workload(), podOf(job)
		forged.OwnerReferences[0].Kind, forged.OwnerReferences[0].APIVersion = "ConfigMap", "v1"
		pod := rig.Create(t.user, forged)
		job.RunPods()
		wl.Patch("spec: {active: false}")
		job.Stops()
		job.RemovePods()
		Consistently(pod.Gone).Should(BeFalse())

		By("moving the eviction a minute back")
		wl.EditStatus(func(wl *kueue.Workload) {
			meta.FindStatusCondition(wl.Status.Conditions, kueue.WorkloadEvicted).LastTransitionTime.Time = time.Now().Add(-time.Minute)
		})
		Eventually(pod.Gone).Should(BeTrue())
		t.Uses("cpu=0")
	})

	It("may name a job as an owner that is not the controller, and pays as before", func() {
		t := newTenant("cpu=1")
		job := t.NewJob("job", 1, "cpu=1", ownedBy("batch/v1", "Job", t.submit("other", 1).Starts().Now()))
		job.OwnerReferences[0].Controller = nil
		rig.Create(t.user, job).Says("Waiting")
	})
})
