//go:build integration

// Package tenancy_test checks the manual's security page. A user has the built-in role edit and Allot's user role
// in one namespace, and Kubernetes' controllers are played with their own service accounts.
package tenancy_test

import (
	"context"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/integration/internal/rig"
	"allot.dev/allot/test/sandbox"
)

func TestTenancy(t *testing.T) { rig.Run(t, "Tenancy") }

var (
	cluster *rig.Cluster

	jobController, replicaSetController, garbageCollector *rig.Cluster
)

var _ = BeforeSuite(func() {
	cluster = rig.Start(sandbox.Options{CRDs: []*sandbox.Operator{sandbox.KubeRay, sandbox.LWS}, Users: []string{first, second}})
	for _, name := range []string{"view", "edit", "allot-batch-user-role"} {
		cluster.Aggregate(name)
	}
	const system = "system:serviceaccount:kube-system:"
	jobController, replicaSetController, garbageCollector = as(system+"job-controller"), as(system+"replicaset-controller"), as(system+"generic-garbage-collector")
	rig.Create(cluster, &kueue.WorkloadPriorityClass{ObjectMeta: metav1.ObjectMeta{Name: "urgent"}, Value: 100})
})

var _ = BeforeEach(func() { cluster.Manager.LogOnFailure(GinkgoT()) })

var _ = AfterSuite(func() { Expect(cluster.Manager.Log()).NotTo(ContainSubstring("panic")) })

// as returns the cluster as a user sees it.
func as(name string) *rig.Cluster {
	GinkgoHelper()
	user, err := cluster.ClientFor(name)
	Expect(err).NotTo(HaveOccurred())
	return &rig.Cluster{Sandbox: &sandbox.Sandbox{Client: user}}
}

// tenant is a team, and its one user.
type tenant struct {
	*rig.Team
	user *rig.Cluster
}

func newTenant(quota string, spec ...string) tenant {
	GinkgoHelper()
	team := cluster.Team(quota, spec...)
	t := tenant{team, as(team.Name)}
	t.bind("ClusterRole", "edit")
	t.bind("ClusterRole", "allot-batch-user-role")
	Eventually(t.try).WithArguments(t.NewJob("probe", 1, "cpu=1")).Should(Succeed())
	return t
}

func (t tenant) bind(kind, role string) {
	GinkgoHelper()
	rig.Create(cluster, &rbacv1.RoleBinding{
		ObjectMeta: t.Meta(role), RoleRef: rbacv1.RoleRef{Kind: kind, Name: role}, Subjects: []rbacv1.Subject{{Kind: "User", Name: t.Name}},
	})
}

// withDefaultQueue has the namespace's jobs and pods queued whether or not they ask.
func (t tenant) withDefaultQueue() tenant {
	GinkgoHelper()
	t.AddQueue("default", t.Name)
	Eventually(func() (*corev1.Pod, error) {
		pod := t.newPod("probe", unlabelled)
		return pod, t.user.Client.Create(context.Background(), pod, client.DryRunAll)
	}).Should(beGated())
	return t
}

// try asks whether the user could create the object.
func (t tenant) try(obj client.Object) error { return dryRun(t.user, obj) }

func dryRun(who *rig.Cluster, obj client.Object) error {
	copied, _ := obj.DeepCopyObject().(client.Object)
	return who.Client.Create(context.Background(), copied, client.DryRunAll)
}

// submit creates a Job as the user. What it returns acts as the administrator, and so can play the Job's controller.
func (t tenant) submit(name string, pods int32, fields ...string) *rig.Job {
	GinkgoHelper()
	job := t.NewJob(name, pods, "cpu=1", fields...)
	rig.Create(t.user, job)
	return &rig.Job{Ref: rig.Find(cluster, job)}
}

// by returns a reference through which another acts on the object.
func by[T client.Object](who *rig.Cluster, ref rig.Ref[T]) rig.Ref[T] {
	GinkgoHelper()
	return rig.Find(who, ref.Now())
}

func (t tenant) newPod(name string, fields ...string) *corev1.Pod {
	GinkgoHelper()
	pod := &corev1.Pod{ObjectMeta: t.Meta(name), Spec: rig.Template("cpu=1").Spec}
	pod.Labels = map[string]string{kueue.QueueLabel: rig.Queue}
	for _, text := range fields {
		Expect(yaml.UnmarshalStrict([]byte(text), pod)).To(Succeed())
	}
	return pod
}

func (t tenant) object(manifest string) *unstructured.Unstructured {
	GinkgoHelper()
	objects, err := sandbox.Decode(manifest)
	Expect(err).NotTo(HaveOccurred())
	objects[0].SetNamespace(t.Name)
	return objects[0]
}

// podOf returns a pod as the Job's controller would make it.
func podOf(job *rig.Job) *corev1.Pod {
	GinkgoHelper()
	stored := job.Now()
	pod := &corev1.Pod{ObjectMeta: stored.Spec.Template.ObjectMeta, Spec: stored.Spec.Template.Spec}
	pod.Namespace, pod.Name = job.Namespace, cluster.Name(job.Name)
	pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(stored, batchv1.SchemeGroupVersion.WithKind("Job"))}
	return pod
}

// makePod creates a pod as the Job controller, which has no right to get it.
func makePod(pod *corev1.Pod) rig.Ref[*corev1.Pod] {
	GinkgoHelper()
	rig.Create(jobController, pod)
	return rig.Find(cluster, pod)
}

// ownedBy returns the YAML that gives an object a controlling owner.
func ownedBy(apiVersion, kind string, owner metav1.Object) string {
	return "metadata: {ownerReferences: [{controller: true, apiVersion: " + apiVersion + ", kind: " + kind +
		", name: " + owner.GetName() + ", uid: '" + string(owner.GetUID()) + "'}]}"
}

// orphan deletes an object as "kubectl delete --cascade=orphan" does, and plays the garbage collector.
func orphan[T client.Object](t tenant, owner rig.Ref[T], dependents ...client.Object) {
	GinkgoHelper()
	dependents = append(dependents, owner.Workload().Now())
	by(t.user, owner).Delete(client.PropagationPolicy(metav1.DeletePropagationOrphan))
	for _, dependent := range dependents {
		rig.Find(garbageCollector, dependent).Patch("metadata: {ownerReferences: null}")
	}
	by(garbageCollector, owner).Patch("metadata: {finalizers: null}")
}

const (
	unlabelled  = "metadata: {labels: null}"
	removeLabel = "metadata: {labels: {" + kueue.QueueLabel + ": null}}"
	resume      = "spec: {suspend: false}"
)

func beRefused(why string) types.GomegaMatcher { return MatchError(ContainSubstring(why)) }

func beGated() types.GomegaMatcher {
	return HaveField("Spec.SchedulingGates", ContainElement(HaveField("Name", kueue.AdmissionSchedulingGate)))
}

// rayJob returns a RayJob whose only pod is a head of one CPU.
func (t tenant) rayJob() *unstructured.Unstructured {
	return t.object(`{apiVersion: ray.io/v1, kind: RayJob, metadata: {name: ray, labels: {kueue.x-k8s.io/queue-name: main}},
		spec: {submissionMode: HTTPMode, shutdownAfterJobFinishes: true, entrypoint: train, rayClusterSpec: {headGroupSpec: {rayStartParams: {},
		template: {spec: {containers: [{name: ray, image: none, resources: {requests: {cpu: "1"}}}]}}}}}}`)
}

func suspended(obj *unstructured.Unstructured) bool {
	suspend, _, _ := unstructured.NestedBool(obj.Object, "spec", "suspend")
	return suspend
}

type object = rig.Ref[*unstructured.Unstructured]

// runRayJob starts a RayJob, and plays KubeRay: it makes the job's cluster, and that cluster's pod.
func (t tenant) runRayJob() (job, child object, pod rig.Ref[*corev1.Pod]) {
	GinkgoHelper()
	job = by(cluster, rig.Create(t.user, t.rayJob()))
	Eventually(job.Get).ShouldNot(Satisfy(suspended))
	stored, made := job.Now(), t.object("{apiVersion: ray.io/v1, kind: RayCluster, metadata: {name: ray}}")
	made.Object["spec"], _, _ = unstructured.NestedMap(stored.Object, "spec", "rayClusterSpec")
	made.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(stored, stored.GroupVersionKind())})
	child = rig.Create(cluster, made)
	return job, child, rig.Create(cluster, t.newPod("head", unlabelled, ownedBy("ray.io/v1", "RayCluster", made),
		rig.WithLabel(kueue.PodSetLabel, "head"), rig.WithAnnotation(kueue.WorkloadAnnotation, job.Workload().Name)))
}
