package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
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
	// Notes, if set, gets a line for each file that is left out.
	Notes io.Writer
}

// Read returns the objects of the files and directories, in order. It leaves out the files of other tools and,
// within a directory, those that show no sign of being a manifest.
func (r Reader) Read(paths ...string) ([]*Object, error) {
	var all []*Object
	for _, path := range paths {
		objects, err := r.readPath(path)
		if err != nil {
			return nil, err
		}
		all = append(all, objects...)
	}
	return all, nil
}

func (r Reader) readPath(path string) (objects []*Object, err error) {
	if path == "-" {
		return r.Parse("stdin", r.Stdin)
	}
	names, err := r.expand(path)
	if err != nil {
		return nil, err
	}

	files := make([]*file, len(names))
	patchOf := map[string]string{}
	for i, name := range names {
		files[i], err = open(name)
		if err != nil {
			return nil, err
		}
		for _, patch := range files[i].patches() {
			patchOf[patch] = name
		}
	}

	for _, f := range files {
		switch tool := f.toolFile(); {
		case tool != "":
			r.leaveOut(f, tool)
		case patchOf[f.path] != "" && f.malformed == nil:
			r.leaveOut(f, "a patch of "+patchOf[f.path])
		case f.path != path && !f.meantAsManifest():
			r.leaveOut(f, `no manifest: it has no "apiVersion" or "kind"`)
		default:
			more, err := r.objects(f)
			if err != nil {
				return nil, err
			}
			objects = append(objects, more...)
		}
	}
	return objects, nil
}

func (r Reader) leaveOut(f *file, what string) {
	if r.Notes != nil {
		fmt.Fprintf(r.Notes, "%s is left out, as it is %s\n", f.path, what)
	}
}

func (r Reader) expand(path string) (files []string, err error) {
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
		case entry.IsDir() || isEditorOrOSFile(entry.Name()):
		case slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))):
			files = append(files, filepath.Join(path, name))
		}
		return nil
	})
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("%s has no .yaml, .yml or .json file", path)
	}
	return files, err
}

func open(path string) (*file, error) {
	content, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return load(path, content)
}

func load(name string, content io.Reader) (*file, error) {
	decoded := transform.NewReader(content, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
	text, err := io.ReadAll(io.LimitReader(decoded, MaxSize+1))
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", name, err)
	} else if len(text) > MaxSize {
		return nil, fmt.Errorf("%s %w", name, errTooLarge)
	}
	// YAML ends a line at a CR too, but the reader that splits documents does not.
	// Files that were joined have a byte order mark at the start of each.
	for _, lineEnd := range []string{"\r\n", "\r", "\n\ufeff"} {
		text = bytes.ReplaceAll(text, []byte(lineEnd), []byte("\n"))
	}
	f := &file{path: name, text: text}
	f.documents, f.malformed = split(name, text)
	return f, nil
}

// Parse returns the objects of YAML documents or JSON values. The name is for messages.
func (r Reader) Parse(name string, content io.Reader) ([]*Object, error) {
	f, err := load(name, content)
	if err != nil {
		return nil, err
	}
	return r.objects(f)
}

func (r Reader) objects(f *file) (objects []*Object, err error) {
	for _, d := range f.documents {
		objects, err = r.unpack(objects, d.content, &Object{document: d})
		if err != nil {
			return nil, err
		}
		d.content = nil
	}
	return objects, f.malformed
}

// unpack appends the object that content is, or the items of the list.
func (r Reader) unpack(objects []*Object, content any, o *Object) ([]*Object, error) {
	if _, bare := content.([]any); bare {
		return nil, fmt.Errorf(`%s: a bare list is not a Kubernetes object; make it the "items" of a v1 List`,
			o.Where(""))
	}
	fields, _ := content.(map[string]any)
	o.Unstructured = &unstructured.Unstructured{Object: fields}
	if o.GetKind() == "" || o.GetAPIVersion() == "" {
		return nil, fmt.Errorf(`%s: not a Kubernetes object; it needs the fields "apiVersion" and "kind"`, o.Where(""))
	}

	// As for kubectl, whatever has items is a list.
	items, hasItems := fields["items"].([]any)
	kind, named := strings.CutSuffix(o.GetKind(), "List")
	if !hasItems && (!named || kind != "" && fields["spec"] != nil) { // such as another project's AllowList
		o.normalize(r.Namespace)
		return append(objects, o), nil
	}

	if !hasItems && !isEmptyList(fields) {
		return nil, fmt.Errorf(`%s: a %s needs its objects in a list under "items"`, o.Where(""), o.GetKind())
	}
	for i, item := range items {
		// The API server's own lists state the items' type only once.
		if fields, ok := item.(map[string]any); ok && named && kind != "" && fields["kind"] == nil {
			fields["kind"], fields["apiVersion"] = kind, o.GetAPIVersion()
		}
		var err error
		inList := &Object{document: o.document, path: fmt.Sprintf("%sitems[%d].", o.path, i)}
		objects, err = r.unpack(objects, item, inList)
		if err != nil {
			return nil, err
		}
	}
	return objects, nil
}

// isEmptyList tells a list with nothing in it from one whose objects are under a misspelt key.
func isEmptyList(fields map[string]any) bool {
	for key, value := range fields {
		if value != nil && key != "apiVersion" && key != "kind" && key != "metadata" {
			return false
		}
	}
	return true
}
