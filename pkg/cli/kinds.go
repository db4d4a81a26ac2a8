package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
)

// noun is a kind as the commands that manage objects name it.
type noun struct {
	name       string
	aliases    []string
	namespaced bool
}

var (
	kindClusterQueue = noun{name: "ClusterQueue", aliases: []string{"cq"}}
	kindLocalQueue   = noun{name: "LocalQueue", aliases: []string{"lq"}, namespaced: true}
	kindFlavor       = noun{name: "ResourceFlavor", aliases: []string{"rf"}}
	kindWorkload     = noun{name: "Workload", aliases: []string{"kwl", "wl", "kueueworkload", "kueueworkloads"}, namespaced: true}
)

func (n noun) kind() schema.GroupKind { return kueue.GroupVersion.WithKind(n.name).GroupKind() }

// command returns the subcommand that is named after the kind.
func (n noun) command(arguments, short string, args cobra.PositionalArgs) *cobra.Command {
	word := strings.ToLower(n.name)
	return &cobra.Command{Use: strings.TrimSpace(word + " " + arguments), Aliases: append(slices.Clip(n.aliases), word+"s"), Short: short, Args: args}
}

// object returns one that has only its name.
func (n noun) object(namespace, name string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(kueue.GroupVersion.WithKind(n.name))
	if object.SetName(name); n.namespaced {
		object.SetNamespace(namespace)
	}
	return object
}

func verb(use, short string, nouns ...*cobra.Command) *cobra.Command {
	// Without a Run, cobra takes any word after the verb and reports success.
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
	cmd.AddCommand(nouns...)
	return cmd
}

// complete offers the shell a word for each object of a kind.
func (t *target) complete(n noun, word func(*snapshot.Entry) string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) (words []string, _ cobra.ShellCompDirective) {
		_ = t.with(func(c *snapshot.Cluster) error { // a shell has no place for an error
			entries, err := c.List(cmd.Context(), snapshot.Query{Kind: n.kind(), Namespace: t.scope()})
			for _, e := range entries {
				if strings.HasPrefix(word(e), typed) {
					words = append(words, word(e))
				}
			}
			return err
		})
		return slices.Compact(words), cobra.ShellCompDirectiveNoFileComp
	}
}
