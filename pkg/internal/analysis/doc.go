// Package analysis holds the questions that are put to a copy of the engine. It has no code of its own.
//
// Three packages read the input:
//
//	manifest   Kubernetes objects from files, in the form in which the API server would store them
//	snapshot   the objects of one moment, from a cluster or from manifests
//	trace      lists of past jobs
//
// Two run the real scheduling code on it:
//
//	rehearsal  the manager's controllers and engine, on a snapshot
//	simulator  the engine alone, on a trace and a virtual clock
//
// Each of the others answers one question:
//
//	explain    why is this job not running, and what would start it?
//	preview    what would this change do?
//	lint       what is wrong with this set-up?
//	overview   who has what now?
//	clusters   how are the worker clusters doing?
//	statement  who used how much?
//
// Three more let a running manager answer, from its own state:
//
//	question   the questions and answers as they travel, and the client
//	outlook    places and estimates, from a copy of the engine
//	live       the answers, as far as each caller may see
//
// They keep three rules. An answer is a value, whose JSON is a stable interface, and the caller prints or serves it.
// No package holds a copy of a scheduling rule: to learn what the manager would do, it runs a rehearsal. And nothing
// here changes a cluster.
//
// Start with overview.Of, the shortest way from a snapshot through a rehearsal to an answer.
package analysis
