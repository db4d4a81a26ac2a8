// Package usage counts resource-hours: how much quota each queue's Workloads held, and for how long.
//
// UsageRecords hold daily totals, each with the time up to which it counts. A Ledger knows them,
// and the spans of time in which Workloads held quota. Only the part of a span that lies after its
// record's time is ever added. So spans can be learnt again from the Workloads after a crash, or by
// several replicas, or under a clock that has stepped back, and no second counts twice.
//
// Start reading at ledger.go. From there, records.go says what to store, budget.go what a budget has used,
// growth.go whose hours a record has gained, and clockleaps.go which time is not counted as the clock was set ahead.
package usage
