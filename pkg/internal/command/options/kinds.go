package options

import (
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

var (
	ClusterQueue   = Kind{Name: "ClusterQueue", Aliases: []string{"cq"}}
	LocalQueue     = Kind{Name: "LocalQueue", Aliases: []string{"lq"}, Namespaced: true}
	ResourceFlavor = Kind{Name: "ResourceFlavor", Aliases: []string{"rf"}}
	Workload       = Kind{Name: "Workload", Aliases: []string{"kwl", "wl", "kueueworkload", "kueueworkloads"}, Namespaced: true}
)

func (n Kind) GroupKind() schema.GroupKind { return kueue.GroupVersion.WithKind(n.Name).GroupKind() }

// Command returns the subcommand that is named after the kind.
func (n Kind) Command(arguments, short string, args cobra.PositionalArgs) *cobra.Command {
	word := strings.ToLower(n.Name)
	return &cobra.Command{Use: strings.TrimSpace(word + " " + arguments), Aliases: append(slices.Clip(n.Aliases), word+"s"), Short: short, Args: args}
}

// Object returns one that has only its name.
func (n Kind) Object(namespace, name string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(kueue.GroupVersion.WithKind(n.Name))
	if object.SetName(name); n.Namespaced {
		object.SetNamespace(namespace)
	}
	return object
}

func Verb(use, short string, nouns ...*cobra.Command) *cobra.Command {
	// Without a Run, cobra takes any word after the verb and reports success.
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
	cmd.AddCommand(nouns...)
	return cmd
}

// Complete offers the shell a word for each object of a kind.
func (t *Connection) Complete(n Kind, word func(*snapshot.Entry) string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) (words []string, _ cobra.ShellCompDirective) {
		_ = t.WithCluster(func(c *snapshot.Cluster) error { // a shell has no place for an error
			entries, err := c.List(cmd.Context(), snapshot.Query{Kind: n.GroupKind(), Namespace: t.Scope()})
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
