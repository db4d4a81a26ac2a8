// Package trainjob is Kubeflow Trainer's TrainJob. It has no pod template: its pods are those of
// the JobSet that Trainer renders from a runtime.
package trainjob

import (
	"cmp"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/object/quantity"
	"allot.dev/allot/pkg/internal/runtime/store"
)

const operator = "trainer.kubeflow.org/trainjob-controller"

var version = schema.GroupVersion{Group: "trainer.kubeflow.org", Version: "v1alpha1"}

// Kind implements jobs.Kind.
type Kind struct{}

// Table implements jobs.Kind.
func (Kind) Table(t *store.Tracker) store.Objects {
	return store.NewTable[*unstructured.Unstructured](t, store.Resource{Kind: version.WithKind("TrainJob"), Plural: "trainjobs"})
}

// Reads implements jobs.Kind.
func (Kind) Reads() []store.Resource {
	return []store.Resource{clusterRuntimes, namespacedRuntimes, snapshots}
}

// Job implements jobs.Kind.
func (Kind) Job(obj client.Object, related jobs.Related) jobs.Job {
	j := &job{related: related}
	j.obj, _ = obj.(*unstructured.Unstructured)
	var errSpec, errStatus *field.Error
	j.Spec, errSpec = quantity.Decode[jobSpec](j.obj.Object["spec"], specPath)
	j.Status, errStatus = quantity.Decode[jobStatus](j.obj.Object["status"], field.NewPath("status"))
	j.stages = sync.OnceValues(func() ([]stage, *field.Error) {
		if err := cmp.Or(errSpec, errStatus); err != nil {
			return nil, err
		}
		return j.render(j.Spec.RuntimePatches)
	})
	return j
}

type job struct {
	Spec    jobSpec
	Status  jobStatus
	obj     *unstructured.Unstructured
	related jobs.Related
	stages  func() ([]stage, *field.Error)
}

func (j *job) Object() client.Object { return j.obj }

func (j *job) Traits() jobs.Traits {
	if _, problem := j.stages(); problem != nil {
		return jobs.Traits{Problem: problem}
	}
	deadline, _, _ := unstructured.NestedInt64(j.obj.Object, "spec", "activeDeadlineSeconds")
	return jobs.Traits{Deadline: deadline}
}

// Held does not depend on the rest of the object being readable.
func (j *job) Held() bool {
	held, _, _ := unstructured.NestedBool(j.obj.Object, "spec", "suspend")
	return held
}

func (j *job) PodSets() []kueue.PodSet {
	return j.podSets(func(s *stage) kueue.PodSet { return s.podSet(&s.listed) })
}

func (j *job) Charged() []kueue.PodSet {
	return j.podSets(func(s *stage) kueue.PodSet { return s.podSet(&s.charged) })
}

func (j *job) podSets(of func(*stage) kueue.PodSet) []kueue.PodSet {
	stages, _ := j.stages()
	podSets := make([]kueue.PodSet, len(stages))
	for i := range stages {
		podSets[i] = of(&stages[i])
	}
	return podSets
}

func (j *job) Progress() jobs.Progress {
	stages, _ := j.stages()
	all := j.Status.JobsStatus
	progress := jobs.Progress{Active: slices.ContainsFunc(all, func(s jobsStatus) bool { return s.Active > 0 }), Ready: len(all) > 0}
	for i := range stages {
		s, status := &stages[i], jobsStatus{}
		if at := slices.IndexFunc(all, func(status jobsStatus) bool { return status.Name == s.name }); at >= 0 {
			status = all[at]
		}
		// A stage that waits for another to complete can never be ready along with it.
		if status.Ready+status.Succeeded < s.jobs && !(s.waits && status.Active == 0) {
			progress.Ready = false
		}
		if done := min(status.Succeeded, s.jobs); done > 0 && !s.repeats {
			progress.Reclaimable = append(progress.Reclaimable, kueue.ReclaimablePod{Name: s.podSet(&s.listed).Name, Count: done * s.podsEach})
		}
	}
	progress.End = j.end()
	return progress
}

func (j *job) end() *jobs.End {
	if c := meta.FindStatusCondition(j.Status.Conditions, "Complete"); c != nil && c.Status == metav1.ConditionTrue {
		return &jobs.End{Reason: kueue.WorkloadFinishedReasonSucceeded, Message: cmp.Or(c.Message, "The job succeeded")}
	}
	if c := meta.FindStatusCondition(j.Status.Conditions, "Failed"); c != nil && c.Status == metav1.ConditionTrue {
		return &jobs.End{Reason: kueue.WorkloadFinishedReasonFailed, Message: cmp.Or(c.Message, "The job failed")}
	}
	return nil
}

func (j *job) Validate() field.ErrorList {
	var errs field.ErrorList
	if _, problem := j.stages(); problem != nil {
		errs = append(errs, problem)
	}
	if cmp.Or(j.Spec.ManagedBy, operator) != operator {
		errs = append(errs, field.Invalid(field.NewPath("spec", "managedBy"), j.Spec.ManagedBy, "Allot does not send jobs to other clusters; remove the field"))
	}
	return errs
}

// ValidateUpdate adds nothing: Trainer itself freezes all that decides a running job's pods.
func (j *job) ValidateUpdate(jobs.Job) field.ErrorList { return nil }
