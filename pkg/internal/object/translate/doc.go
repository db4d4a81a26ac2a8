// Package translate turns API objects into the engine's values, and its admissions back.
// Nothing beyond it can meet a nil pointer, a negative amount or an unknown enum from a user's object.
//
// Queues and policies translate field by field (queues.go, policy.go). Most of the work is in what a job is charged,
// which site/quota.md states for users. Start reading at [PodSets], and then at [Environment.Needs]:
//
//  1. The template becomes the pod that the API server would store (pod.go, limitranges.go).
//  2. That pod's total is excluded and transformed as configured (requests.go), and its devices are added (devices.go).
//  3. If the job's pods were seen to be larger than that, their size counts (seen.go).
//
// Once a Workload holds quota, its usage comes from the stored admission and no longer from its spec ([Admission]).
// growth.go presents an elastic job's growth as a workload of its own. topology.go and domains.go translate placements.
package translate
