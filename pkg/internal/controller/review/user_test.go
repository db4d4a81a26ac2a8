package review_test

import (
	"context"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/controller/review"
)

// noQuestions fails the test if it is asked about a right.
type noQuestions struct{ *testing.T }

func (n noQuestions) Controls(_ context.Context, kind schema.GroupKind) (bool, error) {
	n.Errorf("asked whether the author controls %s", kind)
	return false, nil
}

func (n noQuestions) MayUse(_ context.Context, resource, _ string) (bool, error) {
	n.Errorf("asked whether the author may use %s", resource)
	return false, nil
}

func TestAnOrdinarySubmissionGetsItsUserWithoutAnAPICall(t *testing.T) {
	for author, user := range map[string]string{
		"someone":                      "someone",
		"system:serviceaccount:ci:bot": "system:serviceaccounts:team",
	} {
		g := NewWithT(t)
		// With no readers, any read would panic.
		steps := (&review.Reviewer{Kinds: &jobs.Directory{}, Authorizer: noQuestions{t}}).Users()
		request := review.Request{
			Kind: schema.GroupKind{Group: "batch", Kind: "Job"}, Namespace: "team", Author: author,
			Object: []byte(`{"metadata": {"labels": {"kueue.x-k8s.io/queue-name": "main"}}}`),
		}
		decision, err := steps.Hold(t.Context(), request)
		g.Expect(err).NotTo(HaveOccurred())
		request.Object, err = review.Apply(decision.Patch, request.Object)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(string(request.Object)).To(ContainSubstring(`"allot.dev/user":%q`, user))

		// The API server calls the first step again if another webhook has changed the job.
		g.Expect(steps.Hold(t.Context(), request)).To(BeZero())
		g.Expect(steps.Validate(t.Context(), request)).To(BeZero())
	}
}
