package webhook

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/config"
	"allot.dev/allot/pkg/internal/jobs"
	"allot.dev/allot/pkg/internal/jobs/batch"
	"allot.dev/allot/pkg/internal/store"
	"allot.dev/allot/pkg/internal/webhook/validate"
	"allot.dev/allot/pkg/internal/workload"
)

// defaultPriorityClass is the WorkloadPriorityClass of jobs that name none, where that is turned on.
const defaultPriorityClass = "default"

// SetupJobs serves the webhooks that hold and check jobs.
func SetupJobs(mgr ctrl.Manager, options config.Options) error {
	// Asked for now, so that they fill at start-up and not during the first request.
	for _, cached := range []client.Object{&corev1.Namespace{}, &kueue.LocalQueue{}} {
		if _, err := mgr.GetCache().GetInformer(context.Background(), cached); err != nil {
			return err
		}
	}
	h := &jobHook{cached: mgr.GetCache(), live: mgr.GetAPIReader(), options: options.Jobs, kind: batch.Kind{}}
	h.table = h.kind.Table(nil)
	kind := h.table.Resource().Kind
	path := strings.ReplaceAll(kind.Group, ".", "-") + "-" + kind.Version + "-" + strings.ToLower(kind.Kind)
	mgr.GetWebhookServer().Register("/mutate-"+path, &admission.Webhook{Handler: h.handler(h.hold)})
	mgr.GetWebhookServer().Register("/validate-"+path, &admission.Webhook{Handler: h.handler(h.check)})
	return nil
}

type jobHook struct {
	cached, live client.Reader
	options      config.Jobs
	kind         jobs.Kind
	table        store.Objects
}

// review is one request about a job. Old is nil for a new one.
type review struct {
	job, old        jobs.Job
	scope           jobs.Scope
	hasDefaultQueue bool
}

func (h *jobHook) handler(answer func(context.Context, *review) (admission.Response, error)) admission.HandlerFunc {
	return func(ctx context.Context, request admission.Request) admission.Response {
		r, err := h.read(ctx, request)
		if err != nil {
			return admission.Errored(http.StatusInternalServerError, err)
		}
		response, err := answer(ctx, r)
		if err != nil {
			return admission.Errored(http.StatusInternalServerError, err)
		}
		return response
	}
}

func (h *jobHook) read(ctx context.Context, request admission.Request) (*review, error) {
	decode := func(raw []byte) (jobs.Job, error) {
		if len(raw) == 0 {
			return nil, nil //nolint:nilnil // a new job has no old one
		}
		obj := store.Blank(h.table)
		return h.kind.Job(obj), json.Unmarshal(raw, obj)
	}
	job, err := decode(request.Object.Raw)
	if err != nil {
		return nil, err
	}
	old, err := decode(request.OldObject.Raw)
	if err != nil {
		return nil, err
	}
	// A job may follow its namespace faster than our watch does.
	var ns corev1.Namespace
	if key := (client.ObjectKey{Name: request.Namespace}); h.cached.Get(ctx, key, &ns) != nil {
		if err := h.live.Get(ctx, key, &ns); err != nil {
			return nil, err
		}
	}
	hasQueue, err := h.exists(ctx, client.ObjectKey{Namespace: ns.Name, Name: string(kueue.DefaultLocalQueueName)}, &kueue.LocalQueue{})
	return &review{job: job, old: old, scope: jobs.Scope{Options: h.options, Namespace: ns.Labels}, hasDefaultQueue: hasQueue}, err
}

func (h *jobHook) exists(ctx context.Context, key client.ObjectKey, obj client.Object) (bool, error) {
	err := h.cached.Get(ctx, key, obj)
	return err == nil, client.IgnoreNotFound(err)
}

// hold gives a new job its default labels, and suspends it if it is managed.
func (h *jobHook) hold(ctx context.Context, r *review) (admission.Response, error) {
	obj := r.job.Object()
	before, err := json.Marshal(obj)
	if err != nil || r.old != nil || !r.scope.Covers(obj) {
		return admission.Allowed(""), err
	}
	if jobs.QueueName(obj) == "" && r.hasDefaultQueue {
		jobs.Label(obj, kueue.QueueLabel, string(kueue.DefaultLocalQueueName))
	}
	if !r.scope.Manages(obj) {
		return admission.Allowed(""), nil
	}
	if h.options.DefaultPriorityClass && obj.GetLabels()[kueue.WorkloadPriorityClassLabel] == "" {
		exists, err := h.exists(ctx, client.ObjectKey{Name: defaultPriorityClass}, &kueue.WorkloadPriorityClass{})
		if err != nil {
			return admission.Response{}, err
		} else if exists {
			jobs.Label(obj, kueue.WorkloadPriorityClassLabel, defaultPriorityClass)
		}
	}
	if !r.job.Held() {
		obj, _ = r.job.Toward(jobs.State{Held: true})
	}
	// Both sides have been through our types, so the patch says nothing of fields that we do not know.
	after, err := json.Marshal(obj)
	return admission.PatchResponseFromRaw(before, after), err
}

func (h *jobHook) check(ctx context.Context, r *review) (admission.Response, error) {
	obj := r.job.Object()
	managed := r.scope.Manages(obj)
	var errs field.ErrorList
	switch {
	case obj.GetDeletionTimestamp() != nil:
	case r.old == nil && managed:
		errs = append(jobs.Validate(r.job), validate.AdmissionGates(obj.GetAnnotations())...)
	case r.old != nil && (managed || r.scope.Manages(r.old.Object())):
		errs = append(jobs.ValidateUpdate(r.old, r.job, r.hasDefaultQueue),
			validate.AdmissionGatesChange(obj.GetAnnotations(), r.old.Object().GetAnnotations())...)
		if managed && r.old.Held() && !r.job.Held() {
			admitted, err := h.admitted(ctx, r.job)
			if err != nil {
				return admission.Response{}, err
			} else if !admitted {
				errs = append(errs, field.Forbidden(field.NewPath("spec", "suspend"),
					"the job has no quota yet, and Allot starts it when it has; leave it suspended, and see its annotation "+jobs.StatusAnnotation))
			}
		}
	}
	return verdict(errs), nil
}

// admitted asks the server, as our own start of a job may come right behind the admission.
func (h *jobHook) admitted(ctx context.Context, job jobs.Job) (bool, error) {
	key := client.ObjectKey{Namespace: job.Object().GetNamespace(), Name: jobs.StartedBy(job)}
	if key.Name == "" {
		return false, nil
	}
	var wl kueue.Workload
	if err := h.live.Get(ctx, key, &wl); apierrors.IsNotFound(err) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	return metav1.IsControlledBy(&wl, job.Object()) && workload.MayRun(&wl), nil
}
