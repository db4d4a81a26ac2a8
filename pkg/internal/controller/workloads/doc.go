// Package workloads takes each Workload through its life: it tells the engine what is stored,
// and stores what the engine, the job and the clock decide.
//
// Each Workload has a task. One run of it is an update, which starts from the stored Workload, gathers all changes of
// status into one write, and ends by telling the engine. Start reading at update.go.
//
//	waiting.go ──admission.go──▶ reserved.go ──end.go──▶ finished
//	    ▲                            │
//	    └─────────evict.go───────────┘
//
// The rules:
//
//   - Quota is charged as soon as an admission is decided, and released only once the release is stored (engine.go).
//   - Quota is released only when the job's pods no longer hold nodes (stopped.go).
//   - A job on a worker cluster has its pods there, and a [Dispatcher] says when they have gone (dispatch.go).
//   - What pods take beyond their admission is charged too (excess.go).
//   - A user's hold or requeue is an annotation of the job, and undoes no stop or limit (hold.go).
//   - While a history is kept, a Workload stays until its record is safe, but its quota does not (history.go).
//   - Nothing in memory need survive a restart: a decision that was never stored is made again (record.go).
//
// # How a preemption proceeds
//
// In one step the engine decides a claim for the preemptor and an eviction for each victim. Each goes into its
// Workload's record, and wakes that Workload's task. From there, each step waits until the one before is stored:
//
//  1. The claim is stored on the preemptor, by storeClaim in preemption.go. It keeps the quota from everyone else.
//  2. Each victim's eviction is stored, by storePreemption in preemption.go. The victim still holds its quota.
//  3. The job is stopped. That is the work of its own task, in controller/jobs, which sees the eviction.
//  4. The quota is released once the pods have gone, by releaseIfStopped in evict.go. The victim waits again.
//  5. The engine hears of the stored release, by applyToEngine in engine.go, and admits the claimant.
//     One write then stores the admission and ends the claim, by storeAdmission in admission.go.
//
// If the API server refuses the claim or the admission, refused_admission.go takes over.
package workloads
