// Package service is the history server.
//
// The server is a process of its own, and the only one that opens the database. So a volume that cannot be mounted
// keeps no manager from starting, and every manager gets the same answers, whichever of them leads. It moves batches
// from the outbox into the database (drain.go), and answers the managers' questions (http.go).
//
// It does not know who asks: a manager has checked the caller's rights, and sends them as a history.Scope. So it
// talks only to those who hold the managers' own certificate: see package remote.
package service
