package snapshot_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/pkg/internal/analysis/snapshot"
)

// The replies are those of the API server's handleCompactedErrorForPaging.
func TestAListOutlastsACompaction(t *testing.T) {
	for offered, want := range map[string]OmegaMatcher{"latest": Succeed(), "": MatchError(apierrors.IsResourceExpired, "expired")} {
		g := NewWithT(t)
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			page := func(name, next string) *corev1.NamespaceList {
				return &corev1.NamespaceList{
					TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "NamespaceList"}, ListMeta: metav1.ListMeta{Continue: next},
					Items: []corev1.Namespace{{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Namespace"}, ObjectMeta: metav1.ObjectMeta{Name: name}}},
				}
			}
			var reply any
			switch r.URL.Query().Get("continue") {
			case "":
				reply = page("a", "compacted")
			case "latest":
				reply = page("b", "")
			default:
				status := apierrors.NewResourceExpired("too old").ErrStatus
				status.APIVersion, status.Kind, status.Continue = "v1", "Status", offered
				w.WriteHeader(http.StatusGone)
				reply = status
			}
			_ = json.NewEncoder(w).Encode(reply)
		}))
		t.Cleanup(server.Close)
		kind := corev1.SchemeGroupVersion.WithKind("Namespace")
		mapper := meta.NewDefaultRESTMapper([]schema.GroupVersion{kind.GroupVersion()})
		mapper.Add(kind, meta.RESTScopeRoot)
		c, err := client.New(&rest.Config{Host: server.URL}, client.Options{Mapper: mapper})
		g.Expect(err).NotTo(HaveOccurred())

		entries, err := snapshot.Cluster{Client: c}.List(t.Context(), snapshot.Query{Kind: kind.GroupKind()})
		if g.Expect(err).To(want); err == nil {
			g.Expect(entries).To(HaveExactElements(HaveField("GetName()", "a"), HaveField("GetName()", "b")))
		}
	}
}
