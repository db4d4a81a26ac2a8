// Package certs makes and rotates the manager's serving certificate, and has the API server trust it.
//
// The certificate is served straight from its Secret. Waiting for a kubelet to
// mount it would delay a first start by up to a minute, and fail outside a pod.
//
// A new certificate is trusted well before it is served (rotation.go), by everything that makes the API server
// call the manager (callers.go). Start reading at [Keeper.Start].
package certs
