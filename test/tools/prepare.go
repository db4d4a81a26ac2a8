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
// Two builds at once would both compile what they share. So the first name, which should have the most in
// common with the others, is built alone while all else downloads. After it, only the programs of one
// module take turns.
func Prepare(ctx context.Context, progress io.Writer, names ...string) ([]string, error) {
	kubernetes, err := Kubernetes("")
	if err != nil {
		return nil, err
	}
	const downloads = "downloads"
	bySource := map[string][]int{}
	for i, name := range names[1:] {
		source := downloads
		if readyBuilt[kubernetes] == "" || !slices.Contains(versioned, name) {
			p, _, _ := pinned(name) // Commands have no module of their own, and a wrong name fails below.
			source = p.dir
		}
		bySource[source] = append(bySource[source], i+1)
	}

	paths := make([]string, len(names))
	firstBuilt := make(chan struct{})
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		if paths[0], err = find(ctx, progress, names[0]); err == nil {
			close(firstBuilt)
		}
		return err
	})
	for source, indexes := range bySource {
		group.Go(func() (err error) {
			if source != downloads {
				for _, i := range indexes {
					fetchSource(ctx, names[i])
				}
				select {
				case <-firstBuilt:
				case <-ctx.Done():
					return context.Cause(ctx)
				}
			}
			for _, i := range indexes {
				if paths[i], err = find(ctx, progress, names[i]); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return paths, group.Wait()
}

func find(ctx context.Context, progress io.Writer, name string) (string, error) {
	if !strings.Contains(name, "/") {
		return Path(ctx, progress, name)
	}
	defer report(progress, "Building "+name)()
	return Build(ctx, name)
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
