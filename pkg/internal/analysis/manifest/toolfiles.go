package manifest

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// file is one that may or may not hold manifests.
type file struct {
	path      string
	text      []byte
	documents []*document
	// malformed is set, and there are no documents, if it is neither YAML nor JSON.
	malformed error
}

// toolFile says what a file is if it belongs to a tool that is used beside manifests, or returns "".
func (f *file) toolFile() string {
	name := strings.ToLower(strings.TrimSuffix(filepath.Base(f.path), filepath.Ext(f.path)))
	apiVersion, kind := f.soleType()
	typed := slices.ContainsFunc(f.documents, func(d *document) bool {
		return d.field("apiVersion") != "" && d.field("kind") != ""
	})
	chart := chartOf(f.path)
	switch {
	case chart != "" && bytes.Contains(f.text, []byte("{{")):
		return fmt.Sprintf(`a Helm template; to read what it makes, pipe "helm template %s" to -f -`, chart)
	case f.malformed != nil:
		return ""
	case f.isKustomization():
		return fmt.Sprintf(`a kustomization; to read what it makes, pipe "kubectl kustomize %s" to -f -`,
			filepath.Dir(f.path))
	case apiVersion == "v1" && kind == "Config":
		return "a kubeconfig"
	case name == "chart" && !typed:
		return "the description of a Helm chart"
	case strings.Contains(name, "values") && !typed && !f.hasPlainString() &&
		!f.hasKey("apiVersion", "metadata", "spec"):
		return "values for a Helm chart"
	}
	return ""
}

func (f *file) soleType() (apiVersion, kind string) {
	if len(f.documents) != 1 {
		return "", ""
	}
	return f.documents[0].field("apiVersion"), f.documents[0].field("kind")
}

func (f *file) isKustomization() bool {
	apiVersion, _ := f.soleType()
	return strings.HasPrefix(apiVersion, "kustomize.config.k8s.io/") ||
		len(f.documents) == 1 && apiVersion == "" && strings.HasPrefix(filepath.Base(f.path), "kustomization.")
}

// patches lists the files that a kustomization merges into objects. Each is only a part of one.
func (f *file) patches() (paths []string) {
	if !f.isKustomization() {
		return nil
	}
	fields, _ := f.documents[0].content.(map[string]any)
	for _, key := range []string{"patches", "patchesStrategicMerge"} {
		items, _ := fields[key].([]any)
		for _, item := range items {
			if patch, ok := item.(map[string]any); ok {
				item = patch["path"]
			}
			if path, ok := item.(string); ok {
				paths = append(paths, filepath.Join(filepath.Dir(f.path), path))
			}
		}
	}
	return paths
}

// chartOf returns the folder of the Helm chart among whose templates the file is, or "".
func chartOf(path string) string {
	folder, _ := filepath.Abs(filepath.Dir(path)) // without a working directory there is no chart to find
	for ; folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		if filepath.Base(folder) != "templates" {
			continue
		}
		if _, err := os.Stat(filepath.Join(filepath.Dir(folder), "Chart.yaml")); err == nil {
			return filepath.Dir(folder)
		}
	}
	return ""
}

// signOfObject also matches a NUL, which hides the words in UTF-16 that has no byte order mark.
var signOfObject = regexp.MustCompile(`(?i)apiVersion|\bkind\W{0,3}:|\x00`)

// meantAsManifest errs towards yes: a manifest that is broken must stop the command, and not be passed over.
func (f *file) meantAsManifest() bool {
	if (f.malformed != nil || f.hasPlainString()) && signOfObject.Match(f.text) {
		return true
	}
	return f.hasKey("apiVersion", "kind", "metadata", "spec", "items")
}

// hasPlainString reports whether a document is one long text, as YAML is that has no space after its colons.
func (f *file) hasPlainString() bool {
	return slices.ContainsFunc(f.documents, func(d *document) bool {
		_, ok := d.content.(string)
		return ok
	})
}

// hasKey reports whether a document, or an item of one that is a list, has one of the keys in any letter case.
func (f *file) hasKey(keys ...string) bool {
	has := func(value any) bool {
		fields, _ := value.(map[string]any)
		for name := range fields {
			if slices.ContainsFunc(keys, func(key string) bool { return strings.EqualFold(key, name) }) {
				return true
			}
		}
		return false
	}
	return slices.ContainsFunc(f.documents, func(d *document) bool {
		items, _ := d.content.([]any)
		return has(d.content) || slices.ContainsFunc(items, has)
	})
}

// field returns a text at the top of a document, or "".
func (d *document) field(name string) string {
	fields, _ := d.content.(map[string]any)
	text, _ := fields[name].(string)
	return text
}

// isEditorOrOSFile tells an editor's lock, and the attributes that macOS stores beside a file, by name.
func isEditorOrOSFile(name string) bool {
	return strings.HasPrefix(name, ".#") || strings.HasPrefix(name, "._")
}
