// Package history has the records of ended jobs, the hours by user, and the questions that are put to them.
// The packages below it carry a record from the manager to the database, and an answer back:
//
//	Workload ──recorder──▶ outbox ──service──▶ database
//	           (manager)   (ConfigMaps)  (history server)
//
// The rules:
//
//   - The manager never talks to the database, so nothing that the database does can delay it.
//   - A Workload keeps its finalizer until its record is in the outbox, and a batch stays in the outbox until the
//     database has it. Each step may be repeated, and a repeat changes nothing. So a job is recorded exactly once.
//   - Hours by user are the growth of the UsageRecords, divided among users. So the two always add up.
//   - What is known to be missing is a Gap, which every answer about that time has.
//
// Start reading at job.go, and then at recorder.
package history
