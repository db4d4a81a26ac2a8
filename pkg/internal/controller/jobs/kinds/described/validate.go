package described

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	"allot.dev/allot/pkg/internal/controller/jobs"
)

// Validate returns why the job cannot be counted, and then the refusals of the embedded kind, of each pod set and of
// the job's own kind.
func (j *job) Validate() field.ErrorList {
	if j.isTrue(j.spec.Exempt) {
		return nil
	}
	errs := slices.Clone(j.podSets().errs)
	// An expression that fails on a job that cannot be counted would only repeat the cause.
	countable := len(errs) == 0
	check := func(k *Kind, refusal *allot.Refusal, variables scope, at location) {
		refused, err := evaluate(k, refusal.When, variables, false)
		if refused {
			errs = append(errs, field.Forbidden(at.field(), refusal.Message))
		} else if err != nil && countable {
			errs = append(errs, unreadable(at.field(), "whether this is allowed", err))
		}
	}

	if embedded := j.embeddedView(); embedded != nil {
		for _, refusal := range embedded.spec.Refusals {
			// Only the spec is embedded. A rule for the name, say, is for objects of that kind alone.
			if strings.HasPrefix(string(refusal.Field), "spec.") {
				check(embedded.Kind, &refusal, embedded.scope, embedded.locate(refusal.Field))
			}
		}
	}
	for _, p := range j.podSets().podSets {
		for _, refusal := range p.source.Refusals {
			check(p.view.Kind, &refusal, p.scope, p.locate(refusal.Field))
		}
	}
	for _, refusal := range j.spec.Refusals {
		check(j.Kind, &refusal, j.scope, j.locate(refusal.Field))
	}
	return errs
}

// ValidateUpdate adds nothing: an edit that the admission does not cover has the job queued again.
func (*job) ValidateUpdate(jobs.Job) field.ErrorList { return nil }

// unreadable is the error of an expression that failed on a job.
func unreadable(path *field.Path, what string, err error) *field.Error {
	return field.Invalid(path, field.OmitValueType{}, fmt.Sprintf("cannot work out %s: %v", what, err))
}
