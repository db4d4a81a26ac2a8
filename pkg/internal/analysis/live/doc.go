// Package live answers the questions of package question from a running manager, whether that leads or follows.
//
// The rules:
//
//   - On the loop's goroutine it only keeps a short record of each job (roster.go), and copies pointers (picture.go).
//     All else is done on a picture, which askers share and nobody changes.
//   - A name gets into an answer only through a view (view.go), which has what the caller may see.
//   - Below a size, every answer is new. Above it, work is reused for a time that grows with its cost.
//
// Start at Manager. Each topic has a file of its name.
package live
