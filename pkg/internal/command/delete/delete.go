// Package delete is "allot delete". It deletes a Workload by deleting its job, and hands other kinds to kubectl.
package delete

import (
	"bufio"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/command/kubectl"
	"allot.dev/allot/pkg/internal/command/options"
)

type deleteCommand struct {
	options.Connection
	dryRun   options.DryRun
	all, yes bool
}

// NewCommand returns the command.
func NewCommand() *cobra.Command {
	var c deleteCommand
	cmd := options.Workload.Command("NAME... | --all", "Delete Workloads, with the jobs that own them",
		cobra.ArbitraryArgs)
	cmd.RunE = c.run
	cmd.ValidArgsFunction = c.Complete(options.Workload, (*snapshot.Entry).GetName)
	c.AddFlags(cmd)
	c.AddAllNamespaces(cmd)
	c.dryRun.AddFlag(cmd)
	cmd.Flags().BoolVar(&c.all, "all", false, "Delete all of the namespace's")
	cmd.Flags().BoolVarP(&c.yes, "yes", "y", false, "Do not ask before deleting jobs")

	others := kubectl.Subcommands("delete", options.ClusterQueue, options.LocalQueue, options.ResourceFlavor)
	return options.Verb("delete", "Delete Workloads with their jobs, or a queue or flavor", append(others, cmd)...)
}

func (c *deleteCommand) run(cmd *cobra.Command, names []string) error {
	if c.all == (len(names) > 0) {
		return errors.New("name the Workloads to delete, or give --all, but not both")
	}
	if c.AllNamespaces && !c.all {
		return errors.New("--all-namespaces goes only with --all; for one Workload, name its namespace with -n")
	}
	return c.WithCluster(func(cluster *snapshot.Cluster) error {
		workloads, err := c.find(cmd, cluster, names)
		if err != nil {
			return err
		}
		toDelete, owned := owners(workloads)
		if len(toDelete) == 0 {
			cmd.PrintErrln("No Workloads found.")
		}
		if owned && !c.yes && c.dryRun == options.DryRunNone {
			if !confirm(cmd, toDelete) {
				return errors.New("nothing was deleted; answer y, or give --yes")
			}
		}
		for _, object := range toDelete {
			if c.dryRun != options.DryRunClient {
				// A job that has been made anew under its name is not the one that was meant.
				err = c.dryRun.Writer(cluster).Delete(cmd.Context(), object,
					client.PropagationPolicy(metav1.DeletePropagationBackground),
					client.Preconditions{UID: new(object.GetUID())})
			}
			if client.IgnoreNotFound(err) != nil {
				return err
			}
			kind := strings.ToLower(object.GroupVersionKind().GroupKind().String())
			fmt.Fprintf(cmd.OutOrStdout(), "%s/%s deleted%s\n", kind, object.GetName(), c.dryRun.Suffix())
		}
		return nil
	})
}

// find fails on a wrong name before anything is deleted.
func (c *deleteCommand) find(cmd *cobra.Command, cluster *snapshot.Cluster, names []string) ([]client.Object, error) {
	var workloads []client.Object
	for _, name := range names {
		wl := options.Workload.Object(c.CurrentNamespace(), name)
		if err := cluster.Client.Get(cmd.Context(), client.ObjectKeyFromObject(wl), wl); err != nil {
			return nil, err
		}
		workloads = append(workloads, wl)
	}

	if c.all {
		query := snapshot.Query{Kind: options.Workload.GroupKind(), Namespace: c.Scope()}
		entries, err := cluster.List(cmd.Context(), query)
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			workloads = append(workloads, e.Object)
		}
	}
	return workloads, nil
}

// owners returns what to delete for the Workloads to go, and whether any of that is a job. Deleting only the Workload
// would not do: its job would get another.
func owners(workloads []client.Object) (toDelete []*unstructured.Unstructured, owned bool) {
	seen := map[string]bool{}
	for _, wl := range workloads {
		refs := wl.GetOwnerReferences()
		if len(refs) > 0 {
			owned = true
		} else {
			refs = []metav1.OwnerReference{{
				APIVersion: kueue.GroupVersion.String(), Kind: options.Workload.Name,
				Name: wl.GetName(), UID: wl.GetUID(),
			}}
		}
		for _, ref := range refs {
			object := &unstructured.Unstructured{Object: map[string]any{"apiVersion": ref.APIVersion, "kind": ref.Kind}}
			object.SetNamespace(wl.GetNamespace())
			object.SetName(ref.Name)
			object.SetUID(ref.UID)
			if !seen[string(ref.UID)] {
				seen[string(ref.UID)] = true
				toDelete = append(toDelete, object)
			}
		}
	}
	return toDelete, owned
}

// confirm asks the user whether to go on.
func confirm(cmd *cobra.Command, toDelete []*unstructured.Unstructured) bool {
	cmd.PrintErrln("This deletes:")
	for _, object := range toDelete {
		ref := snapshot.Ref{Kind: object.GetKind(), Namespace: object.GetNamespace(), Name: object.GetName()}
		cmd.PrintErrln("  " + ref.String())
	}
	cmd.PrintErr("Go on? [y/N] ")
	answer, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n') // no answer is a no
	return slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer)))
}
