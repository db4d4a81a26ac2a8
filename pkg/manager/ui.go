package manager

import (
	"context"
	"crypto/tls"
	"errors"
	"flag"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/certwatcher"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"

	"allot.dev/allot/pkg/internal/runtime/version"
	"allot.dev/allot/pkg/internal/server/web"
)

const uiCommand = "ui"

// uiFlags are those of "allot-manager ui". None of them can give it credentials.
type uiFlags struct {
	cluster        rest.Config
	listen, tlsDir string
}

func parseUIFlags(args []string) (*uiFlags, error) {
	var f uiFlags
	inCluster := ""
	if host := os.Getenv("KUBERNETES_SERVICE_HOST"); host != "" {
		inCluster = "https://" + net.JoinHostPort(host, os.Getenv("KUBERNETES_SERVICE_PORT"))
	}
	flags := flag.NewFlagSet("allot-manager ui", flag.ContinueOnError)
	flags.StringVar(&f.listen, "listen", "127.0.0.1:8080", "The `address` at which the sign-in proxy finds the page.")
	flags.StringVar(&f.tlsDir, "tls-dir", "", "A `folder` with tls.crt and tls.key. Without one, it serves plain HTTP.")
	flags.StringVar(&f.cluster.Host, "server", inCluster, "The `URL` of the API server. In a pod, that of its cluster.")
	flags.StringVar(&f.cluster.CAFile, "certificate-authority", "", "The `file` by which to trust the API server.")
	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	switch {
	case flags.NArg() > 0:
		return nil, fmt.Errorf("unexpected argument %q; --help lists the flags", flags.Arg(0))
	case !strings.HasPrefix(f.cluster.Host, "https://"):
		return nil, errors.New("--server must be an https URL, as the visitors' tokens are sent to it")
	}
	f.cluster.UserAgent = "allot-ui/" + version.String()
	return &f, nil
}

// runUI serves the page to a lab, and runs nothing of the manager. It is in this program so that one image has both.
func runUI(ctx context.Context, args []string) error {
	f, err := parseUIFlags(args)
	if errors.Is(err, flag.ErrHelp) {
		return nil
	} else if err != nil {
		return err
	}
	if _, err := rest.TLSConfigFor(&f.cluster); err != nil {
		return fmt.Errorf("--certificate-authority: %w", err)
	}
	ctrl.SetLogger(zap.New())

	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", f.listen)
	if err != nil {
		return err
	}
	defer listener.Close()
	group, ctx := errgroup.WithContext(ctx)
	if f.tlsDir != "" {
		watcher, err := certwatcher.New(
			filepath.Join(f.tlsDir, corev1.TLSCertKey), filepath.Join(f.tlsDir, corev1.TLSPrivateKeyKey))
		if err != nil {
			return fmt.Errorf("--tls-dir: %w", err)
		}
		group.Go(func() error { return watcher.Start(ctx) })
		listener = tls.NewListener(listener, &tls.Config{GetCertificate: watcher.GetCertificate})
	}
	ctrl.Log.Info("Serving the page", "version", version.String(), "address", listener.Addr().String())
	group.Go(func() error { return web.Serve(ctx, listener, web.ForLab(&f.cluster)) })
	return group.Wait()
}
