package cli

import (
	"github.com/spf13/cobra"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/explain"
	"allot.dev/allot/pkg/internal/snapshot"
)

func newExplainCommand() *cobra.Command {
	var from source
	cmd := &cobra.Command{
		Use:   "explain [KIND/]NAME",
		Short: "Say why a job is not running, when it will, and what would start it now",
		Long: `Say why a job is not running, when it will start, and what would start it now.
Name the job that you created, or a Workload or pod of it. Each suggestion has been
tried on a copy of the scheduler. Nothing in the cluster is changed.`,
		Example: `  allot explain rayjob/tune -n team-a
  allot explain train --history
  allot explain train -f queues.yaml -f train.yaml`,
		Args: cobra.ExactArgs(1),
		ValidArgsFunction: from.complete(kindWorkload, func(e *snapshot.Entry) string {
			wl, _ := e.Object.(*kueue.Workload)
			return snapshot.JobOf(wl).Short()
		}),
	}
	from.addFlags(cmd)
	from.addFiles(cmd)
	from.addAllNamespaces(cmd)
	history := cmd.Flags().Bool("history", false, "Also list the job's admissions and evictions")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return from.answer(cmd, func(cluster *snapshot.Cluster, s *snapshot.Snapshot) (paged, error) {
			question := explain.Question{Cluster: cluster, Namespace: from.scope(), History: *history}
			// Files say for themselves where their jobs are.
			if cluster == nil && *from.flags.Namespace == "" {
				question.Namespace = ""
			} else if s.Confined() {
				question.Namespace = cluster.Namespace
			}
			return question.About(cmd.Context(), s, args[0])
		})
	}
	return cmd
}
