package review

import (
	"context"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
)

const (
	staysHeld = "the job stays suspended: Allot starts it when it has quota"
	runsOn    = `the job is not suspended: Allot holds and starts queued jobs itself; ` +
		`to stop one, use "allot requeue --hold"`
)

// followEdit puts back over an edit all that Allot has set in the job, so that the same manifest changes nothing.
//
// It decides from the stored job and the edit alone. So it is right again when it is called a second time,
// after another webhook has put back what it had set itself.
func (r *Reviewer) followEdit(ctx context.Context, j *jobRequest) (Decision, error) {
	obj, _ := j.job.Object().DeepCopyObject().(client.Object)
	if !j.manages(j.old) {
		if j.manages(j.job) {
			r.stamp(obj)
		}
	} else if err := r.keepMetadata(ctx, j.namespace, obj, j.old.Object()); err != nil {
		return Decision{}, err
	}

	job := j.view(obj)
	if jobs.HandedOver(j.old) && canHandOver(job) {
		job = j.view(handOver(job))
	}
	if j.manages(job) {
		kept, err := r.keepState(ctx, j, job)
		if err != nil {
			return Decision{}, err
		}
		job = kept
	}

	before, err := json.Marshal(j.job.Object())
	if err != nil {
		return Decision{}, err
	}
	decision, err := patchTo(before, job.Object())
	switch {
	case j.resumes() && job.Held():
		decision.Warnings = []string{staysHeld}
	case j.job.Held() && jobs.Runs(job):
		decision.Warnings = []string{runsOn}
	}
	return decision, err
}

// keepState returns the edited job with the hold and the admission that it has now. If that admission does not
// cover the edit, the job is held in the same write, or its operator would make the pods first.
func (r *Reviewer) keepState(ctx context.Context, j *jobRequest, job jobs.Job) (jobs.Job, error) {
	keep := func(podSets []kueue.PodSet) {
		if keeper, keeps := job.(jobs.Keeper); keeps {
			job = j.view(keeper.Keep(j.old, podSets))
		}
	}
	keep(nil)
	countable := job.Traits().Problem == nil
	var edit jobs.Edit
	if countable && jobs.TouchesAdmission(job, j.old) {
		wl, err := r.writtenIn(ctx, j)
		if err != nil {
			return nil, err
		}
		edit = jobs.ReadEdit(job, j.old, wl)
		keep(edit.PodSets)
	}

	stops := jobs.Runs(j.old) && mustStop(j, job, edit)
	if stops {
		if next, statusOnly := job.Toward(jobs.State{Held: true}); next != nil && !statusOnly {
			job = j.view(next)
		}
	}
	// The place that a run was admitted from is used up: what replaces it queues from now.
	if stops || jobs.StartedBy(j.old) != "" && !equality.Semantic.DeepEqual(job.PodSets(), j.old.PodSets()) {
		r.stamp(job.Object())
	}
	return job, nil
}

// mustStop reports whether an edit of a running job is to be stored with the job held.
func mustStop(j *jobRequest, job jobs.Job, edit jobs.Edit) bool {
	asked := j.job.Held()
	// A hold gets an edit past the rules for running jobs, so only its author may add one.
	if len(jobs.ValidateUpdate(j.old, job, false)) > 0 {
		return asked
	}
	// An Upgrader's new pods wait for a Workload of their own.
	if _, upgrades := job.(jobs.Upgrader); upgrades {
		return false
	}
	return edit.Moves || jobs.Outgrows(j.old, job) || edit.Rewrites && asked
}

// writtenIn returns a Workload that has the stored job's templates as they were before its start, or nil.
func (r *Reviewer) writtenIn(ctx context.Context, j *jobRequest) (*kueue.Workload, error) {
	old := j.old.Object()
	wl, err := r.startedBy(ctx, j.namespace, j.old)
	if wl != nil || err != nil || jobs.StartedBy(j.old) == "" {
		return wl, err
	}
	// An elastic job outlives the one that started it.
	var own kueue.WorkloadList
	ofJob := client.MatchingLabels{kueue.JobUIDLabel: string(old.GetUID())}
	err = r.Live.List(ctx, &own, client.InNamespace(j.namespace), ofJob)
	for i := range own.Items {
		if metav1.IsControlledBy(&own.Items[i], old) {
			return &own.Items[i], nil
		}
	}
	return nil, err
}
