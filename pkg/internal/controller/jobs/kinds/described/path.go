package described

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	allot "allot.dev/allot/apis/allot/v1alpha1"
)

// place leads to a value in an unstructured object. A step is a string for a field, or an int for an item.
type place []any

func (p place) step(step any) place { return append(slices.Clip(p), step) }

func (p place) then(path allot.Path) place {
	for name := range strings.SplitSeq(string(path), ".") {
		p = p.step(name)
	}
	return p
}

// get returns the value, or nil if there is none.
func (p place) get(value any) any {
	for _, step := range p {
		switch step := step.(type) {
		case string:
			fields, _ := value.(map[string]any)
			value = fields[step]
		case int:
			items, _ := value.([]any)
			if step >= len(items) {
				return nil
			}
			value = items[step]
		}
	}
	return value
}

// set writes a field, and makes the objects above it as needed. Nil removes the field.
func (p place) set(root map[string]any, value any) {
	above, last := p[:len(p)-1], p[len(p)-1]
	name, isField := last.(string)
	if !isField {
		return
	}
	parent, _ := above.get(root).(map[string]any)
	switch {
	case value == nil:
		delete(parent, name)
	case parent == nil:
		above.set(root, map[string]any{name: value})
	default:
		parent[name] = value
	}
}

func (p place) field() *field.Path {
	var path *field.Path
	for _, step := range p {
		switch step := step.(type) {
		case string:
			path = path.Child(step)
		case int:
			path = path.Index(step)
		}
	}
	return path
}
