//go:build e2e

package e2e_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/test/e2e/internal/story"
	"allot.dev/allot/test/sandbox"
)

var _ = Describe("A simulated pod", Ordered, ContinueOnFailure, func() {
	story.UseCluster(&cluster, sandbox.Options{Nodes: true, WithoutAllot: true})

	newPod := func(policy corev1.RestartPolicy, annotations map[string]string) *corev1.Pod {
		return &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, GenerateName: "pod-", Annotations: annotations},
			Spec: corev1.PodSpec{
				RestartPolicy: policy,
				InitContainers: []corev1.Container{
					{Name: "fetch", Image: "none"},
					{Name: "sidecar", Image: "none", RestartPolicy: new(corev1.ContainerRestartPolicyAlways)},
				},
				Containers: []corev1.Container{{Name: "main", Image: "none"}},
			},
		}
	}
	create := func(ctx context.Context, pod *corev1.Pod) (phase func() (corev1.PodPhase, error)) {
		Expect(cluster.Client.Create(ctx, pod)).To(Succeed())
		return func() (corev1.PodPhase, error) {
			err := cluster.Client.Get(ctx, client.ObjectKeyFromObject(pod), pod)
			return pod.Status.Phase, err
		}
	}

	It("succeeds by default, unless it is a server or runs for ever", func(ctx SpecContext) {
		endless := newPod(corev1.RestartPolicyNever, map[string]string{sandbox.RunFor: sandbox.Forever})
		endlessPhase, serverPhase := create(ctx, endless), create(ctx, newPod(corev1.RestartPolicyAlways, nil))
		Eventually(create(ctx, newPod(corev1.RestartPolicyNever, nil))).Should(Equal(corev1.PodSucceeded))
		Consistently(serverPhase).Should(Equal(corev1.PodRunning))
		Expect(endlessPhase()).To(Equal(corev1.PodRunning))
		Expect(endless.Status.Conditions).To(ContainElement(And(HaveField("Type", corev1.PodReady), HaveField("Status", corev1.ConditionTrue))))

		Expect(annotate(ctx, endless, sandbox.RunFor, "0s")).To(Succeed())
		Eventually(endlessPhase).Should(Equal(corev1.PodSucceeded))
	})

	It("stops when its delay is over, and goes when its finalizers have", func(ctx SpecContext) {
		pod := newPod(corev1.RestartPolicyAlways, map[string]string{sandbox.StopAfter: sandbox.Forever})
		pod.Finalizers = []string{"example.com/hold"}
		phase := create(ctx, pod)
		Eventually(phase).Should(Equal(corev1.PodRunning))
		Expect(cluster.Client.Delete(ctx, pod)).To(Succeed())
		Consistently(phase).Should(Equal(corev1.PodRunning))

		Expect(annotate(ctx, pod, sandbox.StopAfter, "100ms")).To(Succeed())
		Eventually(phase).Should(Equal(corev1.PodFailed))
		Consistently(phase).Should(Equal(corev1.PodFailed))
		pod.Finalizers = nil
		Expect(cluster.Client.Update(ctx, pod)).To(Succeed())
		Eventually(func() error { _, err := phase(); return err }).Should(MatchError(apierrors.IsNotFound, "IsNotFound"))
	})

	It("is refused if a time has no unit", func(ctx SpecContext) {
		pod := newPod(corev1.RestartPolicyNever, map[string]string{sandbox.RunFor: "10"})
		Expect(cluster.Client.Create(ctx, pod)).To(MatchError(ContainSubstring("a time with a unit")))
	})
})
