package webhook

import (
	"context"
	"net/http"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"allot.dev/allot/pkg/internal/controller/review"
	"allot.dev/allot/pkg/internal/object/ownership"
	"allot.dev/allot/pkg/internal/object/quantity"
)

// mutating adds to a handler what every mutation needs. The handler sees the object as its author means it,
// with quantities that its schema takes, and nobody owns the fields that the handler overrides.
func mutating(handle admission.HandlerFunc) admission.HandlerFunc {
	return func(ctx context.Context, request admission.Request) admission.Response {
		response, err := mutate(ctx, request, handle)
		if err != nil {
			return admission.Errored(http.StatusBadRequest, err)
		}
		return response
	}
}

func mutate(ctx context.Context, request admission.Request, handle admission.HandlerFunc) (admission.Response, error) {
	raw := request.Object.Raw
	written, old, err := objectsOf(request)
	if err != nil {
		return admission.Response{}, err
	}

	meant := written.DeepCopy()
	pruned := false
	if old != nil {
		pruned = ownership.Prune(meant, old)
	}
	respelled := quantity.Spell(meant.Object["spec"])
	changed := pruned || respelled
	if changed {
		request.Object.Raw, err = json.Marshal(meant.Object)
		if err != nil {
			return admission.Response{}, err
		}
	}

	response := handle(ctx, request)
	if !response.Allowed || !changed && len(response.Patches) == 0 {
		return response, nil
	}

	result, err := review.Apply(response.Patches, request.Object.Raw)
	if err != nil {
		return admission.Response{}, err
	}
	stored, err := unstructuredOf(result)
	if err != nil {
		return admission.Response{}, err
	}
	ownership.Release(stored, written)
	result, err = json.Marshal(stored.Object)
	return admission.PatchResponseFromRaw(raw, result).WithWarnings(response.Warnings...), err
}

// objectsOf decodes a request's objects. The old one is nil for a new object.
func objectsOf(request admission.Request) (obj, old *unstructured.Unstructured, err error) {
	obj, err = unstructuredOf(request.Object.Raw)
	if err == nil && len(request.OldObject.Raw) > 0 {
		old, err = unstructuredOf(request.OldObject.Raw)
	}
	return obj, old, err
}

func unstructuredOf(raw []byte) (*unstructured.Unstructured, error) {
	obj := &unstructured.Unstructured{}
	return obj, json.Unmarshal(raw, &obj.Object)
}
