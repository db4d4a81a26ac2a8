package cli

import (
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
)

func newStopCommand() *cobra.Command {
	cmd := verb("stop", "Stop a Workload or a queue",
		newSwitch(kindWorkload, "Evict a Workload, and keep it out of its queue", "stopped", "active", func() bool { return false }))
	for _, n := range []noun{kindClusterQueue, kindLocalQueue} {
		var keep bool
		stop := newSwitch(n, "Have a "+n.name+" admit nothing, and evict its jobs", "stopped", "stopPolicy", func() string {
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

func newResumeCommand() *cobra.Command {
	cmd := verb("resume", "Resume a Workload or a queue",
		newSwitch(kindWorkload, "Put a Workload back in its queue", "resumed", "active", func() bool { return true }))
	for _, n := range []noun{kindClusterQueue, kindLocalQueue} {
		cmd.AddCommand(newSwitch(n, "Have a "+n.name+" admit again", "resumed", "stopPolicy", func() string { return string(kueue.None) }))
	}
	return cmd
}

// newSwitch returns a command that sets one field of an object's spec.
func newSwitch[V bool | string](n noun, short, done, field string, value func() V) *cobra.Command {
	cmd := n.command("NAME", short, cobra.ExactArgs(1))
	c := newChange(cmd, done)
	cmd.ValidArgsFunction = c.complete(n, (*snapshot.Entry).GetName)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		object := n.object(c.namespace(), args[0])
		return c.carryOut(cmd.OutOrStdout(), object, func() error {
			return c.with(func(cluster *snapshot.Cluster) error {
				if err := cluster.Client.Get(cmd.Context(), client.ObjectKeyFromObject(object), object); err != nil {
					return err
				}
				patch := client.MergeFrom(object.DeepCopy())
				if err := unstructured.SetNestedField(object.Object, value(), "spec", field); err != nil || c.dryRun == onClient {
					return err
				}
				return c.dryRun.writer(cluster).Patch(cmd.Context(), object, patch)
			})
		})
	}
	return cmd
}
