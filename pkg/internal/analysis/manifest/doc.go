// Package manifest reads Kubernetes objects from files, and gives them the form in which the API server would store
// them: in the current version, with defaults, and without unknown fields.
//
// Start at Reader.Read. It leaves out the files of other tools (toolfiles.go), splits the rest (documents.go) and
// applies the CRDs' schemas (schema.go). Reading does not validate: Object.Defects does. Every Object knows its file
// and line, so that an error can name them.
package manifest
