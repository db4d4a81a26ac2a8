// Package queues tells the engine about what administrators set up, and reports its status back:
// ClusterQueues, LocalQueues, Cohorts, flavors, checks and namespaces.
//
// The rules:
//
//   - A status is the engine's account, copied. It is written only by the leader, and at most twice a second.
//   - A ClusterQueue that holds quota cannot be deleted, nor can a flavor, check or Topology that is referred to.
//
// Start reading at [Setup], which lists the tasks of each kind.
package queues
