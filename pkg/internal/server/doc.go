// Package server groups what the manager serves, and what it needs in order to. It has no code of its own.
//
//	webhook     admission and conversion, for the API server
//	answers     the webhook that answers people's questions
//	metrics     Kueue's metrics and Allot's, for Prometheus
//	visibility  the aggregated API that lists a queue's waiting Workloads
//	actions     hold, release, requeue and cancel, done with a caller's own rights, for the page and the commands
//	web         the page, for a browser. It runs outside the manager, and has only its visitor's rights
//	certs       the serving certificate, and the API server's trust in it
//	preflight   the checks of the cluster before the manager starts
//
// The rules:
//
//   - These packages speak protocols. What is said about a job or a queue is decided in controller or engine.
//   - Every replica serves, whether it leads or not.
//   - A request runs on its own goroutine, so it reads the loop's state only through loop.Driver's Inspect.
//
// Start reading at pkg/manager, which sets them up.
package server
