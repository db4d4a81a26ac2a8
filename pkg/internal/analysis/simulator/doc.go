// Package simulator plays a trace through the production engine on a virtual clock, and sums up what happened.
//
// It stands in for the manager and the cluster, and decides nothing itself. Pods start and stop in no time, and
// admission checks pass at once. At one instant jobs end, then arrive, then start.
//
// Start at Simulate. NewSetup makes its input, and Summarize compares its results.
package simulator
