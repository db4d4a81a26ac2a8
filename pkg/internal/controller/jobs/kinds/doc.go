// Package kinds has no code. Each package below it tells the life cycle in controller/jobs how to hold, count, start
// and stop some kinds of job.
//
//	described    any custom resource that a JobKind describes: JobSet, RayCluster, RayJob, Kubeflow's training jobs,
//	             and the kinds that administrators add
//	batch        Kubernetes' Job
//	rayservice   RayService: a description, with code for its upgrades
//	trainjob     TrainJob, whose pods come from a runtime
//	pods         pods, Deployments, StatefulSets and LeaderWorkerSets
//
// All but the last implement jobs.Kind, and only read objects and return edited copies. The kinds in pods have no
// suspend field, so that package has a life cycle of its own, built on scheduling gates. Start reading at batch, the
// shortest.
//
// # Adding a built-in kind
//
// Add a line to the list in object/framework and a file to described/builtin, and run "make generate". Write a package
// here only for a kind that no description can express. Enter it in coded, in controller/jobkinds, and hold it to the
// contract with simtest/jobtest.
package kinds
