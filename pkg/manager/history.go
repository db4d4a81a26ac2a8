package manager

import (
	"context"
	"errors"
	"flag"
	"time"

	ctrl "sigs.k8s.io/controller-runtime"
	registry "sigs.k8s.io/controller-runtime/pkg/metrics"

	"allot.dev/allot/pkg/internal/controller"
	"allot.dev/allot/pkg/internal/history/recorder"
	"allot.dev/allot/pkg/internal/history/remote"
	"allot.dev/allot/pkg/internal/object/config"
	"allot.dev/allot/pkg/internal/server/answers"
	"allot.dev/allot/pkg/internal/server/metrics"
)

func addHistoryFlags(flags *flag.FlagSet, history *config.History) {
	flags.StringVar(&history.Server, "history-server", "",
		"Keep a history of jobs, and ask the history server at this `HOST:PORT`. \"allot-manager history\" runs it.")
	flags.StringVar(&history.Certificate, "history-certificate", "",
		"The `folder` with tls.crt, tls.key and ca.crt that the history server has too.")
	flags.IntVar(&history.OutboxMiB, "history-outbox-limit", 128,
		"How many `MiB` of records may wait in ConfigMaps while the history's database is away.")
}

func checkHistoryFlags(history *config.History) error {
	switch {
	case (history.Server == "") != (history.Certificate == ""):
		return errors.New("--history-server and --history-certificate go together; set both or neither")
	case history.OutboxMiB < 1 || history.OutboxMiB > 1024:
		return errors.New("--history-outbox-limit must be from 1 to 1024, as the records are kept in etcd")
	}
	return nil
}

// setUpHistory has ended jobs recorded, if the flags say so. Either way it answers the questions about them.
func setUpHistory(
	mgr ctrl.Manager, controllers *controller.Controllers, topics *answers.Topics, settings config.History,
	namespace string,
) error {
	if settings.Server == "" {
		answers.HandleHistory(topics, nil)
		return nil
	}

	log := mgr.GetLogger().WithName("history")
	answers.HandleHistory(topics, &answers.History{
		Reader: remote.NewClient(settings.Server, remote.Certificate(settings.Certificate)), Log: log,
		Namespaces: func(ctx context.Context) (map[string]time.Time, error) { return namespaces(ctx, controllers) },
	})
	r := recorder.Setup(controllers, log, recorder.Options{Namespace: namespace, Limit: settings.OutboxMiB << 20})
	return registry.Registry.Register(metrics.NewHistory(r))
}

// namespaces returns when each was created.
func namespaces(ctx context.Context, controllers *controller.Controllers) (map[string]time.Time, error) {
	if err := controllers.Driver.Ready(nil); err != nil {
		return nil, err
	}
	created := map[string]time.Time{}
	err := controllers.Driver.Inspect(ctx, func() {
		for namespace := range controllers.Cluster.Namespaces.All() {
			created[namespace.Name] = namespace.CreationTimestamp.Time
		}
	})
	if err != nil {
		return nil, err
	}
	return created, nil
}
