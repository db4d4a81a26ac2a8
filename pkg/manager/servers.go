package manager

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/http"
	"path/filepath"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/certwatcher"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics/filters"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"allot.dev/allot/pkg/internal/object/config"
	"allot.dev/allot/pkg/internal/server/certs"
)

const scrapesPerSecond, scrapeBurst = 5, 100

// certificateSource supplies the certificate of the webhook and metrics servers.
type certificateSource interface {
	// Start keeps the certificate current until ctx ends.
	Start(ctx context.Context) error
	// Ready fails while the API server would not accept the certificate, as far as is known.
	Ready(*http.Request) error
	GetCertificate(*tls.ClientHelloInfo) (*tls.Certificate, error)
}

// certificateFiles is a certificate that someone else renews and makes trusted.
type certificateFiles struct{ *certwatcher.CertWatcher }

func (certificateFiles) Ready(*http.Request) error { return nil }

func newCertificateSource(
	connection *rest.Config, namespace string, process config.Process,
) (certificateSource, error) {
	if own := process.Certificates; own != nil {
		return certs.NewKeeper(connection,
			client.ObjectKey{Namespace: namespace, Name: own.Service},
			client.ObjectKey{Namespace: namespace, Name: own.Secret})
	}

	watcher, err := certwatcher.New(
		filepath.Join(process.CertDir, corev1.TLSCertKey),
		filepath.Join(process.CertDir, corev1.TLSPrivateKeyKey))
	if err != nil {
		return nil, fmt.Errorf("webhook.certDir: %w; put tls.crt and tls.key in %s, "+
			"or set internalCertManagement.enable to true", err, process.CertDir)
	}
	return certificateFiles{watcher}, nil
}

// secured sets up a server's TLS.
func secured(process config.Process, certificate certificateSource) func(*tls.Config) {
	return func(c *tls.Config) {
		c.GetCertificate = certificate.GetCertificate
		c.MinVersion = process.TLS.MinVersion
		c.CipherSuites = process.TLS.CipherSuites
		c.CurvePreferences = process.TLS.Curves
	}
}

func serverOptions(process config.Process, certificate certificateSource) ctrl.Options {
	secure := []func(*tls.Config){secured(process, certificate)}
	// The API server asks for HTTP/2 only on loopback, where it would cost more.
	plain := append(secure, func(c *tls.Config) { c.NextProtos = []string{"http/1.1"} }) //nolint:gocritic // a new list
	return ctrl.Options{
		WebhookServer: webhook.NewServer(webhook.Options{
			Host: process.WebhookHost, Port: process.WebhookPort, TLSOpts: plain,
		}),
		Metrics: metricsserver.Options{
			BindAddress:    process.MetricsAddress,
			SecureServing:  true,
			FilterProvider: guardMetrics,
			TLSOpts:        secure,
		},
		HealthProbeBindAddress: process.HealthAddress,
		ReadinessEndpointName:  process.ReadinessPath,
		LivenessEndpointName:   process.LivenessPath,
		PprofBindAddress:       process.PprofAddress,
	}
}

// guardMetrics admits the callers that RBAC allows. Checking one costs requests
// from the manager's shared limit, so unthrottled strangers could stall admissions.
func guardMetrics(connection *rest.Config, web *http.Client) (metricsserver.Filter, error) {
	authorize, err := filters.WithAuthenticationAndAuthorization(connection, web)
	if err != nil {
		return nil, err
	}
	scrapes := flowcontrol.NewTokenBucketPassiveRateLimiter(scrapesPerSecond, scrapeBurst)
	return func(log logr.Logger, metrics http.Handler) (http.Handler, error) {
		authorized, err := authorize(log, metrics)
		return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			if !scrapes.TryAccept() {
				http.Error(w, "Too many scrapes", http.StatusTooManyRequests)
				return
			}
			authorized.ServeHTTP(w, request)
		}), err
	}, nil
}
