package webhook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/object/config"
	"allot.dev/allot/pkg/internal/object/validate"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// SetupJobs serves the webhooks that hold and check jobs.
func SetupJobs(mgr ctrl.Manager, options config.Options, kinds *jobs.Directory) error {
	// Asked for now, so that they fill at start-up and not during the first request.
	for _, cached := range []client.Object{&corev1.Namespace{}, &kueue.LocalQueue{}} {
		if _, err := mgr.GetCache().GetInformer(context.Background(), cached); err != nil {
			return err
		}
	}
	authors, err := newAuthors(mgr)
	if err != nil {
		return err
	}
	s := &surroundings{cached: mgr.GetCache(), live: mgr.GetAPIReader(), options: options.Jobs, kinds: kinds, authors: authors, now: time.Now}
	s.setupPods(mgr)
	mgr.GetWebhookServer().Register(ownWritesPath, signed(s.amendOwnWrite))
	hold, check := signed(mutating(s.jobHandler(s.holdJob))), signed(s.jobHandler(s.checkJob))
	// Kinds come and go while we run, and a path cannot be registered twice. The request names its kind.
	mgr.GetWebhookServer().Register("/", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case strings.HasPrefix(r.URL.Path, "/mutate-"):
			hold.ServeHTTP(w, r)
		case strings.HasPrefix(r.URL.Path, "/validate-"):
			check.ServeHTTP(w, r)
		default:
			http.NotFound(w, r)
		}
	}))
	return nil
}

// jobReview is one request about a job.
type jobReview struct {
	// old is nil for a new job.
	job, old  jobs.Job
	view      func(client.Object) jobs.Job
	table     store.Objects
	namespace string
	scope     jobs.Scope
}

func (r *jobReview) manages(job jobs.Job) bool {
	return r.scope.Manages(job.Object()) && !job.Traits().Exempt
}

func (r *jobReview) resumes() bool { return r.old != nil && r.old.Held() && !r.job.Held() }

func (s *surroundings) jobHandler(answer func(context.Context, *jobReview) (admission.Response, error)) admission.HandlerFunc {
	return func(ctx context.Context, request admission.Request) admission.Response {
		kind, err := s.kinds.Await(ctx, schema.GroupKind{Group: request.Kind.Group, Kind: request.Kind.Kind})
		if err != nil {
			return admission.Errored(http.StatusServiceUnavailable, fmt.Errorf("the manager has not read the kind %s yet; try again", request.Kind.Kind))
		} else if kind == nil {
			return admission.Allowed("")
		}
		related, table := s.related(ctx, kind), kind.Table(nil)
		r := &jobReview{namespace: request.Namespace, table: table, view: func(obj client.Object) jobs.Job { return kind.Job(obj, related) }}
		obj, old := store.Blank(table), store.Blank(table)
		if err := json.Unmarshal(request.Object.Raw, obj); err != nil {
			return admission.Errored(http.StatusBadRequest, err)
		}
		if r.job = r.view(obj); len(request.OldObject.Raw) > 0 {
			if err := json.Unmarshal(request.OldObject.Raw, old); err != nil {
				return admission.Errored(http.StatusBadRequest, err)
			}
			r.old = r.view(old)
		}
		r.scope, err = s.scope(ctx, request.Namespace, obj, r.resumes() || rehomed(old, obj), nil)
		// A job whose owner has gone is about to go too, and nothing may stand in the way of that.
		if r.old != nil && (errors.Is(err, jobs.ErrOwnerNotFound) || obj.GetDeletionTimestamp() != nil) {
			return admission.Allowed("")
		} else if err != nil {
			return admission.Errored(http.StatusBadRequest, err)
		}
		response, err := answer(ctx, r)
		if err = cmp.Or(err, related.err); err != nil {
			return admission.Errored(http.StatusInternalServerError, err)
		}
		return response
	}
}

// holdJob gives a new job its default labels, and suspends it if it is managed.
func (s *surroundings) holdJob(ctx context.Context, r *jobReview) (admission.Response, error) {
	if r.old != nil {
		return s.followEdit(ctx, r)
	}
	before, err := json.Marshal(r.job.Object())
	if err != nil || r.job.Traits().Exempt {
		return admission.Allowed(""), err
	}
	obj, _ := r.job.Object().DeepCopyObject().(client.Object)
	if err := s.label(ctx, r.namespace, obj, r.scope); err != nil || !r.scope.Manages(obj) {
		return admission.Allowed(""), err
	}
	s.stamp(obj)
	states := []jobs.State{{Held: true}}
	if traits := r.job.Traits(); workload.Elastic(obj) && traits.Resizable && traits.Problem == nil {
		states = append(states, jobs.State{Held: true, PodSets: jobs.Gated(r.job)})
	}
	for _, state := range states {
		if next, statusOnly := r.view(obj).Toward(state); next != nil && !statusOnly {
			obj = next
		}
	}
	// Both sides have been through our types, so the patch says nothing of fields that we do not know.
	after, err := json.Marshal(obj)
	return admission.PatchResponseFromRaw(before, after), err
}

func (s *surroundings) checkJob(ctx context.Context, r *jobReview) (admission.Response, error) {
	if why, err := s.uncovered(ctx, r); why != "" || err != nil {
		return verdict(field.ErrorList{field.Forbidden(field.NewPath("spec"), why)}), err
	}
	obj := r.job.Object()
	switch {
	case r.old == nil && r.manages(r.job) && !r.job.Held():
		// The API server does not call a mutating webhook again that it has passed over.
		return verdict(field.ErrorList{field.Forbidden(field.NewPath("metadata", "labels").Key(kueue.QueueLabel),
			"was added by a webhook that runs after Allot's, so the job could not be held; "+
				"put the label in the manifest, or create the job suspended")}), nil
	case r.old == nil && r.manages(r.job):
		return verdict(append(jobs.Validate(r.job), validate.AdmissionGates(obj.GetAnnotations())...)), nil
	case r.old != nil && r.scope.Ancestor != nil:
		return s.checkChild(ctx, r)
	case r.old == nil || !r.manages(r.job) && !r.manages(r.old):
		return admission.Allowed(""), nil
	}
	hasDefaultQueue, err := s.hasDefaultQueue(ctx, r.namespace)
	if err != nil {
		return admission.Response{}, err
	}
	errs := append(jobs.ValidateUpdate(r.old, r.job, hasDefaultQueue),
		validate.AdmissionGatesChange(obj.GetAnnotations(), r.old.Object().GetAnnotations())...)
	if r.manages(r.job) && r.resumes() {
		var allowed bool
		if allowed, err = s.mayResume(ctx, r); !allowed {
			errs = append(errs, field.Forbidden(field.NewPath("spec", "suspend"),
				"the job has no quota yet, and Allot starts it when it has; leave it suspended, and see its annotation "+jobs.StatusAnnotation))
		}
	}
	return verdict(errs), err
}

// mayResume reports whether the job is admitted, and started by a manager. A user who got there
// first could leave out the flavor's nodes and the gates.
func (s *surroundings) mayResume(ctx context.Context, r *jobReview) (bool, error) {
	wl, err := s.startedBy(ctx, r)
	if wl == nil || !metav1.IsControlledBy(wl, r.job.Object()) || !workload.MayRun(wl) {
		return false, err
	}
	return s.authors.controls(ctx, kueue.GroupVersion.WithKind("Workload").GroupKind())
}

// startedBy returns the Workload whose admission is in the job, or nil. It asks the server,
// as our own start of a job may come right behind the admission.
func (s *surroundings) startedBy(ctx context.Context, r *jobReview) (*kueue.Workload, error) {
	var wl *kueue.Workload
	var err error
	if name := jobs.StartedBy(r.job); name != "" {
		found := &kueue.Workload{}
		if err = s.live.Get(ctx, client.ObjectKey{Namespace: r.namespace, Name: name}, found); err == nil {
			wl = found
		}
	}
	return wl, client.IgnoreNotFound(err)
}
