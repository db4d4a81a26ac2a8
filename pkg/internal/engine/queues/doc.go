// Package queues is the engine's picture of the cluster: every workload, the LocalQueue that it was submitted to, the
// ClusterQueue in whose line it waits or whose quota it holds, and the cohort tree of that queue.
//
// It takes in events and decides nothing. The round reads it and, once it has decided, changes it through Admit,
// AddClaim and EndClaim.
//
// It keeps three invariants:
//
//   - A workload either holds an admission or waits. One that waits is in its ClusterQueue's line, unless it is paused,
//     has a claim, or its LocalQueue leads nowhere.
//   - Every admission and claim is charged once, to the ledgers of package state and to the totals that statuses show.
//   - After any change that could let a waiting workload start, its tree is on the Agenda. So a step need look at no
//     other tree, and nothing is ever retried on a timer.
//
// Start with set.go, then workload.go. agenda.go and tree.go say who is tried again, and when.
package queues
