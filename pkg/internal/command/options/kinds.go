package options

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
)

// Kind is a kind as the commands that manage objects name it.
type Kind struct {
	Name       string
	Aliases    []string
	Namespaced bool
}

// The kinds that commands create, list, stop and delete.
var (
	ClusterQueue   = Kind{Name: "ClusterQueue", Aliases: []string{"cq"}}
	LocalQueue     = Kind{Name: "LocalQueue", Aliases: []string{"lq"}, Namespaced: true}
	ResourceFlavor = Kind{Name: "ResourceFlavor", Aliases: []string{"rf"}}
	Workload       = Kind{
		Name: "Workload", Aliases: []string{"kwl", "wl", "kueueworkload", "kueueworkloads"}, Namespaced: true,
	}
)

// GroupKind returns the kind within Kueue's API group.
func (k Kind) GroupKind() schema.GroupKind { return kueue.GroupVersion.WithKind(k.Name).GroupKind() }

// Command returns the subcommand that is named after the kind.
func (k Kind) Command(arguments, short string, args cobra.PositionalArgs) *cobra.Command {
	word := strings.ToLower(k.Name)
	return &cobra.Command{
		Use:     strings.TrimSpace(word + " " + arguments),
		Aliases: append(slices.Clip(k.Aliases), word+"s"),
		Short:   short,
		Args:    args,
	}
}

// Object returns one that has only its name.
func (k Kind) Object(namespace, name string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(kueue.GroupVersion.WithKind(k.Name))
	object.SetName(name)
	if k.Namespaced {
		object.SetNamespace(namespace)
	}
	return object
}

// Verb returns a command that only holds one subcommand for each kind.
func Verb(use, short string, kinds ...*cobra.Command) *cobra.Command {
	// Without a Run, cobra takes any word after the verb and reports success.
	cmd := &cobra.Command{
		Use: use, Short: short, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(kinds...)
	return cmd
}

// Complete offers the shell a word for each object of a kind.
func (c *Connection) Complete(k Kind, word func(*snapshot.Entry) string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return offerWords(cmd, typed, func(ctx context.Context) (words []string, err error) {
			err = c.WithCluster(func(cluster *snapshot.Cluster) error {
				entries, err := cluster.List(ctx, snapshot.Query{Kind: k.GroupKind(), Namespace: c.Scope()})
				for _, e := range entries {
					words = append(words, word(e))
				}
				return err
			})
			return words, err
		})
	}
}
