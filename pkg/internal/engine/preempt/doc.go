// Package preempt chooses the victims for a workload that does not fit. It evicts nobody: the engine does that.
//
// A search has four steps. Start reading at [Searcher.FindRoom].
//
//  1. The caller names the contested columns, which are the flavors and resources that the preemptor lacks.
//  2. A candidate is an admission or a claim that holds some of those, and that the policy of the preemptor's
//     ClusterQueue allows it to displace (candidates.go). The victim's own policy has no say.
//  3. Candidates are taken out of the ledger one by one until the preemptor fits. Without fair sharing, borrowers go
//     before the preemptor's own queue (classic.go). With it, the queue with the highest share goes first (fair.go).
//     Within a queue the order is [state.Cheaper]: the lowest priority, then the most recently admitted.
//  4. Those that the preemptor turns out not to need are put back (search.go).
//
// The search keeps these rules, which site/preemption.md states for users:
//
//   - Nobody is a victim unless the preemptor then fits, and no victim could be spared.
//   - A queue within its quota is never another queue's victim.
//   - Quota that is already on its way back counts first. The search works on the Planned ledger, in which all that
//     is stopping has already gone, and a claim stands for its claimant.
//   - Every call leaves the ledgers as it found them.
//
// cursor.go and walk.go decide nothing. They produce the candidates in order, and only as many as are asked for.
package preempt
