// Package jobs is the life cycle that all kinds of job share: a job is held, gets a Workload, starts when that is
// admitted, and stops when the admission ends. What differs by kind is behind the interfaces [Kind] and [Job], which
// the packages under kinds implement. To hold a job is to tell its operator to make no pods, most often by a suspend
// field.
//
// # Two tasks
//
// Each job has a task on the loop, which is in this package, and each Workload has one, which is in
// controller/workloads. The job's task writes the job and the Workload's spec. The Workload's task talks to the engine
// and writes the Workload's status. Both work from the stored objects, and run again when anything that they read
// changes. So every step below is one write, and a manager that restarts carries on from wherever it was.
//
// # Rules
//
//  1. A job runs only while its stored Workload says that it may.
//  2. Quota is released only after the Workload has said "stop" and the job's pods have gone. A write that is still in
//     flight counts as if it had landed.
//  3. A stop takes out of the job all that the start put in, so that the next admission may be to another flavor.
//  4. A job's children run on its admission, and never beyond it.
//  5. A job that is sent to a worker cluster makes no pods in this one.
//
// # One job's life
//
// Start reading at reconcile.go, which chooses the next step each time that the job's task runs.
//
//  1. A user creates the job. The webhook asks whether Allot manages it (scope.go), checks it (validate.go) and
//     holds it.
//  2. The job's task finds that it has no Workload (workload_lookup.go), and creates one (workload.go) from its pod
//     sets (podsets.go, topology.go) and priority (priority.go). Or it adopts one that the job names (prebuilt.go).
//  3. The job waits. Its annotation says why (status.go). If it is edited (workload_match.go), the Workload is updated
//     or replaced (workload_update.go).
//  4. The Workload is admitted. The task puts the flavors' node selectors and tolerations into the job's templates
//     (inject.go, template.go), and ends the hold (start.go).
//  5. The job runs. The Workload's task asks for a [Report] (report.go) to learn whether its pods are ready (ready.go)
//     and whether it has ended.
//  6. If the Workload is evicted, the task holds the job again and restores its templates (stop.go). Once the Report
//     says that it has stopped, the Workload gives up its quota and waits as in step 3.
//  7. The job ends or is deleted, and its Workload finishes. Pods that outlive it keep the quota, and are deleted if
//     another job needs that (leftovers.go).
//
// # Other files
//
//	child*.go           jobs that a managed job owns, such as a RayJob's RayCluster
//	elastic.go          jobs that change their size while they run
//	upgrade.go          jobs that start a new child beside the old one, as a RayService does
//	edit.go             what a user's edit does to a job that has been started
//	field_owners.go     keeping server-side apply free of conflicts with our writes
//	dispatch*.go        jobs that run on a worker cluster, as their manager sees them
//	copy.go             the metadata and the status of their copies
//	worker.go           those copies, as the worker sees them
//	unmanaged.go        jobs that are not, or no longer, managed
//	peers.go            the Service by which the pods of a batch Job find each other
//	serving.go          telling the jobs that run until they are deleted
//	metadata.go         reading and setting labels and annotations
//	kind.go             what a kind must implement
//	registry*.go        the kinds that are in force, and their tables
//	directory.go        the same kinds, for the webhooks, which run outside the loop
//	external.go         kinds whose Workloads another controller makes
//	fetch.go            objects that a job needs, and that cannot be watched
package jobs
