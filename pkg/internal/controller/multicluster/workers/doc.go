// Package workers is the worker clusters as the tasks on the manager's loop see them.
//
// A [Set] has a [Worker] for each cluster that it was told to connect to. A Worker has tables of the copies that this
// manager has made there, and of the cluster's queues. The package writes nothing and decides nothing.
//
// It keeps these rules:
//
//   - A worker is connected only while its table of Workloads is current. Any other table may be missing, and the
//     worker then lacks just that kind.
//   - A worker that is not connected keeps what it last showed, and nothing is written to it.
//   - A worker that is removed keeps its link until the copies on it have been deleted, or the link fails.
//
// Start reading at set.go.
package workers
