package kube_test

import (
	"context"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
)

// logOf returns what is logged by a watch that ends when its server calls end, or at its first line.
func logOf(t *testing.T, handler func(w http.ResponseWriter, r *http.Request, end func())) <-chan string {
	lines := make(chan string, 100)
	ctx, end := context.WithCancel(t.Context())
	defer end()
	ctx = logr.NewContext(ctx, funcr.New(func(_, line string) { lines <- line; end() }, funcr.Options{}))
	table, _ := read[*kueue.Workload](t)
	serve(t, func(w http.ResponseWriter, r *http.Request) { handler(w, r, end) }).
		Watch(ctx, table, func([]client.Object, string) {}, func(client.Object, bool) {})
	return lines
}

// A new leader ends all its watches, to read afresh.
func TestAWatchThatIsEndedLogsNothing(t *testing.T) {
	for _, streams := range []bool{true, false} {
		log := logOf(t, func(w http.ResponseWriter, r *http.Request, end func()) {
			if !streams && r.URL.Query().Has("watch") {
				w.WriteHeader(http.StatusBadRequest)
				return
			}
			fmt.Fprint(w, "{")
			_ = http.NewResponseController(w).Flush()
			time.AfterFunc(50*time.Millisecond, end) // so that the client is most likely in the body
			<-r.Context().Done()
		})
		NewWithT(t).Consistently(log, "50ms").ShouldNot(Receive())
	}
}

func TestAWatchThatFailsSaysSo(t *testing.T) {
	log := logOf(t, func(w http.ResponseWriter, _ *http.Request, _ func()) { w.WriteHeader(http.StatusForbidden) })
	NewWithT(t).Expect(log).To(Receive(ContainSubstring("Failed to watch")))
}
