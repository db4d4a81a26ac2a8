package tools

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
)

// stripped leaves out debug information, which halves the time to link. No flag
// that changes compilation is used, so builds share Go's cache with the product.
const stripped = "-s -w"

// build returns the recipe for a program that belongs at target.
func (p program) build(target string) recipe {
	return func(ctx context.Context, scratch string) (*exec.Cmd, string) {
		output := filepath.Join(scratch, p.name)
		// Go skips linking if the output is current, and otherwise writes a new file.
		_ = os.Link(target, output)

		cmd := exec.CommandContext(ctx, "go", "build",
			"-buildvcs=false", "-ldflags="+p.ldflags, "-tags="+p.tags, "-o", output, p.pkg)
		cmd.Dir = p.dir
		// The compiler otherwise spends much of its time collecting garbage.
		cmd.Env = append(os.Environ(), "GOWORK=off", "GOTMPDIR="+scratch, "GOGC=off", "GOMEMLIMIT=2GiB")
		return cmd, output
	}
}
