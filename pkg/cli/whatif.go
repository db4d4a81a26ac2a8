package cli

import (
	"github.com/spf13/cobra"

	"allot.dev/allot/pkg/internal/preview"
	"allot.dev/allot/pkg/internal/snapshot"
)

func newWhatIfCommand() *cobra.Command {
	var from source
	cmd := &cobra.Command{
		Use:   "what-if -f CHANGE",
		Short: "Say who would start or be evicted if a change were applied",
		Long: `Apply new or changed queues, cohorts, flavors, policies or jobs to a copy of the cluster.
List who would start, be evicted, or never fit again, and which queues would be over
their quota. Nothing in the cluster is changed.`,
		Example: `  allot what-if -f smaller-quota.yaml
  allot what-if -f urgent-job.yaml --state dump.yaml`,
		Args: cobra.NoArgs,
	}
	from.addFlags(cmd)
	paths := cmd.Flags().StringSliceP("filename", "f", nil, "The change: a file or folder of manifests, or -")
	cmd.Flags().StringSliceVar(&from.files, "state", nil, "Start from these manifests or this dump, and need no cluster")
	_ = cmd.MarkFlagRequired("filename")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		change, err := from.read(cmd, *paths)
		if err != nil {
			return err
		}
		return from.answer(cmd, func(cluster *snapshot.Cluster, s *snapshot.Snapshot) (paged, error) {
			return preview.Of(cmd.Context(), cluster, s, change)
		})
	}
	return cmd
}
