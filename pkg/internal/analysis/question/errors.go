package question

import (
	"errors"
	"fmt"
)

// Failure is why a question got no answer.
type Failure string

// The failures.
const (
	// Unauthenticated means that the cluster does not accept the caller's credentials.
	Unauthenticated Failure = "Unauthenticated"
	// Forbidden means that the caller lacks a right, which the message names.
	Forbidden Failure = "Forbidden"
	// NotFound means that there is no such job or queue among those that the caller may see.
	NotFound Failure = "NotFound"
	// Invalid means that the question is malformed, ambiguous or too large.
	Invalid Failure = "Invalid"
	// TooManyRequests means that the caller, or all callers together, ask too often. A second later will do.
	TooManyRequests Failure = "TooManyRequests"
	// ManagerAway means that no manager is running, or that it has yet to read the cluster.
	ManagerAway Failure = "ManagerAway"
	// NotServed means that the cluster has no such API: it runs Kueue, or an earlier release of Allot.
	NotServed Failure = "NotServed"
	// Unreachable means that the API server did not answer.
	Unreachable Failure = "Unreachable"
	// HistoryOff means that the manager keeps no history, and HistoryDown that its database does not answer.
	HistoryOff  Failure = "HistoryOff"
	HistoryDown Failure = "HistoryDown"
	// Internal means a fault of the manager's. Its log has the details, as they might name others' jobs.
	Internal Failure = "Internal"
)

// Error is a failure, with a message for a person.
type Error struct {
	Failure Failure `json:"failure"`
	Message string  `json:"message"`
}

func (e *Error) Error() string { return e.Message }

// Errorf returns an *Error.
func Errorf(failure Failure, format string, args ...any) error {
	return &Error{Failure: failure, Message: fmt.Sprintf(format, args...)}
}

// FailureOf returns the failure of an *Error, and "" for any other error or none.
func FailureOf(err error) Failure {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Failure
	}
	return ""
}
