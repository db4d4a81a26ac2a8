package sandbox

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"allot.dev/allot/test/sandbox/postgres"
)

// A Database is what a history is kept in.
type Database string

// The databases.
const (
	SQLite     Database = "sqlite"
	PostgreSQL Database = "postgresql"
)

const historyServiceAccount = "allot-history"

// History is the history server, running as its ServiceAccount with only the rights that config/history grants.
type History struct {
	*Process
	Port Port
	// Postgres is nil with SQLite.
	Postgres *postgres.Server
}

// startHistory starts the history server, and has the manager use it. The manager's namespace must exist.
func (s *Sandbox) startHistory(ctx context.Context) (managerFlags []string, err error) {
	h := &History{}
	var databasePort Port
	if err := errors.Join(s.ReservePorts(ctx, &h.Port, &databasePort), s.grantHistoryRights(ctx)); err != nil {
		return nil, err
	}
	kubeconfig, err := s.KubeconfigFor(ctx, ManagerNamespace, historyServiceAccount)
	if err != nil {
		return nil, err
	}
	if err := s.write("certs/ca.crt", s.Config.CAData); err != nil {
		return nil, err
	}

	database := "--sqlite=" + s.path("history.db")
	switch s.options.History {
	case SQLite:
	case PostgreSQL:
		h.Postgres, err = postgres.Start(ctx, s.options.Progress, int(databasePort))
		if err != nil {
			return nil, err
		}
		s.ports = append(s.ports, h.Postgres)
		if err := s.write("postgres-url", []byte(h.Postgres.URL("postgres"))); err != nil {
			return nil, err
		}
		database = "--postgres-url-file=" + s.path("postgres-url")
	default:
		return nil, fmt.Errorf("there is no database %q; choose %s or %s", s.options.History, SQLite, PostgreSQL)
	}

	h.Process = s.newProcess("allot-history", []string{
		s.programs[managerName], "history", database, "--kubeconfig=" + kubeconfig, "--namespace=" + ManagerNamespace,
		"--listen=" + h.Port.Address(), "--certificate=" + s.CertDir,
	})
	s.History = h
	if err := errors.Join(h.Start(), s.awaitHistory(ctx)); err != nil {
		return nil, err
	}
	return []string{"--history-server=" + h.Port.Address(), "--history-certificate=" + s.CertDir}, nil
}

// grantHistoryRights applies the account and the roles. The sandbox's own process stands in for all else.
func (s *Sandbox) grantHistoryRights(ctx context.Context) error {
	manifests, err := os.ReadFile(filepath.Join(s.Root, "config", "history", "history.yaml"))
	if err != nil {
		return err
	}
	objects, err := Decode(string(manifests))
	if err != nil {
		return err
	}
	return s.applyObjects(ctx, slices.DeleteFunc(objects, func(o *unstructured.Unstructured) bool {
		return !slices.Contains([]string{"ServiceAccount", "Role", "RoleBinding"}, o.GetKind())
	}))
}

func (s *Sandbox) awaitHistory(ctx context.Context) error {
	certificate, err := tls.LoadX509KeyPair(s.path("certs/tls.crt"), s.path("certs/tls.key"))
	if err != nil {
		return err
	}
	//nolint:gosec // It only waits for the port.
	dialer := &tls.Dialer{Config: &tls.Config{Certificates: []tls.Certificate{certificate}, InsecureSkipVerify: true}}
	return Await(ctx, func(ctx context.Context) error {
		connection, err := dialer.DialContext(ctx, "tcp", s.History.Port.Address())
		if err != nil {
			return err
		}
		return connection.Close()
	}, s.History.Process)
}
