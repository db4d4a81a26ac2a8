package kube_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/kube"
	"allot.dev/allot/pkg/internal/runtime/store"
)

const (
	header = `"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "Workload"`
	// stored has fields from a later version of the API than ours.
	stored = `{` + header + `,
		"metadata": {"namespace": "team", "name": "train", "uid": "u", "resourceVersion": "7"},
		"spec": {"novelty": 1, "podSets": [{"name": "main", "count": 2, "novelty": 2, "template": {"spec": {"containers": []}}}]}}`
)

var workloads = store.Resource{Kind: kueue.GroupVersion.WithKind("Workload"), Plural: "workloads"}

func serve(t *testing.T, handler http.HandlerFunc) *kube.Server {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		handler(w, r)
	}))
	t.Cleanup(server.Close)
	scheme := runtime.NewScheme()
	NewWithT(t).Expect(kueue.AddToScheme(scheme)).To(Succeed())
	return kube.NewServer(&rest.Config{Host: server.URL}, server.Client(), scheme)
}

// capture returns the request line, content type and body that a write is sent as.
func capture(t *testing.T, w commit.Write) (line, contentType string, body []byte) {
	_, err := serve(t, func(response http.ResponseWriter, r *http.Request) {
		line, contentType = r.Method+" "+strings.TrimPrefix(r.URL.Path, "/apis/kueue.x-k8s.io/v1beta2"), r.Header.Get("Content-Type")
		body, _ = io.ReadAll(r.Body)
		fmt.Fprint(response, stored)
	}).Do(t.Context(), &w)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return line, contentType, body
}

func read[T client.Object](t *testing.T) (store.Objects, T) {
	table := store.NewTable[T](nil, workloads)
	obj, _ := store.Blank(table).(T)
	NewWithT(t).Expect(json.Unmarshal([]byte(stored), obj)).To(Succeed())
	return table, obj
}

func TestAPatchOfATypedObjectHasOnlyTheChangeAndTheVersion(t *testing.T) {
	g := NewWithT(t)
	table, old := read[*kueue.Workload](t)
	line, kind, patch := capture(t, commit.Edit(commit.Releases, table, old, func(next *kueue.Workload) { next.Spec.Active = new(false) }))
	g.Expect(line).To(Equal("PATCH /namespaces/team/workloads/train"))
	g.Expect(kind).To(BeEquivalentTo(types.MergePatchType))
	g.Expect(patch).To(MatchJSON(`{"metadata": {"resourceVersion": "7"}, "spec": {"active": false}}`))
}

func TestAPatchOfAnUnstructuredObjectKeepsUnknownFieldsInLists(t *testing.T) {
	g := NewWithT(t)
	table, old := read[*unstructured.Unstructured](t)
	_, kind, body := capture(t, commit.Edit(commit.Releases, table, old, func(next *unstructured.Unstructured) {
		podSets, _, _ := unstructured.NestedSlice(next.Object, "spec", "podSets")
		first, _ := podSets[0].(map[string]any)
		first["count"] = int64(1)
		g.Expect(unstructured.SetNestedSlice(next.Object, podSets, "spec", "podSets")).To(Succeed())
	}))
	g.Expect(kind).To(BeEquivalentTo(types.JSONPatchType))
	patch, err := jsonpatch.DecodePatch(body)
	g.Expect(err).NotTo(HaveOccurred())
	// On a newer object the patch puts the old version back, which the API server takes as a conflict.
	g.Expect(patch.Apply([]byte(strings.Replace(stored, `"7"`, `"8"`, 1)))).To(MatchJSON(strings.Replace(stored, `"count": 2`, `"count": 1`, 1)))
}

func TestOtherWritesAreConditional(t *testing.T) {
	g := NewWithT(t)
	table, old := read[*kueue.Workload](t)
	line, _, body := capture(t, commit.Write{Verb: commit.UpdateStatus, Table: table, Old: old, New: old})
	g.Expect(line).To(Equal("PUT /namespaces/team/workloads/train/status"))
	g.Expect(string(body)).To(And(ContainSubstring(`"uid":"u","resourceVersion":"7"`), Not(ContainSubstring("template"))))

	line, _, body = capture(t, commit.Write{Verb: commit.Delete, Table: table, Old: old})
	g.Expect(line).To(Equal("DELETE /namespaces/team/workloads/train"))
	g.Expect(string(body)).To(And(ContainSubstring(`"preconditions":{"uid":"u","resourceVersion":"7"}`), ContainSubstring("Background")))
}

func TestAWriteIsAttemptedOnce(t *testing.T) {
	g := NewWithT(t)
	table, old := read[*kueue.Workload](t)
	attempts := 0
	_, err := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		attempts++
		w.Header().Set("Retry-After", "0")
		w.WriteHeader(http.StatusTooManyRequests)
	}).Do(t.Context(), &commit.Write{Verb: commit.Create, Table: table, New: old})
	g.Expect(err).To(Satisfy(apierrors.IsTooManyRequests))
	g.Expect(attempts).To(Equal(1))
}

func TestAMistypedTemplateFailsNeitherListNorWatch(t *testing.T) {
	g := NewWithT(t)
	mistyped := strings.NewReplacer(`"train"`, `"odd"`, `"containers": []`, `"containers": "many"`).Replace(stored)
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch query := r.URL.Query(); {
		case query.Get("sendInitialEvents") == "true": // as a server that cannot stream lists
			w.WriteHeader(http.StatusBadRequest)
		case query.Get("watch") == "true":
			fmt.Fprintf(w, `{"type": "MODIFIED", "object": %s}`, mistyped)
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		case query.Get("resourceVersion") != "":
			t.Errorf("the list may come from a cache: %s", r.URL)
		default:
			fmt.Fprintf(w, `{"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "WorkloadList", "metadata": {"resourceVersion": "7"}, "items": [%s, %s]}`, mistyped, stored)
		}
	})
	ctx, cancel := context.WithCancel(t.Context())
	var seen []client.Object
	table, _ := read[*kueue.Workload](t)
	server.Watch(ctx, table, func(list []client.Object, _ string) { seen = append(seen, list...) }, func(obj client.Object, _ bool) {
		seen = append(seen, obj)
		cancel()
	})
	template := func(matcher OmegaMatcher) OmegaMatcher {
		return HaveField("Spec.PodSets", ConsistOf(And(HaveField("Count", BeEquivalentTo(2)), HaveField("Template.ObjectMeta", matcher))))
	}
	marked := template(HaveField("Annotations", HaveKeyWithValue(workload.MalformedAnnotation, ContainSubstring("containers"))))
	g.Expect(seen).To(HaveExactElements(marked, template(Equal(metav1.ObjectMeta{})), marked))
}

func TestAWatchTakesLargeEventsAndResumesWhereItWasCut(t *testing.T) {
	large := strings.Replace(stored, `"uid"`, `"annotations": {"note": "`+strings.Repeat("x", 100_000)+`"}, "uid"`, 1)
	event := func(object, version string) string {
		return `{"type": "MODIFIED", "object": ` + strings.Replace(object, `"7"`, version, 1) + "}\n"
	}
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch query := r.URL.Query(); {
		case query.Get("sendInitialEvents") == "true":
			w.WriteHeader(http.StatusBadRequest)
		case query.Get("watch") != "true":
			fmt.Fprint(w, `{"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "WorkloadList", "metadata": {"resourceVersion": "7"}}`)
		case query.Get("resourceVersion") == "7":
			fmt.Fprint(w, event(large, `"8"`), event(stored, `"9"`), event(stored, `"10"`)[:50])
		case query.Get("resourceVersion") == "9":
			fmt.Fprint(w, event(stored, `"10"`))
		}
	})
	ctx, cancel := context.WithCancel(t.Context())
	var seen []string
	see := func(what string) {
		if seen = append(seen, what); len(seen) == 4 {
			cancel()
		}
	}
	table, _ := read[*kueue.Workload](t)
	server.Watch(ctx, table, func([]client.Object, string) { see("list") }, func(obj client.Object, _ bool) {
		see(fmt.Sprint(obj.GetResourceVersion(), " ", len(obj.GetAnnotations()["note"])))
	})
	NewWithT(t).Expect(seen).To(Equal([]string{"list", "8 100000", "9 0", "10 0"}))
}
