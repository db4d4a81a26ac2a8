//go:build integration

package kinds_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/integration/internal/rig"
)

func podIsReady(pod *corev1.Pod) {
	pod.Status.Phase = corev1.PodRunning
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
}

func helperExits(pod *corev1.Pod) {
	pod.Status.Phase, pod.Status.Conditions = corev1.PodRunning, nil
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{
		{Name: "main", Ready: true},
		{Name: "helper", State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{}}},
	}
}

var _ = Describe("A job that its operator calls unready", func() {
	It("is ready if all that a JobSet lacks is a container that has exited with 0", func() {
		const stages = `/spec/replicatedJobs: [
  {name: work, template: {spec: {parallelism: 2, template: &pod {spec: {containers: [{name: main, image: none}]}}}}},
  {name: later, dependsOn: [{name: work, status: Complete}], template: {spec: {template: *pod}}}]`
		team := cluster.Team(plenty)
		j := submit(sample(team, "jobset", stages)).starts()
		wl := j.Workload()
		made := team.NewJob("child", 2, "")
		made.Labels = nil
		made.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(j.created, j.created.GroupVersionKind())}
		made.Spec.Template.Labels = map[string]string{kueue.PodSetLabel: "work"}
		made.Spec.Template.Annotations = map[string]string{kueue.WorkloadAnnotation: wl.Name}
		child := cluster.Submit(made).RunPods()
		ready := func(pods int32) {
			child.EditStatus(func(job *batchv1.Job) { job.Status.Ready = &pods })
		}
		ready(1)
		wl.Has("PodsReady=False")
		child.Pods[0].EditStatus(helperExits)
		wl.Has("PodsReady=True")
		ready(0)
		wl.Has("PodsReady=False WaitForRecovery")
	})

	It("is ready if all that an elastic RayCluster lacks is workers that have no quota", func() {
		team := cluster.Team("cpu=5 memory=100Gi nvidia.com/gpu=4")
		j := submit(sample(team, "raycluster", elastic)).starts()
		wl := j.Workload()
		j.Edit(func(obj *unstructured.Unstructured) {
			groups, _, _ := unstructured.NestedFieldNoCopy(obj.Object, "spec", "workerGroupSpecs")
			groups.([]any)[0].(map[string]any)["replicas"] = int64(4)
		})
		j.Says("NeverFits")
		for _, podSet := range []string{"head", "gpu", "gpu"} {
			Expect(wl.Now()).NotTo(rig.HaveCondition("PodsReady=True"))
			pod := &corev1.Pod{ObjectMeta: team.Meta(cluster.Name(podSet)), Spec: rig.Template("").Spec}
			pod.Labels = map[string]string{kueue.PodSetLabel: podSet}
			pod.Annotations = map[string]string{kueue.WorkloadAnnotation: wl.Name}
			rig.Create(cluster, pod).EditStatus(podIsReady)
		}
		wl.Has("PodsReady=True")
	})
})

var _ = It("A queue's default time limit is for a RayCluster, and not for a RayService", func() {
	const defaultLimit = "allot.dev/default-time-limit-seconds"
	team := cluster.Team(plenty)
	cluster.Must(`{apiVersion: allot.dev/v1alpha1, kind: QueuePolicy, metadata: {name: %s},
  spec: {defaultTimeLimit: 1h}}`, team.Name)
	Eventually(func() map[string]string {
		return submit(sample(team, "raycluster", "/metadata/name: "+cluster.Name("ray"))).Workload().Now().Annotations
	}).Should(HaveKey(defaultLimit))
	Expect(submit(sample(team, "rayservice")).Workload().Now().Annotations).NotTo(HaveKey(defaultLimit))
})
