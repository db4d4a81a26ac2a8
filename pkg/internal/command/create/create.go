// Package create is "allot create", which makes a queue or a flavor from flags.
package create

import (
	"fmt"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/command/create/shorthand"
	"allot.dev/allot/pkg/internal/command/options"
)

// NewCommand returns the command.
func NewCommand() *cobra.Command {
	return options.Verb("create", "Create a ClusterQueue, LocalQueue or ResourceFlavor",
		newCreateClusterQueue(), newCreateLocalQueue(), newCreateFlavor())
}

func create(c *options.Write, cmd *cobra.Command, typed client.Object) error {
	object := snapshot.Unstructured(typed)
	unstructured.RemoveNestedField(object.Object, "status")
	return c.Do(cmd.OutOrStdout(), object, func() error {
		if c.DryRun == options.DryRunClient {
			return nil
		}
		return c.WithCluster(func(cluster *snapshot.Cluster) error {
			return c.DryRun.Writer(cluster).Create(cmd.Context(), object)
		})
	})
}

func newCreateClusterQueue() *cobra.Command {
	cmd := options.ClusterQueue.Command("NAME", "Create a ClusterQueue", cobra.ExactArgs(1))
	cmd.Example = `  allot create clusterqueue vision --cohort research --reclaim-within-cohort Any \
    --nominal-quota 'h100:cpu=64;memory=512Gi;nvidia.com/gpu=8' --borrowing-limit h100:nvidia.com/gpu=4`
	c := options.NewWrite(cmd, "created")
	flags := cmd.Flags()
	spec := kueue.ClusterQueueSpec{NamespaceSelector: &metav1.LabelSelector{}}
	var preemption kueue.ClusterQueuePreemption
	var quotas shorthand.Quotas
	flags.StringVar((*string)(&spec.CohortName), "cohort", "", "The cohort that it shares quota in")
	flags.StringVar((*string)(&spec.QueueingStrategy), "queuing-strategy", "", "StrictFIFO or BestEffortFIFO")
	flags.StringToStringVar(&spec.NamespaceSelector.MatchLabels, "namespace-selector", nil,
		"The labels of the namespaces that may use it (default: all may)")
	flags.StringVar((*string)(&preemption.ReclaimWithinCohort), "reclaim-within-cohort", "",
		"Whom it preempts to take back its quota: Never, LowerPriority or Any")
	flags.StringVar((*string)(&preemption.WithinClusterQueue), "preemption-within-cluster-queue", "",
		"Whom its jobs preempt among its own: Never, LowerPriority or LowerOrNewerEqualPriority")
	flags.StringSliceVar(&quotas.Nominal, "nominal-quota", nil,
		"Its own quota, as FLAVOR:RESOURCE=AMOUNT;RESOURCE=AMOUNT,FLAVOR:...")
	flags.StringSliceVar(&quotas.Borrowing, "borrowing-limit", nil, "The most that it borrows, in the same form")
	flags.StringSliceVar(&quotas.Lending, "lending-limit", nil, "The most that it lends, in the same form")
	_ = cmd.RegisterFlagCompletionFunc("cohort", c.Complete(options.ClusterQueue, func(e *snapshot.Entry) string {
		queue, _ := e.Object.(*kueue.ClusterQueue)
		return string(queue.Spec.CohortName)
	}))
	for _, flag := range []string{"nominal-quota", "borrowing-limit", "lending-limit"} {
		_ = cmd.RegisterFlagCompletionFunc(flag, completeFlavor(c))
	}
	options.Words(cmd, "queuing-strategy", "StrictFIFO", "BestEffortFIFO")
	options.Words(cmd, "reclaim-within-cohort", "Never", "LowerPriority", "Any")
	options.Words(cmd, "preemption-within-cluster-queue", "Never", "LowerPriority", "LowerOrNewerEqualPriority")

	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		spec.ResourceGroups, err = quotas.Groups()
		if err != nil {
			return err
		}
		if preemption != (kueue.ClusterQueuePreemption{}) {
			spec.Preemption = &preemption
		}
		return create(c, cmd, &kueue.ClusterQueue{ObjectMeta: metav1.ObjectMeta{Name: args[0]}, Spec: spec})
	}
	return cmd
}

// completeFlavor offers the start of FLAVOR:RESOURCE=AMOUNT.
func completeFlavor(c *options.Write) cobra.CompletionFunc {
	complete := c.Complete(options.ResourceFlavor, func(e *snapshot.Entry) string { return e.GetName() + ":" })
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		words, directive := complete(cmd, args, typed)
		return words, directive | cobra.ShellCompDirectiveNoSpace
	}
}

func newCreateLocalQueue() *cobra.Command {
	cmd := options.LocalQueue.Command("NAME -c CLUSTERQUEUE", "Create a LocalQueue", cobra.ExactArgs(1))
	c := options.NewWrite(cmd, "created")
	queue := cmd.Flags().StringP("clusterqueue", "c", "", "The ClusterQueue that it leads to")
	ignoreUnknown := cmd.Flags().BoolP("ignore-unknown-cq", "i", false, "Create it even if that does not exist")
	_ = cmd.MarkFlagRequired("clusterqueue")
	_ = cmd.RegisterFlagCompletionFunc("clusterqueue", c.Complete(options.ClusterQueue, (*snapshot.Entry).GetName))

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !*ignoreUnknown {
			err := c.WithCluster(func(cluster *snapshot.Cluster) error {
				key := client.ObjectKey{Name: *queue}
				return cluster.Client.Get(cmd.Context(), key, options.ClusterQueue.Object("", *queue))
			})
			switch {
			case apierrors.IsNotFound(err):
				return fmt.Errorf("ClusterQueue %q does not exist; create it first, or add --ignore-unknown-cq", *queue)
			case apierrors.IsForbidden(err):
				return fmt.Errorf("cannot tell if ClusterQueue %q exists, so add --ignore-unknown-cq: %w", *queue, err)
			case err != nil:
				return err
			}
		}
		return create(c, cmd, &kueue.LocalQueue{
			ObjectMeta: metav1.ObjectMeta{Namespace: c.CurrentNamespace(), Name: args[0]},
			Spec:       kueue.LocalQueueSpec{ClusterQueue: kueue.ClusterQueueReference(*queue)},
		})
	}
	return cmd
}

func newCreateFlavor() *cobra.Command {
	cmd := options.ResourceFlavor.Command("NAME", "Create a ResourceFlavor", cobra.ExactArgs(1))
	cmd.Example = "  allot create resourceflavor h100 --node-labels gpu=h100 --tolerations nvidia.com/gpu:NoSchedule"
	c := options.NewWrite(cmd, "created")
	var spec kueue.ResourceFlavorSpec
	cmd.Flags().StringToStringVar(&spec.NodeLabels, "node-labels", nil, "The labels of its nodes")
	taints := cmd.Flags().StringSlice("node-taints", nil, "What a job must tolerate to use it, as KEY[=VALUE]:EFFECT")
	tolerations := cmd.Flags().StringSlice("tolerations", nil,
		"What its jobs' pods are made to tolerate, as [KEY][=VALUE][:EFFECT]")

	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		spec.NodeTaints, err = shorthand.Taints(*taints)
		if err != nil {
			return err
		}
		spec.Tolerations, err = shorthand.Tolerations(*tolerations)
		if err != nil {
			return err
		}
		return create(c, cmd, &kueue.ResourceFlavor{ObjectMeta: metav1.ObjectMeta{Name: args[0]}, Spec: spec})
	}
	return cmd
}
