// Package overview says who has what: each queue's quota, use and backlog, in the tree of cohorts.
//
// Start at Of. The figures come from a rehearsal or, if the snapshot is incomplete, from the queues' stored status.
package overview
