package config

import (
	"io"
	"maps"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Inspect is Load for a configuration that may be Kueue's. It resolves what it can, and lists what the
// manager would refuse, each as "field: why". Its error is for a file that cannot be read at all.
func Inspect(file io.Reader, namespace string) (settings Settings, refused []string, err error) {
	document, err := parseDocument(file)
	if err != nil {
		return Settings{}, nil, err
	}
	var r resolver
	r.decode(document)
	settings = r.resolve(Source{Namespace: namespace})
	return settings, r.problems, nil
}

// Frameworks returns the kinds of job that Allot can manage, by their name in the file.
func Frameworks() map[string]schema.GroupKind { return maps.Clone(frameworks) }
