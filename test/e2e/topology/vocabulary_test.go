//go:build e2e

package topology_test

import (
	"context"
	"fmt"
	"slices"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/e2e/internal/story"
	"allot.dev/allot/test/sandbox"
)

const (
	block, rack = "example.com/block", "example.com/rack"

	required  = kueue.PodSetRequiredTopologyAnnotation + ": " + rack
	together  = required + ", " + kueue.PodSetGroupName + ": all"
	inOneRack = 4 // characters of a node's name
)

// addNodes makes 2 blocks of 4 racks of 8 nodes of 8 GPUs, named as in b0r1n2.
func addNodes(ctx context.Context, s *story.Scene) {
	for i := range 64 {
		name := fmt.Sprintf("b%dr%dn%d", i/32, i/8%4, i%8)
		labels := map[string]string{sandbox.PoolLabel: "racked", block: name[:2], rack: name[:inOneRack]}
		s.Expect(s.Cluster.Client.Create(ctx, sandbox.Node(name, 8, labels))).To(Succeed())
	}
}

// team is a namespace that has a way into the sample's queue.
type team struct {
	*story.Scene
	name string
}

func newTeam(ctx context.Context, s *story.Scene) team {
	namespace := &corev1.Namespace{}
	namespace.GenerateName = "team-"
	s.Expect(s.Cluster.Client.Create(ctx, namespace)).To(Succeed())
	t := team{s, namespace.Name}
	t.apply(ctx, "kueue.x-k8s.io/v1beta2", "LocalQueue", "racked", "{clusterQueue: racked}")
	return t
}

func (t team) apply(ctx context.Context, version, kind, name, spec string, labels ...string) {
	t.Helper()
	t.Expect(t.Cluster.Apply(ctx, fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {namespace: %s, name: %s, labels: {%s: racked, %s}}, spec: %s}",
		version, kind, t.name, name, kueue.QueueLabel, append(labels, "")[0], spec))).To(Succeed())
}

func (t team) job(ctx context.Context, name string, pods int, template string, labels ...string) {
	t.Helper()
	t.apply(ctx, "batch/v1", "Job", name, fmt.Sprintf("{completionMode: Indexed, completions: %d, parallelism: %[1]d, template: %s}", pods, template), labels...)
}

// template is of a pod that runs for ever. More goes in its spec.
func template(container string, gpus int, annotations, more string) string {
	return fmt.Sprintf("{metadata: {annotations: {%s: %s, %s}}, spec: {containers: [{name: %s, image: none, resources: {limits: {cpu: 1, %s: %d}}}], %s}}",
		sandbox.RunFor, sandbox.Forever, annotations, container, sandbox.GPU, gpus, more)
}

const once = "restartPolicy: Never"

// landed waits until so many pods run, each on a node of its pod set's assignment, and fill those exactly. It returns them.
func (t team) landed(ctx context.Context, count int) (pods []corev1.Pod) {
	t.Helper()
	t.Eventually(ctx, func(g Gomega) {
		var list corev1.PodList
		var workloads kueue.WorkloadList
		g.Expect(t.Cluster.Client.List(ctx, &list, client.InNamespace(t.name))).To(Succeed())
		g.Expect(t.Cluster.Client.List(ctx, &workloads, client.InNamespace(t.name))).To(Succeed())
		pods = slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil })
		g.Expect(pods).To(HaveLen(count))
		found, assigned := map[string]int32{}, map[string]int32{}
		for _, pod := range pods {
			g.Expect(pod.Status.Phase).To(Equal(corev1.PodRunning), pod.Name)
			found[fmt.Sprint(pod.Annotations[kueue.WorkloadAnnotation], "/", pod.Labels[kueue.PodSetLabel], " on ", pod.Spec.NodeName)]++
		}
		for _, wl := range workloads.Items {
			if !meta.IsStatusConditionTrue(wl.Status.Conditions, kueue.WorkloadAdmitted) {
				continue
			}
			for _, a := range wl.Status.Admission.PodSetAssignments {
				for node, count := range spellOut(a.TopologyAssignment) {
					assigned[fmt.Sprint(wl.Name, "/", a.Name, " on ", node)] = count
				}
			}
		}
		g.Expect(found).To(Equal(assigned))
	}).Should(Succeed())
	return pods
}

// spellOut reads an assignment by hostname as the API describes it.
func spellOut(stored *kueue.TopologyAssignment) map[string]int32 {
	counts := map[string]int32{}
	for _, slice := range stored.Slices {
		for i := range slice.DomainCount {
			node, count := ptr.Deref(slice.ValuesPerLevel[0].Universal, ""), ptr.Deref(slice.PodCounts.Universal, 0)
			if v := slice.ValuesPerLevel[0].Individual; v != nil {
				node = ptr.Deref(v.Prefix, "") + v.Roots[i] + ptr.Deref(v.Suffix, "")
			}
			if slice.PodCounts.Individual != nil {
				count = slice.PodCounts.Individual[i]
			}
			counts[node] += count
		}
	}
	return counts
}

// racks returns those of the pods that have the label's value, or of all.
func racks(pods []corev1.Pod, label, value string) (names []string) {
	for _, pod := range pods {
		if pod.Labels[label] == value {
			names = append(names, pod.Spec.NodeName[:inOneRack])
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// nodesBy returns each pod's node by the value of one of its labels.
func nodesBy(pods []corev1.Pod, label string) map[string]string {
	nodes := map[string]string{}
	for _, pod := range pods {
		nodes[pod.Labels[label]] = pod.Spec.NodeName
	}
	return nodes
}

func (t team) status(name string) func(context.Context) (string, error) {
	return func(ctx context.Context) (string, error) {
		out, err := t.Cluster.Kubectl(ctx, "get", "job", name, "-n", t.name, "-o", `jsonpath={.metadata.annotations.allot\.dev/status}`).Output()
		return string(out), err
	}
}

// lose deletes a node, and then its pods, which the cluster would do a minute later.
func (t team) lose(ctx context.Context, name string) {
	t.Helper()
	t.Expect(t.Cluster.Client.Delete(ctx, sandbox.Node(name, 0, nil))).To(Succeed())
	t.Expect(t.Cluster.Client.DeleteAllOf(ctx, &corev1.Pod{}, client.InNamespace(t.name), client.MatchingFields{"spec.nodeName": name}, client.GracePeriodSeconds(0))).To(Succeed())
}
