// Package metrics serves Kueue's metrics and Allot's own.
//
// The rules:
//
//   - Gauges are read from the loop's state at each scrape, so they agree with each other and vanish with their
//     objects (gauges.go).
//   - Counters follow stored transitions, not decisions, and only on the leader, so that replicas add up
//     (counters.go, transitions.go). Their series are dropped when their queue or cohort goes.
//
// Start reading at [Collector.Collect].
package metrics
