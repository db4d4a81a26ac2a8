// Package lint finds mistakes in a set-up, whether it is in a cluster or in files that have yet to be applied.
//
// Start at Check, which calls each group of rules in turn. A group has a file of its own, and report.go lists the
// rules' names, on which scripts rely. An object that the API server would refuse gets no other finding, as the rest
// may only follow from that.
package lint
