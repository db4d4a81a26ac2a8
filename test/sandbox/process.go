package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"allot.dev/allot/test/tools/watchdog"
)

const (
	// Generous, because it only delays the report of a program that hangs.
	startTimeout = 2 * time.Minute
	stopTimeout  = 45 * time.Second
	pollInterval = 50 * time.Millisecond
	tailLines    = 20
)

// A Process is a program in the sandbox. It can be ended and started again.
type Process struct {
	// LogPath collects the output of all its runs.
	LogPath string

	name string
	argv []string
	env  []string
	dir  string
	dog  *watchdog.Watchdog
	// wrapped, if set, is a file in which the program names its child. Signals go to that.
	wrapped string

	mu   sync.Mutex
	last *run
}

type run struct {
	process *os.Process
	exited  chan struct{}
	err     error // set before exited is closed
}

// Run starts a further program, such as an operator, that ends with the
// sandbox. Its KUBECONFIG is the administrator's unless env sets another. The
// name is that of its log, and must be unique.
func (s *Sandbox) Run(name string, argv []string, env ...string) (*Process, error) {
	p := s.newProcess(name, argv, env...)
	return p, p.Start()
}

func (s *Sandbox) runProgram(name string, flags ...string) (*Process, error) {
	return s.Run(name, append([]string{s.programs[name]}, flags...))
}

func (s *Sandbox) newProcess(name string, argv []string, env ...string) *Process {
	p := &Process{
		LogPath: s.path(name + ".log"),
		name:    name,
		argv:    argv,
		env:     append(s.environment(), env...),
		dog:     s.watchdog,
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.processes = append(s.processes, p)
	return p
}

// Start runs the program again, without waiting for it to be ready.
func (p *Process) Start() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.last != nil && !p.last.ended() {
		return fmt.Errorf("%s is already running", p.name)
	}
	log, err := os.OpenFile(p.LogPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command(p.argv[0], p.argv[1:]...) //nolint:noctx // It runs until it is stopped.
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = p.dir, p.env, log, log
	if p.wrapped != "" {
		info, err := os.Create(p.wrapped)
		if err != nil {
			return err
		}
		defer info.Close()
		cmd.ExtraFiles = []*os.File{info}
	}
	p.dog.Guard(cmd)
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("starting %s: %w", p.name, err)
	}
	r := &run{process: cmd.Process, exited: make(chan struct{})}
	go func() {
		r.err = cmd.Wait()
		close(r.exited)
	}()
	p.last = r
	return nil
}

func (r *run) ended() bool {
	select {
	case <-r.exited:
		return true
	default:
		return false
	}
}

func (p *Process) lastRun() *run {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.last
}

// PID returns the process ID of the latest run.
func (p *Process) PID() int { return p.program().Pid }

// program returns the process within a container while there is one, and else the one that was started.
func (p *Process) program() *os.Process {
	r := p.lastRun()
	if p.wrapped != "" && !r.ended() {
		if child, err := containedProcess(p.wrapped); err == nil {
			return child
		}
	}
	return r.process
}

// Exited is closed when the latest run ends.
func (p *Process) Exited() <-chan struct{} { return p.lastRun().exited }

// Signal sends a signal: SIGSTOP and SIGCONT, say, to pause and resume.
func (p *Process) Signal(signal os.Signal) error { return p.program().Signal(signal) }

// Kill ends the program as a crash would, and waits until it is gone.
func (p *Process) Kill() {
	if r := p.lastRun(); r != nil {
		_ = p.program().Kill() // It fails only if the process has already ended.
		<-r.exited
	}
}

// Stop sends SIGTERM and waits. It is an error if the program exits with a
// failure or has to be killed; it is none if the program had already ended.
func (p *Process) Stop() error {
	r := p.lastRun()
	if r.ended() {
		return nil
	}
	if err := p.Signal(syscall.SIGTERM); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return err
	}
	select {
	case <-r.exited:
		if r.err != nil {
			return p.failure(fmt.Errorf("did not stop cleanly: %w", r.err))
		}
		return nil
	case <-time.After(stopTimeout):
		p.Kill()
		return p.failure(fmt.Errorf("ignored SIGTERM for %s", stopTimeout))
	}
}

// Err returns nil while the program runs, and after that how it ended, with
// the end of its log.
func (p *Process) Err() error {
	r := p.lastRun()
	switch {
	case !r.ended():
		return nil
	case r.err != nil:
		return p.failure(fmt.Errorf("ended: %w", r.err))
	default:
		return p.failure(errors.New("ended"))
	}
}

// Log returns the output of all runs so far.
func (p *Process) Log() string {
	log, err := os.ReadFile(p.LogPath)
	if err != nil {
		return err.Error()
	}
	return string(log)
}

// A Test is a *testing.T, or what GinkgoT() returns.
type Test interface {
	Cleanup(func())
	Failed() bool
	Logf(format string, args ...any)
}

// LogOnFailure shows, if the test fails, what the program logs from now on.
func (p *Process) LogOnFailure(t Test) {
	before := p.Log()
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("%s logged:\n%s", p.name, strings.TrimPrefix(p.Log(), before))
		}
	})
}

func (p *Process) failure(err error) error {
	lines := strings.Split(strings.TrimSpace(p.Log()), "\n")
	return fmt.Errorf("%s %w; the end of its log:\n%s", p.name, err, strings.Join(lines[max(0, len(lines)-tailLines):], "\n"))
}

// Await repeats check until it returns nil. It gives up at once if one of the
// given processes ends.
func Await(ctx context.Context, check func(context.Context) error, needed ...*Process) error {
	limited, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		err := check(limited)
		if err == nil {
			return nil
		}
		for _, p := range needed {
			if err := p.Err(); err != nil {
				return err
			}
		}
		select {
		case <-time.After(pollInterval):
		case <-limited.Done():
			if errors.Is(ctx.Err(), context.Canceled) {
				return context.Cause(ctx)
			}
			errs := []error{fmt.Errorf("timed out: %w", err)}
			for _, p := range needed {
				errs = append(errs, p.failure(errors.New("is running")))
			}
			return errors.Join(errs...)
		}
	}
}
