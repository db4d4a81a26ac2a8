package visibility_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/client-go/rest"

	"allot.dev/allot/pkg/internal/server/visibility"
)

// cluster plays the API server and the controller that ends a Job's time to live. The e2e tests use the real ones.
type cluster struct {
	sync.Mutex
	began, created, expires time.Time
	// reachableAfter is when the API server can first reach the API.
	reachableAfter time.Duration
	// timers has the time at which each timer was made, and so the API was registered anew.
	timers []time.Duration
}

func (c *cluster) RoundTrip(r *http.Request) (*http.Response, error) {
	c.Lock()
	defer c.Unlock()
	w, path := httptest.NewRecorder(), r.URL.Path
	w.Header().Set("Content-Type", "application/json")
	switch exists := time.Now().Before(c.expires); {
	case strings.Contains(path, "/jobs/") && r.Method == http.MethodGet && !exists:
		w.WriteHeader(http.StatusNotFound)
	case strings.Contains(path, "/jobs/"):
		if !exists {
			c.created, c.timers = time.Now(), append(c.timers, time.Since(c.began))
		}
		if r.Method == http.MethodPatch {
			var job batchv1.Job
			if err := json.NewDecoder(r.Body).Decode(&job); err != nil {
				return nil, err
			}
			c.expires = c.created.Add(time.Duration(*job.Spec.TTLSecondsAfterFinished) * time.Second)
		}
		fmt.Fprintf(w, `{"apiVersion": "batch/v1", "kind": "Job", "metadata": {"namespace": "allot", "name": "timer", "creationTimestamp": %q}}`, c.created.Format(time.RFC3339))
	case strings.Contains(path, "/customresourcedefinitions/"):
		fmt.Fprint(w, `{"spec": {"conversion": {"webhook": {"clientConfig": {"service": {"namespace": "allot", "name": "hooks"}}}}}}`)
	case strings.Contains(path, "/services/"):
		fmt.Fprint(w, `{"spec": {"clusterIP": "192.0.2.1"}}`)
	case strings.Contains(path, "/apiservices/"):
		fmt.Fprint(w, `{"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService"}`)
	case strings.HasPrefix(path, "/apis/visibility") && time.Since(c.began) < c.reachableAfter:
		w.WriteHeader(http.StatusServiceUnavailable)
	default:
		fmt.Fprint(w, "{}")
	}
	return w.Result(), nil
}

// While the API is registered and does not answer, no namespace can be deleted.
func TestAnUnansweredRegistrationIsTriedOnceMoreAtOnceAndThenAfterPauses(t *testing.T) {
	const s = time.Second
	for reachableAfter, want := range map[time.Duration][]time.Duration{
		0:         {0},
		35 * s:    {0, 30 * s},
		100 * s:   {0, 30 * s, 180 * s},
		time.Hour: {0, 30 * s, 180 * s, 330 * s},
	} {
		synctest.Test(t, func(t *testing.T) {
			g, c := NewWithT(t), &cluster{began: time.Now(), reachableAfter: reachableAfter}
			registration, err := visibility.NewRegistration(&rest.Config{Host: "http://127.0.0.1", Transport: c})
			g.Expect(err).NotTo(HaveOccurred())
			ctx, cancel := context.WithTimeout(logr.NewContext(t.Context(), logr.Discard()), 405*s)
			defer cancel()
			g.Expect(registration.Start(ctx)).To(Succeed())
			g.Expect(c.timers).To(Equal(want), "reachable after %s", reachableAfter)
			g.Expect(time.Now().Before(c.expires)).To(Equal(reachableAfter < time.Hour))
		})
	}
}
