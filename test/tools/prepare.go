package tools

import (
	"context"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// Prepare returns the paths of programs, building and downloading those that are missing. A name is
// that of a pinned program or, if it has a slash, one of the checkout's commands.
//
// Builds take turns, as two at once would both compile what they share. Downloads overlap with them.
func Prepare(ctx context.Context, progress io.Writer, names ...string) ([]string, error) {
	kubernetes, err := Kubernetes("")
	if err != nil {
		return nil, err
	}
	downloaded := func(name string) bool { return readyBuilt[kubernetes] != "" && slices.Contains(versioned, name) }
	paths := make([]string, len(names))
	group, ctx := errgroup.WithContext(ctx)
	find := func(wanted func(string) bool) (err error) {
		for i, name := range names {
			if !wanted(name) {
				continue
			}
			if strings.Contains(name, "/") {
				paths[i], err = buildAloud(ctx, progress, name)
			} else {
				paths[i], err = Path(ctx, progress, name)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	group.Go(func() error { return find(func(name string) bool { return !downloaded(name) }) })
	group.Go(func() error { return find(downloaded) })
	group.Go(func() error {
		for _, name := range slices.DeleteFunc(slices.Clone(names), downloaded) {
			fetchSource(ctx, name)
		}
		return nil
	})
	return paths, group.Wait()
}

func buildAloud(ctx context.Context, progress io.Writer, command string) (string, error) {
	defer report(progress, "Building "+command)()
	return Build(ctx, command)
}

// fetchSource downloads the modules that a pinned program needs. What fails here, its build reports.
func fetchSource(ctx context.Context, name string) {
	p, target, err := pinned(name)
	if err != nil || exists(target) {
		return
	}
	cmd := exec.CommandContext(ctx, "go", "list", "-deps", "-tags="+p.tags, p.pkg)
	cmd.Dir, cmd.Env = p.dir, append(os.Environ(), "GOWORK=off")
	_ = cmd.Run()
}
