// Package trainjob is the jobs.Kind of Kubeflow Trainer's TrainJob. A TrainJob has no pod template: its pods are those
// of the JobSet that Trainer renders from a runtime.
//
// So the package must render the same pods that Trainer does (render.go), from the same copy of the runtime
// (runtime.go). A start cannot edit a template, and puts its placement into an entry of spec.runtimePatches, which must
// be the last (patch.go).
//
// Start reading at job.go.
package trainjob
