// Package model is the engine's vocabulary: the plain values that go in and come out.
//
// What goes in is an [Event]: a queue (queues.go, policy.go), a workload (workload.go) or a node (topology.go).
// What comes out is an [Output], with decisions (output.go) and the reasons why workloads wait (reason.go).
// Package translate makes the events from API objects, so nothing here depends on a version of the API.
//
// A value is never changed once it has been handed over, so either side may keep and share it.
package model
