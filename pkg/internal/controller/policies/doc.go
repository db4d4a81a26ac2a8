// Package policies keeps the usage records, and tells the engine of QueuePolicies and of what their budgets have used.
// The arithmetic is in controller/usage. Here are the tasks that read and write.
//
// The rules:
//
//   - Every replica counts, and only the leader writes. So a failover loses nothing.
//   - Figures that move all the time are written seldom: a record once in recordInterval, a status by worthWriting.
//   - The clock alone never deletes a record.
//
// Start reading at policies.go for a QueuePolicy, and at meter.go for the records.
package policies
