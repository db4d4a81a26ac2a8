package web_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"

	"k8s.io/client-go/rest"

	"allot.dev/allot/pkg/internal/server/web"
)

const address, token = "127.0.0.1:8123", "the-token"

// apiServer answers every question with the credentials that it was asked with, and counts its requests.
type apiServer struct {
	config *rest.Config

	mu       sync.Mutex
	requests int
}

func newAPIServer(t *testing.T) *apiServer {
	s := &apiServer{}
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.requests++
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"answer": {"name": %q}}`, r.Header.Get("Authorization")+r.Header.Get("Impersonate-User"))
	}))
	t.Cleanup(server.Close)
	s.config = &rest.Config{Host: server.URL, BearerToken: "owner", TLSClientConfig: rest.TLSClientConfig{Insecure: true}}
	return s
}

func onePerson(t *testing.T, s *apiServer) http.Handler {
	handler, err := web.ForOnePerson(s.config, "default", address, token)
	if err != nil {
		t.Fatal(err)
	}
	return handler
}

// send makes a GET, or a POST if there is a body. The headers are pairs of a name and a value.
func send(t *testing.T, handler http.Handler, path, body string, headers ...string) *httptest.ResponseRecorder {
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	r := httptest.NewRequestWithContext(t.Context(), method, "http://"+address+path, strings.NewReader(body))
	r.Header.Set("Authorization", "Bearer "+token)
	r.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	if host := r.Header.Get("Host"); host != "" {
		r.Host = host
	}
	w := httptest.NewRecorder()
	handler.ServeHTTP(w, r)
	return w
}

func askedAs(t *testing.T, w *httptest.ResponseRecorder) string {
	t.Helper()
	var self struct {
		Name       string
		Namespaces []struct{}
	}
	if err := json.Unmarshal(w.Body.Bytes(), &self); err != nil || self.Namespaces == nil {
		t.Fatalf("got %d %s, want an answer whose list is not null", w.Code, w.Body)
	}
	return self.Name
}

func TestARefusedRequestNeverReachesTheCluster(t *testing.T) {
	const order = `{"action": "cancel", "job": {"namespace": "a", "kind": "Job", "name": "b"}, "uid": "c"}`
	for name, c := range map[string]struct {
		path, body string
		headers    []string
		want       int
	}{
		"no token":         {"/api/self", "", []string{"Authorization", ""}, 401},
		"a wrong token":    {"/api/self", "", []string{"Authorization", "Bearer guess"}, 401},
		"another scheme":   {"/api/self", "", []string{"Authorization", "Basic " + token}, 401},
		"a change unasked": {"/api/action", order, []string{"Authorization", ""}, 401},
		"another host":     {"/api/self", "", []string{"Host", "rebound.example:8123"}, 421},
		"another site":     {"/api/action", order, []string{"Sec-Fetch-Site", "cross-site"}, 403},
		"another port":     {"/api/action", order, []string{"Sec-Fetch-Site", "same-site"}, 403},
		"another origin":   {"/api/action", order, []string{"Origin", "http://127.0.0.1:9"}, 403},
		"a form":           {"/api/action", order, []string{"Content-Type", "text/plain"}, 400},
		"a change by link": {"/api/action?q=" + url.QueryEscape(order), "", nil, 405},
		"no such action":   {"/api/action", strings.Replace(order, "cancel", "requeue", 1), nil, 400},
		"no namespace":     {"/api/action", strings.Replace(order, `"a"`, `""`, 1), nil, 400},
		"a large body":     {"/api/action", strings.Replace(order, `"b"`, `"`+strings.Repeat("b", 1<<20)+`"`, 1), nil, 400},
		"no JSON":          {"/api/jobs?q=nonsense", "", nil, 400},
		"a wrong field":    {"/api/jobs?q=" + url.QueryEscape(`{"colour": 1}`), "", nil, 400},
		"another topic":    {"/api/manifest", "", nil, 404},
	} {
		t.Run(name, func(t *testing.T) {
			s := newAPIServer(t)
			if w := send(t, onePerson(t, s), c.path, c.body, c.headers...); w.Code != c.want || s.requests > 0 {
				t.Errorf("got %d %s after %d requests to the cluster, want %d", w.Code, w.Body, s.requests, c.want)
			}
		})
	}
}

func TestOnePersonAsksWithTheKubeconfig(t *testing.T) {
	w := send(t, onePerson(t, newAPIServer(t)), "/api/self", "")
	if got := askedAs(t, w); got != "Bearer owner" {
		t.Errorf("the cluster was asked as %q", got)
	}
	if got := w.Header().Get("Cache-Control"); got != "no-store" {
		t.Errorf("an answer may be cached: %q", got)
	}
}

func TestALabAsksOnlyWithEachVisitorsToken(t *testing.T) {
	s := newAPIServer(t)
	s.config.Impersonate.UserName = "root"
	handler := web.ForLab(s.config)
	if w := send(t, handler, "/api/self", "", "Authorization", ""); w.Code != 401 || s.requests > 0 {
		t.Errorf("without a token, got %d after %d requests to the cluster", w.Code, s.requests)
	}
	for _, want := range []string{"Bearer first", "Bearer second", "Bearer first"} {
		w := send(t, handler, "/api/self", "", "Authorization", want, "Impersonate-User", "admin")
		if got := askedAs(t, w); got != want {
			t.Errorf("the cluster was asked as %q, want %q", got, want)
		}
	}
}

func TestThePageIsInTheProgram(t *testing.T) {
	handler := onePerson(t, newAPIServer(t))
	for path, want := range map[string]string{
		"/":                      `src="/assets/index.js"`,
		"/jobs/vision/Job/v1.js": `src="/assets/index.js"`,
		"/assets/index.js":       "DO NOT EDIT",
		"/assets/licences.txt":   "SIL Open Font License",
	} {
		w := send(t, handler, path, "")
		if w.Code != 200 || !strings.Contains(w.Body.String(), want) {
			t.Errorf("%s gives %d, without %q", path, w.Code, want)
		}
		if policy := w.Header().Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") {
			t.Errorf("%s has the policy %q", path, policy)
		}
		if again := send(t, handler, path, "", "If-None-Match", w.Header().Get("ETag")); again.Code != 304 {
			t.Errorf("%s gives %d to a browser that has it", path, again.Code)
		}
	}
	if w := send(t, handler, "/assets/missing.js", ""); w.Code != 404 {
		t.Errorf("a missing file gives %d", w.Code)
	}
}
