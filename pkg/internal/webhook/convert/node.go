package convert

import (
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// A node is a JSON object, addressed by dotted paths. A value that is absent or of another type
// reads as zero.
type node map[string]any

func asNode(value any) node {
	n, _ := value.(map[string]any)
	return n
}

func (n node) get(path string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(n, strings.Split(path, ".")...)
	return value
}

func (n node) list(path string) []any {
	items, _ := n.get(path).([]any)
	return items
}

func (n node) text(path string) string {
	s, _ := n.get(path).(string)
	return s
}

// take removes a value and returns it.
func (n node) take(path string) any {
	value := n.get(path)
	unstructured.RemoveNestedField(n, strings.Split(path, ".")...)
	return value
}

// set stores a value, unless it is nil, and makes the objects that lead to it.
func (n node) set(path string, value any) {
	if value == nil {
		return
	}
	key, rest, nested := strings.Cut(path, ".")
	if !nested {
		n[key] = value
		return
	}
	if asNode(n[key]) == nil {
		n[key] = map[string]any{}
	}
	asNode(n[key]).set(rest, value)
}
