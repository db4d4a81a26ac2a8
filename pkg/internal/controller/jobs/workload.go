package jobs

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/translate"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// enqueue gives a held job its Workload.
func (rc *reconciler) enqueue() {
	obj := rc.job.Object()
	if name := PrebuiltName(obj); name != "" {
		rc.adopt(name)
		return
	}

	var suffix string
	if workload.Elastic(obj) {
		suffix = strconv.FormatInt(obj.GetGeneration(), 10)
	}
	key := rc.workloadKey(suffix)
	// Pods name their Workload, so those of an earlier run would count as the new one's.
	if rc.job.Progress().Active || !rc.PodsGone(rc.turn, key) {
		return
	}
	if rc.cluster.Workloads.Get(key) != nil {
		message := fmt.Sprintf("Workload %s exists and is not this job's; delete it", key.Name)
		rc.obstacle = workload.Blocked(workload.WriteRefused, message)
		return
	}

	wl, obstacle := rc.DraftWorkload(key.Name, obj, rc.job.PodSets(), rc.job.Traits().PriorityClass)
	if obstacle != nil {
		rc.obstacle = obstacle
		return
	}
	if workload.Elastic(obj) {
		Annotate(wl, kueue.ElasticJobAnnotation, "true")
		Annotate(wl, kueue.WorkloadSliceNameAnnotation, wl.Name)
	}
	rc.setOwner(wl)
	rc.setRequest(wl)
	rc.createWorkload(wl)
}

// DraftWorkload returns a Workload for an object's pod sets, with all but its owners and corrections; or why there can
// be none yet. The class is the object's own priority class, if its kind has such a setting.
func (r *Registry) DraftWorkload(
	name string, obj metav1.Object, podSets []kueue.PodSet, class string,
) (*kueue.Workload, *model.Reason) {
	priority, missing := r.Priority(obj, podSets, class)
	if missing != nil {
		return nil, missing
	}
	wl := &kueue.Workload{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:  obj.GetNamespace(),
			Name:       name,
			Finalizers: []string{kueue.ResourceInUseFinalizerName},
		},
		Spec: kueue.WorkloadSpec{
			PodSets:                     r.StoredPodSets(podSets),
			QueueName:                   QueueName(obj),
			MaximumExecutionTimeSeconds: TimeLimit(obj),
		},
	}
	priority.ApplyTo(wl)

	Annotate(wl, workload.SubmittedAnnotation, workload.Submission(obj))
	Label(wl, workload.ArrayLabel, obj.GetLabels()[workload.ArrayLabel]) // for the history, once the job has gone
	r.SetUser(wl, obj)
	if Serving(obj) {
		Annotate(wl, workload.ServingAnnotation, "true")
	}
	r.setDefaultTimeLimit(wl)

	for _, key := range r.options.LabelKeysToCopy {
		// With the origin label, the Workload would pass for one that a manager has sent.
		if value, set := obj.GetLabels()[key]; set && key != kueue.MultiKueueOriginLabel {
			metav1.SetMetaDataLabel(&wl.ObjectMeta, key, value)
		}
	}
	for key, value := range obj.GetAnnotations() {
		if strings.HasPrefix(key, kueue.ProvReqAnnotationPrefix) || key == kueue.AdmissionGatedByAnnotation {
			Annotate(wl, key, value)
		}
	}
	return wl, nil
}

// SetUser gives a Workload its job's user, and what the webhook has verified about the job's serving.
//
// It is called again whenever a Workload takes a job's request. A job gets its user only on joining a queue, and may
// have had a Workload before that.
func (r *Registry) SetUser(wl *kueue.Workload, job metav1.Object) {
	// No webhook has seen a job that is in no queue, such as a pod that was gated by hand.
	if QueueName(job) == "" && !r.options.ManageWithoutQueueName {
		job = &metav1.ObjectMeta{Namespace: job.GetNamespace()}
	}
	Annotate(wl, workload.UserAnnotation, workload.User(job))
	Annotate(wl, workload.VerifiedServingAnnotation, job.GetAnnotations()[workload.VerifiedServingAnnotation])
}

// SetQueue puts a waiting Workload in a queue. One that comes from another queue takes this one's default time limit.
func (r *Registry) SetQueue(wl *kueue.Workload, queue kueue.LocalQueueName) {
	if wl.Spec.QueueName != queue {
		wl.Spec.QueueName = queue
		r.setDefaultTimeLimit(wl)
	}
}

func (r *Registry) setDefaultTimeLimit(wl *kueue.Workload) {
	policy := r.cluster.PolicyFor(wl)
	var limit, capped string
	if !workload.Serving(wl) {
		limit = translate.DefaultLimit(policy)
	}
	if translate.MaxLimit(policy) > 0 {
		capped = "true"
	}
	Annotate(wl, workload.DefaultLimitAnnotation, limit)
	Annotate(wl, workload.CappedAnnotation, capped)
}

// workloadKey returns the key for a new Workload of the job. The suffix tells several of them apart.
func (rc *reconciler) workloadKey(suffix string) store.Key {
	obj := rc.job.Object()
	name := workload.Name(rc.kind.groupKind(), obj.GetName(), obj.GetUID(), suffix, rc.options.ShortWorkloadNames)
	return store.Key{Namespace: obj.GetNamespace(), Name: name}
}

// setOwner makes the job the Workload's controller. The label with its UID stays if the job is deleted without it.
func (rc *reconciler) setOwner(wl *kueue.Workload) {
	obj := rc.job.Object()
	SetController(wl, obj, rc.kind.table.Resource().Kind)
	Label(wl, kueue.JobUIDLabel, string(obj.GetUID()))
	controllerutil.AddFinalizer(wl, kueue.ResourceInUseFinalizerName)
}

// SetController makes an object the Workload's controller, in place of any other reference to that object.
func SetController(wl *kueue.Workload, obj metav1.Object, kind schema.GroupVersionKind) {
	wl.OwnerReferences = slices.DeleteFunc(wl.OwnerReferences, func(ref metav1.OwnerReference) bool {
		return ref.UID == obj.GetUID()
	})
	wl.OwnerReferences = append(wl.OwnerReferences, *metav1.NewControllerRef(obj, kind))
}

// setRequest writes what the job asks for into the Workload.
func (rc *reconciler) setRequest(wl *kueue.Workload) {
	obj := rc.job.Object()
	wl.Spec.PodSets = rc.StoredPodSets(rc.job.PodSets())
	wl.Spec.MaximumExecutionTimeSeconds = TimeLimit(obj)
	rc.SetQueue(wl, QueueName(obj))
	rc.SetUser(wl, obj)
	rc.annotateRequest(wl)
}

// annotateRequest writes the parts of the job's request for which Kueue's API has no field.
func (rc *reconciler) annotateRequest(wl *kueue.Workload) {
	var corrections string
	if rc.job.Charged() != nil {
		corrections = workload.Encode(chargedSizes(rc.job))
	}
	Annotate(wl, workload.CorrectionsAnnotation, corrections)
	Annotate(wl, workload.DeadlineAnnotation, deadlineOf(rc.job))
}

func deadlineOf(job Job) string { return workload.Seconds(job.Traits().Deadline) }

func (rc *reconciler) createWorkload(wl *kueue.Workload) {
	refusal := rc.turn.Write(commit.Write{
		Lane: commit.Creations, Verb: commit.Create, Table: rc.cluster.Workloads, New: wl,
		Notes: rc.event("CreatedWorkload", "Created Workload %s", wl.Name),
	})
	if refusal != nil {
		rc.obstacle = refused("create the job's Workload", refusal)
	}
}

// deleteWorkload deletes one of the job's Workloads. Its finalizer keeps the quota until the job has stopped.
func (rc *reconciler) deleteWorkload(wl *kueue.Workload, why string) {
	if wl.DeletionTimestamp != nil {
		return
	}
	rc.turn.Write(commit.Write{
		Lane: commit.Releases, Verb: commit.Delete, Table: rc.cluster.Workloads, Old: wl,
		Notes: rc.event("DeletedWorkload", "Deleted Workload %s, as %s", wl.Name, why),
	})
}
