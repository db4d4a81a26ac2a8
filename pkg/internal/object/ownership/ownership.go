// Package ownership keeps what Allot sets in a job's spec out of its managedFields.
//
// A server-side apply is refused, before any webhook is called, if it changes a field that another field manager
// owns. A manifest always differs from a job that is held or placed, so nobody may own such a field.
//
// An owner has a second use: a field that its applier leaves out is removed. So an applier keeps its entry for the
// field, under a name that the object does not have, and Prune removes the field once that entry has gone.
package ownership

import (
	"bytes"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// overridden ends the name of a field that an applier has set and Allot has changed.
const overridden = "@allot"

type entry = metav1.ManagedFieldsEntry

// Release leaves without an owner the annotations, and the fields of the spec, in which obj differs from what its
// author wrote.
func Release(obj, written *unstructured.Unstructured) {
	edit(obj, func(e *entry, owned *fieldpath.Set) *fieldpath.Set {
		changed := fieldpath.NewSet()
		for path := range inSpec(owned).Union(inAnnotations(owned)).Leaves().All() {
			if !reflect.DeepEqual(valueAt(obj.Object, path), valueAt(written.Object, path)) {
				changed.Insert(path.Copy())
			}
		}
		owned = owned.Difference(changed)
		if applies(e) {
			return owned.Union(renamed(changed))
		}
		return owned
	})
}

// Cede takes the spec out of the manager's own entries. For each field that an applier had in the earlier entries and
// has lost since, it gets the entry that marks the field as overridden.
func Cede(obj metav1.Object, earlier []entry) {
	edit(obj, func(e *entry, owned *fieldpath.Set) *fieldpath.Set {
		if isOurs(e) {
			return owned.Difference(inSpec(owned))
		}
		if was := applierIn(earlier, e.Manager); applies(e) && was != nil {
			return owned.Union(renamed(inSpec(fieldsOf(was)).Leaves().Difference(owned)))
		}
		return owned
	})
}

// Stale reports whether Cede has work to do in an object that somebody may apply again.
func Stale(obj metav1.Object) bool {
	if metav1.GetControllerOfNoCopy(obj) != nil {
		return false
	}
	var ours, theirs bool
	for _, e := range obj.GetManagedFields() {
		if e.Subresource == "" && e.FieldsV1 != nil && bytes.Contains(e.FieldsV1.GetRawBytes(), []byte(`"f:spec"`)) {
			if isOurs(&e) {
				ours = true
			} else {
				theirs = true
			}
		}
	}
	return ours && theirs
}

// Prune removes each overridden field that its applier has now left out, unless another has a share in it.
// It reports whether there was any.
func Prune(obj, old *unstructured.Unstructured) (pruned bool) {
	entries := obj.GetManagedFields()
	for _, was := range old.GetManagedFields() {
		if !applies(&was) || applierIn(entries, was.Manager) == nil {
			continue
		}
		for note := range fieldsOf(&was).All() {
			name, isNote := strings.CutSuffix(lastName(note), overridden)
			if !isNote {
				continue
			}

			above := note[:len(note)-1]
			if anyOwns(entries, fieldpath.NewSet(note.Copy(), below(above, name))) {
				continue
			}
			if parent, _ := valueAt(obj.Object, above).(map[string]any); parent[name] != nil {
				delete(parent, name)
				pruned = true
			}
		}
	}
	return pruned
}

// anyOwns reports whether some entry owns one of the fields, or anything below one.
func anyOwns(entries []entry, fields *fieldpath.Set) bool {
	return slices.ContainsFunc(entries, func(e entry) bool {
		owned := fieldsOf(&e)
		return !owned.RecursiveDifference(fields).Equals(owned)
	})
}

// isOurs reports whether an entry is the manager's. Kueue's count too, as Allot takes over its running jobs.
func isOurs(e *entry) bool { return !applies(e) && (e.Manager == "allot" || e.Manager == "kueue") }

func applies(e *entry) bool { return e.Operation == metav1.ManagedFieldsOperationApply }

func applierIn(entries []entry, manager string) *entry {
	for i := range entries {
		if e := &entries[i]; e.Manager == manager && applies(e) && e.Subresource == "" {
			return e
		}
	}
	return nil
}

// edit replaces the fields of each entry that is not a subresource's, and drops those that are left with none.
func edit(obj metav1.Object, change func(*entry, *fieldpath.Set) *fieldpath.Set) {
	var entries []entry
	changed := false
	for _, e := range obj.GetManagedFields() {
		if e.Subresource == "" {
			owned := fieldsOf(&e)
			if next := change(&e, owned); !next.Equals(owned) {
				changed = true
				if next.Empty() {
					continue
				}
				text, _ := next.ToJSON() // it was read from JSON
				e.FieldsV1 = metav1.NewFieldsV1(string(text))
			}
		}
		entries = append(entries, e)
	}
	if changed {
		obj.SetManagedFields(entries)
	}
}

// fieldsOf returns the fields that an entry owns, which are none if it cannot be read.
func fieldsOf(e *entry) *fieldpath.Set {
	set := fieldpath.NewSet()
	if e.FieldsV1 == nil {
		return set
	}
	if err := set.FromJSON(bytes.NewReader(e.FieldsV1.GetRawBytes())); err != nil {
		return fieldpath.NewSet()
	}
	return set
}
