package convert

import "strings"

// A node is a JSON object, addressed by dotted paths. The step "list[a]" leads to the item whose name is a.
// A value that is absent or of another type reads as zero.
type node map[string]any

func asNode(value any) node {
	n, _ := value.(map[string]any)
	return n
}

// child returns the object that one step leads to, or nil.
func (n node) child(step string) node {
	field, name, isItem := strings.Cut(step, "[")
	if !isItem {
		return asNode(n[field])
	}
	for _, item := range n.list(field) {
		if asNode(item).text("name")+"]" == name {
			return asNode(item)
		}
	}
	return nil
}

// parent returns the object that a path ends in, or nil, and the field's name there.
func (n node) parent(path string) (node, string) {
	step, rest, nested := strings.Cut(path, ".")
	if !nested {
		return n, step
	}
	return n.child(step).parent(rest)
}

func (n node) get(path string) any {
	parent, name := n.parent(path)
	return parent[name]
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
	parent, name := n.parent(path)
	value := parent[name]
	delete(parent, name)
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
	if n.child(key) == nil && !strings.Contains(key, "[") {
		n[key] = map[string]any{}
	}
	if child := n.child(key); child != nil {
		child.set(rest, value)
	}
}
