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

	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/command/kubectl"
	"allot.dev/allot/pkg/internal/command/options"
)

type deleteCommand struct {
	options.Connection
	DryRun   options.DryRun
	all, yes bool
}

func NewCommand() *cobra.Command {
	var c deleteCommand
	cmd := options.Workload.Command("NAME... | --all", "Delete Workloads, with the jobs that own them", cobra.ArbitraryArgs)
	cmd.RunE, cmd.ValidArgsFunction = c.run, c.Complete(options.Workload, (*snapshot.Entry).GetName)
	c.AddFlags(cmd)
	c.AddAllNamespaces(cmd)
	c.DryRun.AddFlag(cmd)
	cmd.Flags().BoolVar(&c.all, "all", false, "Delete all of the namespace's")
	cmd.Flags().BoolVarP(&c.yes, "yes", "y", false, "Do not ask before deleting jobs")
	return options.Verb("delete", "Delete Workloads with their jobs, or a queue or flavor", append(kubectl.Subcommands("delete", options.ClusterQueue, options.LocalQueue, options.ResourceFlavor), cmd)...)
}

func (c *deleteCommand) run(cmd *cobra.Command, names []string) error {
	if c.all == (len(names) > 0) {
		return errors.New("name the Workloads to delete, or give --all, but not both")
	} else if c.AllNamespaces && !c.all {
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
		if owned && !c.yes && c.DryRun == options.DryRunNone && !confirmed(cmd, toDelete) {
			return errors.New("nothing was deleted; answer y, or give --yes")
		}
		for _, object := range toDelete {
			if c.DryRun != options.DryRunClient {
				// A job that has been made anew under its name is not the one that was meant.
				err = c.DryRun.Writer(cluster).Delete(cmd.Context(), object, client.PropagationPolicy(metav1.DeletePropagationBackground), client.Preconditions{UID: new(object.GetUID())})
			}
			if client.IgnoreNotFound(err) != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "%s/%s deleted%s\n", strings.ToLower(object.GroupVersionKind().GroupKind().String()), object.GetName(), c.DryRun.Suffix())
		}
		return nil
	})
}

// find fails on a wrong name before anything is deleted.
func (c *deleteCommand) find(cmd *cobra.Command, cluster *snapshot.Cluster, names []string) (workloads []client.Object, err error) {
	for _, name := range names {
		wl := options.Workload.Object(c.CurrentNamespace(), name)
		if err := cluster.Client.Get(cmd.Context(), client.ObjectKeyFromObject(wl), wl); err != nil {
			return nil, err
		}
		workloads = append(workloads, wl)
	}
	if c.all {
		var entries []*snapshot.Entry
		entries, err = cluster.List(cmd.Context(), snapshot.Query{Kind: options.Workload.GroupKind(), Namespace: c.Scope()})
		for _, e := range entries {
			workloads = append(workloads, e.Object)
		}
	}
	return workloads, err
}

// owners returns what to delete for the Workloads to go, as a job would only get another; and whether any is a job.
func owners(workloads []client.Object) (toDelete []*unstructured.Unstructured, owned bool) {
	seen := map[string]bool{}
	for _, wl := range workloads {
		refs := wl.GetOwnerReferences()
		if owned = owned || len(refs) > 0; len(refs) == 0 {
			refs = []metav1.OwnerReference{{APIVersion: options.Workload.Object("", "").GetAPIVersion(), Kind: options.Workload.Name, Name: wl.GetName(), UID: wl.GetUID()}}
		}
		for _, ref := range refs {
			object := &unstructured.Unstructured{Object: map[string]any{"apiVersion": ref.APIVersion, "kind": ref.Kind}}
			object.SetNamespace(wl.GetNamespace())
			object.SetName(ref.Name)
			if object.SetUID(ref.UID); !seen[string(ref.UID)] {
				seen[string(ref.UID)], toDelete = true, append(toDelete, object)
			}
		}
	}
	return toDelete, owned
}

func confirmed(cmd *cobra.Command, toDelete []*unstructured.Unstructured) bool {
	cmd.PrintErrln("This deletes:")
	for _, object := range toDelete {
		cmd.PrintErrln("  " + snapshot.Ref{Kind: object.GetKind(), Namespace: object.GetNamespace(), Name: object.GetName()}.String())
	}
	cmd.PrintErr("Go on? [y/N] ")
	answer, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n') // no answer is a no
	return slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer)))
}
