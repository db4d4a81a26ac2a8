package manager

import (
	"errors"
	"regexp"
	"slices"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/klog/v2"
)

// bodyLevel is the verbosity from which client-go logs whole requests and replies.
const bodyLevel = 8

// quotedObject matches an object, or a difference between two, within a message.
var quotedObject = regexp.MustCompile(`(?s)\n@@ .*|\{.*\}|\{.*`)

// withoutObjects keeps objects out of a log, since a pod's environment may hold secrets. Both
// client-go and the API server quote them in errors: a refused edit of a Job gives its whole template.
type withoutObjects struct{ logr.LogSink }

// Init does nothing, as the wrapped sink is in use already.
func (withoutObjects) Init(logr.RuntimeInfo) {}

func (w withoutObjects) Enabled(level int) bool { return level < bodyLevel && w.LogSink.Enabled(level) }

func (w withoutObjects) Info(level int, message string, values ...any) {
	w.LogSink.Info(level, elide(message), elideValues(values)...)
}

func (w withoutObjects) Error(err error, message string, values ...any) {
	if err != nil {
		err = errors.New(elide(err.Error()))
	}
	w.LogSink.Error(err, elide(message), elideValues(values)...)
}

func (w withoutObjects) WithName(name string) logr.LogSink {
	return withoutObjects{w.LogSink.WithName(name)}
}

func (w withoutObjects) WithValues(values ...any) logr.LogSink {
	return withoutObjects{w.LogSink.WithValues(elideValues(values)...)}
}

func elide(text string) string { return quotedObject.ReplaceAllLiteralString(text, "{...}") }

func elideValues(pairs []any) []any {
	pairs = slices.Clone(pairs)
	for i := 1; i < len(pairs); i += 2 {
		switch value := pairs[i].(type) {
		case string:
			// A stack shows arguments in braces, but only as addresses.
			if key := pairs[i-1]; key != "stack" && key != "stacktrace" {
				pairs[i] = elide(value)
			}
		case error:
			pairs[i] = elide(value.Error())
		case klog.KMetadata:
			pairs[i] = klog.KObj(value).String()
		case watch.Event:
			pairs[i] = value.Type
		}
	}
	return pairs
}
