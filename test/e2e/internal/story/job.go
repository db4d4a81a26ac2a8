//go:build e2e

package story

import (
	"context"
	"encoding/json"
	"slices"

	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/sandbox"
)

// A Job is the handle of an object of any kind.
type Job struct {
	*Scene
	Team    *Team
	created *unstructured.Unstructured
}

func (j *Job) read(ctx context.Context) (*unstructured.Unstructured, error) {
	object := j.created.DeepCopy()
	return object, j.Cluster.Client.Get(ctx, client.ObjectKeyFromObject(object), object)
}

// Exists reports whether the object is still stored.
func (j *Job) Exists(ctx context.Context) (bool, error) {
	object, err := j.read(ctx)
	return err == nil && object.GetUID() == j.created.GetUID(), client.IgnoreNotFound(err)
}

// Field returns a reader of one string in the object.
func (j *Job) Field(path ...string) func(context.Context) (string, error) {
	return func(ctx context.Context) (string, error) {
		object, err := j.read(ctx)
		value, _, _ := unstructured.NestedString(object.Object, path...)
		return value, err
	}
}

// Patch applies a JSON patch.
func (j *Job) Patch(ctx context.Context, patch string) error {
	return j.Cluster.Client.Patch(ctx, j.created.DeepCopy(), client.RawPatch(types.JSONPatchType, []byte(patch)))
}

// Annotate sets an annotation on the object.
func (j *Job) Annotate(ctx context.Context, key, value string) {
	j.Helper()
	j.Team.annotate(ctx, j.created.DeepCopy(), key, value)
}

// Delete deletes the object, if it is there, as kubectl does.
func (j *Job) Delete(ctx context.Context, options ...client.DeleteOption) {
	j.Helper()
	options = append([]client.DeleteOption{client.PropagationPolicy(metav1.DeletePropagationBackground)}, options...)
	j.Expect(client.IgnoreNotFound(j.Cluster.Client.Delete(ctx, j.created.DeepCopy(), options...))).To(Succeed())
}

// Workloads lists the job's Workloads that have not finished.
func (j *Job) Workloads(ctx context.Context) ([]kueue.Workload, error) {
	workloads, err := j.allWorkloads(ctx)
	return slices.DeleteFunc(workloads, func(w kueue.Workload) bool { return Is(w, kueue.WorkloadFinished) }), err
}

func (j *Job) allWorkloads(ctx context.Context) ([]kueue.Workload, error) {
	workloads, err := j.Team.Workloads(ctx)
	return slices.DeleteFunc(workloads, func(w kueue.Workload) bool { return w.Labels[kueue.JobUIDLabel] != string(j.created.GetUID()) }), err
}

// Is reports whether a Workload's condition is true.
func Is(w kueue.Workload, condition string) bool {
	return meta.IsStatusConditionTrue(w.Status.Conditions, condition)
}

// Charged returns the sum of the job's reservations.
func (j *Job) Charged(ctx context.Context) (Amounts, error) {
	workloads, err := j.Workloads(ctx)
	amounts := Amounts{}
	for _, w := range workloads {
		if w.Status.Admission == nil {
			continue
		}
		// An admission cannot change, so an elastic job's shrinking shows only in its pod sets.
		sizes := w.Spec.PodSets
		if text := w.Annotations["allot.dev/charged-pod-sets"]; text != "" {
			sizes = nil
			j.Expect(json.Unmarshal([]byte(text), &sizes)).To(Succeed())
		}
		for i, assignment := range w.Status.Admission.PodSetAssignments {
			usage := Amounts{}
			usage.add(assignment.ResourceUsage)
			for name, amount := range usage {
				amounts[name] += amount / int64(*assignment.Count) * int64(min(sizes[i].Count, *assignment.Count))
			}
		}
	}
	return amounts, err
}

// Pods lists the job's pods that have not ended. A batch Job knows its own, and
// all the team's other pods count for a job of another kind: no label of Allot's
// is trusted, so a pod that it missed is seen.
func (j *Job) Pods(ctx context.Context) ([]corev1.Pod, error) {
	pods, err := j.Team.Pods(ctx)
	return slices.DeleteFunc(pods, func(pod corev1.Pod) bool {
		made := func(job *Job) bool {
			return job.plain() && pod.Labels[batchv1.ControllerUidLabel] == string(job.created.GetUID())
		}
		if j.plain() {
			return ended(&pod) || !made(j)
		}
		return ended(&pod) || slices.ContainsFunc(j.Team.submitted, made)
	}), err
}

// plain reports whether this is a batch Job that queues for itself.
func (j *Job) plain() bool {
	owner := metav1.GetControllerOf(j.created)
	return j.created.GetKind() == "Job" && (owner == nil || owner.Kind == "CronJob")
}

// Running lists those of Pods that run and are not being deleted.
func (j *Job) Running(ctx context.Context) ([]corev1.Pod, error) {
	pods, err := j.Pods(ctx)
	return slices.DeleteFunc(pods, func(pod corev1.Pod) bool {
		return pod.Status.Phase != corev1.PodRunning || pod.DeletionTimestamp != nil
	}), err
}

// AnnotatePods sets an annotation on each of Pods.
func (j *Job) AnnotatePods(ctx context.Context, key, value string) {
	j.Helper()
	pods, err := j.Pods(ctx)
	j.Expect(err).NotTo(HaveOccurred())
	for _, pod := range pods {
		j.Team.annotate(ctx, &pod, key, value)
	}
}

// EndPods lets all of a job's pods succeed.
func EndPods(ctx context.Context, j *Job) {
	j.Helper()
	j.AnnotatePods(ctx, sandbox.RunFor, "0s")
}

// ExpectEnd waits until the job's Workloads have finished, one of them for the
// reason, and have lost their finalizers.
func (j *Job) ExpectEnd(ctx context.Context, reason string) {
	j.Helper()
	finished := And(HaveField("Type", kueue.WorkloadFinished), HaveField("Status", metav1.ConditionTrue))
	j.Eventually(ctx, j.allWorkloads).Should(And(
		HaveEach(And(HaveField("Finalizers", BeEmpty()), HaveField("Status.Conditions", ContainElement(finished)))),
		ContainElement(HaveField("Status.Conditions", ContainElement(And(finished, HaveField("Reason", reason))))),
	))
}

// ExpectRunning waits until the job has just so many pods running on its
// flavor's nodes, and both its Workloads and the queue are charged just what
// they request, and what is ahead. It returns the pods.
func (j *Job) ExpectRunning(ctx context.Context, count int, ahead ...corev1.ResourceList) (pods []corev1.Pod) {
	j.Helper()
	j.Eventually(ctx, func(g Gomega) {
		var err error
		pods, err = j.Running(ctx)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(Names(pods)).To(HaveLen(count))
		requested := Requests(pods...)
		for _, more := range ahead {
			requested.add(more)
		}
		g.Expect(j.Charged(ctx)).To(Equal(requested), "the job's charge, against its pods' requests")
		g.Expect(j.Team.Reserved(ctx)).To(Equal(requested), "the queue's usage, against the pods' requests")
	}).Should(Succeed())
	for _, pod := range pods {
		j.Expect(pod.Spec.NodeSelector).To(HaveKeyWithValue(sandbox.PoolLabel, "gpu"), pod.Name)
	}
	return pods
}

// Names tells pods apart, even from their namesakes, in few words.
func Names(pods []corev1.Pod) []string {
	var names []string
	for _, pod := range pods {
		names = append(names, pod.Name+"/"+string(pod.UID))
	}
	return names
}
