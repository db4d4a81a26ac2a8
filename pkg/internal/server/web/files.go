package web

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"strings"
)

// hack/generate-page.sh writes the bundle. It is committed, so that "go install" needs nothing but Go.
//
//go:embed bundle
var bundle embed.FS

// files serves the bundle. It has the ETag of each file, by path. Names carry no hash, so a browser must check that
// its copy is current.
type files map[string]string

func newFiles() files {
	tags := files{}
	// Reading embedded files cannot fail.
	_ = fs.WalkDir(bundle, ".", func(name string, entry fs.DirEntry, _ error) error {
		if !entry.IsDir() {
			content, _ := bundle.ReadFile(name)
			tags[name] = fmt.Sprintf(`"%x"`, sha256.Sum256(content))
		}
		return nil
	})
	return tags
}

func (f files) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		w.Header().Set("Allow", "GET, HEAD")
		http.Error(w, "The page's files can only be read.", http.StatusMethodNotAllowed)
		return
	}
	name := path.Join("bundle", r.URL.Path)
	if f[name] == "" {
		if strings.HasPrefix(r.URL.Path, "/assets/") {
			http.NotFound(w, r)
			return
		}
		// Any other address is a view's, and the page finds out which.
		name = "bundle/index.html"
	}
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("ETag", f[name])
	http.ServeFileFS(w, r, bundle, name)
}
