// Package quota holds exact amounts, and the arithmetic of a cohort tree that shares them.
// site/borrowing.md states its rules for users. It knows nothing of workloads.
//
// Quota is kept for each [Pair] of a flavor and a resource. A [Tree] numbers its pairs, and calls the numbers columns,
// so that the state of a queue or cohort is a dense vector. For one node and one column (tree.go, ledger.go):
//
//	quota    = nominalQuota + what the children lend, which is the sum of their quota − unlent
//	unlent   = quota − lendingLimit, or 0 if that is unset or larger
//	used     = what a queue's workloads hold; for a cohort, the sum of what its children use above their unlent
//	free     = the rest of unlent + the parent's free, but at most quota + borrowingLimit − used
//	capacity = unlent + the parent's capacity, but at most quota + borrowingLimit
//
// At the root, free is quota − used, and capacity is quota. A node borrows while used is above quota.
//
// Usage is counted in three ledgers at once, and a trial is taken back through an undo log, so that no question
// needs a snapshot. Start reading at [Ledger]. share.go has the shares that fair sharing compares.
package quota
