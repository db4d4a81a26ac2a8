package manifest

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	strictjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"allot.dev/allot/pkg/internal/object/quantity"
)

const (
	// maxRepeated is the most that the aliases of one file may stand for.
	maxRepeated = 16 << 20
	// nodeSize is what a value counts for beside its text, as even an empty one takes memory.
	nodeSize = 16
)

// split returns the YAML documents or JSON values of a file that are not empty.
func split(name string, text []byte) ([]*document, error) {
	documents, isJSON := splitJSON(name, text)
	if !isJSON {
		var err error
		documents, err = splitYAML(name, text)
		if err != nil {
			return nil, err
		}
	}
	filled := documents[:0]
	for _, d := range documents {
		if err := d.decode(); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", name, d.line, err)
		}
		if d.content != nil {
			filled = append(filled, d)
		}
	}
	return filled, nil
}

func (d *document) decode() error {
	repeated, err := strictjson.UnmarshalStrict(d.json, &d.content, strictjson.DisallowDuplicateFields)
	d.json = nil
	if number, ok := errors.AsType[*json.UnmarshalTypeError](err); ok { // nothing else fails to fit into an any
		return fmt.Errorf("the %.60s %w", number.Value, quantity.ErrRange)
	}
	if len(repeated) > 0 {
		return fmt.Errorf("%w; write each key once", repeated[0])
	}
	return err
}

// splitJSON reports false for anything but a series of JSON values.
func splitJSON(name string, text []byte) (documents []*document, ok bool) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	for line, from := 1, int64(0); decoder.More(); from = decoder.InputOffset() {
		var value json.RawMessage
		if decoder.Decode(&value) != nil {
			return nil, false
		}
		written := text[from:decoder.InputOffset()]
		documents = append(documents, &document{file: name, line: line, text: written, json: value})
		line += bytes.Count(written, []byte("\n"))
	}
	return documents, len(bytes.TrimSpace(text[decoder.InputOffset():])) == 0
}

func splitYAML(name string, text []byte) (documents []*document, err error) {
	reader := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(text)))
	var aliases expansion
	for line := 1; ; {
		d := &document{file: name, line: line}
		d.text, err = reader.Read()
		if errors.Is(err, io.EOF) {
			return documents, nil
		}
		if err != nil {
			return nil, fmt.Errorf(`%s, after line %d: %w; put "---" on a line of its own`, name, line, err)
		}
		if err := d.convert(&aliases); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		documents = append(documents, d)
		line += bytes.Count(d.text, []byte("\n")) + 1
	}
}

// convert turns YAML into JSON as kubectl does, after a look at what that conversion would expand or drop unseen.
func (d *document) convert(aliases *expansion) error {
	tree, err := parseWhole(d.text)
	if err != nil {
		return d.malformed(func(text []byte) error {
			_, err := parseWhole(text)
			return err
		})
	}

	aliases.sizes = map[*yamlv3.Node]int{}
	aliases.linesBefore = d.line - 1
	if _, err := aliases.measure(tree); err != nil {
		return err
	}
	d.json, err = yaml.YAMLToJSON(d.text)
	if err != nil {
		return d.malformed(func(text []byte) error {
			_, err := yaml.YAMLToJSON(text)
			return err
		})
	}
	return nil
}

// parseWhole refuses text after the first value, such as a second JSON object that is broken.
func parseWhole(text []byte) (*yamlv3.Node, error) {
	decoder := yamlv3.NewDecoder(bytes.NewReader(text))
	var tree, rest yamlv3.Node
	err := decoder.Decode(&tree)
	if err == nil {
		err = decoder.Decode(&rest)
	}
	switch {
	case errors.Is(err, io.EOF):
		return &tree, nil
	case err == nil:
		return nil, fmt.Errorf(`line %d: a second document starts without a "---" on a line of its own`, rest.Line)
	}
	return nil, err
}

var (
	lineNumber    = regexp.MustCompile(`line \d`)
	parserPhrases = strings.NewReplacer("yaml: ", "", "unmarshal errors:", "",
		"did not find expected <document start>", "more text follows the end of the object")
)

// malformed parses the document once more in its place, so that the parser counts the file's lines.
func (d *document) malformed(parse func([]byte) error) error {
	err := parse(append(bytes.Repeat([]byte("\n"), d.line-1), d.text...))
	cause := strings.Join(strings.Fields(parserPhrases.Replace(fmt.Sprint(err))), " ")
	if !lineNumber.MatchString(cause) { // it does not count a document's first
		cause = fmt.Sprintf("line %d: %s", d.line, cause)
	}
	fix := "write plain YAML, with ordinary spaces (no tabs) for indents and after colons"
	switch {
	case bytes.Contains(d.text, []byte("{{")):
		fix = "if this is a template, render it first"
	case bytes.HasPrefix(bytes.TrimSpace(d.text), []byte("```")):
		fix = "remove the lines of backquotes around it"
	case bytes.HasPrefix(bytes.TrimSpace(d.text), []byte("{")) || strings.HasSuffix(d.file, ".json"):
		fix = "write plain JSON, with straight quotes, no comments and every bracket closed"
	}
	return fmt.Errorf("%.300s; %s", cause, fix)
}

// expansion adds up what a file's aliases stand for. The parser counts only their number, not their size.
type expansion struct {
	repeated int
	// sizes has the current document's anchors.
	sizes       map[*yamlv3.Node]int
	linesBefore int
}

// measure returns a node's size with its aliases written out. It also refuses a key that is given twice:
// the converter's own strict mode would take a key that overrides a merged one for that.
func (e *expansion) measure(node *yamlv3.Node) (int, error) {
	if node.Kind == yamlv3.AliasNode {
		size := e.sizes[node.Alias]
		e.repeated += size
		if e.repeated > maxRepeated {
			return 0, fmt.Errorf("line %d: the file's aliases stand for more than the limit of %d MiB; repeat less",
				e.linesBefore+node.Line, maxRepeated>>20)
		}
		return size, nil
	}

	if key := repeatedKey(node); key != nil {
		return 0, fmt.Errorf(`line %d: key %.60q already set; write each key once, and "---" between objects`,
			e.linesBefore+key.Line, key.Value)
	}
	size := nodeSize + len(node.Value)
	for _, child := range node.Content {
		more, err := e.measure(child)
		if err != nil {
			return 0, err
		}
		size += more
	}

	if node.Anchor != "" {
		e.sizes[node] = size
	}
	return size, nil
}

func repeatedKey(node *yamlv3.Node) *yamlv3.Node {
	if node.Kind != yamlv3.MappingNode {
		return nil
	}
	seen := map[string]bool{}
	for i := 0; i < len(node.Content); i += 2 {
		key := node.Content[i]
		if seen[key.Value] {
			return key
		}
		seen[key.Value] = key.Kind == yamlv3.ScalarNode && key.Value != "<<"
	}
	return nil
}
