package webhook

import (
	"cmp"
	"context"
	"net/http"

	"gomodules.xyz/jsonpatch/v2"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/object/ownership"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// ownWritesPath gets the manager's own edits of a job's spec. The write goes through even if this fails.
const ownWritesPath = "/mutate-own-writes"

// amendOwnWrite has nobody own what the manager changes. The API server gives each changed field to the
// author of the write, and only a webhook can undo that within the same write.
func (s *surroundings) amendOwnWrite(ctx context.Context, request admission.Request) admission.Response {
	obj, old, err := objectsOf(request)
	if err != nil || old == nil {
		return admission.Allowed("")
	}
	patches, err := s.holdResized(ctx, request)
	if err != nil {
		return admission.Errored(http.StatusInternalServerError, err)
	}
	if ownership.Cede(obj, old.GetManagedFields()); len(obj.GetManagedFields()) > 0 {
		patches = append(patches, jsonpatch.NewOperation("add", "/metadata/managedFields", obj.GetManagedFields()))
	}
	return admission.Patched("", patches...)
}

// holdResized keeps a job held if another webhook has changed the size of its pods in the write that starts it.
// The change is stored, so the job queues again for what it will really run.
func (s *surroundings) holdResized(ctx context.Context, request admission.Request) ([]jsonpatch.Operation, error) {
	kind, err := s.kinds.Await(ctx, schema.GroupKind{Group: request.Kind.Group, Kind: request.Kind.Kind})
	if kind == nil {
		return nil, err
	}
	related, table := s.related(ctx, kind), kind.Table(nil)
	obj, old := store.Blank(table), store.Blank(table)
	if err := cmp.Or(json.Unmarshal(request.Object.Raw, obj), json.Unmarshal(request.OldObject.Raw, old)); err != nil {
		return nil, err
	}
	job, was := kind.Job(obj, related), kind.Job(old, related)
	if !was.Held() || job.Held() || !jobs.ResizesPods(was, job) || related.err != nil {
		return nil, related.err
	}
	held, _ := job.Toward(jobs.State{Held: true})
	before, errBefore := json.Marshal(obj)
	after, errAfter := json.Marshal(held)
	if err := cmp.Or(errBefore, errAfter); err != nil {
		return nil, err
	}
	return jsonpatch.CreatePatch(before, after)
}
