package jobs

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/translate"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// enqueue gives a held job its Workload, once nothing is left of an earlier run.
func (l *life) enqueue() {
	obj := l.job.Object()
	if name := PrebuiltName(obj); name != "" {
		l.adopt(name)
		return
	}
	var extra string
	if workload.Elastic(obj) {
		extra = strconv.FormatInt(obj.GetGeneration(), 10)
	}
	key := l.workloadKey(extra)
	if l.job.Progress().Active || !l.PodsGone(l.Turn, key) {
		return
	}
	if l.cluster.Workloads.Get(key) != nil {
		l.obstacle = workload.Blocked(workload.WriteRefused, fmt.Sprintf("Workload %s exists and is not this job's; delete it", key.Name))
		return
	}
	var wl *kueue.Workload
	if wl, l.obstacle = l.Draft(key.Name, obj, l.job.PodSets(), l.job.Traits().PriorityClass); wl == nil {
		return
	}
	if workload.Elastic(obj) {
		Annotate(wl, kueue.ElasticJobAnnotation, "true")
		Annotate(wl, kueue.WorkloadSliceNameAnnotation, wl.Name)
	}
	l.own(wl)
	l.describe(wl)
	l.create(wl)
}

// Draft returns a Workload for an object's pod sets, with all but its owners and corrections; or
// why there can be none yet. The class is the object's own priority class, if it has such a setting.
func (r *Registry) Draft(name string, obj metav1.Object, podSets []kueue.PodSet, class string) (*kueue.Workload, *model.Reason) {
	priority, missing := r.Priority(obj, podSets, class)
	if missing != nil {
		return nil, missing
	}
	wl := &kueue.Workload{
		ObjectMeta: metav1.ObjectMeta{Namespace: obj.GetNamespace(), Name: name, Finalizers: []string{kueue.ResourceInUseFinalizerName}},
		Spec:       r.specOf(obj, podSets),
	}
	priority.ApplyTo(wl)
	Annotate(wl, workload.SubmittedAnnotation, workload.Submission(obj))
	if Serving(obj) {
		Annotate(wl, workload.ServingAnnotation, "true")
	}
	r.limitByDefault(wl)
	for _, key := range r.options.LabelKeysToCopy {
		if value, set := obj.GetLabels()[key]; set {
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

// Move puts a waiting Workload in a queue. One that comes from another is new there.
func (r *Registry) Move(wl *kueue.Workload, queue kueue.LocalQueueName) {
	if wl.Spec.QueueName != queue {
		wl.Spec.QueueName = queue
		r.limitByDefault(wl)
	}
}

func (r *Registry) limitByDefault(wl *kueue.Workload) {
	var limit string
	if !workload.Serving(wl) {
		limit = translate.DefaultLimit(r.cluster.PolicyFor(wl))
	}
	Annotate(wl, workload.DefaultLimitAnnotation, limit)
}

func (r *Registry) specOf(obj metav1.Object, podSets []kueue.PodSet) kueue.WorkloadSpec {
	return kueue.WorkloadSpec{PodSets: r.Stored(podSets), QueueName: QueueName(obj), MaximumExecutionTimeSeconds: TimeLimit(obj)}
}

func (l *life) workloadKey(extra string) store.Key {
	obj := l.job.Object()
	name := workload.Name(l.kind.table.Resource().Kind.GroupKind(), obj.GetName(), obj.GetUID(), extra, l.options.ShortWorkloadNames)
	return store.Key{Namespace: obj.GetNamespace(), Name: name}
}

func (l *life) create(wl *kueue.Workload) {
	w := commit.Write{Lane: commit.Creations, Verb: commit.Create, Table: l.cluster.Workloads, New: wl,
		Notes: l.note("CreatedWorkload", "Created Workload %s", wl.Name)}
	if refusal := l.Write(w); refusal != nil {
		l.obstacle = workload.Blocked(workload.WriteRefused, "the API server will not create the job's Workload: "+refusal.String())
	}
}

// adopt makes the job the owner of a Workload that someone else made for it.
func (l *life) adopt(name string) {
	wl := l.cluster.Workloads.Get(store.Key{Namespace: l.job.Object().GetNamespace(), Name: name})
	if l.obstacle = Unavailable(name, wl); l.obstacle == nil {
		l.Write(commit.Edit(commit.Creations, l.cluster.Workloads, wl, func(next *kueue.Workload) {
			l.own(next)
			Annotate(next, workload.CorrectionsAnnotation, corrections(l.job))
			Annotate(next, workload.DeadlineAnnotation, deadline(l.job))
		}))
	}
}

// Unavailable says why a job cannot adopt the named Workload, which is nil if there is none; or returns nil.
// A Workload without a controller may still pay for pods: a group's, or those that its job left behind.
func Unavailable(name string, wl *kueue.Workload) *model.Reason {
	var why string
	switch {
	case wl == nil || wl.DeletionTimestamp != nil:
		why = "does not exist; create it"
	case metav1.GetControllerOfNoCopy(wl) != nil:
		why = "belongs to " + workload.Subject(wl) + "; name another"
	case wl.Labels[kueue.JobUIDLabel] != "" || wl.Annotations[kueue.IsGroupWorkloadAnnotation] != "":
		why = "belongs to another job; name another"
	default:
		return nil
	}
	return workload.Blocked(workload.WorkloadNotFound, "the prebuilt Workload "+name+" "+why)
}

func (l *life) own(wl *kueue.Workload) {
	obj := l.job.Object()
	wl.OwnerReferences = slices.DeleteFunc(wl.OwnerReferences, func(ref metav1.OwnerReference) bool { return ref.UID == obj.GetUID() })
	wl.OwnerReferences = append(wl.OwnerReferences, *metav1.NewControllerRef(obj, l.kind.table.Resource().Kind))
	Label(wl, kueue.JobUIDLabel, string(obj.GetUID()))
	controllerutil.AddFinalizer(wl, kueue.ResourceInUseFinalizerName)
}

// describe writes what the job asks for into the Workload.
func (l *life) describe(wl *kueue.Workload) {
	spec := l.specOf(l.job.Object(), l.job.PodSets())
	wl.Spec.PodSets, wl.Spec.MaximumExecutionTimeSeconds = spec.PodSets, spec.MaximumExecutionTimeSeconds
	l.Move(wl, spec.QueueName)
	Annotate(wl, workload.CorrectionsAnnotation, corrections(l.job))
	Annotate(wl, workload.DeadlineAnnotation, deadline(l.job))
}

func deadline(job Job) string { return workload.Seconds(job.Traits().Deadline) }

func corrections(job Job) string {
	if job.Charged() == nil {
		return ""
	}
	return workload.Encode(sizesOf(job))
}

// follows brings edits of the job over to its Workload, and reports whether the Workload still stands for it.
func (l *life) follows(wl *kueue.Workload) bool {
	obj := l.job.Object()
	if wl.DeletionTimestamp != nil {
		return false
	}
	matches := l.matches(l.job, wl)
	if name := PrebuiltName(obj); name != "" {
		if name != wl.Name {
			l.discard(wl, "the job names another")
		}
		return matches && name == wl.Name
	}
	if !matches && (workload.Reserved(wl) || workload.Finished(wl) || l.job.Traits().Problem != nil || injected(l.job)) {
		// An eviction ends the reservation anyway, and then the Workload can be edited and keep its place.
		if !workload.Evicted(wl) || !workload.HoldsQuota(wl) {
			l.discard(wl, "the job has changed")
		}
		return false
	}

	priority, _ := l.Priority(obj, l.job.PodSets(), l.job.Traits().PriorityClass)
	repriced := priority != nil && priority.Replaces(wl)
	gates := obj.GetAnnotations()[kueue.AdmissionGatedByAnnotation]
	if matches && !repriced && gates == workload.Gates(wl) {
		return true
	}
	w := commit.Edit(commit.Creations, l.cluster.Workloads, wl, func(next *kueue.Workload) {
		if !matches {
			l.describe(next)
		}
		if repriced {
			priority.ApplyTo(next)
		}
		Annotate(next, kueue.AdmissionGatedByAnnotation, gates)
	}, l.note("UpdatedWorkload", "Updated Workload %s to match the job", wl.Name)...)
	if refusal := l.Write(w); refusal != nil {
		l.obstacle = workload.Blocked(workload.WriteRefused, "the API server will not update the job's Workload: "+refusal.String())
	}
	return matches
}

// TimeLimit returns the job's limit in seconds, or nil if it has none that is valid.
func TimeLimit(job metav1.Object) *int32 {
	seconds, err := strconv.ParseInt(job.GetLabels()[kueue.MaxExecTimeSecondsLabel], 10, 32)
	if err != nil || seconds <= 0 {
		return nil
	}
	return new(int32(seconds))
}
