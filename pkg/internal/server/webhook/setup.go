package webhook

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"

	"gomodules.xyz/jsonpatch/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/review"
	"allot.dev/allot/pkg/internal/object/validate"
)

// Setup serves conversion and admission for the API's own kinds. No handler reads the
// manager's cache, because filling that may itself need conversion.
// The one that gives a Workload its user is in SetupJobs, as it follows owners.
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

func validateObject(_ context.Context, request admission.Request) admission.Response {
	warnings, errs := validate.Object(request.Kind.Kind, request.Object.Raw, request.OldObject.Raw)
	return respond(review.Decision{Refusal: review.Refusal(errs), Warnings: warnings})
}
