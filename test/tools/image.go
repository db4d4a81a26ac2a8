package tools

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Image runs "make image" for this machine, and returns the path of the tarball.
func Image(ctx context.Context, progress io.Writer) (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	dist := filepath.Join(root, "bin", "sandbox", "image")
	defer report(progress, "Building the manager's image")()
	unlock, err := lock(ctx, dist)
	if err != nil {
		return "", err
	}
	defer unlock()

	// An empty REPOSITORY keeps one in the environment from turning this into a push.
	cmd := exec.CommandContext(ctx, "make", "image", "DIST="+dist, "REPOSITORY=", "PLATFORMS=")
	cmd.Dir, cmd.Env = root, append(os.Environ(), "MAKEFLAGS=--no-print-directory")
	out, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("make image: %w\n%s", err, out)
	}
	lines := strings.Split(strings.TrimSpace(string(out)), "\n")
	return lines[len(lines)-1], nil
}
