package options

import "allot.dev/allot/pkg/internal/analysis/question"

// ManagerUnavailable reports whether a question has failed in a way that reading stored objects may not:
// the cluster runs Kueue, the manager is away or does not know the job's kind, or the caller has other roles than the
// shipped ones.
func ManagerUnavailable(err error) bool {
	switch question.FailureOf(err) {
	case question.NotServed, question.ManagerAway, question.Forbidden, question.NotFound:
		return true
	}
	return false
}
