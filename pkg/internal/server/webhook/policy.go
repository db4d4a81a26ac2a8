package webhook

import (
	"context"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/review"
	"allot.dev/allot/pkg/internal/object/quantity"
	"allot.dev/allot/pkg/internal/object/translate"
)

// queueLookupTimeout is well within the time for which the API server waits for a webhook.
const queueLookupTimeout = 3 * time.Second

// policyHandlers answer for the QueuePolicies that have spec.users. The schema alone checks the others.
func policyHandlers(live client.Reader) map[string]http.Handler {
	validatePolicy := func(ctx context.Context, request admission.Request) admission.Response {
		if response := validateObject(ctx, request); !response.Allowed {
			return response
		}
		return respond(review.Decision{Refusal: review.Refusal(newUnmatchedLimits(ctx, live, request))})
	}
	return map[string]http.Handler{
		"/mutate-allot-dev-v1alpha1-queuepolicy":   &admission.Webhook{Handler: admission.HandlerFunc(spellPolicy)},
		"/validate-allot-dev-v1alpha1-queuepolicy": &admission.Webhook{Handler: admission.HandlerFunc(validatePolicy)},
	}
}

// spellPolicy lets a weight be written 0.5, which the schema takes only in quotes.
func spellPolicy(_ context.Context, request admission.Request) admission.Response {
	policy, err := unstructuredOf(request.Object.Raw)
	if err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	if !quantity.SpellPolicy(policy.Object) {
		return admission.Allowed("")
	}

	spelled, err := json.Marshal(policy.Object)
	if err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	return admission.PatchResponseFromRaw(request.Object.Raw, spelled)
}

// newUnmatchedLimits returns the limits that the request adds on resources that the policy's queue lacks.
//
// It asks the API server for the queue, since a cache may not yet show one that the same "kubectl apply" has just
// changed. Without an answer it finds nothing: a policy may come before its queue, and its status reports the rest.
func newUnmatchedLimits(ctx context.Context, live client.Reader, request admission.Request) field.ErrorList {
	policy, err := quantity.DecodeJSON[allot.QueuePolicy](request.Object.Raw)
	if err != nil {
		return nil // a defect that was stored before, or validateObject would have refused it
	}

	ctx, cancel := context.WithTimeout(ctx, queueLookupTimeout)
	defer cancel()
	stored := &unstructured.Unstructured{}
	stored.SetGroupVersionKind(kueue.GroupVersion.WithKind("ClusterQueue"))
	if err := live.Get(ctx, client.ObjectKey{Name: policy.Name}, stored); err != nil {
		return nil
	}
	queue, invalid := quantity.Decode[kueue.ClusterQueue](stored.Object, nil)
	if invalid != nil {
		return nil
	}

	old, _ := quantity.DecodeJSON[allot.QueuePolicy](request.OldObject.Raw) // empty for a new policy
	return translate.NewUnmatchedLimits(&policy, &old, &queue)
}
