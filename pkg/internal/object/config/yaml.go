package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"go.yaml.in/yaml/v3"
)

// checkYAML refuses two things that the converter to JSON lets through. One is text after a value, which it silently
// drops. The other is aliases that expand to more than a file may hold, since it limits only their number.
func checkYAML(text []byte) error {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	room := maxFileSize
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return malformed(err)
		}
		if !fits(&document, &room, map[*yaml.Node]bool{}) {
			return errors.New("with its aliases written out, the file is over the limit of 1 MiB")
		}
	}
}

// fits subtracts a node's size from the room that is left, and reports whether there was enough.
// open has the aliases that led to the node, which catches one that contains itself.
func fits(node *yaml.Node, room *int, open map[*yaml.Node]bool) bool {
	if node.Kind == yaml.AliasNode {
		if open[node] {
			return false
		}
		open[node] = true
		defer delete(open, node)
		return fits(node.Alias, room, open)
	}
	*room -= max(1, len(node.Value))
	for _, child := range node.Content {
		if *room < 0 || !fits(child, room, open) {
			return false
		}
	}
	return *room >= 0
}

func malformed(err error) error {
	return fmt.Errorf("%w; write plain YAML, with each key once, "+
		"and ordinary spaces (no tabs) for indents and after colons", err)
}
