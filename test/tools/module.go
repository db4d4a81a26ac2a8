package tools

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
	"golang.org/x/mod/semver"
)

// A program is a main package and the way to build it.
type program struct {
	name    string
	version string
	dir     string // of the module that it is built in
	pkg     string
	ldflags string
	tags    string
	pins    string // digest of all that decides what the module builds
}

// pinnedPrograms reads the tool directives of the modules in dir's subfolders.
func pinnedPrograms(dir string) (map[string]program, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	programs := map[string]program{}
	for _, entry := range entries {
		file := filepath.Join(dir, entry.Name(), "go.mod")
		if !exists(file) {
			continue
		}
		mod, err := parseModule(file)
		if err != nil {
			return nil, err
		}
		for _, tool := range mod.Tool {
			p, err := newProgram(filepath.Dir(file), mod, tool)
			if err != nil {
				return nil, err
			}
			if other, taken := programs[p.name]; taken {
				return nil, fmt.Errorf(`%s and %s are both called %s: add "// as NAME" to one tool line`, other.pkg, p.pkg, p.name)
			}
			programs[p.name] = p
		}
	}
	return programs, nil
}

func parseModule(file string) (*modfile.File, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	return modfile.Parse(file, text, nil)
}

func newProgram(dir string, mod *modfile.File, tool *modfile.Tool) (program, error) {
	pins := sha256.New()
	fmt.Fprintln(pins, runtime.GOOS, runtime.GOARCH)
	var source module.Version
	for _, r := range mod.Require {
		fmt.Fprintln(pins, r.Mod)
		if strings.HasPrefix(tool.Path+"/", r.Mod.Path+"/") && len(r.Mod.Path) > len(source.Path) {
			source = r.Mod
		}
	}
	for _, r := range mod.Replace {
		fmt.Fprintln(pins, r.Old, r.New)
	}
	tags := remark(tool, "tags")
	pins.Write([]byte(tags))
	// The demo's programs are compiled without optimisation, and must not stand in for the others.
	pins.Write([]byte(os.Getenv("GOFLAGS")))
	// A main of our own is pinned by its text too.
	if folder, own := strings.CutPrefix(tool.Path, mod.Module.Mod.Path+"/"); own {
		text, err := os.ReadFile(filepath.Join(dir, folder, "main.go"))
		if err != nil {
			return program{}, err
		}
		pins.Write(text)
	}
	return program{
		name:    programName(tool),
		version: source.Version,
		dir:     dir,
		pkg:     tool.Path,
		ldflags: stripped + versionStamps(source),
		tags:    tags,
		pins:    fmt.Sprintf("%.6x", pins.Sum(nil)),
	}, nil
}

// remark returns the rest of a comment on the tool's line that begins with a word.
func remark(tool *modfile.Tool, word string) string {
	for _, comment := range tool.Syntax.Suffix {
		if rest, ok := strings.CutPrefix(comment.Token, "// "+word+" "); ok {
			return strings.TrimSpace(rest)
		}
	}
	return ""
}

func programName(tool *modfile.Tool) string {
	if name := remark(tool, "as"); name != "" {
		return name
	}
	withoutMajor, _, _ := module.SplitPathVersion(tool.Path)
	return path.Base(withoutMajor)
}

// versionStamps gives Kubernetes its version. Unstamped it calls itself v0.0.0,
// which fails kubectl's, Helm's and the operators' version checks.
func versionStamps(source module.Version) string {
	if source.Path != "k8s.io/kubernetes" {
		return ""
	}
	major, minor, _ := strings.Cut(strings.TrimPrefix(semver.MajorMinor(source.Version), "v"), ".")
	var flags strings.Builder
	for _, pkg := range []string{"k8s.io/component-base/version", "k8s.io/client-go/pkg/version"} {
		fmt.Fprintf(&flags, " -X %[1]s.gitVersion=%s -X %[1]s.gitMajor=%[3]s -X %[1]s.gitMinor=%[4]s", pkg, source.Version, major, minor)
	}
	return flags.String()
}

func exists(file string) bool {
	_, err := os.Stat(file)
	return err == nil
}
