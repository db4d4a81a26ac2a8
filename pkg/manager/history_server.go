package manager

import (
	"context"
	"crypto/tls"
	"errors"
	"flag"
	"fmt"
	"net"
	"os"

	"golang.org/x/sync/errgroup"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	clientconfig "sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"

	"allot.dev/allot/pkg/internal/history/database"
	"allot.dev/allot/pkg/internal/history/remote"
	"allot.dev/allot/pkg/internal/history/service"
	"allot.dev/allot/pkg/internal/runtime/version"
)

// historyCommand is the first argument that runs the history server in place of a manager.
const historyCommand = "history"

type historyServerFlags struct {
	sqlite, postgresURLFile        string
	namespace, listen, certificate string
	retentionMonths                int
	logging                        zap.Options
}

func (f *historyServerFlags) parse(args []string) error {
	flags := flag.NewFlagSet("allot-manager history", flag.ContinueOnError)
	flags.StringVar(&f.sqlite, "sqlite", "", "Keep the history in this SQLite `file`.")
	flags.StringVar(&f.postgresURLFile, "postgres-url-file", "",
		"Keep it in the PostgreSQL whose URL is in this `file`.")
	flags.StringVar(&f.namespace, "namespace", "allot-system", "The managers' `namespace`.")
	flags.StringVar(&f.listen, "listen", ":8444", "The `address` at which to answer the managers.")
	flags.StringVar(&f.certificate, "certificate", "", "The `folder` with the managers' tls.crt, tls.key and ca.crt.")
	flags.IntVar(&f.retentionMonths, "retention-months", 13, "Delete records after so many `months`.")
	clientconfig.RegisterFlags(flags)
	f.logging.BindFlags(flags)

	switch err := parse(flags, args); {
	case err != nil:
		return err
	case flags.NArg() > 0:
		return errors.New("the history server takes only flags; --help lists them")
	case (f.sqlite == "") == (f.postgresURLFile == ""):
		return errors.New("name one database, with either --sqlite or --postgres-url-file")
	case f.certificate == "":
		return errors.New("name the folder of the managers' certificate with --certificate")
	case f.retentionMonths < 1 || f.retentionMonths > 1200:
		return errors.New("--retention-months must be from 1 to 1200")
	}
	return nil
}

func (f *historyServerFlags) open(ctx context.Context) (*database.Database, error) {
	if f.sqlite != "" {
		return database.OpenSQLite(ctx, f.sqlite)
	}
	address, err := os.ReadFile(f.postgresURLFile)
	if err != nil {
		// Its name is left out, in case someone has passed the URL itself.
		return nil, fmt.Errorf("reading --postgres-url-file: %w", errors.Unwrap(err))
	}
	return database.OpenPostgreSQL(ctx, string(address))
}

// runHistoryServer runs until ctx ends. A database that is away does not end it.
func runHistoryServer(ctx context.Context, args []string) error {
	var flags historyServerFlags
	if err := flags.parse(args); errors.Is(err, flag.ErrHelp) {
		return nil
	} else if err != nil {
		return err
	}
	logger := zap.New(zap.UseFlagOptions(&flags.logging))
	ctrl.SetLogger(logger)
	klog.SetLogger(logger)
	logger.Info("Starting Allot's history server", "version", version.String(), "namespace", flags.namespace)

	connection, err := ctrl.GetConfig()
	if err != nil {
		return fmt.Errorf("finding the cluster (outside a pod, pass --kubeconfig): %w", err)
	}
	connection.UserAgent = "allot-history/" + version.String()
	connection.QPS = -1 // It makes one request at a time.
	core, err := corev1client.NewForConfig(connection)
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", flags.listen)
	if err != nil {
		return err
	}

	server := &service.Server{
		Open: flags.open, Outbox: core.ConfigMaps(flags.namespace), RetentionMonths: flags.retentionMonths, Log: logger,
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		return server.Serve(ctx, tls.NewListener(listener, remote.Certificate(flags.certificate).TLS()))
	})
	server.Drain(ctx)
	return group.Wait()
}
