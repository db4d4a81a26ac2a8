// Package manifest reads Kubernetes objects from files, and gives them the form in which the API
// server would store them: in the current version, with defaults, and without unknown fields.
package manifest

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"
)

// MaxSize is the most that one file may hold: a dump of about 50,000 Workloads.
const MaxSize = 256 << 20

var errTooLarge = fmt.Errorf("is over the limit of %d MiB; split it, or leave out finished Workloads", MaxSize>>20)

// Reader reads manifests as kubectl's -f does. The zero value reads files into the namespace "default".
type Reader struct {
	// Stdin is what the path "-" reads.
	Stdin io.Reader
	// Namespace is given to the objects that need one and name none.
	Namespace string
	// Recursive includes the directories within a directory.
	Recursive bool
}

// Read returns the objects of the files and directories, in order.
func (r Reader) Read(paths ...string) ([]*Object, error) {
	var all []*Object
	for _, path := range paths {
		files, err := r.expand(path)
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			objects, err := r.readFile(file)
			if err != nil {
				return nil, err
			}
			all = append(all, objects...)
		}
	}
	return all, nil
}

func (r Reader) expand(path string) (files []string, err error) {
	if path == "-" {
		return []string{path}, nil
	}
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s does not exist", path)
	case err != nil:
		return nil, err
	case info.Size() > MaxSize:
		return nil, fmt.Errorf("%s %w", path, errTooLarge)
	case !info.IsDir():
		return []string{path}, nil
	}
	err = fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case entry.IsDir() && (!r.Recursive || strings.HasPrefix(entry.Name(), ".")):
			return fs.SkipDir
		case !entry.IsDir() && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))):
			files = append(files, filepath.Join(path, name))
		}
		return nil
	})
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("%s has no .yaml, .yml or .json file", path)
	}
	return files, err
}

func (r Reader) readFile(path string) ([]*Object, error) {
	if path == "-" {
		return r.Parse("stdin", r.Stdin)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return r.Parse(path, file)
}

// Parse returns the objects of YAML documents or JSON values. The name is for messages.
func (r Reader) Parse(name string, content io.Reader) ([]*Object, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(content, unicode.BOMOverride(unicode.UTF8.NewDecoder())), MaxSize+1))
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", name, err)
	} else if len(text) > MaxSize {
		return nil, fmt.Errorf("%s %w", name, errTooLarge)
	}
	// YAML ends a line at a CR too, but the reader that splits documents does not.
	text = bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	documents, isJSON := splitJSON(name, text)
	if !isJSON {
		if documents, err = splitYAML(name, text); err != nil {
			return nil, err
		}
	}
	var objects []*Object
	for _, d := range documents {
		var content any
		if err := utiljson.Unmarshal(d.json, &content); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", name, d.line, err)
		}
		if d.json = nil; content != nil {
			if objects, err = r.unpack(objects, content, &Object{document: d}); err != nil {
				return nil, err
			}
		}
	}
	return objects, nil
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

var lineNumber = regexp.MustCompile(`line \d`)

func splitYAML(name string, text []byte) (documents []*document, err error) {
	reader := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(text)))
	for line := 1; ; {
		d := &document{file: name, line: line}
		if d.text, err = reader.Read(); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, fmt.Errorf(`%s, after line %d: %w; put "---" on a line of its own`, name, line, err)
		}
		if d.json, err = yaml.YAMLToJSONStrict(d.text); err != nil {
			// Once more in its place, so that the parser counts the file's lines.
			_, err = yaml.YAMLToJSONStrict(append(bytes.Repeat([]byte("\n"), line-1), d.text...))
			if !lineNumber.MatchString(fmt.Sprint(err)) { // it does not count a document's first
				err = fmt.Errorf("line %d: %w", line, err)
			}
			return nil, fmt.Errorf("%s: %s; write plain YAML, with each key once, and ordinary spaces (no tabs) for indents and after colons",
				name, strings.Join(strings.Fields(strings.NewReplacer("yaml: ", "", "unmarshal errors:", "").Replace(fmt.Sprint(err))), " "))
		}
		documents = append(documents, d)
		line += bytes.Count(d.text, []byte("\n")) + 1
	}
}

// unpack appends the object that content is, or the items of the list.
func (r Reader) unpack(objects []*Object, content any, o *Object) ([]*Object, error) {
	fields, _ := content.(map[string]any)
	o.Unstructured = &unstructured.Unstructured{Object: fields}
	if o.GetKind() == "" || o.GetAPIVersion() == "" {
		return nil, fmt.Errorf(`%s: not a Kubernetes object; it needs the fields "apiVersion" and "kind"`, o.Where(""))
	}
	items, isList := fields["items"].([]any)
	if kind, named := strings.CutSuffix(o.GetKind(), "List"); named && (isList || fields["items"] == nil) {
		for i, item := range items {
			// The API server's own lists state the items' type only once.
			if fields, ok := item.(map[string]any); ok && kind != "" && fields["kind"] == nil {
				fields["kind"], fields["apiVersion"] = kind, o.GetAPIVersion()
			}
			var err error
			if objects, err = r.unpack(objects, item, &Object{document: o.document, path: fmt.Sprintf("%sitems[%d].", o.path, i)}); err != nil {
				return nil, err
			}
		}
		return objects, nil
	}
	o.normalize(r.Namespace)
	return append(objects, o), nil
}
