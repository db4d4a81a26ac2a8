package answers

import (
	"context"
	"errors"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"allot.dev/allot/pkg/internal/analysis/live"
	"allot.dev/allot/pkg/internal/analysis/question"
	"allot.dev/allot/pkg/internal/controller"
	"allot.dev/allot/pkg/internal/object/config"
)

// requestRate and requestBurst bound the requests that answers make of the API server, which are mostly for rights.
const requestRate, requestBurst = 200, 1000

// Setup adds the topics that come from the engine to the others, and serves them all.
func Setup(mgr ctrl.Manager, controllers *controller.Controllers, options config.Options, topics *Topics) error {
	connection := rest.CopyConfig(mgr.GetConfig())
	connection.RateLimiter = flowcontrol.NewTokenBucketRateLimiter(requestRate, requestBurst)
	typed, err := kubernetes.NewForConfigAndClient(connection, mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	cluster, err := client.New(connection, client.Options{
		HTTPClient: mgr.GetHTTPClient(), Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(),
	})
	if err != nil {
		return err
	}

	inspect := func(ctx context.Context, read func()) error {
		if err := controllers.Driver.Ready(nil); err != nil {
			return err
		}
		return controllers.Driver.Inspect(ctx, read)
	}
	topics.AddLive(live.New(controllers, options, cluster, inspect))
	handler := NewWebhook(topics, typed.AuthorizationV1().SubjectAccessReviews())
	gate := newGate(typed, cluster)
	mgr.GetWebhookServer().Register(path, gate.guard(&admission.Webhook{Handler: handler}))
	return errors.Join(mgr.Add(gate), mgr.AddReadyzCheck("questions", gate.Ready))
}

// AddLive adds the topics that a manager answers from its engine.
func (t *Topics) AddLive(manager *live.Manager) {
	Handle(t, question.SelfTopic, func(ctx context.Context, c Caller, none question.Nothing) (*question.Self, error) {
		self, err := manager.Self(ctx, c, none)
		if err == nil {
			self.History = t.History
		}
		return self, err
	})
	Handle(t, question.JobsTopic, manager.Jobs)
	Handle(t, question.JobTopic, manager.Job)
	Handle(t, question.ManifestTopic, manager.Manifest)
	Handle(t, question.QueueTopic, manager.Queue)
	Handle(t, question.ClusterTopic, manager.Cluster)
	Handle(t, question.OfferTopic, manager.Offer)
	Handle(t, question.WorkersTopic, manager.Workers)
}
