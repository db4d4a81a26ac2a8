// Package actions holds, releases, requeues and cancels jobs, for the commands and for the page. It has no rights of
// its own: every request is made as the caller, for whom allot-batch-user-role in one namespace is enough.
//
// The rules:
//
//   - It writes jobs, never Workloads. A hold and a requeue are annotations that the manager honours, so they cannot
//     undo an administrator's stop or a time limit.
//   - [Client.Find] returns only the caller's own jobs, unless it is asked for others.
//   - Each write names the job's UID, so it never reaches a later job of the same name.
//   - It needs to know nothing of a job's kind, which it can learn from the job's Workload.
//
// Start reading at find.go, and then act.go.
package actions
