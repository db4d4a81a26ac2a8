package described

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	allot "allot.dev/allot/apis/allot/v1alpha1"
)

// location leads to a value in an unstructured object. A step is a string for a field, or an int for an item.
type location []any

func locationOf(path allot.Path) location { return location{}.then(path) }

func (l location) step(step any) location { return append(slices.Clip(l), step) }

func (l location) then(path allot.Path) location {
	for name := range strings.SplitSeq(string(path), ".") {
		l = l.step(name)
	}
	return l
}

// get returns the value, or nil if there is none.
func (l location) get(value any) any {
	for _, step := range l {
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
func (l location) set(root map[string]any, value any) {
	above, last := l[:len(l)-1], l[len(l)-1]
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

// field returns the location as an error names it.
func (l location) field() *field.Path {
	var path *field.Path
	for _, step := range l {
		switch step := step.(type) {
		case string:
			path = path.Child(step)
		case int:
			path = path.Index(step)
		}
	}
	return path
}
