// Package outlook works out, from a copy of a manager's engine, where each waiting job stands and when it will start.
//
// The rules:
//
//   - Any goroutine may use its values. Each part of the cluster is worked out once, when it is first asked about.
//   - It knows a job only by the UID of its Workload, and leaves naming to its callers.
//   - It holds no scheduling rule: every answer comes from an engine.
//
// Start at Cluster, then read Part. sketch.go makes the small engines on which changes are tried, and estimates.go
// bounds what forecasts may cost.
package outlook
