// Package multicluster runs on worker clusters the jobs that have quota on this one, the manager. It answers the
// admission check that Kueue calls MultiKueue. The choices are engine/dispatch's, and what differs by kind of job is
// behind jobs.Dispatchable. Below it, workers is the clusters as tasks see them, connect keeps their links, and health
// reports on them.
//
// # Two tasks
//
// The Workload's own task, in controller/workloads, calls a [Dispatcher]. That part, an update, writes only to the
// manager: the Workload's status, and the job's mirrored status. A second task, a copier, writes only to the workers.
// It goes by the stored Workload, so a cluster has a copy only once its nomination is stored.
//
// # One job's way
//
//  1. The write that reserves its quota also nominates clusters (nominate.go, from clusters.go and room.go).
//  2. The copier gives each of them a copy of the Workload (copier.go, copy.go).
//  3. The first to admit its copy is chosen (start.go), and the copier creates the job there.
//  4. One write sets the check Ready, names the cluster and admits the Workload. The other copies are deleted.
//  5. The job's status is mirrored (observe.go). If the worker evicts it, or is lost, the check asks for a retry
//     (running.go).
//  6. After an eviction, the copier has the worker stop the job, and then deletes it (remove.go). Only then is the
//     quota released.
//
// # Rules
//
//   - Only a table that is current says that something is absent. A worker that is out of reach says nothing.
//   - A copy is for one reservation, and never counts for a later one.
//   - Only objects with this manager's origin label are read, changed or deleted on a worker.
//   - An at-most-once job is created only on a cluster whose name is stored, and that name stays until the cluster has
//     confirmed that the job is gone.
//   - Every clock that ends or moves a job is a stored time.
//   - A job that runs reads only its own worker, and a job that waits is not woken by each change of a worker's room.
package multicluster
