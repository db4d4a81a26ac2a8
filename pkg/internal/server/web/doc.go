// Package web serves the page: its files, which are built from the folder web at the top of the repository, and the
// small API that the page calls. "allot ui" serves it to one person, and "allot-manager ui" to a lab.
//
// The rules:
//
//   - It has no rights of its own. Every request to the cluster is made with the visitor's credentials.
//   - It keeps no answer, so one visitor cannot be given another's.
//   - The page's files are public. Everything under /api needs a bearer token, and a change must be same-origin too.
//   - The page may load nothing from elsewhere, and may not be framed.
//
// Start reading at handler.go. visitor.go says who is let in.
package web
