package web

import (
	"cmp"
	"context"
	"errors"
	"io"
	"mime"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"allot.dev/allot/pkg/internal/analysis/question"
	"allot.dev/allot/pkg/internal/history"
)

const (
	// requestTimeout leaves an action the time to wait for the manager.
	requestTimeout    = 30 * time.Second
	maxParameterBytes = 16 << 10
)

// The page's types say that a list is never null.
var encoding = json.JoinOptions(jsonv1.DefaultOptionsV1(),
	json.FormatNilSliceAsNull(false), json.FormatNilMapAsNull(false))

var statuses = map[question.Failure]int{
	question.Unauthenticated: http.StatusUnauthorized,
	question.Forbidden:       http.StatusForbidden,
	question.NotFound:        http.StatusNotFound,
	question.Invalid:         http.StatusBadRequest,
	question.TooManyRequests: http.StatusTooManyRequests,
	question.Internal:        http.StatusInternalServerError,
}

// api routes the page's calls. Each takes JSON, in the query's q or in the body, and gives JSON or a question.Error.
type api struct {
	*http.ServeMux
	signIn signIn
}

// passOn serves a topic of the manager's.
func passOn[P, A any](a *api, topic question.Topic[P, A]) {
	handle(a, "GET /api/"+topic.Name, func(v *visitor, ctx context.Context, parameters P) (*A, error) {
		return question.Ask(ctx, v.questions, topic, parameters)
	})
}

// usage returns all pages at once, as a chart is wrong with only some.
func (v *visitor) usage(ctx context.Context, query history.UsageQuery) (*history.Usage, error) {
	return v.questions.AskUsage(ctx, query)
}

func handle[P, A any](a *api, pattern string, answer func(*visitor, context.Context, P) (*A, error)) {
	a.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		v, err := a.signIn(bearerToken(r))
		if err != nil {
			fail(w, err)
			return
		}
		var parameters P
		if err := readParameters(r, &parameters); err != nil {
			fail(w, question.Errorf(question.Invalid, "the request cannot be read: %.300v", err))
			return
		}

		ctx, cancel := context.WithTimeout(r.Context(), requestTimeout)
		defer cancel()
		result, err := answer(v, ctx, parameters)
		if err != nil {
			fail(w, err)
			return
		}
		reply(w, http.StatusOK, result)
	})
}

func readParameters(r *http.Request, into any) error {
	var text io.Reader = strings.NewReader(cmp.Or(r.URL.Query().Get("q"), "{}"))
	if r.Method == http.MethodPost {
		// No form can send this type, and no script of another origin.
		if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind != "application/json" {
			return errors.New("its content type must be application/json")
		}
		text = r.Body
	}
	limited := http.MaxBytesReader(nil, io.NopCloser(text), maxParameterBytes)
	return json.UnmarshalRead(limited, into, json.RejectUnknownMembers(true))
}

func fail(w http.ResponseWriter, err error) {
	known, ok := errors.AsType[*question.Error](err)
	if !ok {
		known = &question.Error{Failure: question.Internal, Message: err.Error()}
	}
	reply(w, cmp.Or(statuses[known.Failure], http.StatusServiceUnavailable), known)
}

func reply(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.MarshalWrite(w, value, encoding) // It fails only if the browser has left.
}
