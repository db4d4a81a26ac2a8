//go:build e2e

package operations_test

import (
	"context"
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/e2e/internal/story"
	"allot.dev/allot/test/sandbox"
)

// newJob returns a Job for the LocalQueue "main" whose pods run until they are told to end.
func newJob(in, name string, pods int32, limits string) *batchv1.Job {
	job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: in, Name: name, Labels: map[string]string{kueue.QueueLabel: "main"}}}
	job.Spec.Parallelism = &pods
	Expect(yaml.UnmarshalStrict([]byte(story.Template("main", limits)), &job.Spec.Template)).To(Succeed())
	return job
}

// brief makes a Job's pods succeed as soon as they run.
func brief(job *batchv1.Job) *batchv1.Job {
	job.Spec.Template.Annotations[sandbox.RunFor] = "0s"
	return job
}

func create[T client.Object](ctx context.Context, object T) T {
	GinkgoHelper()
	Expect(cluster.Client.Create(ctx, object)).To(Succeed())
	return object
}

func newNamespace(name string) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
}

// addQueue makes a namespace whose LocalQueue "main" leads to a ClusterQueue of
// the namespace's name, with so many CPUs and more lines of spec.
func addQueue(ctx context.Context, name string, cpus int, more string) {
	GinkgoHelper()
	Expect(cluster.Apply(ctx, fmt.Sprintf(`
{apiVersion: v1, kind: Namespace, metadata: {name: %[1]s}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: plain}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: WorkloadPriorityClass, metadata: {name: urgent}, value: 1000}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {namespace: %[1]s, name: main}, spec: {clusterQueue: %[1]s}}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: %[1]s}
spec:
  namespaceSelector: {}
  resourceGroups: [{coveredResources: [cpu], flavors: [{name: plain, resources: [{name: cpu, nominalQuota: %[2]d}]}]}]
  %[3]s`, name, cpus, more))).To(Succeed())
}

func status(job *batchv1.Job) func(context.Context) batchv1.JobStatus {
	return func(ctx context.Context) batchv1.JobStatus {
		return fetch(ctx, &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: job.Namespace, Name: job.Name}}).Status
	}
}

func awaitRunning(ctx context.Context, job *batchv1.Job, pods int) {
	GinkgoHelper()
	Eventually(ctx, status(job)).Should(HaveField("Ready", HaveValue(BeEquivalentTo(pods))), job.Name)
}

func awaitComplete(ctx context.Context, job *batchv1.Job) {
	GinkgoHelper()
	Eventually(ctx, status(job)).Should(HaveField("CompletionTime", Not(BeNil())), job.Name)
}

// finish lets a running Job's pods succeed.
func finish(ctx context.Context, job *batchv1.Job) {
	GinkgoHelper()
	var pods corev1.PodList
	Expect(cluster.Client.List(ctx, &pods, client.InNamespace(job.Namespace), client.MatchingLabels{batchv1.JobNameLabel: job.Name})).To(Succeed())
	for _, pod := range pods.Items {
		if pod.DeletionTimestamp == nil {
			patch(ctx, &pod, fmt.Sprintf(`{"metadata": {"annotations": {%q: "0s"}}}`, sandbox.RunFor))
		}
	}
	awaitComplete(ctx, job)
}

func workloads(in string) func(context.Context) ([]kueue.Workload, error) {
	return func(ctx context.Context) ([]kueue.Workload, error) {
		var list kueue.WorkloadList
		err := cluster.Client.List(ctx, &list, client.InNamespace(in))
		return list.Items, err
	}
}

// workloadOf waits until a Job has a Workload whose condition has that status.
func workloadOf(ctx context.Context, job *batchv1.Job, condition string, is metav1.ConditionStatus) (found kueue.Workload) {
	GinkgoHelper()
	Eventually(ctx, workloads(job.Namespace)).Should(ContainElement(And(
		HaveField("OwnerReferences", ContainElement(HaveField("UID", job.UID))),
		HaveField("Status.Conditions", ContainElement(And(HaveField("Type", condition), HaveField("Status", is)))),
	), &found))
	return found
}

// awaitGone outlasts the namespace controller's longest back-off, a minute.
func awaitGone(ctx context.Context, object client.Object) {
	GinkgoHelper()
	Eventually(ctx, func() error {
		return cluster.Client.Get(ctx, client.ObjectKeyFromObject(object), object)
	}).WithTimeout(2*time.Minute).Should(MatchError(ContainSubstring("not found")), func() string { return fmt.Sprint(object) })
}
