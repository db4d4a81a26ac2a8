package webhook

import (
	"context"
	"net/http"

	"gomodules.xyz/jsonpatch/v2"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"allot.dev/allot/pkg/internal/controller/review"
	"allot.dev/allot/pkg/internal/object/ownership"
)

// ownWritesPath gets the manager's own edits of a job's spec. The write goes through even if this fails.
const ownWritesPath = "/mutate-own-writes"

// amendOwnWrites has nobody own what the manager changes. The API server gives each changed field to the
// author of the write, and only a webhook can undo that within the same write.
func amendOwnWrites(reviewer *review.Reviewer) admission.HandlerFunc {
	return func(ctx context.Context, request admission.Request) admission.Response {
		obj, old, err := objectsOf(request)
		if err != nil || old == nil {
			return admission.Allowed("")
		}
		decision, err := reviewer.HoldResized(ctx, reviewRequest(request))
		if err != nil {
			return admission.Errored(http.StatusInternalServerError, err)
		}

		ownership.Cede(obj, old.GetManagedFields())
		if fields := obj.GetManagedFields(); len(fields) > 0 {
			decision.Patch = append(decision.Patch, jsonpatch.NewOperation("add", "/metadata/managedFields", fields))
		}
		return respond(decision)
	}
}
