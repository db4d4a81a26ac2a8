// Package options has the flags that several commands share, with what they lead to.
//
// A command that talks to a cluster takes a Connection. One that reports takes a Source, which can also be files, and
// calls Answer. One that changes an object takes a Write. Kind names the kinds as users type them.
// One that is about a user's jobs takes Jobs. complete.go has what the shell is offered.
package options
