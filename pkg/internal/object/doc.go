// Package object is the edge between API objects and the engine's values. Its packages are functions of the objects
// that they are given. None has an API client, so the manager and the command line share them all.
//
// Start with the two that every controller uses:
//
//   - workload reads a Workload's state, makes its status transitions, and owns the formats that Allot stores in it.
//   - translate turns queues, Workloads and pods into the engine's values, and admissions back.
//
// The others each do one thing:
//
//   - config reads the manager's Configuration file and resolves it into plain options.
//   - framework lists the built-in kinds of job.
//   - kubeconfig turns what describes a worker cluster into the settings of a client, or refuses it.
//   - workerrole says what a manager may do on a worker cluster.
//   - validate has the rules for Kueue's kinds that their schemas cannot express.
//   - convert moves those kinds between v1beta1 and v1beta2.
//   - ownership keeps what Allot sets in a job out of its managedFields.
//   - quantity reads quantities that no API server has checked.
//   - spelling helps to word messages.
//
// A stored object may be anything that its schema allows, since it may have been written while the webhook was away.
// So nothing here trusts one, and one bad object must never fail the others.
package object
