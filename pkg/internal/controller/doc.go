// Package controller puts the controllers of the packages below it on one loop. They stand between the stored
// objects and the engine: each tells the engine what is stored, and stores what the engine decides.
//
//	queues        ClusterQueues, LocalQueues, Cohorts, flavors, checks and namespaces
//	review        what the webhooks answer about a job: whether it is held, and whether it is valid
//	jobs          a job's life cycle: make its Workload, start it, stop it. Below it, what differs by kind
//	jobkinds      which kinds of job the cluster has
//	workloads     a Workload's life cycle: admission, preemption, eviction and release
//	topology      nodes, and the domain of each placed pod
//	podgate       the lifting of scheduling gates
//	provisioning  the admission check that asks an autoscaler for nodes
//	multicluster  sending jobs to worker clusters
//	policies      QueuePolicies, and the writing of usage records
//	usage         the arithmetic of resource-hours
//
// The rules:
//
//   - A controller holds no copy of a scheduling rule. Who gets quota, and who loses it, is the engine's to say.
//   - A controller is a set of tasks. A run starts from the store and asks for every write that is still needed,
//     so nothing in memory need survive a restart. It runs again when anything that it read changes.
//   - All tasks run on the loop's one goroutine, and need no lock. Only review runs elsewhere, and has no state.
//   - A job and its Workload have separate tasks. The job's acts only on the stored Workload, never on a decision.
//
// Start reading at [New], and then at the package workloads, which shows how a preemption proceeds.
package controller
