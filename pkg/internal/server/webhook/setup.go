package webhook

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"time"

	"gomodules.xyz/jsonpatch/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/controller/review"
	"allot.dev/allot/pkg/internal/object/validate"
	"allot.dev/allot/pkg/internal/object/workload"
)

// Setup serves conversion and admission for the API's own kinds. No handler reads the
// manager's cache, because filling that may itself need conversion.
func Setup(mgr ctrl.Manager) {
	for path, handler := range apiHandlers() {
		mgr.GetWebhookServer().Register(path, handler)
	}
	for path, handler := range policyHandlers(mgr.GetAPIReader()) {
		mgr.GetWebhookServer().Register(path, handler)
	}
}

func apiHandlers() map[string]http.Handler {
	const mutates, validates = "/mutate-kueue-x-k8s-io-v1beta2-", "/validate-kueue-x-k8s-io-v1beta2-"
	serve := func(handle admission.HandlerFunc) http.Handler { return &admission.Webhook{Handler: handle} }
	return map[string]http.Handler{
		"/convert":                   http.HandlerFunc(serveConversion),
		mutates + "clusterqueue":     serve(mutating(addInUseFinalizer)),
		mutates + "cohort":           serve(mutating(allow)),
		mutates + "resourceflavor":   serve(addInUseFinalizer),
		mutates + "workload":         serve(mutating(stampWorkload)),
		validates + "clusterqueue":   serve(validateObject),
		validates + "cohort":         serve(validateObject),
		validates + "resourceflavor": serve(validateObject),
		validates + "workload":       serve(validateObject),
	}
}

func allow(context.Context, admission.Request) admission.Response { return admission.Allowed("") }

func addInUseFinalizer(_ context.Context, request admission.Request) admission.Response {
	var object metav1.PartialObjectMetadata
	if err := json.Unmarshal(request.Object.Raw, &object); err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	// An edit may remove it, as an uninstall does. While the manager runs, it adds it again.
	if len(request.OldObject.Raw) > 0 || slices.Contains(object.Finalizers, kueue.ResourceInUseFinalizerName) {
		return admission.Allowed("")
	}
	finalizers := slices.Concat(object.Finalizers, []string{kueue.ResourceInUseFinalizerName})
	return admission.Patched("", jsonpatch.NewOperation("add", "/metadata/finalizers", finalizers))
}

// stampWorkload gives a Workload that someone else makes its place in the queue, and keeps that through edits.
func stampWorkload(_ context.Context, request admission.Request) admission.Response {
	wl, old, err := objectsOf(request)
	if err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	before := wl.GetAnnotations()
	if old == nil {
		jobs.Annotate(wl, workload.SubmittedAnnotation, workload.Stamp(time.Now()))
	} else {
		review.KeepPlace(wl, old)
	}
	if maps.Equal(before, wl.GetAnnotations()) {
		return admission.Allowed("")
	}
	return admission.Patched("", jsonpatch.NewOperation("add", "/metadata/annotations", wl.GetAnnotations()))
}

func validateObject(_ context.Context, request admission.Request) admission.Response {
	warnings, errs := validate.Object(request.Kind.Kind, request.Object.Raw, request.OldObject.Raw)
	return respond(review.Decision{Refusal: review.Refusal(errs), Warnings: warnings})
}
