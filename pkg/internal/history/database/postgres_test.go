//go:build integration

package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"allot.dev/allot/pkg/internal/history"
	"allot.dev/allot/pkg/internal/history/outbox"
	"allot.dev/allot/test/sandbox/postgres"
	"allot.dev/allot/test/tools"
)

var (
	started   *postgres.Server
	databases int
)

var startServer = sync.OnceValue(func() error {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	address, _ := listener.Addr().(*net.TCPAddr)
	listener.Close()
	started, err = postgres.Start(context.Background(), os.Stderr, address.Port)
	return err
})

func TestMain(m *testing.M) {
	backends["PostgreSQL"] = func(t testing.TB) (func(context.Context) (*Database, error), func() (*sql.DB, error)) {
		address := newDatabase(t)
		return func(ctx context.Context) (*Database, error) { return OpenPostgreSQL(ctx, address+"\n") },
			func() (*sql.DB, error) { return sql.Open("pgx", address) }
	}
	recordPostgreSQL = dump
	m.Run()
	if started != nil {
		started.Close()
	}
}

// newDatabase returns the URL of an empty one. CI has micromamba, and so never skips.
func newDatabase(t testing.TB) string {
	err := startServer()
	if errors.Is(err, tools.ErrNoPostgreSQL) {
		t.Skip(err)
	}
	g := NewWithT(t)
	g.Expect(err).NotTo(HaveOccurred())
	databases++
	name := fmt.Sprint("test", databases)
	g.Expect(started.Exec(t.Context(), "postgres", "CREATE DATABASE "+name)).To(Succeed())
	return started.URL(name)
}

// dump returns the SQL that makes a database which has had a batch, without the commands that are psql's own.
func dump(t *testing.T, batch *outbox.Batch) []byte {
	address := newDatabase(t)
	newBench(t, func(ctx context.Context) (*Database, error) { return OpenPostgreSQL(ctx, address) }).add(*batch)
	program := filepath.Join(must(tools.PostgreSQL(t.Context(), os.Stderr)), "pg_dump")
	text := must(exec.CommandContext(t.Context(), program, "--inserts", "--no-owner", address).Output())
	return regexp.MustCompile(`(?m)^(\\.*|--.*|SET .*|)\n`).ReplaceAll(text, nil)
}

func TestAWrongPasswordIsNotRepeated(t *testing.T) {
	address := newDatabase(t)
	_, err := OpenPostgreSQL(t.Context(), strings.Replace(address, started.Password, "hunter2", 1))
	NewWithT(t).Expect(err).To(MatchError(And(ContainSubstring("password authentication failed"), Not(ContainSubstring("hunter2")))))
}

func TestABatchThatFailsHalfwayLeavesNothing(t *testing.T) {
	address := newDatabase(t)
	b := newBench(t, func(ctx context.Context) (*Database, error) { return OpenPostgreSQL(ctx, address) })
	batch := outbox.Batch{Parts: []outbox.Part{ran("lab", "train", "ada", 1, 2)}, Totals: []outbox.Total{grew("lab", 0, 1, share("ada", 1, 0))}}

	_, err := b.db.ExecContext(b.ctx, "ALTER TABLE hours ADD CONSTRAINT no_room CHECK (FALSE)")
	b.Expect(err).NotTo(HaveOccurred())
	b.Expect(b.Add(b.ctx, &batch, noon, time.Time{})).NotTo(Succeed())
	b.Expect(b.names(everything, history.JobsQuery{})).To(BeEmpty())

	_, err = b.db.ExecContext(b.ctx, "ALTER TABLE hours DROP CONSTRAINT no_room")
	b.Expect(err).NotTo(HaveOccurred())
	b.add(batch)
	b.Expect(b.march(everything, history.User).Waits).To(ConsistOf(HaveField("Jobs", int64(1))))
}
