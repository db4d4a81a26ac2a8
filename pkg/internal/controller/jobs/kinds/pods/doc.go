// Package pods manages the kinds that have no suspend field: plain pods, groups of them, Deployments, StatefulSets and
// LeaderWorkerSets. Their pods are created behind a scheduling gate, which is lifted on admission. A gate cannot be put
// back, so to stop such a job is to delete its pods.
//
// All of them come down to a group of pods that share a Workload (id.go). They differ in who says what the group should
// be: the pods themselves, or their parent. Each pod of a Deployment is a group of its own.
//
// # Rules
//
//  1. A gate is lifted only while the stored Workload says that the pods may run, and only for as many pods, of such a
//     size, as it was admitted for.
//  2. A pod without the gate is deleted as soon as its admission ends.
//  3. Quota is released only when no such pod holds a node. A write that may be lifting a gate counts as one.
//  4. A pod that has ended keeps its finalizer until its group has counted it.
//
// # One group's life
//
// Start reading at reconcile.go, which is the task of one group (group.go).
//
//  1. The webhook marks a parent's templates, and gates each new pod (hold.go). It checks both (validate*.go), and
//     keeps its marks when a manifest is applied again (reapply.go).
//  2. The task works out the pod sets that the group asks for (podsets.go, size.go), and keeps a Workload for them
//     (workload.go).
//  3. The Workload is admitted, and the gates are lifted (start.go).
//  4. The Workload's task learns from report.go whether the pods are ready, have ended or need replacing.
//  5. If the admission ends, the pods are deleted (stop.go).
//
// # Other files
//
//	controller.go     the tables and tasks
//	dispatch.go       groups that run on a worker cluster, as their manager sees them
//	worker.go         their copies, as the worker sees them
//	kind.go           the four kinds
//	pod.go            questions about one pod
//	parent.go         reading a Deployment, StatefulSet or LeaderWorkerSet
//	parent_table.go   the parents' tables, and the task that starts a parent's groups and sets its status
//	statefulset.go    dividing a StatefulSet's pods among several Workloads
package pods
