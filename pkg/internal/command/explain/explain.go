// Package explain is "allot explain", which prints the report of analysis/explain.
package explain

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/explain"
	"allot.dev/allot/pkg/internal/analysis/manifest"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/command/options"
)

// NewCommand returns the command.
func NewCommand() *cobra.Command {
	var from options.Source
	cmd := &cobra.Command{
		Use:   "explain [KIND/]NAME | -f JOB",
		Short: "Say why a job is not running, when it will, and what would start it now",
		Long: `Say why a job is not running, when it will start, and what would start it now.
Name the job that you created, or a Workload or pod of it. Each suggestion has been
tried on a copy of the scheduler. Nothing in the cluster is changed.

Files that have queues or Workloads stand in for the cluster. Other files, such as a job
that you have yet to submit, are tried on a copy of it.`,
		Example: `  allot explain rayjob/tune -n team-a
  allot explain train --history
  allot explain -f train.yaml
  allot explain train -f queues.yaml -f train.yaml`,
		Args: cobra.MaximumNArgs(1),
		ValidArgsFunction: from.Complete(options.Workload, func(e *snapshot.Entry) string {
			wl, _ := e.Object.(*kueue.Workload)
			return snapshot.JobOf(wl).Short()
		}),
	}

	from.AddFlags(cmd)
	from.AddFiles(cmd)
	from.AddAllNamespaces(cmd)
	history := cmd.Flags().Bool("history", false, "Also list the job's admissions and evictions")
	live := cmd.Flags().Bool("with-cluster", false, "Try the files on a copy of the cluster, even if they have queues")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args)+len(from.Files) == 0 {
			return errors.New("name a job, or give its file with -f")
		}
		change, err := from.Read(cmd, from.Files)
		if err != nil {
			return err
		}
		if !*live && slices.ContainsFunc(change, describesCluster) {
			from.Objects = change
			change = nil
		}
		from.Files = nil
		ask := func(cluster *snapshot.Cluster, s *snapshot.Snapshot) (*explain.Report, error) {
			question := explain.Question{Cluster: cluster, Namespace: from.Scope(), History: *history, Change: change}
			// Files say for themselves where their jobs are.
			if cluster == nil && *from.Flags.Namespace == "" {
				question.Namespace = ""
			} else if s.NamespaceOnly {
				question.Namespace = cluster.Namespace
			}
			return question.About(cmd.Context(), s, strings.Join(args, ""))
		}
		return options.Answer(cmd, &from, Page, ask)
	}
	return cmd
}

// describesCluster reports whether files with the object can stand in for a cluster.
// Without a queue, no job could start.
func describesCluster(o *manifest.Object) bool {
	kind := o.GroupVersionKind().GroupKind()
	dumped := kind == options.Workload.GroupKind() && o.GetUID() != ""
	return kind == options.ClusterQueue.GroupKind() || kind == options.LocalQueue.GroupKind() || dumped
}
