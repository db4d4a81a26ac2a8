// Package described makes a jobs.Kind out of a JobKind: paths into the object, and CEL expressions over it. The
// built-in kinds are described in the same way, in the folder builtin.
//
// Both the description and the job come from users, so the package keeps three rules:
//
//  1. No description or object, however misshapen, causes a panic, and each evaluation has a cost limit.
//  2. A job whose pods cannot be worked out has a Problem, and does not run. An expression about its progress that
//     fails is false, since a new job has no status yet.
//  3. Writes edit a copy of the unstructured object, so that fields that Allot does not know survive.
//
// Start reading at [Compile] in kind.go, and go on to job.go.
//
//	podsets.go      working out a job's pod sets
//	validate.go     a description's refusals
//	dispatch.go     a job's copy on a worker cluster
//	expression.go   compiling and evaluating CEL
//	path.go         reading and writing a field by its path
//	template.go     putting a placement into an unstructured template
//	builtin.go      the descriptions that ship with Allot
package described
