// Package command holds the commands of the allot program, which pkg/cli lists. It has no code of its own.
//
// Each command is a package with its flags and its printing. Commands that are two sides of one job share a package:
// control has hold, release, requeue and cancel, stop has resume, uninstall has hand-back and remove-finalizers, and
// kubectl has those that only run kubectl.
// Two packages are no commands:
//
//	options  the flags that commands share: the cluster, files in its place, and dry runs
//	display  how output looks: tables, colour, the flag -o, and escaping
//
// A command that reports gets its answer from a package of analysis, as a value, so that a server can give the same
// one. A command prints only through cobra's writers, which escape the control characters in users' text.
//
// Start with whatif, which is short and uses all of this.
package command
