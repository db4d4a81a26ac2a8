// Package commit orders the manager's API writes, and follows each until its outcome is known.
// It sends nothing itself and has no clock. site/architecture.md lists its rules under "Writes".
//
// A write goes through four calls of a [Pipeline]:
//
//  1. [Pipeline.Propose] puts it in its lane, in place of what its author wanted before (pipeline.go, lane.go).
//  2. [Pipeline.Dispatch] makes a [Request] of it when its turn has come (dispatch.go, inflight.go).
//  3. [Pipeline.Complete] takes the server's answer, and decides whether to repeat the request (outcome.go).
//  4. [Pipeline.Settle] ends the request once the store shows what happened, and wakes its author.
//
// It keeps these rules:
//
//   - An object has at most one open request, and a change is conditioned on the version that it was computed from.
//   - A request without an answer may have landed. It stays open until an answer or the watch settles that.
//   - Urgent writes go first, but no lane starves, and no namespace can take all the places in flight.
//   - Only Events are ever dropped. A request to another cluster is also given up if its table must be listed anew
//     (remote.go).
package commit
