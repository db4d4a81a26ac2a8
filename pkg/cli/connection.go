package cli

import (
	"errors"
	"fmt"
	"net/url"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// withCluster runs work against the cluster that kubectl's flags name, and puts its error plainly.
func withCluster(flags *genericclioptions.ConfigFlags, work func(client.Client) error) error {
	config, err := flags.ToRESTConfig()
	if err != nil {
		return err
	}
	// Without a kubeconfig, client-go falls back on a local port where no cluster has listened for years.
	if stored, _ := flags.ToRawKubeConfigLoader().RawConfig(); config.Host == clientcmd.ClusterDefaults.Server && len(stored.Clusters) == 0 && *flags.APIServer == "" {
		return errors.New("no cluster is configured; set KUBECONFIG or --kubeconfig")
	}
	config.QPS = -1 // Commands bound their own requests in flight.
	config.WarningHandlerWithContext = rest.NoWarnings{}
	cluster, err := client.New(config, client.Options{})
	if err != nil {
		return err
	}

	err = work(cluster)
	if transport, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("cannot reach the cluster at %s: %w", config.Host, transport.Err)
	}
	switch {
	case apierrors.IsUnauthorized(err):
		return fmt.Errorf("the cluster at %s does not accept your credentials", config.Host)
	case apierrors.IsInternalError(err) && strings.Contains(err.Error(), "failed calling webhook"):
		return fmt.Errorf("a webhook does not answer; if it is Allot's, start its manager, or to uninstall see --help: %w", err)
	}
	return err
}
