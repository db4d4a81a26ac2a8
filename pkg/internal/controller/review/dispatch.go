package review

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/object/workload"
)

// route returns the job's ClusterQueue and whether that sends its jobs to worker clusters. The name is "" if that
// cannot be told: the job's status then says later whether it suits its queue.
func (r *Reviewer) route(ctx context.Context, namespace string, job metav1.Object) (queue string, dispatches bool) {
	// What is decided here cannot be changed later, and a job may follow its queue faster than our watch does.
	found := func(key client.ObjectKey, into client.Object) bool {
		return key.Name != "" && (r.Cached.Get(ctx, key, into) == nil || r.Live.Get(ctx, key, into) == nil)
	}
	var local kueue.LocalQueue
	var cluster kueue.ClusterQueue
	if !found(client.ObjectKey{Namespace: namespace, Name: string(jobs.QueueName(job))}, &local) ||
		!found(client.ObjectKey{Name: string(local.Spec.ClusterQueue)}, &cluster) {
		return "", false
	}
	dispatches, known := jobs.Dispatches(&cluster, func(name string) *kueue.AdmissionCheck {
		if check := (&kueue.AdmissionCheck{}); found(client.ObjectKey{Name: name}, check) {
			return check
		}
		return nil
	})
	if !known {
		return "", false
	}
	return cluster.Name, dispatches
}

// canHandOver reports whether the job has a field managedBy, which still leaves it to its own operator.
func canHandOver(job jobs.Job) bool {
	p := jobs.PortabilityOf(job)
	return p.Field != nil && p.ManagedBy == ""
}

func handOver(job jobs.Job) client.Object {
	portable, _ := job.(jobs.Portable)
	return portable.HandOver()
}

// defaultManagedBy returns a new job as it is to be stored: left to MultiKueue, if its queue dispatches.
func (r *Reviewer) defaultManagedBy(ctx context.Context, namespace string, job jobs.Job) client.Object {
	if !canHandOver(job) || workload.IsCopy(job.Object()) {
		return job.Object()
	}
	if _, dispatches := r.route(ctx, namespace, job.Object()); !dispatches {
		return job.Object()
	}
	return handOver(job)
}

// checkRoute returns why a new job could never run in its queue.
func (r *Reviewer) checkRoute(ctx context.Context, namespace string, job jobs.Job) field.ErrorList {
	queue, dispatches := r.route(ctx, namespace, job.Object())
	if queue == "" {
		return nil
	}
	reason := jobs.WhyMisrouted(job, queue, dispatches)
	path := jobs.PortabilityOf(job).Field
	switch {
	case reason == nil:
		return nil
	case dispatches && workload.IsCopy(job.Object()):
		return field.ErrorList{field.Forbidden(queueLabelPath, "ClusterQueue "+queue+" sends its jobs to worker "+
			"clusters, and a manager's copy is not sent on; point this LocalQueue to a queue that runs jobs here")}
	case dispatches && canHandOver(job):
		// The Hold step has set the field, and the API server drops one that it does not know.
		return field.ErrorList{field.Forbidden(path, "ClusterQueue "+queue+" sends its jobs to worker clusters, "+
			"which needs this field, and this cluster does not store it; upgrade Kubernetes to 1.32 for a Job, or "+
			"the operator for another kind, or name another queue")}
	case dispatches && (path == nil || jobs.HandedOver(job)):
		return jobs.ValidateDispatch(job)
	}
	return field.ErrorList{field.Forbidden(path, reason.Message)}
}

// remoteEditWarnings tells the author of an edit that the job's copy will not get it.
func remoteEditWarnings(old, job jobs.Job) []string {
	portable, is := job.(jobs.Portable)
	edited := old.Object().GetGeneration() != job.Object().GetGeneration()
	if !is || !edited || !jobs.HandedOver(job) || !jobs.Runs(job) {
		return nil
	}
	if portable.Follow(old.Object(), workload.Elastic(job.Object())) != nil {
		return nil
	}
	return []string{"the job runs on a worker cluster, and gets this edit only when it is next started there"}
}

var originPath = field.NewPath("metadata", "labels").Key(kueue.MultiKueueOriginLabel)

// copyMarks are what ties a copy to the Workloads that its manager sends. They are empty for any other job.
type copyMarks struct{ origin, uid, prebuilt string }

func copyMarksOf(obj metav1.Object) copyMarks {
	if obj == nil || !workload.IsCopy(obj) {
		return copyMarks{}
	}
	uid := obj.GetAnnotations()[kueue.MultiKueueOriginUIDAnnotation]
	return copyMarks{origin: workload.Origin(obj), uid: uid, prebuilt: jobs.PrebuiltName(obj)}
}

// checkCopyMarks lets only a manager make a managed job a copy, or change what it is a copy of. A copy takes the
// admission, and so the priority, of a Workload that was queued for someone else. Old is nil if it was not managed.
func (r *Reviewer) checkCopyMarks(ctx context.Context, old, obj metav1.Object) (field.ErrorList, error) {
	if copyMarksOf(old) == copyMarksOf(obj) {
		return nil, nil
	}
	if controls, err := r.authorControls(ctx, workloadKind); controls || err != nil {
		return nil, err
	}
	const why = "marks a copy that a manager cluster has sent, and only that manager may set it or change what the " +
		"copy belongs to; leave it out of a new job, and as it is in an edit"
	return field.ErrorList{field.Forbidden(originPath, why)}, nil
}
