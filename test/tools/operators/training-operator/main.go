// Command training-operator runs the reconcilers and webhooks of Kubeflow's
// training-operator, unchanged, on loopback. Its own main listens on every
// interface, and waits for a certificate at a path that all sandboxes would share.
package main

import (
	"errors"
	"flag"
	"log"

	kubeflowv1 "github.com/kubeflow/training-operator/pkg/apis/kubeflow.org/v1"
	"github.com/kubeflow/training-operator/pkg/config"
	controllers "github.com/kubeflow/training-operator/pkg/controller.v1"
	"github.com/kubeflow/training-operator/pkg/controller.v1/common"
	"github.com/kubeflow/training-operator/pkg/webhooks"
	"k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
)

func main() {
	serving := webhook.Options{Host: "127.0.0.1"}
	flag.IntVar(&serving.Port, "webhook-port", 0, "loopback `port` of the webhooks")
	flag.StringVar(&serving.CertDir, "cert-dir", "", "`folder` of their tls.crt and tls.key")
	flag.Parse()
	if err := run(serving); err != nil {
		log.Fatal(err)
	}
}

func run(serving webhook.Options) error {
	ctrl.SetLogger(zap.New())
	config.Config.PyTorchInitContainerImage = config.PyTorchInitContainerImageDefault
	config.Config.PyTorchInitContainerMaxTries = config.PyTorchInitContainerMaxTriesDefault
	config.Config.MPIKubectlDeliveryImage = config.MPIKubectlDeliveryImageDefault
	if err := kubeflowv1.AddToScheme(scheme.Scheme); err != nil {
		return err
	}
	manager, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{
		Metrics:       metrics.Options{BindAddress: "0"},
		WebhookServer: webhook.NewServer(serving),
	})
	if err != nil {
		return err
	}
	for kind, addReconciler := range controllers.SupportedSchemeReconciler {
		addWebhook := webhooks.SupportedSchemeWebhook[kind]
		if err := errors.Join(addReconciler(manager, common.GenNonGangSchedulerSetupFunc(), 1), addWebhook(manager)); err != nil {
			return err
		}
	}
	return manager.Start(ctrl.SetupSignalHandler())
}
