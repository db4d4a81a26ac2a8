package review

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/controller/jobs/kinds/pods"
	"allot.dev/allot/pkg/internal/object/translate"
	"allot.dev/allot/pkg/internal/object/workload"
)

// checkMaxLimit returns how a job breaks its queue's maxTimeLimit. Old is nil if the job is new to Allot.
//
// An edit answers only for what it makes worse, so that a job from before the policy can still be edited. A queue or
// policy that cannot be read refuses nothing: this is the early word, and controller/workloads has the last.
func (r *Reviewer) checkMaxLimit(ctx context.Context, namespace string, old, job jobs.Job) field.ErrorList {
	policy := r.policyOf(ctx, namespace, job)
	if translate.MaxLimit(policy) == 0 {
		return nil
	}

	fault := maxLimitFault(job, policy)
	if old == nil || jobs.QueueName(old.Object()) != jobs.QueueName(job.Object()) {
		return fault
	}

	was, is := statedLimit(old), statedLimit(job)
	if was.Deadline && !old.Held() && (!is.Stated || is.Whole > was.Whole) {
		return field.ErrorList{field.Forbidden(field.NewPath("spec"), "ClusterQueue "+policy.Name+
			" has a maxTimeLimit, so activeDeadlineSeconds cannot be raised or removed while the job runs")}
	}
	if maxLimitFault(old, policy) != nil && is.Stated == was.Stated && is.Whole <= was.Whole {
		return nil
	}
	return fault
}

func maxLimitFault(job jobs.Job, policy *allot.QueuePolicy) field.ErrorList {
	obj, limit, maximum := job.Object(), statedLimit(job), translate.MaxLimit(policy)
	metadata := field.NewPath("metadata")
	switch tooLong := workload.TooLong(limit, maximum, policy.Name); {
	case tooLong != nil:
		path := metadata.Child("labels").Key(kueue.MaxExecTimeSecondsLabel)
		if limit.Deadline {
			path = field.NewPath("spec")
		}
		return field.ErrorList{field.Forbidden(path, tooLong.Message)}
	case !limit.Stated && jobs.Serving(obj) && !verifiedServing(obj):
		path := metadata.Child("annotations").Key(workload.ServingAnnotation)
		return field.ErrorList{field.Forbidden(path, workload.NotExempt(maximum, policy.Name))}
	}
	return nil
}

// verifiedServing reports whether the job serves by its kind, or the Hold step has vouched for it.
func verifiedServing(obj client.Object) bool {
	return identityOf(obj).serving || workload.ServingKind(obj.GetObjectKind().GroupVersionKind().GroupKind())
}

// statedLimit returns the limit that the job's Workload would take from it.
func statedLimit(job jobs.Job) workload.Limit {
	deadline := job.Traits().Deadline
	if pod, isPod := job.Object().(*corev1.Pod); isPod {
		deadline = ptr.Deref(pod.Spec.ActiveDeadlineSeconds, 0)
	}

	wl := &kueue.Workload{Spec: kueue.WorkloadSpec{MaximumExecutionTimeSeconds: jobs.TimeLimit(job.Object())}}
	jobs.Annotate(wl, workload.DeadlineAnnotation, workload.Seconds(deadline))
	return workload.TimeLimit(wl)
}

// policyOf returns the policy of the queue that the job names, or nil.
func (r *Reviewer) policyOf(ctx context.Context, namespace string, job jobs.Job) *allot.QueuePolicy {
	var local kueue.LocalQueue
	key := client.ObjectKey{Namespace: namespace, Name: string(jobs.QueueName(job.Object()))}
	if err := r.Cached.Get(ctx, key, &local); err != nil {
		return nil
	}

	var policy allot.QueuePolicy
	if err := r.Cached.Get(ctx, client.ObjectKey{Name: string(local.Spec.ClusterQueue)}, &policy); err != nil {
		return nil
	}
	return &policy
}

// checkPodMaxLimit is checkMaxLimit for a new pod. It lets through one that only joins a job that exists,
// since a job from before the policy could otherwise not replace a pod that it has lost.
func (r *Reviewer) checkPodMaxLimit(ctx context.Context, pod *corev1.Pod) field.ErrorList {
	if pods.ParentOf(pod) != nil {
		return nil
	}
	fault := r.checkMaxLimit(ctx, pod.Namespace, nil, pods.Job(pod))
	if fault == nil || pods.GroupName(pod) == "" {
		return fault
	}

	var wl kueue.Workload
	err := r.Live.Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: pods.GroupName(pod)}, &wl)
	if err == nil && !workload.Finished(&wl) {
		return nil
	}
	return fault
}
