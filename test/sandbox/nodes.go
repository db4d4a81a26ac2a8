package sandbox

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// RunFor is a pod annotation: the time until the pod succeeds, such as "30s",
	// or Forever. The default is 5s, or Forever if its restartPolicy is Always.
	// It also says, on a RayJob, how long its job runs in the simulated Ray.
	// The time counts from the pod's latest change, so "0s" ends a running pod.
	RunFor = "sandbox.allot.dev/run-for"
	// StopAfter is a pod annotation: the time that the pod takes to end once it
	// is deleted, or Forever. The default is none. It may exceed the grace period.
	StopAfter = "sandbox.allot.dev/stop-after"
	// Forever is a value for RunFor and StopAfter.
	Forever = "forever"

	// PoolLabel is "cpu" on the nodes cpu-1 and cpu-2, and "gpu" on gpu-1 and gpu-2.
	PoolLabel = "sandbox.allot.dev/pool"
	// GPU is the resource that each GPU node has four of, and the key of its taint.
	GPU corev1.ResourceName = "nvidia.com/gpu"
)

var (
	//go:embed stages.yaml
	stages []byte
	//go:embed pod-policy.yaml
	podPolicy string
)

// Node returns a ready node with 32 CPUs and 128Gi of memory. One with GPUs is
// tainted, as cloud providers do. Once created it runs pods, if Options.Nodes is set.
func Node(name string, gpus int64, labels map[string]string) *corev1.Node {
	capacity := corev1.ResourceList{
		corev1.ResourceCPU:              resource.MustParse("32"),
		corev1.ResourceMemory:           resource.MustParse("128Gi"),
		corev1.ResourceEphemeralStorage: resource.MustParse("1Ti"),
		corev1.ResourcePods:             resource.MustParse("110"),
	}
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{
			corev1.LabelHostname:   name,
			corev1.LabelOSStable:   "linux",
			corev1.LabelArchStable: "amd64",
		}},
		Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{
			Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "Simulated", LastTransitionTime: metav1.Now(),
		}}},
	}
	maps.Copy(node.Labels, labels)
	if gpus > 0 {
		capacity[GPU] = *resource.NewQuantity(gpus, resource.DecimalSI)
		node.Spec.Taints = []corev1.Taint{{Key: string(GPU), Value: "present", Effect: corev1.TaintEffectNoSchedule}}
	}
	node.Status.Capacity, node.Status.Allocatable = capacity, capacity.DeepCopy()
	return node
}

func (s *Sandbox) startNodes(ctx context.Context) error {
	cpu, gpu := map[string]string{PoolLabel: "cpu"}, map[string]string{PoolLabel: "gpu"}
	for _, node := range []*corev1.Node{Node("cpu-1", 0, cpu), Node("cpu-2", 0, cpu), Node("gpu-1", 4, gpu), Node("gpu-2", 4, gpu)} {
		if err := s.Client.Create(ctx, node); err != nil {
			return err
		}
	}
	if err := errors.Join(s.Apply(ctx, podPolicy), s.write("stages.yaml", stages)); err != nil {
		return err
	}

	kubeconfig := "--kubeconfig=" + s.Kubeconfig
	flags := []string{kubeconfig, "--leader-elect=false", "--secure-port=0", "--kube-api-qps=500", "--kube-api-burst=1000"}
	scheduler, schedulerErr := s.runProgram("kube-scheduler", flags...)
	controllers, controllersErr := s.runProgram("kube-controller-manager", append(flags,
		// Without that controller nodes need no heartbeat: the cluster writes
		// nothing at rest, and a node's status stays as a test sets it.
		"--controllers=*,-node-lifecycle-controller",
		"--root-ca-file="+s.path("certs/tls.crt"),
		"--service-account-private-key-file="+s.path("service-accounts.key"),
		"--flex-volume-plugin-dir="+s.path("volume-plugins"),
	)...)
	kwok, kwokErr := s.runProgram("kwok", kubeconfig, "--config="+s.path("stages.yaml"), "--manage-all-nodes", "--cidr="+podCIDR)
	if err := errors.Join(schedulerErr, controllersErr, kwokErr); err != nil {
		return err
	}
	return s.runProbePod(ctx, controllers, scheduler, kwok)
}

// runProbePod returns once all three programs are at work: a pod needs the
// controllers for its ServiceAccount, the scheduler for a node and kwok to run.
func (s *Sandbox) runProbePod(ctx context.Context, programs ...*Process) error {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "sandbox-probe"},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "probe", Image: "none"}}},
	}
	if err := Await(ctx, func(ctx context.Context) error { return s.Client.Create(ctx, pod) }, programs...); err != nil {
		return err
	}
	err := Await(ctx, func(ctx context.Context) error {
		if err := s.Client.Get(ctx, client.ObjectKeyFromObject(pod), pod); err != nil {
			return err
		}
		if pod.Status.Phase != corev1.PodRunning {
			return fmt.Errorf("the first pod is still %s", pod.Status.Phase)
		}
		return nil
	}, programs...)
	if err != nil {
		return err
	}
	return s.Client.Delete(ctx, pod, client.GracePeriodSeconds(0))
}
