// Package flavor chooses the flavors, and the number of pods, with which a workload runs.
//
// The work has two halves, so that the first is done once for all waiting workloads of one shape.
//
// A [Demand] is the half that does not depend on usage. It has a choice for each pod set and each resource group that
// the pod set draws on. A choice's options are the flavors that suit the pods (eligible.go, narrow.go), and the others
// are listed with the reason (exclusion.go). A Demand also knows whether the workload could fit in an empty queue.
//
// An [Assigner] is the half that does. It evaluates each option against the ledgers (evaluate.go), takes one for each
// choice (assign.go), and tries other combinations if that fails (backtrack.go). In a flavor with a topology it also
// finds the pods a place (placement.go). The result is a [Plan]. Start reading at [Assigner.Assign].
//
// It keeps these rules, which site/quota.md states for users under "Flavors":
//
//   - All the resources of one resource group come from one flavor, so a pod set is never split.
//   - Flavors are tried in the queue's order, and its flavorFungibility says at which one the scan stops.
//   - A workload gets fewer pods only if all of them neither fit nor have victims.
//   - Every call leaves the ledgers and the nodes as it found them.
//
// The package asks a [Finder] for victims, and knows nothing of how they are chosen.
package flavor
