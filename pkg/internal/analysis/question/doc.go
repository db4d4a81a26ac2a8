// Package question has the questions that the manager answers, their answers, and the client that asks them.
//
// A question travels as a Question object of allot.dev, which is created as a dry run and filled in by the manager's
// webhook (site/questions.md). So the caller's kubeconfig and RBAC are all that is needed.
//
// The rules:
//
//   - The JSON of every type here is a stable interface. A list without omitempty is never null.
//   - An answer names a job, a user or a namespace only if the caller may list the Workloads of that namespace.
//     Of all others it gives counts and amounts.
//   - Every failure that a person can act on is an *Error.
//
// Start at topic.go for the list of questions, and at Client for how to ask one.
package question
