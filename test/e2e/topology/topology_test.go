//go:build e2e

// Package topology_test places jobs on 64 nodes in racks, and lets the real scheduler bind their pods.
package topology_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/e2e/internal/story"
	"allot.dev/allot/test/sandbox"
)

const index = batchv1.JobCompletionIndexAnnotation

func TestMain(m *testing.M) { story.Main(m) }

// The scenes that play alone use the last block's racks by name. The sample takes the first rack.
func TestTopology(t *testing.T) {
	stage := story.NewStage(t, sandbox.KubeRay, sandbox.TrainingOperator, sandbox.LWS, sandbox.JobSet, sandbox.Trainer)
	stage.PlayAlone("the sample waits for nodes, and lands in rank order", sample)
	stage.PlayAlone("a lost node moves only its pods, until its rack is full", lostNode)
	stage.PlayAlone("a job waits for room that others' pods break up, and evicts only where that helps", fragments)
	stage.Play("a PyTorchJob's master joins its workers", func(ctx context.Context, s *story.Scene) {
		t, role := newTeam(ctx, s), "{replicas: %d, template: "+template("pytorch", 8, together, "")+"}"
		t.apply(ctx, "kubeflow.org/v1", "PyTorchJob", "train", fmt.Sprintf("{pytorchReplicaSpecs: {Master: "+role+", Worker: "+role+"}}", 1, 3))
		s.Expect(racks(t.landed(ctx, 4), "", "")).To(HaveLen(1))
	})
	stage.Play("each multi-host group of a RayJob has one rack", func(ctx context.Context, s *story.Scene) {
		t := newTeam(ctx, s)
		sliced := kueue.PodSetSliceRequiredTopologyAnnotation + ": " + rack + ", " + kueue.PodSetSliceSizeAnnotation + ": '5'"
		t.apply(ctx, "ray.io/v1", "RayJob", "tune", fmt.Sprintf(
			`{entrypoint: run, shutdownAfterJobFinishes: true, submitterPodTemplate: %s, rayClusterSpec: {headGroupSpec: {rayStartParams: {}, template: %s}, `+
				`workerGroupSpecs: [{groupName: gpu, replicas: 2, minReplicas: 2, maxReplicas: 2, numOfHosts: 5, rayStartParams: {}, template: %s}]}}`,
			template("submit", 0, "", once), template("head", 0, "", ""), template("worker", 8, sliced, "")))
		s.Expect(s.Cluster.Kubectl(ctx, "annotate", "rayjob", "tune", "-n", t.name, sandbox.RunFor+"="+sandbox.Forever).Run()).To(Succeed())
		pods := t.landed(ctx, 12)
		for _, group := range []string{"0", "1"} {
			s.Expect(racks(pods, "ray.io/worker-group-replica-index", group)).To(HaveLen(1))
		}
	})
	stage.Play("each group of a LeaderWorkerSet has one rack", func(ctx context.Context, s *story.Scene) {
		t := newTeam(ctx, s)
		t.apply(ctx, "leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", "model", fmt.Sprintf(
			"{replicas: 2, leaderWorkerTemplate: {size: 3, leaderTemplate: %s, workerTemplate: %s}}", template("router", 2, together, ""), template("shard", 6, together, "")))
		pods := t.landed(ctx, 6)
		for _, group := range []string{"0", "1"} {
			s.Expect(racks(pods, "leaderworkerset.sigs.k8s.io/group-index", group)).To(HaveLen(1))
		}
	})
	stage.Play("each Job of a JobSet has one node", func(ctx context.Context, s *story.Scene) {
		t := newTeam(ctx, s)
		sliced := kueue.PodSetSliceRequiredTopologyAnnotation + ": " + corev1.LabelHostname + ", " + kueue.PodSetSliceSizeAnnotation + ": '2'"
		t.apply(ctx, "jobset.x-k8s.io/v1alpha2", "JobSet", "steps", fmt.Sprintf(
			"{replicatedJobs: [{name: all, replicas: 3, template: {spec: {parallelism: 2, completions: 2, template: %s}}}]}", template("main", 3, sliced, once)))
		pods := t.landed(ctx, 6)
		for _, pod := range pods {
			s.Expect(nodesBy(pods, "job-name")).To(HaveKeyWithValue(pod.Labels["job-name"], pod.Spec.NodeName))
		}
	})
	stage.Play("a TrainJob has the placement of its runtime", func(ctx context.Context, s *story.Scene) {
		t := newTeam(ctx, s)
		t.apply(ctx, "trainer.kubeflow.org/v1alpha1", "TrainingRuntime", "racked", fmt.Sprintf("{mlPolicy: {numNodes: 2}, template: {spec: {replicatedJobs: [{name: node, "+
			"template: {metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}}, spec: {template: %s}}}]}}}", template("node", 8, required, "")))
		s.Eventually(ctx, func() error { // Trainer has to see the runtime first
			return s.Cluster.Apply(ctx, fmt.Sprintf("{apiVersion: trainer.kubeflow.org/v1alpha1, kind: TrainJob, metadata: {namespace: %s, name: train, labels: {%s: racked}}, "+
				"spec: {runtimeRef: {kind: TrainingRuntime, name: racked}}}", t.name, kueue.QueueLabel))
		}).Should(Succeed())
		s.Expect(racks(t.landed(ctx, 2), "", "")).To(HaveLen(1))
	})
	stage.Play("a plain pod, a Deployment and a StatefulSet are placed without asking", func(ctx context.Context, s *story.Scene) {
		t := newTeam(ctx, s)
		t.apply(ctx, "v1", "Pod", "one", "{containers: [{name: main, image: none, resources: {limits: {nvidia.com/gpu: 3}}}]}")
		for kind, name := range map[string]string{"Deployment": "web", "StatefulSet": "db"} {
			t.apply(ctx, "apps/v1", kind, name, fmt.Sprintf("{replicas: 2, selector: {matchLabels: {app: %s}}, template: {metadata: {labels: {app: %[1]s}}, "+
				"spec: {containers: [{name: main, image: none, resources: {limits: {nvidia.com/gpu: 2}}}]}}}", name))
		}
		t.landed(ctx, 5)
	})
}

func sample(ctx context.Context, s *story.Scene) {
	t := team{s, "default"}
	s.Expect(s.Cluster.ApplyFile(ctx, "config/samples/capacity/topology.yaml")).To(Succeed())
	s.Eventually(ctx, t.status("one-rack")).Should(ContainSubstring("NeverFits (ExceedsNodes)"))
	addNodes(ctx, s)
	s.Expect(nodesBy(t.landed(ctx, 4), index)).To(Equal(map[string]string{"0": "b0r0n0", "1": "b0r0n1", "2": "b0r0n2", "3": "b0r0n3"}))
}

func within(name string) string { return fmt.Sprintf("%s, nodeSelector: {%s: %s}", once, rack, name) }

func lostNode(ctx context.Context, s *story.Scene) {
	t := newTeam(ctx, s)
	t.job(ctx, "train", 7, template("main", 8, required, within("b1r3")))
	before := t.landed(ctx, 7)
	want := nodesBy(before, index)

	s.Expect(s.Cluster.Manager.Restart(ctx)).To(Succeed())
	t.lose(ctx, want["2"])
	want["2"] = "b1r3n7"
	after := t.landed(ctx, 7)
	s.Expect(nodesBy(after, index)).To(Equal(want))
	uids := map[types.UID]bool{}
	for _, pod := range slices.Concat(before, after) {
		uids[pod.UID] = true
	}
	s.Expect(slices.Collect(maps.Keys(uids))).To(HaveLen(8), "one new pod")

	t.lose(ctx, want["0"])
	s.Eventually(ctx, t.status("train")).Should(And(ContainSubstring("Evicted (NodeFailures): node b1r3n0 has failed"), ContainSubstring("48 exist")))
	t.landed(ctx, 0)
}

func fragments(ctx context.Context, s *story.Scene) {
	t := newTeam(ctx, s)
	for i := range 6 { // of no queue
		pod := fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: agent-%d, namespace: kube-public}, spec: {nodeName: b1r2n%[1]d, "+
			"containers: [{name: main, image: none, resources: {limits: {nvidia.com/gpu: 1}}}]}}", i)
		s.Expect(s.Cluster.Apply(ctx, pod)).To(Succeed())
	}
	t.job(ctx, "whole", 2, template("main", 8, required, within("b1r2")))
	t.job(ctx, "small", 1, template("main", 2, required, within("b1r2")))
	s.Expect(slices.Collect(maps.Values(nodesBy(t.landed(ctx, 3), "job-name")))).To(ContainElement("b1r2n0"))
	t.job(ctx, "waits", 1, template("main", 8, required, within("b1r2")))
	s.Eventually(ctx, t.status("waits")).Should(ContainSubstring(
		"Waiting (NoRoomOnNodes): the nodes have no room for it: it needs 8 nvidia.com/gpu in one example.com/rack in flavor racked; " +
			"40 are free, but no node has room for a whole pod"))

	s.Expect(s.Cluster.Client.DeleteAllOf(ctx, &corev1.Pod{}, client.InNamespace("kube-public"), client.MatchingFields{"spec.nodeName": "b1r2n5"})).To(Succeed())
	small := nodesBy(t.landed(ctx, 4), "job-name")["small"]

	s.Expect(s.Cluster.Apply(ctx, "{apiVersion: kueue.x-k8s.io/v1beta2, kind: WorkloadPriorityClass, metadata: {name: urgent}, value: 1000}")).To(Succeed())
	t.job(ctx, "urgent", 3, template("main", 8, required, within("b1r2")), kueue.WorkloadPriorityClassLabel+": urgent")
	s.Eventually(ctx, t.status("whole")).Should(ContainSubstring("preempted by"))
	s.Eventually(ctx, t.status("waits")).Should(ContainSubstring("preempted by"))
	s.Expect(nodesBy(t.landed(ctx, 4), "job-name")).To(And(HaveKeyWithValue("small", small), HaveKey("urgent")))
	s.Expect(t.status("small")(ctx)).To(BeEmpty())
}
