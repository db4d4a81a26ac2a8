package kube_test

import (
	"context"
	"fmt"
	"net/http"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/pkg/internal/runtime/store"
)

// The items of a built-in kind's list do not say their kind.
func TestAServerThatCannotStreamIsListedPageByPage(t *testing.T) {
	const page = `{"apiVersion": "batch/v1", "kind": "JobList", "metadata": {"resourceVersion": "7", "continue": %q},
		"items": [{"metadata": {"name": %q, "managedFields": [{"manager": "kubectl"}]}}]}`
	g := NewWithT(t)
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch query := r.URL.Query(); {
		case query.Has("watch"):
			w.WriteHeader(http.StatusUnprocessableEntity)
		case query.Get("limit") != "500" || query.Get("labelSelector") != "queued" || query.Has("resourceVersion"):
			t.Errorf("not a page of a consistent list: %s", r.URL)
		case query.Has("continue"):
			fmt.Fprintf(w, page, "", "second")
		default:
			fmt.Fprintf(w, page, "more", "first")
		}
	})
	kind := batchv1.SchemeGroupVersion.WithKind("Job")
	table := store.NewTable[*unstructured.Unstructured](nil, store.Resource{Kind: kind, Plural: "jobs", Labels: "queued"})
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var seen []string
	server.Watch(ctx, table, func(list []client.Object, version string) {
		for _, obj := range list {
			g.Expect(obj.GetObjectKind().GroupVersionKind()).To(Equal(kind))
			g.Expect(obj.GetManagedFields()).To(BeEmpty())
			seen = append(seen, obj.GetName()+" at "+version)
		}
		cancel()
	}, nil)
	g.Expect(seen).To(Equal([]string{"first at 7", "second at 7"}))
}
