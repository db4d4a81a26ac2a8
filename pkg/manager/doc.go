// Package manager is the entry point of allot-manager. It wires the configuration, the servers and the election to
// the controllers and webhooks, and decides nothing itself. Start reading at [Run].
//
// It keeps these rules:
//
//   - A replica whose lease has run out sends no more writes, even if it was frozen meanwhile (fence.go).
//   - A replica is ready only once it has read the cluster, unless reading needs its own webhook (warmup.go).
//   - No object reaches the log, since a pod's environment may hold secrets (log.go).
package manager
