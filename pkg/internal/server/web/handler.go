package web

import (
	"context"
	"errors"
	"net"
	"net/http"
	"time"

	"github.com/klauspost/compress/gzhttp"

	"allot.dev/allot/pkg/internal/analysis/question"
)

// contentPolicy lets the page use only its own files. Trusted types make the browser refuse to parse a string as
// HTML, so a name stays text even if a library should try otherwise.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; font-src 'self'; img-src 'self'; " +
	"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " +
	"require-trusted-types-for 'script'; trusted-types 'none'"

// newHandler serves the page's files to anyone, and its API to those whom signIn knows.
func newHandler(signIn signIn) http.Handler {
	api := &api{ServeMux: http.NewServeMux(), signIn: signIn}
	passOn(api, question.SelfTopic)
	passOn(api, question.ClusterTopic)
	passOn(api, question.WorkersTopic)
	passOn(api, question.QueueTopic)
	passOn(api, question.JobsTopic)
	passOn(api, question.JobTopic)
	passOn(api, question.HistoryTopic)
	handle(api, "GET /api/"+question.UsageTopic.Name, (*visitor).usage)
	handle(api, "GET /api/choices", (*visitor).choices)
	handle(api, "POST /api/action", (*visitor).act)

	routes := http.NewServeMux()
	routes.Handle("/api/", api)
	routes.Handle("/", newFiles())

	sameOrigin := http.NewCrossOriginProtection()
	sameOrigin.SetDenyHandler(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fail(w, question.Errorf(question.Forbidden, "a change must come from the page itself"))
	}))
	return withSafeHeaders(sameOrigin.Handler(gzhttp.GzipHandler(routes)))
}

func withSafeHeaders(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}

// Serve answers on the listener until ctx ends, and then gives open requests a moment to finish.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler) error {
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       2 * requestTimeout,
		WriteTimeout:      2 * requestTimeout,
		IdleTimeout:       2 * time.Minute,
		// A sign-in proxy's cookies and token can be large.
		MaxHeaderBytes: 128 << 10,
	}
	ended := make(chan error, 1)
	go func() { ended <- server.Serve(listener) }()
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
	}

	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	if err := server.Shutdown(grace); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return server.Close()
}
