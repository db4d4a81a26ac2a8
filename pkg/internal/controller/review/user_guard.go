package review

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/controller/jobs/kinds/pods"
	"allot.dev/allot/pkg/internal/object/framework"
)

// The kinds that are not jobs, and that have a user to pass on to the jobs that are made from their templates.
var (
	CronJob    = batchv1.SchemeGroupVersion.WithKind("CronJob")
	ReplicaSet = appsv1.SchemeGroupVersion.WithKind("ReplicaSet")
)

var workloadKind = kueue.GroupVersion.WithKind("Workload").GroupKind()

// reviewsKind reports whether the webhooks see the queued objects of a kind that can own jobs.
func (r *Reviewer) reviewsKind(ctx context.Context, kind schema.GroupKind) (bool, error) {
	switch kind {
	case CronJob.GroupKind():
		return jobs.Enabled(r.Options, framework.Job), nil
	case ReplicaSet.GroupKind():
		return pods.Deployment.Enabled(r.Options), nil
	}
	for _, gated := range pods.Parents {
		if gated.Kind.GroupKind() == kind {
			return gated.Enabled(r.Options), nil
		}
	}

	if err := r.Kinds.CatchUp(ctx); err != nil {
		return false, &Error{Cause: NotReady, Err: errKindsNotRead}
	}
	if !r.Kinds.Follows(kind) {
		return false, nil
	}
	// A kind that another controller queues is followed, but has no webhook of ours.
	managed, err := r.Kinds.Await(ctx, kind)
	return managed != nil, err
}

// guardsUser reports whether the API server sends us each write that could change the object's user, and has done so
// since the write that set it. On any other object the annotation is whatever somebody wrote, and counts for nothing.
//
// It must never be true for more objects than the chart's webhooks select.
func (r *Reviewer) guardsUser(
	ctx context.Context, kind schema.GroupKind, obj *unstructured.Unstructured,
) (bool, error) {
	queued := jobs.QueueName(obj) != "" || r.Options.ManageWithoutQueueName
	switch kind {
	case workloadKind:
		return true, nil
	case CronJob.GroupKind():
		return r.queuesItsJobs(ctx, obj)
	case ReplicaSet.GroupKind():
		parent, _, _ := unstructured.NestedString(obj.Object,
			"spec", "template", "metadata", "annotations", kueue.SuspendedByParentAnnotation)
		return parent == pods.Deployment.Framework, nil
	case pods.Pod.Kind.GroupKind():
		return obj.GetLabels()[kueue.ManagedByKueueLabel] == "true" && (queued || pods.ParentOf(obj) != nil), nil
	}
	return queued, nil
}

// queuesItsJobs is guardsUser for a CronJob. A default queue counts only if it is not the younger of the two,
// as the webhooks did not see the namespace's other CronJobs before it came.
func (r *Reviewer) queuesItsJobs(ctx context.Context, cronJob *unstructured.Unstructured) (bool, error) {
	name, _, _ := unstructured.NestedString(cronJob.Object,
		"spec", "jobTemplate", "metadata", "labels", kueue.QueueLabel)
	if name != "" || r.Options.ManageWithoutQueueName {
		return true, nil
	}

	queue := &kueue.LocalQueue{}
	key := client.ObjectKey{Namespace: cronJob.GetNamespace(), Name: string(kueue.DefaultLocalQueueName)}
	exists, err := r.exists(ctx, key, queue)
	created := cronJob.GetCreationTimestamp()
	return exists && (created.IsZero() || !created.Before(&queue.CreationTimestamp)), err
}
