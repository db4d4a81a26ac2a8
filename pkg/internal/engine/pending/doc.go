// Package pending keeps the waiting workloads of a ClusterQueue in order.
//
// Workloads of one shape and priority form a Class. If its first does not fit, none does, so however many of them are
// blocked, finding that out costs one check. A Line is the classes, in the order of their first members. A class that
// has failed can be parked: the line then passes over it until it is woken.
//
// Where a policy tells users apart, each class has a Group for each user, to which the policy gives a Standing.
//
// Invariant: once a line is sorted, its Head is the best-ranked workload that is neither parked nor held.
//
// Start with rank.go, then line.go.
package pending
