// Package runtime is the machinery on which the controllers run. It knows no scheduling rule and no job life cycle.
//
//	API server ──watch──▶ store ──wakes──▶ tasks ──events──▶ engine
//	    ▲                   ▲               │  ▲               │
//	    │                   │ replies       │  └──decisions────┘
//	    └───── writes ──── commit ◀─────────┘
//
// Its packages, in the order in which to read them:
//
//   - store is the picture of the cluster. It notes who read what, and wakes them when that changes.
//   - commit orders the writes, and repeats each until its outcome is known.
//   - loop runs the tasks, steps the engine and dispatches the writes. Start at Loop.Advance.
//     A loop.Remote is another cluster, with tables and a pipeline of its own.
//   - kube carries watches and writes to a real API server.
//   - version says which build is running.
//
// One goroutine owns the store, the pipeline of writes and the engine, so none of them has a lock. Only loop.Driver
// and kube have goroutines, a clock or a network. That is how the fault simulation and the command line can run the
// same controllers against a server in memory.
package runtime
