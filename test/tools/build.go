package tools

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"allot.dev/allot/test/tools/watchdog"
)

// stripped leaves out debug information, which halves the time to link. No flag
// that changes compilation is used, so builds share Go's cache with the product.
const stripped = "-s -w"

// build replaces target in one step, so that nobody runs half a program. The
// caller holds target's lock.
func (p program) build(ctx context.Context, target string) error {
	scratch, err := os.MkdirTemp(filepath.Dir(target), ".build-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	dog, err := watchdog.Start(scratch)
	if err != nil {
		return err
	}
	defer dog.Release()
	output := filepath.Join(scratch, p.name)
	// Go skips linking if the output is current, and otherwise writes a new file.
	_ = os.Link(target, output)

	cmd := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-ldflags="+p.ldflags, "-tags="+p.tags, "-o", output, p.pkg)
	cmd.Dir = p.dir
	// The compiler otherwise spends much of its time collecting garbage.
	cmd.Env = append(os.Environ(), "GOWORK=off", "GOTMPDIR="+scratch, "GOGC=off", "GOMEMLIMIT=2GiB")
	cmd.WaitDelay = time.Second
	dog.Guard(cmd)
	if out, err := cmd.CombinedOutput(); err != nil {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return fmt.Errorf("building %s: %w\n%s", p.name, err, out)
	}
	return os.Rename(output, target)
}

// lock waits until no one else is building target. The kernel drops the lock
// with its process, so an interrupted build blocks nobody.
func lock(ctx context.Context, target string) (unlock func(), err error) {
	dir, name := filepath.Split(target)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	file, err := os.Create(filepath.Join(dir, "."+name+".lock"))
	if err != nil {
		return nil, err
	}
	for {
		err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			return func() { file.Close() }, nil
		}
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			file.Close()
			return nil, fmt.Errorf("locking %s: %w", file.Name(), err)
		}
		select {
		case <-ctx.Done():
			file.Close()
			return nil, context.Cause(ctx)
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// report prints a line now and every half minute, until stop is called.
func report(w io.Writer, activity string) (stop func()) {
	fmt.Fprintf(w, "%s ...\n", activity)
	began, ticker, done := time.Now(), time.NewTicker(30*time.Second), make(chan struct{})
	var printer sync.WaitGroup
	printer.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-ticker.C:
				fmt.Fprintf(w, "%s ... %s so far\n", activity, time.Since(began).Round(time.Second))
			}
		}
	})
	return func() {
		close(done)
		printer.Wait()
	}
}
