package ownership

import (
	"slices"
	"strings"

	"k8s.io/utils/ptr"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

var (
	spec        = fieldpath.NewSet(fieldpath.MakePathOrDie("spec"))
	annotations = fieldpath.NewSet(fieldpath.MakePathOrDie("metadata", "annotations"))
)

func inSpec(set *fieldpath.Set) *fieldpath.Set { return set.Difference(set.RecursiveDifference(spec)) }

func inAnnotations(set *fieldpath.Set) *fieldpath.Set {
	return set.Difference(set.RecursiveDifference(annotations)).Difference(annotations)
}

// lastName returns the name of the field that a path ends in, or "" if it ends in an item.
func lastName(path fieldpath.Path) string { return ptr.Deref(path[len(path)-1].FieldName, "") }

func below(path fieldpath.Path, name string) fieldpath.Path {
	return append(path.Copy(), fieldpath.PathElement{FieldName: &name})
}

// renamed returns the fields under the names that they have while they are overridden.
func renamed(set *fieldpath.Set) *fieldpath.Set {
	notes := fieldpath.NewSet()
	for path := range set.All() {
		if name := lastName(path); name != "" {
			notes.Insert(below(path[:len(path)-1], strings.TrimSuffix(name, overridden)+overridden))
		}
	}
	return notes
}

// valueAt returns what a path leads to in an unstructured object, or nil.
func valueAt(node any, path fieldpath.Path) any {
	for _, step := range path {
		if step.FieldName != nil {
			fields, _ := node.(map[string]any)
			node = fields[*step.FieldName]
			continue
		}
		items, _ := node.([]any)
		at := slices.IndexFunc(items, func(item any) bool { return selects(step, item) })
		if at < 0 {
			return nil
		}
		node = items[at]
	}
	return node
}

// selects reports whether a step of a path names an item of a list, by its value or by its keys.
func selects(step fieldpath.PathElement, item any) bool {
	if step.Value != nil {
		return value.Equals(*step.Value, value.NewValueInterface(item))
	}
	fields, _ := item.(map[string]any)
	return step.Key != nil && !slices.ContainsFunc(*step.Key, func(key value.Field) bool {
		return !value.Equals(key.Value, value.NewValueInterface(fields[key.Name]))
	})
}
