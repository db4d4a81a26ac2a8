// Package store is the manager's picture of the cluster.
//
// A [Table] has the objects of one kind, and a [Cluster] has the tables that the controllers share. Every read through
// a table or an [Index] is noted by the [Tracker], which wakes the reader when that part changes. So nobody keeps a
// list of triggers by hand, and none can be forgotten. Start reading at [Table.Get] and [Signals.Await].
//
// It keeps these rules:
//
//   - One goroutine owns a store. The few methods that others may call say so.
//   - Objects in it are shared, and never changed.
//   - An object never goes back to an older version, although the watch lags behind the replies to our own writes.
//   - Readers are woken in a fixed order, so that the same history always gives the same run.
//
// Two things keep it small. An object loses the fields that nobody reads as it arrives (strip.go), and jobs and
// Workloads that are not in use are kept compressed (slot.go, packer.go).
package store
