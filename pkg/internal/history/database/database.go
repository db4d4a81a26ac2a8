// Package database keeps the history in SQLite or in PostgreSQL, with the same schema and the same statements.
//
// Usage is summed by day as it is added, so a question about a month never reads that month's jobs. Every value
// reaches the database as a parameter, and no error holds a password.
//
// Start reading at migrations, and then at add.go.
package database

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"
	_ "modernc.org/sqlite" // registers the driver

	"allot.dev/allot/pkg/internal/history"
	"allot.dev/allot/pkg/internal/object/spelling"
)

//go:embed migrations/*.sql
var migrations embed.FS

const (
	maxConnections = 8
	connectTimeout = 5 * time.Second
)

// Database implements history.Reader. Any goroutine may use it.
type Database struct{ db *sql.DB }

// OpenSQLite opens a file, or creates it, and brings its schema up to date.
func OpenSQLite(ctx context.Context, path string) (*Database, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	// A batch is deleted from the outbox after the commit, so that must have reached the disk.
	settings := url.Values{
		"_pragma": {"busy_timeout(10000)", "journal_mode(WAL)", "synchronous(FULL)", "temp_store(MEMORY)"},
		"_txlock": {"immediate"},
	}
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: settings.Encode()}).String())
	if err != nil {
		return nil, err
	}
	return open(ctx, db, goose.DialectSQLite3)
}

// errBadURL stands in place of the parser's error, which may quote a part of the password.
var errBadURL = errors.New("the URL of PostgreSQL is not valid; write postgres://USER:PASSWORD@HOST:PORT/DATABASE, " +
	"with any of @ / ? # % in the password percent-encoded")

// OpenPostgreSQL connects to the database at a URL, and brings its schema up to date.
func OpenPostgreSQL(ctx context.Context, address string) (*Database, error) {
	address = strings.TrimSpace(address)
	// With a slash or an @ in the password, the rest of it would pass for the host, which errors name.
	parsed, err := url.Parse(address)
	if err != nil || !strings.HasPrefix(parsed.Scheme, "postgres") || strings.Count(address, "@") > 1 ||
		strings.Contains(address, "@") && parsed.User == nil {
		return nil, errBadURL
	}
	config, err := pgx.ParseConfig(address)
	if err != nil {
		return nil, errBadURL
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = connectTimeout
	}

	locker, err := lock.NewPostgresSessionLocker()
	if err != nil {
		return nil, err
	}
	return open(ctx, stdlib.OpenDB(*config), goose.DialectPostgres, goose.WithSessionLocker(locker))
}

func open(ctx context.Context, db *sql.DB, dialect goose.Dialect, options ...goose.ProviderOption) (*Database, error) {
	db.SetMaxOpenConns(maxConnections)
	db.SetMaxIdleConns(maxConnections)
	if err := migrate(ctx, db, dialect, options); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	if _, err := db.ExecContext(ctx, `UPDATE state SET began = $1 WHERE began = 0`, time.Now().Unix()); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return &Database{db}, nil
}

func migrate(ctx context.Context, db *sql.DB, dialect goose.Dialect, options []goose.ProviderOption) error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(dialect, db, files, options...)
	if err != nil {
		return err
	}
	if _, err := provider.Up(ctx); err != nil {
		return fmt.Errorf("opening the database: %w", err)
	}

	stored, known, err := provider.GetVersions(ctx)
	if err == nil && stored > known {
		return fmt.Errorf("the database has version %d of the schema, and this release knows only %d; "+
			"run the later release again, or restore a backup", stored, known)
	}
	return err
}

// Close ends the connections.
func (d *Database) Close() error { return d.db.Close() }

// text returns a name in a form that both databases can store and index.
func text[S ~string](name S) string {
	return spelling.Clip(strings.ReplaceAll(string(name), "\x00", "\uFFFD"), history.MaxText)
}

// each calls scan for every row of a query.
func each(ctx context.Context, db querier, query string, args []any, scan func(*sql.Rows) error) error {
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := scan(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// querier is a database or a transaction.
type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}
