// Package list is "allot list": queues, flavors, Workloads or a job's pods, as a table or in kubectl's formats.
//
// list.go has the flags, and table.go the listing that all kinds share.
package list

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/restmapper"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/command/options"
)

// listCommand is what the subcommands of list share.
type listCommand struct {
	options.Connection
	Lister
	// job is as in TYPE[.GROUP]/NAME.
	job string
}

// NewCommand returns the command.
func NewCommand() *cobra.Command {
	queues := newList(options.ClusterQueue, (*Lister).ClusterQueues, func(cmd *cobra.Command, c *listCommand) {
		cmd.Flags().BoolSliceVar(&c.Active, "active", nil,
			"Only those that are active, or with =false those that are not")
		cmd.Flags().Lookup("active").NoOptDefVal = "true"
	})
	locals := newList(options.LocalQueue, (*Lister).LocalQueues, func(cmd *cobra.Command, c *listCommand) {
		cmd.Flags().StringVarP(&c.ClusterQueue, "clusterqueue", "c", "", "Only those that lead to this ClusterQueue")
	})

	workloads := newList(options.Workload, (*Lister).Workloads, func(cmd *cobra.Command, c *listCommand) {
		cmd.Flags().StringVarP(&c.ClusterQueue, "clusterqueue", "c", "", "Only those in this ClusterQueue")
		cmd.Flags().StringVarP(&c.LocalQueue, "localqueue", "q", "", "Only those in this LocalQueue")
		cmd.Flags().StringSliceVar(&c.Statuses, "status", nil,
			"Only those that are pending, quotareserved, admitted, finished, timedout or deactivated (default all)")
		cmd.Flags().StringVar(&c.job, "for", "", "Only those of this job, as TYPE[.GROUP]/NAME")
		cmd.Flags().Lookup("output").Usage += " With wide, the table also has each job's user."
	})

	pod := options.Kind{Name: "Pod", Aliases: []string{"po"}, Namespaced: true}
	pods := newList(pod, (*Lister).Pods, func(cmd *cobra.Command, c *listCommand) {
		cmd.Use = "pods --for TYPE[.GROUP]/NAME"
		cmd.Aliases = []string{"po", "pod"}
		cmd.Short = "List a job's pods"
		cmd.Flags().StringVar(&c.job, "for", "", "The job, as TYPE[.GROUP]/NAME")
		_ = cmd.MarkFlagRequired("for")
	})
	flavors := newList(options.ResourceFlavor, (*Lister).Flavors, func(*cobra.Command, *listCommand) {})
	return options.Verb("list", "List queues, flavors, Workloads or a job's pods",
		queues, locals, workloads, flavors, pods)
}

func newList(
	kind options.Kind, list func(*Lister, context.Context) (*Table, error), addFlags func(*cobra.Command, *listCommand),
) *cobra.Command {
	cmd := kind.Command("", "List "+kind.Name+"s", cobra.NoArgs)
	c := &listCommand{}
	output := genericclioptions.NewPrintFlags("")
	c.AddFlags(cmd)
	output.AddFlags(cmd)
	cmd.Flags().StringVarP(&c.Labels, "selector", "l", "", "Only those with these labels")
	cmd.Flags().StringVar(&c.Fields, "field-selector", "", "Only those with these fields, as in metadata.name=main")
	addFlags(cmd, c)
	c.completeFlags(cmd)
	if kind.Namespaced {
		c.AddAllNamespaces(cmd)
	}

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		wide := *output.OutputFormat == "wide"
		if wide {
			*output.OutputFormat = ""
		}
		printer, err := output.ToPrinter()
		if err != nil {
			return err
		}
		return c.WithCluster(func(cluster *snapshot.Cluster) error {
			c.Cluster = cluster
			c.Namespace = c.Scope()
			if err := c.resolveJob(); err != nil {
				return err
			}
			table, err := list(&c.Lister, cmd.Context())
			if err != nil {
				return err
			}
			for _, note := range table.Notes {
				cmd.PrintErrln("note:", note)
			}
			switch {
			case *output.OutputFormat != "" || *output.TemplatePrinterFlags.TemplateArgument != "":
				return printer.PrintObj(table.Objects(), cmd.OutOrStdout())
			case table.Empty():
				cmd.PrintErrf("No %ss found.\n", kind.Name)
				return nil
			default:
				return table.Page(kind.Namespaced && c.AllNamespaces, wide).Print(cmd.OutOrStdout())
			}
		})
	}
	return cmd
}

// completeFlags completes those of the flags that the command has.
func (c *listCommand) completeFlags(cmd *cobra.Command) {
	name := (*snapshot.Entry).GetName
	_ = cmd.RegisterFlagCompletionFunc("clusterqueue", c.Complete(options.ClusterQueue, name))
	_ = cmd.RegisterFlagCompletionFunc("localqueue", c.Complete(options.LocalQueue, name))
	_ = cmd.RegisterFlagCompletionFunc("for", c.Complete(options.Workload, func(e *snapshot.Entry) string {
		wl, _ := e.Object.(*kueue.Workload)
		return snapshot.JobOf(wl).Short()
	}))
	options.Words(cmd, "status", "pending", "quotareserved", "admitted", "finished", "timedout", "deactivated")
}

// resolveJob reads --for as kubectl would, short names and all.
func (c *listCommand) resolveJob() error {
	if c.job == "" {
		return nil
	}
	word, name, _ := strings.Cut(c.job, "/")
	if word == "" || name == "" {
		return errors.New("--for takes TYPE[.GROUP]/NAME, as in job/train")
	}

	server := c.Cluster.Server
	groups, err := restmapper.GetAPIGroupResources(server)
	if err != nil {
		return err
	}
	mapper := restmapper.NewShortcutExpander(restmapper.NewDiscoveryRESTMapper(groups), server, func(string) {})
	kind, err := mapper.KindFor(schema.ParseGroupResource(strings.ToLower(word)).WithVersion(""))
	if meta.IsNoMatchError(err) {
		return fmt.Errorf("--for %s: the cluster has no type %q", c.job, word)
	}
	c.JobKind, c.JobName = kind.GroupKind(), name
	return err
}
