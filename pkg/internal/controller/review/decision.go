package review

import (
	"fmt"
	"strings"

	patching "github.com/evanphx/json-patch/v5"
	"gomodules.xyz/jsonpatch/v2"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// maxErrorsShown bounds the text of a Refusal: one slip in a generated object can repeat thousands of times.
const maxErrorsShown = 10

// Decision is the answer to a Request. The zero value allows it unchanged.
type Decision struct {
	// Refusal is empty if the request is allowed.
	Refusal Refusal
	// Patch is to be applied to the request's object.
	Patch    []jsonpatch.Operation
	Warnings []string
}

// Refusal lists the fields for which an object is refused.
type Refusal field.ErrorList

func (r Refusal) Error() string {
	var lines []string
	for _, err := range r[:min(len(r), maxErrorsShown)] {
		lines = append(lines, err.Error())
	}
	if hidden := len(r) - len(lines); hidden > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", hidden))
	}
	return strings.Join(lines, "\n")
}

// Cause is why a Step could not decide.
type Cause uint8

const (
	// BadRequest is an object that cannot be decoded, or a job whose namespace and owners cannot be established.
	BadRequest Cause = iota + 1
	// NotReady is a kind that the manager has yet to read. The same request will pass later.
	NotReady
	// Forbidden is an author who names an owner without being its controller.
	Forbidden
)

// Error is an error with its Cause. Its text is that of Err.
type Error struct {
	Cause Cause
	Err   error
}

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

func badRequest(err error) error { return &Error{Cause: BadRequest, Err: err} }

// refuse refuses the request if there are any errors, and otherwise allows it.
func refuse(errs field.ErrorList) Decision { return Decision{Refusal: Refusal(errs)} }

// and returns the decision with more errors, if there are any.
func (d Decision) and(errs field.ErrorList) Decision {
	d.Refusal = append(d.Refusal, errs...)
	return d
}

func forbid(path *field.Path, why string) Decision {
	return refuse(field.ErrorList{field.Forbidden(path, why)})
}

// patchTo allows the request, with the patch that turns the JSON before into the object after.
func patchTo[T any](before []byte, after T) (Decision, error) {
	encoded, err := json.Marshal(after)
	if err != nil {
		return Decision{}, err
	}
	patch, err := jsonpatch.CreatePatch(before, encoded)
	return Decision{Patch: patch}, err
}

// Apply returns the JSON of an object after the patch of a Decision.
func Apply(patch []jsonpatch.Operation, object []byte) ([]byte, error) {
	operations, err := json.Marshal(patch)
	if err != nil {
		return nil, err
	}
	decoded, err := patching.DecodePatch(operations)
	if err != nil {
		return nil, err
	}
	options := &patching.ApplyOptions{EnsurePathExistsOnAdd: true, AllowMissingPathOnRemove: true}
	return decoded.ApplyWithOptions(object, options)
}
