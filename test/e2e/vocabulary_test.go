//go:build e2e

package e2e_test

import (
	"context"
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/sandbox"
	"allot.dev/allot/test/sandbox/inspect"
)

// The namespaces and ClusterQueues of config/samples, with 4 GPUs each.
const teamA, teamB = "team-a", "team-b"

// newJob returns a Job whose pods run until finish is called.
func newJob(team, name string, pods int32, gpusEach int64) *batchv1.Job {
	limits := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1")}
	if gpusEach > 0 {
		limits[sandbox.GPU] = *resource.NewQuantity(gpusEach, resource.DecimalSI)
	}
	return &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Namespace: team, Name: name, Labels: map[string]string{kueue.QueueLabel: "main"}},
		Spec: batchv1.JobSpec{
			Parallelism: &pods,
			Completions: &pods,
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{sandbox.RunFor: sandbox.Forever}},
				Spec: corev1.PodSpec{
					RestartPolicy:                 corev1.RestartPolicyNever,
					TerminationGracePeriodSeconds: new(int64(600)),
					Containers:                    []corev1.Container{{Name: "main", Image: "none", Resources: corev1.ResourceRequirements{Limits: limits}}},
				},
			},
		},
	}
}

// A submitted Job is a function that reads its present state.
type submitted func(context.Context) (*inspect.Job, error)

func submit(ctx context.Context, job *batchv1.Job) submitted {
	GinkgoHelper()
	Expect(cluster.Client.Create(ctx, job)).To(Succeed())
	return func(ctx context.Context) (*inspect.Job, error) {
		return inspect.ReadJob(ctx, cluster.Client, client.ObjectKeyFromObject(job))
	}
}

func (read submitted) now(ctx context.Context) *inspect.Job {
	GinkgoHelper()
	job, err := read(ctx)
	Expect(err).NotTo(HaveOccurred())
	return job
}

func (read submitted) annotatePods(ctx context.Context, key, value string) {
	GinkgoHelper()
	for _, pod := range read.now(ctx).Pods {
		Expect(annotate(ctx, &pod, key, value)).To(Succeed())
	}
}

// finish lets a Job succeed once it runs.
func (read submitted) finish(ctx context.Context) {
	GinkgoHelper()
	Eventually(ctx, read).Should(beRunning())
	read.annotatePods(ctx, sandbox.RunFor, "0s")
	Eventually(ctx, read).Should(beComplete())
}

func beRunning() types.GomegaMatcher  { return HaveField("Running()", true) }
func beComplete() types.GomegaMatcher { return HaveField("Complete()", true) }

func beHeld() types.GomegaMatcher {
	return And(HaveField("Suspended()", true), HaveField("Pods", BeEmpty()), Not(haveCondition(kueue.WorkloadQuotaReserved)))
}

func haveCondition(conditionType string) types.GomegaMatcher {
	return WithTransform(func(job *inspect.Job) *metav1.Condition { return job.Condition(conditionType) }, Not(BeNil()))
}

func annotate(ctx context.Context, object client.Object, key, value string) error {
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, key, value)
	return cluster.Client.Patch(ctx, object, client.RawPatch(client.Merge.Type(), patch))
}

func gpusOf(team string) func(context.Context) (inspect.Quota, error) {
	return func(ctx context.Context) (inspect.Quota, error) {
		var queue kueue.ClusterQueue
		err := cluster.Client.Get(ctx, client.ObjectKey{Name: team}, &queue)
		return inspect.QuotaOf(&queue, sandbox.GPU), err
	}
}

func eventsOf(job *inspect.Job) func(context.Context) ([]corev1.Event, error) {
	return func(ctx context.Context) ([]corev1.Event, error) {
		var events corev1.EventList
		err := cluster.Client.List(ctx, &events, client.InNamespace(job.Namespace), client.MatchingFields{"involvedObject.uid": string(job.UID)})
		return events.Items, err
	}
}

// deleteJobs expects that nothing of them stays: no Workload, pod or charge.
func deleteJobs(ctx context.Context, team string) {
	GinkgoHelper()
	in := client.InNamespace(team)
	Expect(cluster.Client.DeleteAllOf(ctx, &batchv1.Job{}, in, client.PropagationPolicy(metav1.DeletePropagationBackground))).To(Succeed())
	for _, list := range []client.ObjectList{&corev1.PodList{}, &kueue.WorkloadList{}} {
		Eventually(ctx, func() (client.ObjectList, error) { return list, cluster.Client.List(ctx, list, in) }).Should(HaveField("Items", BeEmpty()))
	}
	Eventually(ctx, gpusOf(team)).Should(Equal(inspect.Quota{Nominal: 4}))
}
