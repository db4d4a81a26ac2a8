// Package kube is the loop's link to a real API server. It decides nothing.
//
// [Server.Watch] keeps a table current, and [Server.Do] makes one attempt at a write. They keep these rules:
//
//   - A list is read from the server's storage, never from a cache that may lack the latest reservations.
//   - A write is never repeated here, because the pipeline must know of every attempt.
//   - A patch has only what has changed, and applies only to the version that it was made for.
//   - One Workload that cannot be decoded does not fail the list that it is in (json.go).
package kube
