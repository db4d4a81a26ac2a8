// Package tools builds the programs that development and tests run.
//
// Each subfolder with a go.mod pins programs in tool directives, apart from the
// product's dependencies. A program is named as go install would name it, or by
// a comment on its tool line:
//
//	tool go.etcd.io/etcd/server/v3 // as etcd
//
// A comment "// tags LIST" there gives build tags instead.
//
// Scripts get a program's path from "go run ./test/tools/pinned NAME".
package tools

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Root returns the top folder of the checkout that holds the working directory.
func Root() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for !exists(filepath.Join(dir, "test", "tools", "cluster", "go.mod")) {
		if dir == filepath.Dir(dir) {
			return "", errors.New("run this from inside a checkout of Allot")
		}
		dir = filepath.Dir(dir)
	}
	return dir, nil
}

// Path is PathFor the version of Kubernetes that the environment asks for.
func Path(ctx context.Context, progress io.Writer, name string) (string, error) {
	return PathFor(ctx, progress, "", name)
}

// PathFor returns the path of a pinned program, or of its namesake in an older minor version of Kubernetes.
// The first call for a set of pins builds or downloads it into the user's cache, and says so on progress.
func PathFor(ctx context.Context, progress io.Writer, kubernetes, name string) (string, error) {
	kubernetes, err := Kubernetes(kubernetes)
	if err != nil {
		return "", err
	}
	if release := readyBuilt[kubernetes]; release != "" && slices.Contains(versioned, name) {
		dir, err := download(ctx, progress, release)
		return filepath.Join(dir, name), err
	}
	p, target, err := pinned(name)
	if err != nil {
		return "", err
	}
	activity := strings.TrimSpace("Building " + name + " " + p.version)
	return target, ensure(ctx, progress, activity, target, p.build(target))
}

// pinned returns a program, and where in the cache it belongs.
func pinned(name string) (p program, target string, err error) {
	root, err := Root()
	if err != nil {
		return p, "", err
	}
	programs, err := pinnedPrograms(filepath.Join(root, "test", "tools"))
	if err != nil {
		return p, "", err
	}
	p, ok := programs[name]
	if !ok {
		known := strings.Join(slices.Sorted(maps.Keys(programs)), ", ")
		return p, "", fmt.Errorf("no module under test/tools pins %q; they pin %s", name, known)
	}
	cache, err := cacheDir()
	return p, filepath.Join(cache, filepath.Base(p.dir)+"-"+p.pins, name), err
}

// Build brings one of the checkout's own commands, such as "cmd/allot-manager",
// up to date and returns its path.
func Build(ctx context.Context, command string) (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	p := program{name: path.Base(command), dir: root, pkg: "./" + command, ldflags: stripped}
	target := filepath.Join(root, "bin", "sandbox", p.name)
	unlock, err := lock(ctx, target)
	if err != nil {
		return "", err
	}
	defer unlock()
	return target, replace(ctx, target, p.build(target))
}
