// Package explain says why a job is not running, and what would start it.
//
// Start at Question.About. It finds the job (find.go), and then explains it by its state: without a Workload
// (unqueued.go), waiting for quota (wait.go), or holding quota (admitted.go). user.go adds how its user stands.
//
// A waiting job is judged in a scene (scene.go). That comes from a rehearsal of the whole snapshot or, in a running
// manager, from a copy of its engine (live.go).
//
// Every suggestion has got the job its quota in a rehearsal (suggest.go, limits.go, trials.go). If the reader may not
// read all that the manager does, a rehearsal would be a guess, so the report only repeats what the manager has stored.
package explain
