// Package topology tells the engine about nodes, and sends each placed job's pods to the domains that it was given.
//
// The engine decides how many pods go to each domain. This package decides which, by the rank that the job's
// operator gave each pod (ranks.go), and tells controller/workloads which nodes a job has lost or left (placement.go).
//
// The rules:
//
//   - Nodes, and the pods on them, are read only while some flavor has a topology.
//   - A pod's room is counted once: in its Workload's placement if it has one, and otherwise on its node.
//   - A domain is sent no more pods than its placement says, counting those whose write is in flight.
//
// Start reading at topology.go for nodes, and at ungate.go for pods.
package topology
