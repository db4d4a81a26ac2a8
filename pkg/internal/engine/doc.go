// Package engine decides who starts and who is evicted. It is a deterministic state machine: it has no API client,
// clock, goroutine, lock or logger, so the manager, the commands and the simulator all run the same one.
//
// Apply takes in an object, and marks the cohort trees that it concerns. Step then plays rounds in each marked tree:
// every queue puts forward its head, the heads are planned against the same state, put in order, and carried out. A
// tree is at rest when a round changes nothing, and only then are its waiting workloads told why they wait.
//
// # Reading order
//
//	engine.go      Apply and Step.
//	round.go       One round.
//	order.go       The order of its heads. tournament.go is that under fair sharing.
//	decide.go      What carrying out a plan means: to admit, or to claim quota and evict.
//	claimants.go   How a preemptor starts once its victims have gone.
//	policies.go    The list of policies, and the points at which each meets the round.
//	explain.go     The same decision code, run for one workload.
//	fastpath.go    Short cuts that change no decision. The round marks each call of one, so read past those at first.
//
// # How a preemption proceeds
//
//  1. A head does not fit, and its plan names victims (package preempt).
//  2. The round decides a claim for it, which keeps the quota, and an eviction for each victim (scheduler.preempt).
//     The victims are now Stopping: they still hold their quota, but plans count them as gone.
//  3. The manager stores the claim, then the evictions, and stops the jobs (controller/workloads). As each victim's
//     release is stored, an event frees its quota and wakes the tree.
//  4. Before any round, the claims are served. Once its quota is free, the claimant is admitted (scheduler.start).
//
// # The parts
//
// Each owns its state, and imports only those above it.
//
//	quota, model      Exact amounts and the cohort tree's arithmetic; the values that go in and come out.
//	pending, topology The order in which workloads wait; the room on nodes.
//	state             The configuration, and who holds what.
//	flavor, preempt   The choice of flavors; the choice of victims.
//	looprule          The record that keeps preemptions from going round in circles.
//	queues            All workloads and queues, and which trees have work to do.
//	plan              How one workload could run.
//	policy            The points at which a policy meets the round.
//	reason            Why a workload waits, in words.
//	ageing, backfill, budget, fairness, minruntime, preemptiongate, users, timeslice
//	                  The policies.
//	dispatch          Which worker cluster a job goes to, once it has quota here. The round does not call it.
//	status, forecast  Questions about the present, and about the future.
//
// site/glossary.md defines the words.
package engine
