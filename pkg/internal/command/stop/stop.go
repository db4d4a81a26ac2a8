// Package stop is "allot stop" and "allot resume", which set and clear the same fields.
package stop

import (
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/command/options"
)

// NewCommand returns "allot stop".
func NewCommand() *cobra.Command {
	cmd := options.Verb("stop", "Stop a Workload or a queue",
		newSwitch(options.Workload, "Evict a Workload, and keep it out of its queue", "stopped", "active",
			func() bool { return false }))
	for _, kind := range []options.Kind{options.ClusterQueue, options.LocalQueue} {
		var keep bool
		policy := func() string {
			if keep {
				return string(kueue.Hold)
			}
			return string(kueue.HoldAndDrain)
		}
		stop := newSwitch(kind, "Have a "+kind.Name+" admit nothing, and evict its jobs",
			"stopped", "stopPolicy", policy)
		stop.Flags().BoolVar(&keep, "keep-already-running", false, "Let the jobs that are running finish")
		cmd.AddCommand(stop)
	}
	return cmd
}

// NewResumeCommand returns "allot resume".
func NewResumeCommand() *cobra.Command {
	cmd := options.Verb("resume", "Resume a Workload or a queue",
		newSwitch(options.Workload, "Put a Workload back in its queue", "resumed", "active",
			func() bool { return true }))
	for _, kind := range []options.Kind{options.ClusterQueue, options.LocalQueue} {
		cmd.AddCommand(newSwitch(kind, "Have a "+kind.Name+" admit again", "resumed", "stopPolicy",
			func() string { return string(kueue.None) }))
	}
	return cmd
}

// newSwitch returns a command that sets one field of an object's spec.
func newSwitch[V bool | string](kind options.Kind, short, done, field string, value func() V) *cobra.Command {
	cmd := kind.Command("NAME", short, cobra.ExactArgs(1))
	c := options.NewWrite(cmd, done)
	cmd.ValidArgsFunction = c.Complete(kind, (*snapshot.Entry).GetName)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		object := kind.Object(c.CurrentNamespace(), args[0])
		return c.Do(cmd.OutOrStdout(), object, func() error {
			return c.WithCluster(func(cluster *snapshot.Cluster) error {
				if err := cluster.Client.Get(cmd.Context(), client.ObjectKeyFromObject(object), object); err != nil {
					return err
				}
				patch := client.MergeFrom(object.DeepCopy())
				if err := unstructured.SetNestedField(object.Object, value(), "spec", field); err != nil {
					return err
				}
				if c.DryRun == options.DryRunClient {
					return nil
				}
				return c.DryRun.Writer(cluster).Patch(cmd.Context(), object, patch)
			})
		})
	}
	return cmd
}
