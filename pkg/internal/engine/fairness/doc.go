// Package fairness is the policy of admission fair sharing: of a ClusterQueue's LocalQueues, the one that has used the
// least goes first, whatever the priorities.
//
// A LocalQueue's usage is its history, in which the past fades with a half-life, plus a penalty for each reservation
// that is not yet admitted. The history is stored in its status. Penalties are derived from the reservations, not kept
// in a table, so none can outlive its workload.
//
// usage.go has the arithmetic, and fairness.go says when it is done. Fair sharing between ClusterQueues is another
// thing: see engine/tournament.go and package preempt.
package fairness
