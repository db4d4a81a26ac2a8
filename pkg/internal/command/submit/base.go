package submit

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/manifest"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/controller/jobs/kinds/batch"
	"allot.dev/allot/pkg/internal/object/framework"
	"allot.dev/allot/pkg/internal/object/workload"
)

// base is what the flags are laid over. Exactly one field is set.
type base struct {
	job *batchv1.Job
	// other is a job of another kind, of which only the metadata can be changed.
	other *unstructured.Unstructured
}

func (b base) metadata() metav1.Object {
	if b.job != nil {
		return b.job
	}
	return b.other
}

// plainBase is a Job that, like a batch script, runs once.
func plainBase(namespace string) base {
	job := &batchv1.Job{}
	job.Namespace = namespace
	job.Spec.BackoffLimit = new(int32(0))
	job.Spec.Template.Spec.Containers = []corev1.Container{{Name: "main"}}
	return base{job: job}
}

// readBase returns the one job of a file.
func readBase(files manifest.Reader, path string) (base, error) {
	objects, err := files.Read(path)
	if err != nil {
		return base{}, err
	}
	if len(objects) != 1 {
		return base{}, fmt.Errorf("%s has %d objects, and -f takes one job; apply any others with kubectl",
			path, len(objects))
	}
	o := objects[0]
	if err := o.Valid(); err != nil {
		return base{}, err
	}

	kind := o.GroupVersionKind().GroupKind()
	_, builtin := framework.ForKind(kind)
	// The group of a CRD has a dot in it. Whether a JobKind describes it, only the cluster can say.
	if !builtin && (!strings.Contains(kind.Group, ".") || snapshot.Scheme.Recognizes(o.GroupVersionKind())) {
		return base{}, fmt.Errorf("%s: a %s is not a job that can be queued; apply it with kubectl",
			o.Where(""), kind.Kind)
	}
	if kind != batch.GroupKind {
		other := o.DeepCopy()
		delete(other.Object, "status")
		forgetEarlierLife(other)
		return base{other: other}, nil
	}

	job := &batchv1.Job{}
	if err := o.Into(job); err != nil {
		return base{}, err
	}
	if len(job.Spec.Template.Spec.Containers) == 0 {
		job.Spec.Template.Spec.Containers = []corev1.Container{{Name: "main"}}
	}
	forgetEarlierLife(job)
	forgetEarlierRun(job)
	return base{job: job}, nil
}

// forgetEarlierLife takes out what a cluster wrote into a job that was saved with "kubectl get -o yaml".
func forgetEarlierLife(job metav1.Object) {
	stored := job.GetUID() != ""
	job.SetUID("")
	job.SetResourceVersion("")
	job.SetGeneration(0)
	job.SetCreationTimestamp(metav1.Time{})
	job.SetManagedFields(nil)
	keys := []string{jobs.StatusAnnotation, workload.SubmittedAnnotation, workload.ArrayIndexesAnnotation}
	if stored {
		job.SetOwnerReferences(nil)
		keys = append(keys, workload.UserAnnotation, workload.VerifiedServingAnnotation, workload.HoldAnnotation,
			workload.RequeueAnnotation, kueue.StoppingAnnotation, corev1.LastAppliedConfigAnnotation)
		jobs.Label(job, workload.ArrayLabel, "")
		jobs.Label(job, workload.ArrayIndexLabel, "")
	}
	for _, key := range keys {
		jobs.Annotate(job, key, "")
	}
}

// generatedLabels are those that the API server and a start put into a Job's template.
var generatedLabels = []string{
	"job-name", "controller-uid", batchv1.JobNameLabel, batchv1.ControllerUidLabel,
	kueue.PodSetLabel, kueue.LocalQueueLabel, kueue.ClusterQueueLabel,
}

func forgetEarlierRun(job *batchv1.Job) {
	job.Status = batchv1.JobStatus{}
	delete(job.Spec.Template.Annotations, kueue.WorkloadAnnotation)
	if ptr.Deref(job.Spec.ManualSelector, false) {
		return
	}
	job.Spec.Selector = nil
	generated := func(key, _ string) bool { return slices.Contains(generatedLabels, key) }
	maps.DeleteFunc(job.Labels, generated)
	maps.DeleteFunc(job.Spec.Template.Labels, generated)
}
