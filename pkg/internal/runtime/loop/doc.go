// Package loop is the manager's single writer.
//
// One [Loop] owns the engine, the store and the pipeline of writes, and runs every controller's [Task] in turn. So no
// task needs a lock, or can act on a state that another has already changed. Start reading at [Loop.Advance], and then
// at [Turn], which is all that a task can do.
//
// It keeps these rules:
//
//   - Nothing runs until every table has been listed, and a new leader lists them all afresh.
//   - Every woken task runs before the engine steps, so no decision is made before each stored reservation is charged.
//   - Every woken task runs again before anything is sent, so no write rests on an outdated state.
//   - A task that panics harms no other, unless it has left the engine half changed. Then the process exits.
//   - Another cluster, a [Remote], has its own tables and its own pipeline. The loop never waits for its lists, and
//     writes to none of its tables that is not current.
//
// A Loop has no goroutine and no clock. [Driver] gives it a server and the time (driver.go, timekeeping.go, clock.go).
package loop
