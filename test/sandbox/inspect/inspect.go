// Package inspect reads back from a cluster what became of Jobs and quota.
package inspect

import (
	"context"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
)

// A Job is a batch Job with the objects that belong to it.
type Job struct {
	batchv1.Job
	Workloads []kueue.Workload
	Pods      []corev1.Pod
}

// ReadJob reads a Job, then its Workloads, then its pods.
func ReadJob(ctx context.Context, c client.Reader, key client.ObjectKey) (*Job, error) {
	job := &Job{}
	if err := c.Get(ctx, key, &job.Job); err != nil {
		return nil, err
	}
	var workloads kueue.WorkloadList
	if err := c.List(ctx, &workloads, client.InNamespace(key.Namespace), client.MatchingLabels{kueue.JobUIDLabel: string(job.UID)}); err != nil {
		return nil, err
	}
	var pods corev1.PodList
	if err := c.List(ctx, &pods, client.InNamespace(key.Namespace), client.MatchingLabels{batchv1.ControllerUidLabel: string(job.UID)}); err != nil {
		return nil, err
	}
	job.Workloads, job.Pods = workloads.Items, pods.Items
	return job, nil
}

// Suspended reports whether the Job is held.
func (j *Job) Suspended() bool { return j.Spec.Suspend != nil && *j.Spec.Suspend }

// Reason returns what the Job says about why it is not running.
func (j *Job) Reason() string { return j.Annotations["allot.dev/status"] }

// User returns the user that the Job's one Workload names, or "" until there is one.
func (j *Job) User() string {
	if len(j.Workloads) != 1 {
		return ""
	}
	return j.Workloads[0].Annotations["allot.dev/user"]
}

// Nodes returns the node of each running pod, in order.
func (j *Job) Nodes() []string {
	var nodes []string
	for _, pod := range j.Pods {
		if pod.Status.Phase == corev1.PodRunning {
			nodes = append(nodes, pod.Spec.NodeName)
		}
	}
	slices.Sort(nodes)
	return nodes
}

// Running reports whether the Job is started and all its pods run.
func (j *Job) Running() bool { return !j.Suspended() && len(j.Nodes()) == int(*j.Spec.Parallelism) }

// Complete reports whether the Job has succeeded.
func (j *Job) Complete() bool {
	return slices.ContainsFunc(j.Status.Conditions, func(c batchv1.JobCondition) bool {
		return c.Type == batchv1.JobComplete && c.Status == corev1.ConditionTrue
	})
}

// Condition returns a condition of the Job's one Workload if it is true, and otherwise nil.
func (j *Job) Condition(conditionType string) *metav1.Condition {
	if len(j.Workloads) != 1 || !meta.IsStatusConditionTrue(j.Workloads[0].Status.Conditions, conditionType) {
		return nil
	}
	return meta.FindStatusCondition(j.Workloads[0].Status.Conditions, conditionType)
}

// Quota is a ClusterQueue's amounts of one resource, summed over its flavors.
type Quota struct {
	Nominal, Used, Borrowed int64
}

// QuotaOf returns the amounts in a ClusterQueue's spec and status.
func QuotaOf(queue *kueue.ClusterQueue, name corev1.ResourceName) Quota {
	var quota Quota
	for _, group := range queue.Spec.ResourceGroups {
		for _, flavor := range group.Flavors {
			for _, resource := range flavor.Resources {
				if resource.Name == name {
					quota.Nominal += resource.NominalQuota.Value()
				}
			}
		}
	}
	for _, flavor := range queue.Status.FlavorsReservation {
		for _, resource := range flavor.Resources {
			if resource.Name == name {
				quota.Used += resource.Total.Value()
				quota.Borrowed += resource.Borrowed.Value()
			}
		}
	}
	return quota
}
