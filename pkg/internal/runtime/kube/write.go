package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	mergepatch "github.com/evanphx/json-patch/v5"
	"gomodules.xyz/jsonpatch/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/store"
)

const (
	fieldManager = "allot"
	// writeTimeout is above the longest that a webhook may take.
	writeTimeout = 35 * time.Second
)

// Do implements loop.Server.
func (s *Server) Do(ctx context.Context, w *commit.Write) (client.Object, error) {
	c, err := s.client(clientKey{table: w.Table, writes: true})
	if err != nil {
		return nil, err
	}
	request, err := newRequest(c, w)
	if err != nil {
		return nil, err
	}

	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	namespace := w.Subject().GetNamespace()
	request = request.NamespaceIfScoped(namespace, namespace != "").Resource(w.Table.Resource().Plural)

	// client-go must not retry. The pipeline has to know of every attempt, as any of them may have landed.
	result := request.MaxRetries(0).Do(ctx)
	if err := result.Error(); err != nil {
		return nil, err
	}
	return readReply(w, result)
}

// readReply decodes the answer to a write that succeeded. It returns nil where that has nothing for the store.
func readReply(w *commit.Write, result rest.Result) (client.Object, error) {
	if w.Verb == commit.Delete || w.Verb == commit.TryStatus || w.Lane == commit.Events {
		return nil, nil
	}

	if w.Verb == commit.List {
		items, _, err := readList(w.Table, result)
		if err != nil {
			return nil, err
		}
		return &commit.Found{Items: items}, nil
	}

	reply := store.Blank(w.Table)
	if err := result.Into(reply); err != nil {
		return nil, err
	}
	strip(w.Table, reply)
	return reply, nil
}

// newRequest returns the request for a write, as yet without its namespace and resource.
func newRequest(c *rest.RESTClient, w *commit.Write) (*rest.Request, error) {
	name := w.Subject().GetName()
	switch w.Verb {
	case commit.Create:
		return c.Post().Param("fieldManager", fieldManager).Body(w.New), nil
	case commit.UpdateStatus, commit.TryStatus:
		request := c.Put().Name(name).SubResource("status").Param("fieldManager", fieldManager)
		if w.Verb == commit.TryStatus {
			request = request.Param("dryRun", metav1.DryRunAll)
		}
		return request.Body(withoutSpec(w.New)), nil
	case commit.Patch, commit.PatchStatus:
		kind, patch, err := difference(w.Old, w.New)
		request := c.Patch(kind).Name(name).Param("fieldManager", fieldManager).Body(patch)
		if w.Verb == commit.PatchStatus {
			request = request.SubResource("status")
		}
		return request, err
	case commit.Delete:
		unchanged := metav1.Preconditions{UID: new(w.Old.GetUID()), ResourceVersion: new(w.Old.GetResourceVersion())}
		return c.Delete().Name(name).Body(&metav1.DeleteOptions{
			Preconditions:     &unchanged,
			PropagationPolicy: new(metav1.DeletePropagationBackground),
		}), nil
	case commit.Get:
		return c.Get().Name(name), nil
	case commit.List:
		resource := w.Table.Resource()
		selector := strings.Trim(resource.Labels+","+labels.Set(w.Old.GetLabels()).String(), ",")
		return c.Get().Param("labelSelector", selector).Param("fieldSelector", resource.Fields), nil
	}
	return nil, fmt.Errorf("unknown verb %d", w.Verb)
}

// withoutSpec spares the server decoding a Workload's spec, which a status update ignores.
func withoutSpec(obj client.Object) client.Object {
	if wl, ok := obj.(*kueue.Workload); ok {
		return &kueue.Workload{ObjectMeta: wl.ObjectMeta, Status: wl.Status}
	}
	return obj
}

// difference returns a patch that applies only to the version it was made for. No object shares a
// resourceVersion with an earlier one of its name, so that pins the UID too.
//
// An unstructured object is whole, so its lists are patched item by item. A typed one has lost the
// fields we do not know, and a merge patch leaves those alone even where it adds to their parent.
func difference(old, updated client.Object) (types.PatchType, []byte, error) {
	// With another version in the base, the patch sets the real one, which the server takes as a precondition.
	base, _ := old.DeepCopyObject().(client.Object)
	base.SetResourceVersion("0")
	from, errFrom := json.Marshal(base)
	to, errTo := json.Marshal(updated)
	if err := errors.Join(errFrom, errTo); err != nil {
		return "", nil, err
	}

	if _, whole := old.(*unstructured.Unstructured); !whole {
		patch, err := mergepatch.CreateMergePatch(from, to)
		return types.MergePatchType, patch, err
	}
	operations, err := jsonpatch.CreatePatch(from, to)
	if err != nil {
		return "", nil, err
	}
	patch, err := json.Marshal(operations)
	return types.JSONPatchType, patch, err
}
