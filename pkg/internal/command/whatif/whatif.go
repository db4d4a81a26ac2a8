// Package whatif is "allot what-if", which prints the report of analysis/preview.
package whatif

import (
	"errors"

	"github.com/spf13/cobra"

	"allot.dev/allot/pkg/internal/analysis/preview"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/command/options"
)

// NewCommand returns the command.
func NewCommand() *cobra.Command {
	var from options.Source
	cmd := &cobra.Command{
		Use:   "what-if -f CHANGE | --delete KIND/NAME...",
		Short: "Say who would start or be evicted if a change were applied",
		Long: `Apply new or changed queues, cohorts, flavors, policies or jobs to a copy of the cluster,
or delete some from it. List who would start, be evicted, or never fit again, and which
queues would be over their quota. Nothing in the cluster is changed.`,
		Example: `  allot what-if -f smaller-quota.yaml
  allot what-if -f urgent-job.yaml --state dump.yaml
  allot what-if --delete job/pretrain -n team-a
  allot what-if --delete -f old-team.yaml`,
		Args: cobra.ArbitraryArgs,
	}

	from.AddFlags(cmd)
	paths := cmd.Flags().StringSliceP("filename", "f", nil, "The change: a file or folder of manifests, or -")
	cmd.Flags().StringSliceVar(&from.Files, "state", nil,
		"Start from these manifests or this dump, and need no cluster")
	deleting := cmd.Flags().Bool("delete", false, "Delete the objects of -f, and those named as KIND/NAME")

	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		if len(names) > 0 && !*deleting {
			return errors.New("KIND/NAME goes only with --delete; give a change with -f")
		}
		if len(names)+len(*paths) == 0 {
			return errors.New("give a change with -f, or something to delete as --delete KIND/NAME")
		}
		change, err := from.Read(cmd, *paths)
		if err != nil {
			return err
		}
		ask := func(cluster *snapshot.Cluster, s *snapshot.Snapshot) (*preview.Report, error) {
			if *deleting {
				return preview.OfDeletion(cmd.Context(), cluster, s,
					preview.Deletion{Files: change, Names: names, Namespace: from.CurrentNamespace()})
			}
			return preview.Of(cmd.Context(), cluster, s, change)
		}
		return options.Answer(cmd, &from, page, ask)
	}
	return cmd
}
