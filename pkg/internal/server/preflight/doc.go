// Package preflight finds out, before the manager starts, whether it can work in this cluster: whether Kubernetes is
// new enough, the kinds are served, and the manager has its rights (needs.go, rights.go). It changes nothing.
//
// Start reading at [Check].
package preflight
