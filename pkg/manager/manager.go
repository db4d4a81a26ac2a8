package manager

import (
	"context"
	"crypto/tls"
	"errors"
	"flag"
	"fmt"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	registry "sigs.k8s.io/controller-runtime/pkg/metrics"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	kueuev1beta1 "allot.dev/allot/apis/kueue/v1beta1"
	kueuev1beta2 "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/object/config"
	"allot.dev/allot/pkg/internal/runtime/version"
	"allot.dev/allot/pkg/internal/server/answers"
	"allot.dev/allot/pkg/internal/server/metrics"
	"allot.dev/allot/pkg/internal/server/preflight"
	"allot.dev/allot/pkg/internal/server/visibility"
	"allot.dev/allot/pkg/internal/server/webhook"
)

// Run runs the manager with the given command-line arguments until ctx ends.
// If the first is "history", it runs the history server instead, and if it is "ui", the page for a lab.
// It sets the process's loggers and garbage collector, so call it once. After an error the process
// must exit at once, since another replica may already lead.
func Run(ctx context.Context, args []string) error {
	if len(args) > 0 && args[0] == uiCommand {
		return runUI(ctx, args[1:])
	}
	if len(args) > 0 && args[0] == historyCommand {
		return runHistoryServer(ctx, args[1:])
	}
	var history config.History
	source, logging, err := parseFlags(args, &history)
	if errors.Is(err, flag.ErrHelp) {
		return nil
	} else if err != nil {
		return err
	}
	settings, err := config.Load(source)
	if err != nil {
		return err
	}
	settings.Process.History = history

	paceCollector()
	logger := logr.New(withoutObjects{zap.New(zap.UseFlagOptions(&logging)).GetSink()})
	ctrl.SetLogger(logger)
	klog.SetLogger(logger)
	logger.Info("Starting Allot", "version", version.String(), "namespace", settings.Options.Namespace)
	for _, warning := range settings.Warnings {
		logger.Info("Warning: " + warning.String())
	}

	connection, err := ctrl.GetConfig()
	if err != nil {
		return fmt.Errorf("finding the cluster (outside a pod, pass --kubeconfig): %w", err)
	}
	connection.UserAgent = "allot-manager/" + version.String()
	if err := preflight.Check(ctx, connection, &settings); err != nil {
		return ignoreStop(ctx, err)
	}
	return serve(ctx, connection, settings.Process, settings.Options)
}

// ignoreStop drops the error of a start that was told to stop.
func ignoreStop(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return nil //nolint:nilerr // Stopping is no failure.
	}
	return err
}

// serve runs the servers and the controllers until ctx ends. The connection that it is given has no rate limit.
func serve(ctx context.Context, unlimited *rest.Config, process config.Process, options config.Options) error {
	// Every client made from this shares one limiter. QPS alone would give each kind its own.
	connection := rest.CopyConfig(unlimited)
	if process.QPS > 0 {
		connection.QPS, connection.Burst = process.QPS, process.Burst // for the limiters of worker clusters
		connection.RateLimiter = flowcontrol.NewTokenBucketRateLimiter(process.QPS, process.Burst)
	}

	scheme := runtime.NewScheme()
	kinds := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, apiextensionsv1.AddToScheme,
		kueuev1beta1.AddToScheme, kueuev1beta2.AddToScheme, allot.AddToScheme)
	if err := kinds.AddToScheme(scheme); err != nil {
		return err
	}

	certificate, err := newCertificateSource(connection, options.Namespace, process)
	if err != nil {
		return err
	}
	managerOptions := serverOptions(process, certificate)
	managerOptions.Scheme = scheme
	managerOptions.Controller.CacheSyncTimeout = process.CacheSyncTimeout

	// The lease is outside the limit, so that load cannot cost the leadership.
	if err := setUpElection(&managerOptions, unlimited, connection, process.Lease); err != nil {
		return err
	}
	mgr, err := ctrl.NewManager(connection, managerOptions)
	if err != nil {
		return err
	}

	warm := newWarmUp(mgr)
	if err := errors.Join(
		mgr.AddReadyzCheck("certificate", certificate.Ready),
		mgr.AddReadyzCheck("webhooks", mgr.GetWebhookServer().StartedChecker()),
		setUp(warm, process, options, certificate),
		warm.gateReadiness(ctx),
	); err != nil {
		return err
	}

	// The manager starts its runnables only once its caches are full, and
	// filling them may take conversions, which take the certificate.
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return certificate.Start(ctx) })
	group.Go(func() error { return warm.await(ctx, process.CacheSyncTimeout) })
	group.Go(func() error {
		if err := warm.Start(ctx); err != nil {
			return err
		}
		return releaseLease(context.WithoutCancel(ctx), managerOptions.LeaderElectionResourceLockInterface)
	})
	return group.Wait()
}

// setUp registers the controllers, the webhooks and what else the manager serves.
func setUp(mgr ctrl.Manager, process config.Process, options config.Options, certificate certificateSource) error {
	kinds := &jobs.Directory{}
	controllers, err := controller.Setup(mgr, options, kinds)
	if err != nil {
		return err
	}
	topics := &answers.Topics{}
	if err := setUpHistory(mgr, controllers, topics, process.History, options.Namespace); err != nil {
		return err
	}
	if process.VisibilityAddress != "" {
		err = setUpVisibility(mgr, process, certificate, controllers.Pending)
	}
	webhook.Setup(mgr)
	return errors.Join(err, webhook.SetupJobs(mgr, options, kinds), answers.Setup(mgr, controllers, options, topics),
		mgr.AddHealthzCheck("loop", controllers.Driver.Alive),
		registry.Registry.Register(metrics.New(controllers, process.Metrics, process.Lease != nil)))
}

func setUpVisibility(
	mgr ctrl.Manager, process config.Process, certificate certificateSource, pending visibility.Pending,
) error {
	registration, err := visibility.NewRegistration(mgr.GetConfig())
	if err != nil {
		return err
	}

	server := &visibility.Server{
		Address: process.VisibilityAddress,
		TLS:     &tls.Config{}, //nolint:gosec // set below
		Cluster: mgr.GetConfig(),
		Pending: pending,
	}
	secured(process, certificate)(server.TLS)
	return errors.Join(mgr.Add(server), mgr.Add(registration))
}
