// Package state knows the configuration, and who holds what: the queues and cohorts, the trees that they form, and the
// admissions and claims that are charged to them.
//
// Invariant: each ledger of a tree is the sum of its holders, each counted as its State says. An edit never adjusts a
// total. It marks the tree stale, and Refresh builds that anew and charges its holders again, so no edit can leave a
// total wrong.
//
// Start with holder.go. forest.go builds the trees, and victims.go keeps holders in the order in which they give way.
package state
