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

// Path returns the path of a pinned program. The first call for a set of pins
// builds it into the user's cache, and says so on progress.
func Path(ctx context.Context, progress io.Writer, name string) (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	programs, err := pinnedPrograms(filepath.Join(root, "test", "tools"))
	if err != nil {
		return "", err
	}
	p, ok := programs[name]
	if !ok {
		return "", fmt.Errorf("no module under test/tools pins %q; they pin %s", name, strings.Join(slices.Sorted(maps.Keys(programs)), ", "))
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	target := filepath.Join(cache, "allot", "tools", filepath.Base(p.dir)+"-"+p.pins, name)
	if exists(target) {
		return target, nil
	}

	defer report(progress, fmt.Sprintf("Building %s, once", strings.TrimSpace(name+" "+p.version)))()
	unlock, err := lock(ctx, target)
	if err != nil {
		return "", err
	}
	defer unlock()
	if exists(target) { // The process that held the lock built it.
		return target, nil
	}
	return target, p.build(ctx, target)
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
	return target, p.build(ctx, target)
}
