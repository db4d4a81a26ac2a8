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

// operator is the value of spec.managedBy that means Trainer itself.
const operator = "trainer.kubeflow.org/trainjob-controller"

var version = schema.GroupVersion{Group: "trainer.kubeflow.org", Version: "v1alpha1"}

// Kind implements jobs.Kind.
type Kind struct{}

// Table implements jobs.Kind.
func (Kind) Table(t *store.Tracker) store.Objects {
	resource := store.Resource{Kind: version.WithKind("TrainJob"), Plural: "trainjobs"}
	return store.NewTable[*unstructured.Unstructured](t, resource)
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

// job implements jobs.Job.
type job struct {
	Spec    jobSpec
	Status  jobStatus
	obj     *unstructured.Unstructured
	related jobs.Related
	// stages renders the job on first use.
	stages func() ([]stage, *field.Error)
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
	progress := jobs.Progress{
		Active: slices.ContainsFunc(j.Status.JobsStatus, func(s jobsStatus) bool { return s.Active > 0 }),
		Ready:  len(j.Status.JobsStatus) > 0,
		End:    j.end(),
	}
	stages, _ := j.stages()
	for i := range stages {
		s := &stages[i]
		status := j.statusOf(s)
		// A stage that waits for another to complete can never be ready along with it.
		notYetDue := s.waits && status.Active == 0
		if status.Ready+status.Succeeded < s.jobs && !notYetDue {
			progress.Ready = false
		}
		if done := min(status.Succeeded, s.jobs); done > 0 && !s.repeats {
			reclaimable := kueue.ReclaimablePod{Name: s.podSetName(), Count: done * s.podsEach}
			progress.Reclaimable = append(progress.Reclaimable, reclaimable)
		}
	}
	return progress
}

// statusOf returns zeros for a stage that Trainer has not reported on.
func (j *job) statusOf(s *stage) jobsStatus {
	for _, status := range j.Status.JobsStatus {
		if status.Name == s.name {
			return status
		}
	}
	return jobsStatus{}
}

func (j *job) end() *jobs.End {
	if c := meta.FindStatusCondition(j.Status.Conditions, "Complete"); c != nil && c.Status == metav1.ConditionTrue {
		return jobs.Succeeded(c.Message)
	}
	if c := meta.FindStatusCondition(j.Status.Conditions, "Failed"); c != nil && c.Status == metav1.ConditionTrue {
		return jobs.Failed(c.Message)
	}
	return nil
}

func (j *job) Validate() field.ErrorList {
	var errs field.ErrorList
	if _, problem := j.stages(); problem != nil {
		errs = append(errs, problem)
	}
	return errs
}

// ValidateUpdate adds nothing: Trainer itself freezes all that decides a running job's pods.
func (j *job) ValidateUpdate(jobs.Job) field.ErrorList { return nil }
