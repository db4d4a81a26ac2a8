// Package explain is "allot explain", which prints the report of analysis/explain. It asks the manager for that
// (ask.go), and makes it from stored objects or files where the manager cannot answer.
package explain

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"allot.dev/allot/pkg/internal/analysis/explain"
	"allot.dev/allot/pkg/internal/analysis/manifest"
	"allot.dev/allot/pkg/internal/analysis/question"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/command/display"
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
Name a queue to learn who holds its quota, and what is first in its line.

Files that have queues or Workloads stand in for the cluster. Other files, such as a job
that you have yet to submit, are tried on a copy of it.`,
		Example: `  allot explain rayjob/tune -n team-a
  allot explain train --history
  allot explain clusterqueue/research
  allot explain -f train.yaml
  allot explain train -f queues.yaml -f train.yaml`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: options.First(from.CompleteJobs),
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
		r := &request{from: &from, argument: strings.Join(args, ""), change: change, history: *history}
		if query, isQueue := queueQuery(r.argument, from.CurrentNamespace()); isQueue {
			return r.explainQueue(cmd, query)
		}
		return r.explainJob(cmd)
	}
	return cmd
}

// explainJob prints the manager's explanation or, failing that, one from stored objects or files.
func (r *request) explainJob(cmd *cobra.Command) error {
	ctx := cmd.Context()
	report, unanswered := r.askManager(ctx)
	switch {
	case unanswered == nil && (!r.history || len(r.change) > 0):
		return display.Print(cmd.OutOrStdout(), r.from.Output, report, Page)
	case unanswered != nil && !r.mayReadInstead(unanswered):
		return unanswered
	}
	err := options.Answer(cmd, r.from, Page, func(c *snapshot.Cluster, s *snapshot.Snapshot) (*explain.Report, error) {
		if unanswered != nil {
			return r.explainStored(ctx, c, s, unanswered)
		}
		return report, explain.Question{Cluster: c}.AddHistory(ctx, s, report)
	})
	if err != nil && r.history && len(r.change) == 0 && question.FailureOf(unanswered) == question.NotFound {
		return r.explainGone(cmd, err)
	}
	return err
}

func (r *request) explainQueue(cmd *cobra.Command, query question.QueueQuery) error {
	if r.from.Objects != nil || len(r.change) > 0 || r.from.Configuration != "" || r.history {
		return errors.New(`only the manager explains a queue, so leave out -f, --config and --history; ` +
			`"allot queues -f" shows the queues of files`)
	}
	manager, err := r.from.Manager()
	if err != nil {
		return err
	}
	queue, err := manager.AskQueue(cmd.Context(), query)
	if err != nil {
		return err
	}
	return display.Print(cmd.OutOrStdout(), r.from.Output, queue, queuePage)
}

// describesCluster reports whether files with the object can stand in for a cluster.
// Without a queue, no job could start.
func describesCluster(o *manifest.Object) bool {
	kind := o.GroupVersionKind().GroupKind()
	dumped := kind == options.Workload.GroupKind() && o.GetUID() != ""
	return kind == options.ClusterQueue.GroupKind() || kind == options.LocalQueue.GroupKind() || dumped
}
