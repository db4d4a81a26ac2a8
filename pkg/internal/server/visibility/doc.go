// Package visibility serves the aggregated API that lists a queue's waiting Workloads in order.
//
// The order is the engine's. Callers are authenticated and authorised by the cluster (server.go). The API is
// registered only for as long as it answers, since one that does not keeps Kubernetes from deleting any namespace
// (registration.go).
//
// Start reading at api.go.
package visibility
