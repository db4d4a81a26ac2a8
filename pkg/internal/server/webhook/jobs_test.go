package webhook

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"allot.dev/allot/pkg/internal/controller/review"
)

func TestAStepThatCannotDecideRefusesWithTheCodeOfItsCause(t *testing.T) {
	plain := errors.New("no")
	forbidden := &review.Error{Cause: review.Forbidden, Err: plain}
	for err, want := range map[error]int32{
		plain: http.StatusInternalServerError,
		&review.Error{Cause: review.NotReady, Err: plain}:       http.StatusServiceUnavailable,
		fmt.Errorf("its owner: %w", forbidden):                  http.StatusForbidden,
		&review.Error{Cause: review.BadRequest, Err: forbidden}: http.StatusBadRequest,
	} {
		step := func(context.Context, review.Request) (review.Decision, error) { return review.Decision{}, err }
		got := handler(step)(t.Context(), admission.Request{})
		if got.Allowed || got.Result.Code != want || got.Result.Message != err.Error() {
			t.Errorf("%v gave %+v, want the code %d", err, got.Result, want)
		}
	}
}
