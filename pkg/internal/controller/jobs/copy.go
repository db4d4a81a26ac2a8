package jobs

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/workload"
)

// allotPrefix begins the annotations that Allot adds to Kueue's API.
const allotPrefix = "allot.dev/"

// travellingAnnotations are those of Allot's that a copy keeps. The rest tell of the job's place in this cluster.
// A worker believes the first three only if the manager's account there may name users, and say that a job serves.
var travellingAnnotations = []string{
	workload.UserAnnotation, workload.ServingAnnotation, workload.VerifiedServingAnnotation,
	workload.CorrectionsAnnotation, workload.DeadlineAnnotation, workload.ExtensionAnnotation,
}

// resetMetadata leaves an object only its name, and the labels and annotations that travel.
func resetMetadata(obj metav1.Object) {
	annotations := maps.Clone(obj.GetAnnotations())
	maps.DeleteFunc(annotations, func(key, _ string) bool {
		return strings.HasPrefix(key, allotPrefix) && !slices.Contains(travellingAnnotations, key) ||
			key == corev1.LastAppliedConfigAnnotation || key == kueue.StoppingAnnotation
	})
	obj.SetAnnotations(annotations)
	obj.SetLabels(maps.Clone(obj.GetLabels()))
	obj.SetGenerateName("")
	obj.SetUID("")
	obj.SetResourceVersion("")
	obj.SetGeneration(0)
	obj.SetCreationTimestamp(metav1.Time{})
	obj.SetDeletionTimestamp(nil)
	obj.SetDeletionGracePeriodSeconds(nil)
	obj.SetOwnerReferences(nil)
	obj.SetFinalizers(nil)
	obj.SetManagedFields(nil)
}

// CopyWorkload returns the Workload to create on a worker. A pod set that was admitted in part asks for only that
// part, or the worker could run more than is charged here.
func CopyWorkload(wl *kueue.Workload, origin string) *kueue.Workload {
	remote := &kueue.Workload{ObjectMeta: wl.ObjectMeta, Spec: *wl.Spec.DeepCopy()}
	resetMetadata(remote)
	Label(remote, kueue.JobUIDLabel, "")
	Label(remote, kueue.MultiKueueOriginLabel, origin)
	for i := range remote.Spec.PodSets {
		podSet := &remote.Spec.PodSets[i]
		if podSet.MinCount == nil {
			continue
		}
		podSet.Count = admittedCount(wl, podSet)
		if podSet.Count <= *podSet.MinCount {
			podSet.MinCount = nil
		}
	}
	return remote
}

// MarkCopy turns the metadata of a job, which it changes, into that of the job's copy for the worker that has wlCopy.
func MarkCopy(job metav1.Object, wlCopy *kueue.Workload) {
	uid := job.GetUID()
	resetMetadata(job)
	Label(job, kueue.MultiKueueOriginLabel, workload.Origin(wlCopy))
	Label(job, kueue.QueueLabel, string(wlCopy.Spec.QueueName))
	Annotate(job, kueue.MultiKueueOriginUIDAnnotation, string(uid))
	setPrebuiltName(job, wlCopy.Name)
}

// setPrebuiltName writes the annotation, as the name may not fit in the label that it overrides.
func setPrebuiltName(job metav1.Object, name string) {
	Label(job, kueue.PrebuiltWorkloadLabel, "")
	Annotate(job, kueue.PrebuiltWorkloadAnnotation, name)
}

// IsCopyOf reports whether remote was made from local, and not from an earlier object of the same name.
// Kueue does not say so in most of its copies, which are then taken to be.
func IsCopyOf(remote, local metav1.Object) bool {
	uid := remote.GetAnnotations()[kueue.MultiKueueOriginUIDAnnotation]
	return uid == "" || uid == string(local.GetUID())
}

// WithStatusOf returns an unstructured job with the whole status of its copy, or nil if it has that.
// With a nil copy, the job has no status.
func WithStatusOf(local *unstructured.Unstructured, remote client.Object) client.Object {
	var status map[string]any
	if u, ok := remote.(*unstructured.Unstructured); ok {
		status, _ = u.Object["status"].(map[string]any)
	}
	if own, _ := local.Object["status"].(map[string]any); equality.Semantic.DeepEqual(own, status) {
		return nil
	}
	next := local.DeepCopy()
	delete(next.Object, "status")
	if len(status) > 0 {
		next.Object["status"] = runtime.DeepCopyJSON(status)
	}
	return next
}

// ShowsPods reports whether a job's status has anything of a run in it that the life cycle reads.
func ShowsPods(progress Progress) bool {
	return progress.Active || progress.Ready || len(progress.Reclaimable) > 0
}
