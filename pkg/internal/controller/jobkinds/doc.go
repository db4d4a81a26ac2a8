// Package jobkinds decides which custom resources are jobs, and tells the jobs.Registry. It follows CRDs and JobKinds,
// so that a kind is managed from the moment that it is installed.
//
// A CRD's objects are the first of these that applies:
//
//  1. an external framework's, if integrations.externalFrameworks lists the kind;
//  2. jobs of a built-in kind, if integrations.frameworks enables it;
//  3. jobs as a JobKind describes them, if there is a valid one with the CRD's name;
//  4. an external framework's, if multiKueue.externalFrameworks lists the kind;
//  5. not jobs.
//
// An edit that makes a JobKind invalid leaves the last valid one in force, so that a slip does not let jobs run outside
// their quota.
//
// Start reading at choose.go. controller.go has the task of each CRD, and status.go says on a JobKind whether it is in
// force.
package jobkinds
