// Package watchdog ties child processes and their folder to the life of this process.
package watchdog

import (
	"fmt"
	"io"
	"os/exec"
	"sync"
	"syscall"
)

// A Watchdog is a shell that leads a process group and reads a pipe from this
// process. The pipe closes however this process ends, even by SIGKILL; the
// shell then removes a folder and kills the group, itself included. Linux's
// parent-death signal would not do: it follows a thread, not a process, misses
// grandchildren, and macOS lacks it.
type Watchdog struct {
	shell   *exec.Cmd
	pipe    io.Closer
	release sync.Once
}

// SIGHUP comes first, so that nothing writes to the folder as it is removed.
const script = `read -r _; trap '' HUP; kill -s HUP 0; rm -rf -- "$1"; kill -s KILL 0`

// Start starts a watchdog that will remove dir.
func Start(dir string) (*Watchdog, error) {
	shell := exec.Command("/bin/sh", "-c", script, "allot-watchdog", dir) //nolint:noctx // It outlives every context.
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	pipe, err := shell.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := shell.Start(); err != nil {
		return nil, fmt.Errorf("starting a watchdog: %w", err)
	}
	return &Watchdog{shell: shell, pipe: pipe}, nil
}

// Guard makes a command that has not started yet join the group.
func (w *Watchdog) Guard(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: w.shell.Process.Pid}
}

// Release removes the folder and kills the group now. It may be called twice.
func (w *Watchdog) Release() {
	w.release.Do(func() {
		w.pipe.Close()
		_ = w.shell.Wait() // It always ends by its own signal.
	})
}
