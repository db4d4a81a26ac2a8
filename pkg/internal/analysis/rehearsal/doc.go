// Package rehearsal runs the manager on a snapshot, with an API server in memory. So a prediction is decided by the
// same controllers and the same engine as the real thing.
//
// Start at Load and Settle. Submit comes before them, and makes Workloads for the jobs that have none. sandbox.go has
// the manager and its API server, and answers.go reads the outcome. A rehearsal never changes its snapshot.
package rehearsal
