// Package provisioning is the admission check that asks a cluster autoscaler for a Workload's nodes.
//
// For each reservation it creates PodTemplates and a ProvisioningRequest, and copies the autoscaler's answer
// into the check's state. What follows from that state is up to controller/workloads, as for any other check.
//
// The rules:
//
//   - A request counts only for the reservation that it was made for, and is deleted when that ends.
//   - The templates exist before the request that names them.
//   - A request describes the pods as they will really run, but only in what bears on scheduling.
//
// Start reading at check.go, and then at attempt.go.
package provisioning
