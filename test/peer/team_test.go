//go:build e2e

package peer_test

import (
	"context"
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
)

const (
	worker = `{metadata: {annotations: {sandbox.allot.dev/run-for: forever}}, spec: {%s containers: [
    {name: pytorch, image: none, resources: {limits: {cpu: 1, example.com/slot: 1}}}]}}`
	head = `{spec: {containers: [{name: head, image: none, resources: {limits: {cpu: 1}}}]}}`
)

// A job's name starts with its kind. Each takes one slot, and runs until it is stopped.
var kinds = map[string]struct {
	header, spec string
	pods         int
}{
	"job": {"apiVersion: batch/v1\nkind: Job", "template: " + fmt.Sprintf(worker, "restartPolicy: Never,"), 1},
	"torch": {
		"apiVersion: kubeflow.org/v1\nkind: PyTorchJob",
		"pytorchReplicaSpecs: {Master: {replicas: 1, restartPolicy: Never, template: " + fmt.Sprintf(worker, "") + "}}", 1,
	},
	"ray": {
		"apiVersion: ray.io/v1\nkind: RayJob",
		"entrypoint: train, shutdownAfterJobFinishes: true, submissionMode: HTTPMode, rayClusterSpec: {headGroupSpec: {rayStartParams: {}, template: " + head +
			"}, workerGroupSpecs: [{groupName: workers, replicas: 1, rayStartParams: {}, template: " + fmt.Sprintf(worker, "") + "}]}", 2,
	},
}

// A team has a namespace and a ClusterQueue of its name.
type team struct {
	site *site
	name string
	// more is added to the ClusterQueue's spec, and moreFlavors to its flavors.
	more, moreFlavors string
}

func (s *site) team(ctx context.Context, name string, slots int, more string) *team {
	GinkgoHelper()
	t := &team{site: s, name: name, more: more}
	s.apply(ctx, `
{apiVersion: v1, kind: Namespace, metadata: {name: %[1]s}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: standard}, spec: {nodeLabels: {pool: slots}}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {namespace: %[1]s, name: main}, spec: {clusterQueue: %[1]s}}`, name)
	t.setQuota(ctx, slots)
	return t
}

func (t *team) setQuota(ctx context.Context, slots int) {
	GinkgoHelper()
	t.site.apply(ctx, `
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: %s}
spec:
  namespaceSelector: {}
  resourceGroups:
  - coveredResources: [cpu, memory, example.com/slot]
    flavors:
    - name: standard
      resources: [{name: cpu, nominalQuota: 100}, {name: memory, nominalQuota: 1Ti}, {name: example.com/slot, nominalQuota: %d}]
    %s
  %s`, t.name, slots, t.moreFlavors, t.more)
}

// submit creates a job, and waits for its Workload.
func (t *team) submit(ctx context.Context, name string, labels ...string) {
	GinkgoHelper()
	kind, _, _ := strings.Cut(name, "-")
	t.site.apply(ctx, `
%s
metadata:
  namespace: %s
  name: %s
  labels: {%s}
  annotations: {sandbox.allot.dev/run-for: forever}
spec: {%s}`, kinds[kind].header, t.name, name, strings.Join(append(labels, "kueue.x-k8s.io/queue-name: main"), ", "), kinds[kind].spec)
	Eventually(ctx, t.workloads).Should(HaveKey(name))
}

// workloads returns them by their job's name. A job may have only one.
func (t *team) workloads(ctx context.Context) map[string]*kueue.Workload {
	GinkgoHelper()
	var list kueue.WorkloadList
	Expect(t.site.Client.List(ctx, &list, client.InNamespace(t.name))).To(Succeed())
	byJob := map[string]*kueue.Workload{}
	for i, wl := range list.Items {
		Expect(byJob).NotTo(HaveKey(wl.OwnerReferences[0].Name), "a job has two Workloads")
		byJob[wl.OwnerReferences[0].Name] = &list.Items[i]
	}
	return byJob
}

// holders names the jobs that hold quota.
func (t *team) holders(ctx context.Context) (names []string) {
	for name, wl := range t.workloads(ctx) {
		if wl.Status.Admission != nil {
			names = append(names, name)
		}
	}
	return names
}

func (t *team) pods(ctx context.Context) []corev1.Pod {
	GinkgoHelper()
	var list corev1.PodList
	Expect(t.site.Client.List(ctx, &list, client.InNamespace(t.name))).To(Succeed())
	return list.Items
}

// awaitRunning waits until just these jobs hold quota and have pods, and the queue agrees.
func (t *team) awaitRunning(ctx context.Context, names ...string) {
	GinkgoHelper()
	pods := 0
	for _, name := range names {
		kind, _, _ := strings.Cut(name, "-")
		pods += kinds[kind].pods
	}
	Eventually(ctx, func(g Gomega, ctx context.Context) {
		g.Expect(t.holders(ctx)).To(ConsistOf(names))
		var phases []corev1.PodPhase
		for _, pod := range t.pods(ctx) {
			phases = append(phases, pod.Status.Phase)
		}
		g.Expect(phases).To(And(HaveLen(pods), Not(ContainElement(Not(Equal(corev1.PodRunning))))))
		workloads := t.workloads(ctx)
		for _, name := range names {
			g.Expect(meta.IsStatusConditionTrue(workloads[name].Status.Conditions, kueue.WorkloadPodsReady)).To(BeTrue(), "PodsReady of %s", name)
		}
		var queue kueue.ClusterQueue
		g.Expect(t.site.Client.Get(ctx, client.ObjectKey{Name: t.name}, &queue)).To(Succeed())
		g.Expect(queue.Status.AdmittedWorkloads).To(BeEquivalentTo(len(names)))
	}).Should(Succeed(), "in %s", t.name)
}

func (t *team) setActive(ctx context.Context, active bool) {
	GinkgoHelper()
	for _, wl := range t.workloads(ctx) {
		Expect(t.site.Client.Patch(ctx, wl, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec": {"active": %t}}`, active)))).To(Succeed())
	}
}

// census lists what a move must not change.
func census(ctx context.Context, teams ...*team) (facts []string) {
	for _, t := range teams {
		for _, pod := range t.pods(ctx) {
			facts = append(facts, fmt.Sprintf("pod %s/%s %s %s, deleted: %v", t.name, pod.Name, pod.UID, pod.Status.Phase, pod.DeletionTimestamp))
		}
		for _, wl := range t.workloads(ctx) {
			if wl.Status.Admission == nil {
				wl.Generation = 0 // Either manager may bring a waiting Workload up to date, in place.
			}
			facts = append(facts, fmt.Sprintf("workload %s/%s %s, generation %d, holds quota: %t, evicted: %t, pods ready: %t, checks: %d",
				t.name, wl.Name, wl.UID, wl.Generation, wl.Status.Admission != nil,
				meta.IsStatusConditionTrue(wl.Status.Conditions, kueue.WorkloadEvicted),
				meta.IsStatusConditionTrue(wl.Status.Conditions, kueue.WorkloadPodsReady), len(wl.Status.AdmissionChecks)))
		}
	}
	return facts
}
