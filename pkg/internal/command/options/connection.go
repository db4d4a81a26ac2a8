package options

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/pkg/internal/analysis/question"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
)

// Connection is kubectl's flags for a cluster and a namespace in it.
type Connection struct {
	Flags         *genericclioptions.ConfigFlags
	AllNamespaces bool
}

// AddFlags adds all of kubectl's flags. Help lists only the common ones, so that a command's own can be found.
func (c *Connection) AddFlags(cmd *cobra.Command) {
	c.Flags = genericclioptions.NewConfigFlags(false)
	connection := pflag.NewFlagSet("", pflag.ContinueOnError)
	c.Flags.AddFlags(connection)
	connection.VisitAll(func(f *pflag.Flag) {
		f.Hidden = f.Name != "kubeconfig" && f.Name != "context" && f.Name != "namespace"
	})
	cmd.Flags().AddFlagSet(connection)
	c.completeConnection(cmd)
}

// AddAllNamespaces adds the flag -A.
func (c *Connection) AddAllNamespaces(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&c.AllNamespaces, "all-namespaces", "A", false, "Look in all namespaces")
}

// CurrentNamespace returns the one that the flags or the kubeconfig name.
func (c *Connection) CurrentNamespace() string {
	name, _, _ := c.Flags.ToRawKubeConfigLoader().Namespace() // connecting reports a bad kubeconfig
	return cmp.Or(*c.Flags.Namespace, name, metav1.NamespaceDefault)
}

// Scope is CurrentNamespace, or "" for all.
func (c *Connection) Scope() string {
	if c.AllNamespaces {
		return ""
	}
	return c.CurrentNamespace()
}

// WithCluster is WithClient for work that reads snapshots.
func (c *Connection) WithCluster(work func(*snapshot.Cluster) error) error {
	return WithClient(c.Flags, func(cluster client.Client) error {
		config, err := c.Flags.ToRESTConfig()
		if err != nil {
			return err
		}
		server, err := discovery.NewDiscoveryClientForConfig(config)
		if err != nil {
			return err
		}
		return work(&snapshot.Cluster{Client: cluster, Server: server, Namespace: c.CurrentNamespace()})
	})
}

// Config returns the cluster and the credentials that the flags name.
func (c *Connection) Config() (*rest.Config, error) { return configOf(c.Flags) }

// Other returns the caller's own connection to another cluster. An empty path stands for the kubeconfig in use, and an
// empty context for the current one. No other flag applies, so that no credentials go to a cluster they are not for.
func (c *Connection) Other(path, context string) (*rest.Config, error) {
	flags := genericclioptions.NewConfigFlags(false)
	flags.KubeConfig = new(cmp.Or(path, *c.Flags.KubeConfig))
	flags.Context = &context
	flags.Timeout = c.Flags.Timeout
	stored, err := flags.ToRawKubeConfigLoader().RawConfig()
	if err != nil {
		return nil, err
	}
	if context != "" && stored.Contexts[context] == nil {
		return nil, fmt.Errorf("your kubeconfig has no context %q", context)
	}
	return configOf(flags)
}

// Manager returns a client that puts questions to the cluster's manager.
func (c *Connection) Manager() (*question.Client, error) {
	config, err := c.Config()
	if err != nil {
		return nil, err
	}
	return question.NewClient(config, c.CurrentNamespace())
}

func configOf(flags *genericclioptions.ConfigFlags) (*rest.Config, error) {
	config, err := flags.ToRESTConfig()
	if err != nil {
		return nil, err
	}
	// Without a kubeconfig, client-go falls back on a local port where no cluster has listened for years.
	stored, _ := flags.ToRawKubeConfigLoader().RawConfig()
	if config.Host == clientcmd.ClusterDefaults.Server && len(stored.Clusters) == 0 && *flags.APIServer == "" {
		return nil, errors.New("no cluster is configured; set KUBECONFIG or --kubeconfig")
	}

	config.QPS = -1 // Commands bound their own requests in flight.
	config.WarningHandlerWithContext = rest.NoWarnings{}
	return config, nil
}

// WithClient runs work against the cluster that kubectl's flags name, and puts its error plainly.
func WithClient(flags *genericclioptions.ConfigFlags, work func(client.Client) error) error {
	config, err := configOf(flags)
	if err != nil {
		return err
	}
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
		return fmt.Errorf("a webhook does not answer; if it is Allot's, start its manager, "+
			"or to uninstall see --help: %w", err)
	}
	return err
}
