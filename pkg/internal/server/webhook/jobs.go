package webhook

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/controller/jobs/kinds/pods"
	"allot.dev/allot/pkg/internal/controller/review"
	"allot.dev/allot/pkg/internal/object/config"
)

// SetupJobs serves the webhooks that hold and validate jobs and pods, and give them their users.
func SetupJobs(mgr ctrl.Manager, options config.Options, kinds *jobs.Directory) error {
	// Asked for now, so that they fill at start-up and not during the first request.
	read := []client.Object{&corev1.Namespace{}, &kueue.LocalQueue{}, &kueue.ClusterQueue{}, &kueue.AdmissionCheck{}}
	for _, cached := range read {
		if _, err := mgr.GetCache().GetInformer(context.Background(), cached); err != nil {
			return err
		}
	}
	authorizer, err := newAuthorizer(mgr)
	if err != nil {
		return err
	}
	reviewer := &review.Reviewer{
		Cached: mgr.GetCache(), Live: mgr.GetAPIReader(), Options: options.Jobs, Kinds: kinds,
		Authorizer: authorizer, Now: time.Now,
	}

	server := mgr.GetWebhookServer()
	register := func(kind schema.GroupVersionKind, steps review.Steps) {
		path := strings.ReplaceAll(kind.Group, ".", "-") + "-" + kind.Version + "-" + strings.ToLower(kind.Kind)
		server.Register("/mutate-"+path, withRequest(mutating(handler(steps.Hold))))
		server.Register("/validate-"+path, withRequest(handler(steps.Validate)))
	}
	register(pods.Pod.Kind, reviewer.Pods())
	for _, gated := range pods.Parents {
		register(gated.Kind, reviewer.Parents(gated))
	}
	register(review.CronJob, reviewer.Users())
	register(review.ReplicaSet, reviewer.Users())
	server.Register("/validate-status", withRequest(handler(reviewer.Users().Validate)))
	server.Register("/mutate-kueue-x-k8s-io-v1beta2-workload", withRequest(mutating(handler(reviewer.HoldWorkload))))
	server.Register(ownWritesPath, withRequest(amendOwnWrites(reviewer)))
	server.Register("/", anyKind(reviewer.Jobs()))
	return nil
}

// anyKind serves all kinds of job under one registration. Kinds come and go while the manager runs,
// and a path cannot be registered twice. The request names its kind.
func anyKind(steps review.Steps) http.HandlerFunc {
	hold := withRequest(mutating(handler(steps.Hold)))
	validate := withRequest(handler(steps.Validate))
	return func(w http.ResponseWriter, r *http.Request) {
		switch {
		case strings.HasPrefix(r.URL.Path, "/mutate-"):
			hold.ServeHTTP(w, r)
		case strings.HasPrefix(r.URL.Path, "/validate-"):
			validate.ServeHTTP(w, r)
		default:
			http.NotFound(w, r)
		}
	}
}

// handler answers an AdmissionReview with what the step decides.
func handler(step review.Step) admission.HandlerFunc {
	return func(ctx context.Context, request admission.Request) admission.Response {
		decision, err := step(ctx, reviewRequest(request))
		if err != nil {
			return failure(err)
		}
		return respond(decision)
	}
}

func reviewRequest(request admission.Request) review.Request {
	return review.Request{
		Kind:      schema.GroupKind{Group: request.Kind.Group, Kind: request.Kind.Kind},
		Namespace: request.Namespace, Author: request.UserInfo.Username,
		Object: request.Object.Raw, Old: request.OldObject.Raw,
	}
}

func respond(decision review.Decision) admission.Response {
	if len(decision.Refusal) > 0 {
		return admission.Denied(decision.Refusal.Error()).WithWarnings(decision.Warnings...)
	}
	return admission.Patched("", decision.Patch...).WithWarnings(decision.Warnings...)
}

// failure gives a step's error the status code of its cause.
func failure(err error) admission.Response {
	if known, ok := errors.AsType[*review.Error](err); ok {
		switch known.Cause {
		case review.BadRequest:
			return admission.Errored(http.StatusBadRequest, err)
		case review.NotReady:
			return admission.Errored(http.StatusServiceUnavailable, err)
		case review.Forbidden:
			return admission.Denied(err.Error())
		}
	}
	return admission.Errored(http.StatusInternalServerError, err)
}
