// Package podgate is the only code that removes Allot's scheduling gates from pods.
//
// A gate keeps a pod from the cluster's scheduler, and cannot be put back. Allot has three:
//
//	workload.AdmissionGate  on a pod that is queued itself    chosen in controller/jobs/kinds/pods
//	workload.ElasticGate    on each pod of an elastic job     chosen in controller/jobs
//	workload.TopologyGate   on a pod that needs a domain      chosen in controller/topology
//
// Those packages choose which pods an admission has room for. This one keeps the rules that hold for all three:
//
//  1. A gate is lifted only while the stored Workload may run and no write to it is in flight ([Gate.MayLift]).
//  2. A pod whose gate is being lifted already takes its room, since the write may have landed ([Lifting]).
//  3. Whatever else the pod needs to run lands in the same write as the lifting ([Gate.Lift]).
//  4. A write that got no answer is not repeated once its admission has ended ([Starter]).
//
// Start reading at [Gate.Lift].
package podgate
