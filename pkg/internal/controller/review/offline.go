package webhook

import (
	"context"
	"errors"

	patching "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/controller/jobs/kinds/pods"
	"allot.dev/allot/pkg/internal/object/config"
)

// Reviewer puts jobs through the webhooks without an API server.
type Reviewer struct {
	Cluster client.Reader
	Options config.Jobs
	Kinds   *jobs.Directory
}

// Review returns the job as it would be stored, or the webhooks' refusal. Old is nil for a new job.
func (r Reviewer) Review(ctx context.Context, job, old *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	var request admission.Request
	kind := job.GroupVersionKind()
	request.Namespace, request.Kind.Group, request.Kind.Version, request.Kind.Kind = job.GetNamespace(), kind.Group, kind.Version, kind.Kind
	var err error
	if request.Object.Raw, err = json.Marshal(job.Object); err == nil && old != nil {
		request.OldObject.Raw, err = json.Marshal(old.Object)
	}
	if err != nil {
		return nil, err
	}
	for _, handle := range r.handlers(job) {
		response := handle(ctx, request)
		if !response.Allowed {
			return nil, errors.New(response.Result.Message)
		}
		if len(response.Patches) > 0 {
			if request.Object.Raw, err = patched(request.Object.Raw, &response); err != nil {
				return nil, err
			}
		}
	}
	stored := &unstructured.Unstructured{}
	return stored, json.Unmarshal(request.Object.Raw, &stored.Object)
}

func (r Reviewer) handlers(job *unstructured.Unstructured) []admission.HandlerFunc {
	s := &surroundings{cached: r.Cluster, live: r.Cluster, options: r.Options, kinds: r.Kinds}
	kind := job.GroupVersionKind()
	for _, family := range pods.Parents {
		if family.Kind == kind {
			return []admission.HandlerFunc{s.parentHandler(family, s.holdParent), s.parentHandler(family, s.checkParent)}
		}
	}
	switch {
	case kind == pods.Pod.Kind:
		return []admission.HandlerFunc{podHandler(s.holdPod), podHandler(s.checkPod)}
	case r.Kinds.Follows(kind.GroupKind()):
		return []admission.HandlerFunc{s.jobHandler(s.holdJob), s.jobHandler(s.checkJob)}
	}
	return nil
}

func patched(object []byte, response *admission.Response) ([]byte, error) {
	operations, err := json.Marshal(response.Patches)
	if err != nil {
		return nil, err
	}
	patch, err := patching.DecodePatch(operations)
	if err != nil {
		return nil, err
	}
	return patch.ApplyWithOptions(object, &patching.ApplyOptions{EnsurePathExistsOnAdd: true, AllowMissingPathOnRemove: true})
}
