// Package config reads the manager's Configuration file and resolves it into plain options, so that no other package
// knows a default or a feature gate. site/configuration.md describes the file. Start reading at [Load].
//
// A file is read as YAML (load.go, yaml.go), checked against the shape of its type (shape.go), and then resolved into
// [Options], which affect decisions, and a [Process], which does not.
//
// It keeps these rules:
//
//   - A field or gate that is accepted is honoured, or else a [Warning] says that it has no effect.
//     What Allot does not have is a [Refusal].
//   - One run reports every fault, each with its field and how to fix it.
package config
