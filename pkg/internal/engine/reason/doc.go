// Package reason tells each waiting workload why it waits.
//
// Rounds note only a typed cause for each class. This package turns causes into sentences, and only when a tree has
// come to rest, once for a class, and for those whose cause has changed. So a finish behind a backlog costs neither
// formatting nor writes, and no workload is told a cause that the next round would overturn.
//
// Invariant: at rest, every waiting workload that is not paused has been told its present cause.
//
// reporter.go decides who is told, and the other files say what. A policy words its own causes: see policy.Describer.
package reason
