// Package simtest groups the fault simulation and what tests share. It has no code of its own.
//
//	clusters scenes with a manager and its workers, among them each fault that MultiKueue is known for
//	faults   the manager's own loop, engine and tasks, in a simulated cluster where everything fails
//	jobtest  the checks that every kind of job must pass
//	scale    what dispatch costs with a hundred workers, each on a server in memory
//
// The rules:
//
//   - Only tests import these packages.
//   - The simulation has one goroutine a seed and a virtual clock, so a seed always plays the same way.
//   - It judges by what is stored in its API server, never by what the manager believes.
//
// Start reading at faults/story_test.go. The page site/faults.md says what is simulated and checked.
package simtest
