// Package answers is the webhook that fills in Questions (site/questions.md).
//
// It finds the handler of a question's topic, tells it who asks, and keeps all askers within the limits.
//
// The rules:
//
//   - A review is believed only if it comes from the API server (key.go).
//   - A handler learns what the caller may see from its Caller, and from nowhere else.
//   - Only a *question.Error reaches the caller. Any other error is logged, as its text might name others' jobs.
//   - Nothing here shares a rate limit with the manager's writes.
//
// Start at Handle, by which a topic is added.
package answers
