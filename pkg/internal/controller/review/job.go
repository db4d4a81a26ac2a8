package review

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/object/validate"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/store"
)

var queueLabelPath = field.NewPath("metadata", "labels").Key(kueue.QueueLabel)

// Jobs returns the steps for every jobs.Kind. They do not hold an object of any other kind.
func (r *Reviewer) Jobs() Steps {
	return r.withUser(Steps{Hold: r.jobStep(r.holdJob), Validate: r.jobStep(r.validateJob)})
}

// jobRequest is a decoded Request about a job.
type jobRequest struct {
	// old is nil for a new job.
	job, old jobs.Job
	// view reads an object of the job's kind.
	view      func(client.Object) jobs.Job
	table     store.Objects
	namespace string
	scope     jobs.Scope
}

func (j *jobRequest) manages(job jobs.Job) bool {
	return j.scope.Manages(job.Object()) && !job.Traits().Exempt
}

func (j *jobRequest) resumes() bool { return j.old != nil && j.old.Held() && !j.job.Held() }

// jobStep decodes a request and finds its job's scope, before decide sees it.
func (r *Reviewer) jobStep(decide func(context.Context, *jobRequest) (Decision, error)) Step {
	return func(ctx context.Context, request Request) (Decision, error) {
		kind, err := r.Kinds.Await(ctx, request.Kind)
		if err != nil {
			err = fmt.Errorf("the manager has not read the kind %s yet; try again", request.Kind.Kind)
			return Decision{}, &Error{Cause: NotReady, Err: err}
		}
		if kind == nil {
			return Decision{}, nil
		}

		related := r.related(ctx, kind)
		j := &jobRequest{
			namespace: request.Namespace, table: kind.Table(nil),
			view: func(obj client.Object) jobs.Job { return kind.Job(obj, related) },
		}
		obj, old := store.Blank(j.table), store.Blank(j.table)
		if err := json.Unmarshal(request.Object, obj); err != nil {
			return Decision{}, badRequest(err)
		}
		j.job = j.view(obj)
		if len(request.Old) > 0 {
			if err := json.Unmarshal(request.Old, old); err != nil {
				return Decision{}, badRequest(err)
			}
			j.old = j.view(old)
		}

		j.scope, err = r.scope(ctx, request.Namespace, obj, j.resumes() || changesOwner(old, obj), nil)
		// A job whose owner has gone is about to go too, and nothing may stand in the way of that.
		if j.old != nil && (errors.Is(err, jobs.ErrOwnerNotFound) || obj.GetDeletionTimestamp() != nil) {
			return Decision{}, nil
		}
		if err != nil {
			return Decision{}, badRequest(err)
		}

		decision, err := decide(ctx, j)
		return decision, cmp.Or(err, related.err)
	}
}

// holdJob gives a new job its default labels, and suspends it if it is managed.
func (r *Reviewer) holdJob(ctx context.Context, j *jobRequest) (Decision, error) {
	if j.old != nil {
		return r.followEdit(ctx, j)
	}
	before, err := json.Marshal(j.job.Object())
	if err != nil || j.job.Traits().Exempt {
		return Decision{}, err
	}

	obj, _ := j.job.Object().DeepCopyObject().(client.Object)
	if err := r.addDefaultLabels(ctx, j.namespace, obj, j.scope); err != nil {
		return Decision{}, err
	}
	if !j.scope.Manages(obj) {
		return Decision{}, nil
	}

	r.stamp(obj)
	obj = r.defaultManagedBy(ctx, j.namespace, j.view(obj))
	states := []jobs.State{{Held: true}}
	if traits := j.job.Traits(); workload.Elastic(obj) && traits.Resizable && traits.Problem == nil {
		states = append(states, jobs.State{Held: true, PodSets: jobs.Gated(j.job)})
	}
	for _, state := range states {
		if next, statusOnly := j.view(obj).Toward(state); next != nil && !statusOnly {
			obj = next
		}
	}
	// Both sides have been through our types, so the patch says nothing of fields that we do not know.
	return patchTo(before, obj)
}

func (r *Reviewer) validateJob(ctx context.Context, j *jobRequest) (Decision, error) {
	if why, err := r.uncovered(ctx, j); why != "" || err != nil {
		return forbid(field.NewPath("spec"), why), err
	}
	if j.manages(j.job) {
		var old metav1.Object
		if j.old != nil && j.manages(j.old) {
			old = j.old.Object()
		}
		if errs, err := r.checkCopyMarks(ctx, old, j.job.Object()); len(errs) > 0 || err != nil {
			return refuse(errs), err
		}
	}
	switch {
	case j.old == nil && j.manages(j.job) && !j.job.Held():
		// The API server does not call a mutating webhook again that it has passed over.
		return forbid(queueLabelPath, "was added by a webhook that runs after Allot's, so the job could not be held; "+
			"put the label in the manifest, or create the job suspended"), nil
	case j.old == nil && j.manages(j.job):
		decision := validateNew(j.job, j.job.Object()).and(r.checkMaxLimit(ctx, j.namespace, nil, j.job))
		return decision.and(r.checkRoute(ctx, j.namespace, j.job)), nil
	case j.old != nil && j.scope.Ancestor != nil:
		return r.validateChild(ctx, j)
	case j.old == nil || !j.manages(j.job) && !j.manages(j.old):
		return Decision{}, nil
	}
	return r.validateJobEdit(ctx, j)
}

// validateNew checks a new managed job of any kind, and the admission gates of the object that was written.
func validateNew(job jobs.Job, written metav1.Object) Decision {
	return refuse(append(jobs.Validate(job), validate.AdmissionGates(written.GetAnnotations())...))
}

func (r *Reviewer) validateJobEdit(ctx context.Context, j *jobRequest) (Decision, error) {
	hasDefaultQueue, err := r.hasDefaultQueue(ctx, j.namespace)
	if err != nil {
		return Decision{}, err
	}
	errs := append(jobs.ValidateUpdate(j.old, j.job, hasDefaultQueue), addedGates(j.old, j.job)...)
	errs = append(errs, r.checkMaxLimit(ctx, j.namespace, j.old, j.job)...)
	if !j.manages(j.job) || !j.resumes() {
		return Decision{Refusal: Refusal(errs), Warnings: remoteEditWarnings(j.old, j.job)}, nil
	}

	allowed, err := r.mayResume(ctx, j)
	if !allowed {
		errs = append(errs, field.Forbidden(field.NewPath("spec", "suspend"),
			"the job has no quota yet, and Allot starts it when it has; "+
				"leave it suspended, and see its annotation "+jobs.StatusAnnotation))
	}
	return refuse(errs), err
}

func addedGates(old, job jobs.Job) field.ErrorList {
	return validate.AdmissionGatesChange(job.Object().GetAnnotations(), old.Object().GetAnnotations())
}

// mayResume reports whether the job is admitted, and started by a manager. A user who got there
// first could leave out the flavor's nodes and the gates.
func (r *Reviewer) mayResume(ctx context.Context, j *jobRequest) (bool, error) {
	wl, err := r.startedBy(ctx, j.namespace, j.job)
	if wl == nil || !metav1.IsControlledBy(wl, j.job.Object()) || !workload.MayRun(wl) {
		return false, err
	}
	return r.authorControls(ctx, workloadKind)
}

// startedBy returns the Workload whose admission is in the job, or nil. It asks the server,
// as our own start of a job may come right behind the admission.
func (r *Reviewer) startedBy(ctx context.Context, namespace string, job jobs.Job) (*kueue.Workload, error) {
	name := jobs.StartedBy(job)
	if name == "" {
		return nil, nil
	}
	wl := &kueue.Workload{}
	if err := r.Live.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, wl); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return wl, nil
}
