// Package clusters answers the question: how are the worker clusters doing, how much room has each, and what does it
// lack?
//
// [Take] copies the facts on the manager's loop, and sorts them by the namespace that they concern. Any goroutine can
// then make of that the answer for one caller, which tells nothing of the namespaces that the caller may not see.
package clusters
