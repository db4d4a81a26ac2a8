package webhook

import (
	"cmp"
	"context"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
)

const (
	staysHeld = "the job stays suspended: Allot starts it when it has quota"
	runsOn    = `the job is not suspended: Allot holds and starts queued jobs itself; to stop one, use "allot stop"`
)

// followEdit puts back over an edit all that Allot has set in the job, so that the same manifest changes nothing.
//
// It decides from the stored job and the edit alone. So it is right again when it is called a second time,
// after another webhook has put back what it had set itself.
func (s *surroundings) followEdit(ctx context.Context, r *jobReview) (admission.Response, error) {
	obj, _ := r.job.Object().DeepCopyObject().(client.Object)
	if !r.manages(r.old) {
		if r.manages(r.job) {
			s.stamp(obj)
		}
	} else if err := s.keepMetadata(ctx, r.namespace, obj, r.old.Object()); err != nil {
		return admission.Response{}, err
	}
	job := r.view(obj)
	if r.manages(job) {
		var err error
		if job, err = s.keepState(ctx, r, job); err != nil {
			return admission.Response{}, err
		}
	}
	before, errBefore := json.Marshal(r.job.Object())
	after, errAfter := json.Marshal(job.Object())
	response := admission.PatchResponseFromRaw(before, after)
	switch {
	case r.resumes() && job.Held():
		response = response.WithWarnings(staysHeld)
	case r.job.Held() && jobs.Runs(job):
		response = response.WithWarnings(runsOn)
	}
	return response, cmp.Or(errBefore, errAfter)
}

// keepState returns the edited job with the hold and the admission that it has now. If that admission does not
// cover the edit, the job is held in the same write, or its operator would make the pods first.
func (s *surroundings) keepState(ctx context.Context, r *jobReview, job jobs.Job) (jobs.Job, error) {
	keep := func(podSets []kueue.PodSet) {
		if keeper, keeps := job.(jobs.Keeper); keeps {
			job = r.view(keeper.Keep(r.old, podSets))
		}
	}
	keep(nil)
	countable := job.Traits().Problem == nil
	var edit jobs.Edit
	if countable && jobs.Displaces(job, r.old) {
		wl, err := s.writtenIn(ctx, r)
		if err != nil {
			return nil, err
		}
		edit = jobs.ReadEdit(job, r.old, wl)
		keep(edit.PodSets)
	}
	stops := jobs.Runs(r.old) && mustStop(r, job, edit)
	if stops {
		if next, statusOnly := job.Toward(jobs.State{Held: true}); next != nil && !statusOnly {
			job = r.view(next)
		}
	}
	// The place that a run was admitted from is used up: what replaces it queues from now.
	if stops || jobs.StartedBy(r.old) != "" && !equality.Semantic.DeepEqual(job.PodSets(), r.old.PodSets()) {
		s.stamp(job.Object())
	}
	return job, nil
}

// mustStop reports whether an edit of a running job is to be stored with the job held.
func mustStop(r *jobReview, job jobs.Job, edit jobs.Edit) bool {
	asked := r.job.Held()
	// A hold gets an edit past the rules for running jobs, so only its author may add one.
	if len(jobs.ValidateUpdate(r.old, job, false)) > 0 {
		return asked
	}
	// An Upgrader's new pods wait for a Workload of their own.
	if _, upgrades := job.(jobs.Upgrader); upgrades {
		return false
	}
	return edit.Moves || jobs.Outgrows(r.old, job) || edit.Rewrites && asked
}

// writtenIn returns a Workload that has the stored job's templates as they were before its start, or nil.
func (s *surroundings) writtenIn(ctx context.Context, r *jobReview) (*kueue.Workload, error) {
	old := r.old.Object()
	wl, err := s.startedBy(ctx, &jobReview{job: r.old, namespace: r.namespace})
	if wl != nil || err != nil || jobs.StartedBy(r.old) == "" {
		return wl, err
	}
	// An elastic job outlives the one that started it.
	var own kueue.WorkloadList
	err = s.live.List(ctx, &own, client.InNamespace(r.namespace), client.MatchingLabels{kueue.JobUIDLabel: string(old.GetUID())})
	for i := range own.Items {
		if metav1.IsControlledBy(&own.Items[i], old) {
			return &own.Items[i], nil
		}
	}
	return nil, err
}
