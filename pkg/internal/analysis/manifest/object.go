package manifest

import (
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/validate"
)

// Object is an object and where it was written.
type Object struct {
	*unstructured.Unstructured
	document *document
	// path leads to the object within a document that is a list.
	path string
	// written is the object in the version that its author used, and dropped is what its schema did not know.
	written *unstructured.Unstructured
	dropped field.ErrorList
	// outOfRange has the quantities that are past the limit, and have been replaced.
	outOfRange field.ErrorList
}

type document struct {
	file string
	line int
	text []byte
	// json and content are steps on the way from the text to objects, and are not kept.
	json    []byte
	content any
	// tree is parsed only when a line is asked for: most objects never have to say where they are.
	tree *yaml.Node
}

// File returns the name of the object's file.
func (o *Object) File() string { return o.document.file }

// Line returns the line of a field such as spec.resourceGroups[0].flavors, or of the nearest
// field above it that the file has. The empty field is the object itself.
func (o *Object) Line(field string) int {
	d := o.document
	if d.tree == nil {
		d.tree = &yaml.Node{}
		_ = yaml.Unmarshal(d.text, d.tree) // without a tree, the document's first line will do
	}
	if len(d.tree.Content) == 0 {
		return d.line
	}
	node := d.tree.Content[0]
	line := node.Line
	for rest := o.path + field; node != nil && rest != ""; {
		var key *yaml.Node
		key, node, rest = descend(node, strings.TrimLeft(rest, ".[]"))
		if key != nil {
			line = key.Line
		}
	}
	return d.line + line - 1
}

// descend takes the first step of a path. Keys may have dots in them.
func descend(node *yaml.Node, path string) (key, value *yaml.Node, rest string) {
	for i, child := range node.Content {
		name, value := strconv.Itoa(i), child
		if node.Kind == yaml.MappingNode {
			if i%2 == 1 {
				continue
			}
			name, value = child.Value, node.Content[i+1]
		}
		if rest, found := strings.CutPrefix(path, name); found && (rest == "" || strings.ContainsAny(rest[:1], ".[]")) {
			return child, value, rest
		}
	}
	return nil, nil, ""
}

// Where returns "file:line" for a field.
func (o *Object) Where(field string) string { return fmt.Sprintf("%s:%d", o.File(), o.Line(field)) }

// String returns the object's kind and name, as in "LocalQueue team-a/main".
func (o *Object) String() string {
	return strings.TrimSpace(o.GetKind() + " " + path.Join(o.GetNamespace(), o.GetName()))
}

// InvalidError says why an object cannot be decoded, or would be refused.
type InvalidError struct {
	Object *Object
	// Field is empty if the fault is in no single one.
	Field string
	Err   error
}

func (e *InvalidError) Error() string {
	return fmt.Sprintf("%s: %s: %v", e.Object.Where(e.Field), e.Object, e.Err)
}

func (e *InvalidError) Unwrap() error { return e.Err }

// Into decodes the object into a value of its Go type. Its error is an *InvalidError.
func (o *Object) Into(typed any) error {
	if len(o.outOfRange) > 0 {
		return o.refusal(o.outOfRange)
	}
	screened := o.DeepCopy()
	if !strings.HasPrefix(o.GetAPIVersion(), kueue.GroupVersion.Group) {
		delete(screened.Object, "status") // the screen knows only the API's own
	}
	if defects := validate.Quantities(screened.Object); len(defects) > 0 {
		return o.refusal(defects)
	}
	raw, err := json.Marshal(o.Object)
	if err == nil {
		err = json.Unmarshal(raw, typed)
	}
	if err != nil {
		return &InvalidError{Object: o, Err: errors.New(strings.TrimPrefix(err.Error(), "json: "))}
	}
	return nil
}

// Valid returns an *InvalidError if the API server would refuse to create the object.
func (o *Object) Valid() error { return o.refusal(o.Defects(nil)) }

// ValidAfter is Valid for an update.
func (o *Object) ValidAfter(stored *unstructured.Unstructured) error {
	return o.refusal(o.Defects(stored))
}

func (o *Object) refusal(defects field.ErrorList) error {
	if len(defects) == 0 {
		return nil
	}
	more := ""
	if len(defects) > 1 {
		more = fmt.Sprintf(` (and %d more, which "allot check" lists)`, len(defects)-1)
	}
	return &InvalidError{Object: o, Field: defects[0].Field, Err: fmt.Errorf("%w%s", defects[0], more)}
}
