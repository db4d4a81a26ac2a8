package answers

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"runtime/debug"
	"slices"
	"strings"

	"gomodules.xyz/jsonpatch/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/utils/lru"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"allot.dev/allot/pkg/internal/analysis/question"
)

// Webhook fills in Questions and ClusterQuestions.
type Webhook struct {
	topics     *Topics
	authorizer *authorizer
	limits     *limits
}

// NewWebhook returns the webhook for the topics, which may still be added to.
func NewWebhook(topics *Topics, reviews Reviewer) *Webhook {
	return &Webhook{topics: topics, authorizer: &authorizer{reviews, lru.New(maxDecisions)}, limits: newLimits()}
}

// Handle implements admission.Handler.
func (w *Webhook) Handle(ctx context.Context, request admission.Request) admission.Response {
	answer, err := w.answer(ctx, request)
	if err == nil {
		return admission.Patched("", jsonpatch.NewOperation("add", "/answer", answer))
	}

	failure, meant := errors.AsType[*question.Error](err)
	switch {
	case meant:
	case errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled):
		failure = &question.Error{Failure: question.TooManyRequests, Message: "the answer took too long; try again"}
	default:
		log.FromContext(ctx).Error(err, "A question could not be answered")
		failure = &question.Error{Failure: question.Internal, Message: "the manager could not answer; its log says why"}
	}
	return refuse(failure)
}

func (w *Webhook) answer(ctx context.Context, request admission.Request) (answer json.RawMessage, err error) {
	if !ptr.Deref(request.DryRun, false) {
		return nil, question.Errorf(question.Invalid, "a question is never stored; create it with --dry-run=server")
	}
	leave, err := w.limits.enter(ctx, limitedAs(request.UserInfo.Username))
	if err != nil {
		return nil, err
	}
	defer leave()

	var asked question.Object
	if err := json.Unmarshal(request.Object.Raw, &asked); err != nil {
		return nil, question.Errorf(question.Invalid, "the question cannot be read: %v", err)
	}
	handle := w.topics.handlers[asked.Spec.Topic]
	switch {
	case len(asked.Spec.Parameters) > question.MaxParameterBytes:
		return nil, question.TooLarge(len(asked.Spec.Parameters))
	case handle == nil:
		return nil, question.Errorf(question.NotServed, "the manager has no topic %.63q; it has %s", asked.Spec.Topic,
			strings.Join(slices.Sorted(maps.Keys(w.topics.handlers)), ", "))
	}

	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	// The library would put a panic's value in its reply.
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("panic: %v\n%s", value, debug.Stack())
		}
	}()
	answer, err = handle(ctx, w.authorizer.callerOf(request.UserInfo), asked.Spec.Parameters)
	if len(answer) > question.MaxAnswerBytes {
		return nil, question.Errorf(question.Invalid, "the answer would have %d KiB, and may have %d; ask for less",
			len(answer)>>10, question.MaxAnswerBytes>>10)
	}
	return answer, err
}

// limitedAs takes a namespace's ServiceAccounts as one user, so that making accounts earns no more questions.
func limitedAs(user string) string {
	if namespace, _, err := serviceaccount.SplitUsername(user); err == nil {
		return serviceaccount.MakeNamespaceGroupName(namespace)
	}
	return user
}

var statusCodes = map[question.Failure]int32{
	question.Forbidden:       http.StatusForbidden,
	question.NotFound:        http.StatusNotFound,
	question.NotServed:       http.StatusNotFound,
	question.Invalid:         http.StatusBadRequest,
	question.TooManyRequests: http.StatusTooManyRequests,
	question.ManagerAway:     http.StatusServiceUnavailable,
	question.HistoryOff:      http.StatusNotImplemented,
	question.HistoryDown:     http.StatusServiceUnavailable,
}

// refuse puts the failure in a cause too, as the API server adds words of its own to the message.
func refuse(failure *question.Error) admission.Response {
	code, known := statusCodes[failure.Failure]
	if !known {
		code = http.StatusInternalServerError
	}
	response := admission.Errored(code, failure)
	response.Result.Details = &metav1.StatusDetails{Causes: []metav1.StatusCause{
		{Type: metav1.CauseType(failure.Failure), Field: question.FailureField, Message: failure.Message},
	}}
	return response
}
