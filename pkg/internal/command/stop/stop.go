package stop

import (
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/command/options"
)

func NewCommand() *cobra.Command {
	cmd := options.Verb("stop", "Stop a Workload or a queue",
		newSwitch(options.Workload, "Evict a Workload, and keep it out of its queue", "stopped", "active", func() bool { return false }))
	for _, n := range []options.Kind{options.ClusterQueue, options.LocalQueue} {
		var keep bool
		stop := newSwitch(n, "Have a "+n.Name+" admit nothing, and evict its jobs", "stopped", "stopPolicy", func() string {
			if keep {
				return string(kueue.Hold)
			}
			return string(kueue.HoldAndDrain)
		})
		stop.Flags().BoolVar(&keep, "keep-already-running", false, "Let the jobs that are running finish")
		cmd.AddCommand(stop)
	}
	return cmd
}

func NewResumeCommand() *cobra.Command {
	cmd := options.Verb("resume", "Resume a Workload or a queue",
		newSwitch(options.Workload, "Put a Workload back in its queue", "resumed", "active", func() bool { return true }))
	for _, n := range []options.Kind{options.ClusterQueue, options.LocalQueue} {
		cmd.AddCommand(newSwitch(n, "Have a "+n.Name+" admit again", "resumed", "stopPolicy", func() string { return string(kueue.None) }))
	}
	return cmd
}

// newSwitch returns a command that sets one field of an object's spec.
func newSwitch[V bool | string](n options.Kind, short, done, field string, value func() V) *cobra.Command {
	cmd := n.Command("NAME", short, cobra.ExactArgs(1))
	c := options.NewWrite(cmd, done)
	cmd.ValidArgsFunction = c.Complete(n, (*snapshot.Entry).GetName)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		object := n.Object(c.CurrentNamespace(), args[0])
		return c.Do(cmd.OutOrStdout(), object, func() error {
			return c.WithCluster(func(cluster *snapshot.Cluster) error {
				if err := cluster.Client.Get(cmd.Context(), client.ObjectKeyFromObject(object), object); err != nil {
					return err
				}
				patch := client.MergeFrom(object.DeepCopy())
				if err := unstructured.SetNestedField(object.Object, value(), "spec", field); err != nil || c.DryRun == options.DryRunClient {
					return err
				}
				return c.DryRun.Writer(cluster).Patch(cmd.Context(), object, patch)
			})
		})
	}
	return cmd
}
