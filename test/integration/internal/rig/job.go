//go:build integration

package rig

import (
	"cmp"
	"context"
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
)

// Job is a batch Job. Nothing runs it: its methods play the Job controller and the kubelet.
type Job struct {
	Ref[*batchv1.Job]
	// Pods are those that RunPods has made and RemovePods has not removed.
	Pods []Ref[*corev1.Pod]
}

// Template returns a pod template with one container that has requests like "cpu=1".
func Template(requests string) corev1.PodTemplateSpec {
	return corev1.PodTemplateSpec{Spec: corev1.PodSpec{
		RestartPolicy: corev1.RestartPolicyNever,
		Containers:    []corev1.Container{{Name: "main", Image: "none", Resources: corev1.ResourceRequirements{Requests: Resources(requests)}}},
	}}
}

// NewJob returns a Job for the team's queue. Each further argument is YAML that sets fields of it.
func (t *Team) NewJob(name string, pods int32, requests string, fields ...string) *batchv1.Job {
	GinkgoHelper()
	job := &batchv1.Job{ObjectMeta: t.Meta(name), Spec: batchv1.JobSpec{Parallelism: new(pods), Completions: new(pods), Template: Template(requests)}}
	job.Labels = map[string]string{kueue.QueueLabel: Queue}
	for _, text := range fields {
		Expect(yaml.UnmarshalStrict([]byte(text), job)).To(Succeed())
	}
	return job
}

// WithLabel returns the YAML that sets a label, for NewJob or Patch.
func WithLabel(key, value string) string {
	return fmt.Sprintf("metadata: {labels: {%s: %q}}", key, value)
}

// WithAnnotation returns the YAML that sets an annotation.
func WithAnnotation(key, value string) string {
	return fmt.Sprintf("metadata: {annotations: {%s: %q}}", key, value)
}

// WithPodSpec returns the YAML that sets fields of a Job's pods.
func WithPodSpec(fields string) string { return "spec: {template: {spec: {" + fields + "}}}" }

// Submit creates what NewJob returns.
func (t *Team) Submit(name string, pods int32, requests string, fields ...string) *Job {
	GinkgoHelper()
	return t.cluster.Submit(t.NewJob(name, pods, requests, fields...))
}

// Submit creates a Job.
func (c *Cluster) Submit(job *batchv1.Job) *Job {
	GinkgoHelper()
	return &Job{Ref: Create(c, job)}
}

// Workloads returns the Workloads that have the job's UID in their label.
func (r Ref[T]) Workloads() ([]kueue.Workload, error) {
	var list kueue.WorkloadList
	err := r.cluster.Client.List(context.Background(), &list, client.InNamespace(r.Namespace), client.MatchingLabels{kueue.JobUIDLabel: string(r.like.GetUID())})
	return list.Items, err
}

// Workload waits until the job has just one Workload, and returns it.
func (r Ref[T]) Workload() Ref[*kueue.Workload] {
	GinkgoHelper()
	var found kueue.Workload
	Eventually(r.Workloads).Should(And(HaveLen(1), ContainElement(Not(BeZero()), &found)))
	return Find(r.cluster, &found)
}

// BeSuspended matches a Job that may not make pods.
func BeSuspended() types.GomegaMatcher {
	return WithTransform(func(job *batchv1.Job) string {
		if job.Spec.Suspend != nil && *job.Spec.Suspend {
			return "suspended: " + job.Annotations[StatusAnnotation]
		}
		return "running"
	}, HavePrefix("suspended"))
}

// Starts waits until the Job is no longer suspended.
func (j *Job) Starts() *Job {
	GinkgoHelper()
	Eventually(j.Get).ShouldNot(BeSuspended())
	return j
}

// Stops waits until the Job is suspended.
func (j *Job) Stops() {
	GinkgoHelper()
	Eventually(j.Get).Should(BeSuspended())
}

// StaysHeld checks for a while that the Job does not start.
func (j *Job) StaysHeld() {
	GinkgoHelper()
	Consistently(j.Get).Should(BeSuspended())
}

// RunPods waits for the Job's start, makes the pods that it lacks, and reports all ready.
// A pod is on a node unless it has a scheduling gate.
func (j *Job) RunPods() *Job {
	GinkgoHelper()
	job := j.Starts().Now()
	for len(j.Pods) < int(*job.Spec.Parallelism) {
		template := job.Spec.Template.DeepCopy()
		pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
		pod.Namespace, pod.Name = job.Namespace, j.cluster.Name(job.Name)
		if len(pod.Spec.SchedulingGates) == 0 {
			pod.Spec.NodeName = "node"
		}
		pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(job, batchv1.SchemeGroupVersion.WithKind("Job"))}
		j.Pods = append(j.Pods, Create(j.cluster, pod))
	}
	j.EditStatus(func(job *batchv1.Job) {
		job.Status.Active, job.Status.Ready = *job.Spec.Parallelism, job.Spec.Parallelism
		job.Status.StartTime = cmp.Or(job.Status.StartTime, new(metav1.Now()))
	})
	return j
}

// DeletePods leaves the pods terminating for the given time, and no longer counts them as active.
func (j *Job) DeletePods(graceSeconds int64) {
	GinkgoHelper()
	for _, pod := range j.Pods {
		pod.Delete(client.GracePeriodSeconds(graceSeconds))
	}
	if !j.Gone() {
		j.EditStatus(func(job *batchv1.Job) { job.Status.Active, job.Status.Ready = 0, new(int32(0)) })
	}
}

// RemovePods makes the pods vanish.
func (j *Job) RemovePods() {
	GinkgoHelper()
	j.DeletePods(0)
	j.Pods = nil
}

// Complete reports that the Job has succeeded. It leaves any pods as they are.
func (j *Job) Complete() {
	GinkgoHelper()
	j.end(batchv1.JobSuccessCriteriaMet, batchv1.JobComplete)
}

// Fail reports that the Job has failed. It leaves any pods as they are.
func (j *Job) Fail() {
	GinkgoHelper()
	j.end(batchv1.JobFailureTarget, batchv1.JobFailed)
}

func (j *Job) end(target, outcome batchv1.JobConditionType) {
	GinkgoHelper()
	j.EditStatus(func(job *batchv1.Job) {
		now := metav1.Now()
		job.Status.Active, job.Status.Ready = 0, new(int32(0))
		if job.Status.StartTime == nil {
			job.Status.StartTime = &now
		}
		if outcome == batchv1.JobComplete {
			job.Status.CompletionTime = &now
		}
		job.Status.Conditions = []batchv1.JobCondition{{Type: target, Status: corev1.ConditionTrue}, {Type: outcome, Status: corev1.ConditionTrue}}
	})
}
