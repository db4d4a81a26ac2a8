// Package batch is the jobs.Kind of the batch/v1 Job, which has one pod set and is held by spec.suspend.
//
// The API server lets a Job's template change only while the Job is suspended and has no start time, so a stop takes
// three writes. The labels that the API server generates in the template stay out of the Workload, and survive every
// start and stop.
//
// Start reading at job.go. progress.go counts the pods that a Job still needs, and reapply.go keeps what a manifest
// lacks when it is applied again. dispatch.go makes a Job's copy for a worker cluster, and mirrors its status.
package batch
