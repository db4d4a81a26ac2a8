// Package postgres runs a real PostgreSQL for a test, on loopback. It ends with the process that started it.
package postgres

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"

	"allot.dev/allot/test/tools"
	"allot.dev/allot/test/tools/watchdog"
)

const (
	// nobody runs the server if this process is root's.
	nobody = 65534
	// startTimeout is generous, because it only delays the report of a server that hangs.
	startTimeout = 2 * time.Minute
	owner        = "allot"
)

// Server is one with a single user, who needs a password.
type Server struct {
	Password string

	bin, dir string
	port     int
	dog      *watchdog.Watchdog
	// process is nil while the server is stopped. Once it has ended, exited is closed.
	process *os.Process
	exited  chan struct{}
}

// Start makes a new cluster of databases, and serves it on a port.
func Start(ctx context.Context, progress io.Writer, port int) (*Server, error) {
	bin, err := tools.PostgreSQL(ctx, progress)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "allot-postgres-")
	if err != nil {
		return nil, err
	}
	dog, err := watchdog.Start(dir)
	if err != nil {
		return nil, errors.Join(err, os.Remove(dir))
	}

	s := &Server{Password: rand.Text(), bin: bin, dir: dir, port: port, dog: dog}
	err = s.initialize(ctx)
	if err == nil {
		err = s.Resume(ctx)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Server) initialize(ctx context.Context) error {
	password := filepath.Join(s.dir, "password")
	err := os.WriteFile(password, []byte(s.Password), 0o600)
	if os.Geteuid() == 0 {
		err = errors.Join(err, os.Chown(password, nobody, nobody), os.Chown(s.dir, nobody, nobody))
	}
	if err != nil {
		return err
	}
	output, err := s.command(ctx, "initdb", "--pgdata=data", "--username="+owner, "--pwfile="+password,
		"--auth=scram-sha-256", "--encoding=UTF8", "--locale=C", "--no-sync").CombinedOutput()
	if err != nil {
		return fmt.Errorf("initdb: %w\n%s", err, output)
	}
	return nil
}

func (s *Server) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, filepath.Join(s.bin, program), args...)
	cmd.Dir, cmd.Env = s.dir, []string{"PATH=/usr/bin:/bin", "LC_ALL=C"}
	s.dog.Guard(cmd)
	if os.Geteuid() == 0 {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	return cmd
}

// URL returns that of a database. There always is one named postgres.
func (s *Server) URL(database string) string {
	return (&url.URL{
		Scheme: "postgres", User: url.UserPassword(owner, s.Password), Host: "127.0.0.1:" + strconv.Itoa(s.port),
		Path: database, RawQuery: "sslmode=disable",
	}).String()
}

// Exec runs statements in a database.
func (s *Server) Exec(ctx context.Context, database, statements string) error {
	connection, err := pgx.Connect(ctx, s.URL(database))
	if err != nil {
		return err
	}
	_, err = connection.Exec(ctx, statements)
	return errors.Join(err, connection.Close(ctx))
}

// Resume starts a stopped server, and waits until it answers.
func (s *Server) Resume(ctx context.Context) error {
	logPath := filepath.Join(s.dir, "log")
	log, err := os.Create(logPath)
	if err != nil {
		return err
	}
	defer log.Close()
	// Without fsync a crash of the server loses nothing. Only one of the machine would.
	cmd := s.command(context.WithoutCancel(ctx), "postgres", "-D", "data", "-h", "127.0.0.1", "-p", strconv.Itoa(s.port),
		"-k", "", "-c", "fsync=off", "-c", "dynamic_shared_memory_type=mmap")
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	s.process, s.exited = cmd.Process, exited
	go func() {
		_ = cmd.Wait() // its log says why
		close(exited)
	}()

	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for s.Exec(ctx, "postgres", "SELECT 1") != nil {
		select {
		case <-time.After(50 * time.Millisecond):
			continue
		case <-exited:
		case <-ctx.Done():
		}
		said, _ := os.ReadFile(logPath)
		return fmt.Errorf("PostgreSQL did not start:\n%s", said)
	}
	return nil
}

// Crash ends the server without a clean shutdown, so that it has to recover when it resumes.
func (s *Server) Crash() {
	if s.process != nil {
		_ = s.process.Signal(syscall.SIGQUIT) // It fails only if the process has already ended.
		<-s.exited
		s.process = nil
	}
}

// Close ends the server and removes its data.
func (s *Server) Close() error {
	s.Crash()
	s.dog.Release()
	return nil
}
