// Package workload reads a Workload's state from its stored form, and makes its status transitions.
// Deciding when to make one is the controllers' job. Start reading at state.go, and then at [Draft].
//
// A Workload goes through these states, each with the function that tests for it:
//
//	Queued ──Reserve──▶ Reserved ──Admit──▶ Admitted ──Evict──▶ Evicted ──Release──▶ Queued
//
// It can be evicted while it is only reserved too, and be Finished in any state. It holds quota from Reserve until
// Release or its end. Evict frees nothing, because the job's pods still run.
//
// What Kueue's API has no field for is kept in conditions and annotations. Each such format is read beside the code
// that writes it: claim.go, sizes.go, flavors.go, correction.go, reason.go, eviction.go and preemptor.go.
// Later releases must go on reading them, so their wording cannot change (site/architecture.md, "Stored formats").
package workload
