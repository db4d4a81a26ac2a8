// Package uninstall is "allot hand-back" and "allot remove-finalizers". They remove what Allot keeps on a cluster's
// objects, once its manager is gone. Both can be repeated.
package uninstall

import (
	"context"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/pkg/internal/command/options"
)

// NewRemoveFinalizersCommand returns "allot remove-finalizers".
func NewRemoveFinalizersCommand() *cobra.Command {
	return clusterWide(Cluster.RemoveFinalizers, &cobra.Command{
		Use:   "remove-finalizers",
		Short: "Remove Allot's finalizers, after uninstalling it",
		Long: `Remove Allot's finalizers from every pod, Workload, ClusterQueue, AdmissionCheck,
ResourceFlavor and Topology, so that they can be deleted. Other finalizers stay.
It also removes the admission policy that keeps Allot's CRDs from being deleted.

Uninstall Allot first: a running manager puts its finalizers back, and the webhooks
of a stopped one refuse the change. Do not run this when moving to Kueue, which
uses the same finalizers.`,
		Example: `  helm uninstall allot --namespace allot-system --wait
  allot remove-finalizers`,
	})
}

// NewHandBackCommand returns "allot hand-back".
func NewHandBackCommand() *cobra.Command {
	return clusterWide(Cluster.HandBack, &cobra.Command{
		Use:   "hand-back",
		Short: "Prepare Workloads for a move to Kueue",
		Long: `Give the status that Allot wrote on each Workload to Kueue's field managers, and remove
Allot's own conditions and annotations. Without this, Kueue cannot release the
quota of a Workload that Allot admitted. No job is stopped.

Stop Allot's manager first, and start Kueue afterwards. While Allot's webhooks
are installed, act as its ServiceAccount, whose writes they let through.`,
		Example: `  kubectl scale deployment allot-controller-manager --namespace allot-system --replicas 0
  allot hand-back --as system:serviceaccount:allot-system:allot-controller-manager`,
	})
}

// clusterWide completes a command that changes objects in all namespaces.
func clusterWide(run func(Cluster, context.Context) error, cmd *cobra.Command) *cobra.Command {
	connection := genericclioptions.NewConfigFlags(false)
	connection.Namespace, connection.CacheDir = nil, nil
	connection.AddFlags(cmd.Flags())
	dryRun := cmd.Flags().Bool("dry-run", false, "Have the API server check each change, but store none")
	cmd.Args = cobra.NoArgs
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return options.WithClient(connection, func(c client.Client) error {
			return run(Cluster{Client: c, Out: cmd.OutOrStdout(), DryRun: *dryRun}, cmd.Context())
		})
	}
	return cmd
}
