package answers

import (
	"bytes"
	"context"
	"encoding/json"

	"allot.dev/allot/pkg/internal/analysis/live"
	"allot.dev/allot/pkg/internal/analysis/question"
)

// Caller is whoever has asked a question, and tells what they may see.
type Caller = live.Caller

// Topics has the handler of each topic. The zero value has none. All are added before the manager starts.
type Topics struct {
	// History says that the manager keeps one, for question.Self.
	History bool

	handlers map[string]handler
}

type handler func(ctx context.Context, caller Caller, parameters json.RawMessage) (json.RawMessage, error)

// Handle has a function answer a topic. Many goroutines call it at once, with a context that has a deadline.
func Handle[P, A any](t *Topics, topic question.Topic[P, A], answer func(context.Context, Caller, P) (*A, error)) {
	if t.handlers == nil {
		t.handlers = map[string]handler{}
	}
	t.handlers[topic.Name] = func(ctx context.Context, caller Caller, raw json.RawMessage) (json.RawMessage, error) {
		var parameters P
		if len(raw) > 0 {
			decoder := json.NewDecoder(bytes.NewReader(raw))
			decoder.DisallowUnknownFields()
			if err := decoder.Decode(&parameters); err != nil {
				return nil, question.Errorf(question.Invalid, "the parameters do not suit topic %s: %v",
					topic.Name, err)
			}
		}
		result, err := answer(ctx, caller, parameters)
		if err != nil {
			return nil, err
		}
		return json.Marshal(result)
	}
}
