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

func cacheDir() (string, error) {
	cache, err := os.UserCacheDir()
	return filepath.Join(cache, "allot", "tools"), err
}

// A recipe returns a command that works in an empty scratch folder, and the file or folder that it leaves there.
type recipe func(ctx context.Context, scratch string) (cmd *exec.Cmd, output string)

// ensure makes target unless it exists. Of several processes that want it at once, one makes it and the rest wait.
func ensure(ctx context.Context, progress io.Writer, activity, target string, how recipe) error {
	if exists(target) {
		return nil
	}
	defer report(progress, activity+", once")()

	unlock, err := lock(ctx, target)
	if err != nil {
		return err
	}
	defer unlock()

	if exists(target) { // The process that held the lock made it.
		return nil
	}
	return replace(ctx, target, how)
}

// replace makes target anew and moves it into place in one step, so that nobody runs half a program.
// The caller holds target's lock.
func replace(ctx context.Context, target string, how recipe) error {
	scratch, err := os.MkdirTemp(filepath.Dir(target), ".scratch-")
	if err != nil {
		return err
	}
	dog, err := watchdog.Start(scratch)
	if err != nil {
		return errors.Join(err, os.Remove(scratch))
	}
	defer dog.Release()

	cmd, output := how(ctx, scratch)
	cmd.WaitDelay = time.Second
	dog.Guard(cmd)
	if out, err := cmd.CombinedOutput(); err != nil {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return fmt.Errorf("making %s: %w\n%s", filepath.Base(target), err, out)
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
	began := time.Now()
	ticker := time.NewTicker(30 * time.Second)
	done := make(chan struct{})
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
