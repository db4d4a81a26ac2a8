// Package trace is "allot trace", which prints past jobs in the CSV form of analysis/trace.
package trace

import (
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/analysis/statement"
	"allot.dev/allot/pkg/internal/analysis/trace"
	"allot.dev/allot/pkg/internal/command/options"
	"allot.dev/allot/pkg/internal/history"
)

// NewCommand returns the command.
func NewCommand() *cobra.Command {
	var from options.Source
	var past pastJobs
	cmd := &cobra.Command{
		Use:   "trace",
		Short: "Print the jobs that have run as CSV, for simulate",
		Long: `Print a CSV row for each Workload that has run and has not been deleted, oldest first.
A job that still runs is given its time so far. "allot simulate --trace" reads the result.

With --history, --since or --until, the rows are the jobs in the cluster's history that
ended in that time, deleted ones included.`,
		Example: `  allot trace -A > jobs.csv
  allot trace -A --since 2026-03 --until 2026-03 > march.csv
  allot trace -f workloads.yaml > jobs.csv`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if past != (pastJobs{}) {
				return past.print(cmd, &from)
			}
			read := storedWorkloads
			if len(from.Files) > 0 {
				read = dumpedWorkloads
			}
			workloads, now, err := read(cmd, &from)
			if err != nil {
				return err
			}
			if len(workloads) == 0 {
				return errors.New("there are no Workloads to make a trace of; " +
					"name another namespace with -n, or all with -A")
			}
			notes, err := trace.FromWorkloads(cmd.OutOrStdout(), workloads, now)
			for _, note := range notes {
				cmd.PrintErrln(note)
			}
			return err
		},
	}

	from.Connection.AddFlags(cmd)
	from.AddAllNamespaces(cmd)
	from.AddFiles(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&past.all, "history", false, "Read the history of ended jobs in place of the Workloads")
	flags.StringVar(&past.since, "since", "",
		"Read the jobs that ended on or after a day (2026-03-31), a month (2026-03) or so long ago (7d, 12h)")
	flags.StringVar(&past.until, "until", "", "Read the jobs that ended up to then, written likewise")
	return cmd
}

// pastJobs is the flags that ask for the history.
type pastJobs struct {
	all          bool
	since, until string
}

func (p pastJobs) print(cmd *cobra.Command, from *options.Source) error {
	if len(from.Files) > 0 {
		return errors.New("the history is the cluster's; leave out either -f, or --history, --since and --until")
	}
	since, until, err := statement.Span(p.since, p.until, time.Now())
	if err != nil {
		return err
	}
	manager, err := from.Manager()
	if err != nil {
		return err
	}
	query := history.JobsQuery{Namespace: from.Scope(), Since: since, Until: until, Ascending: true, Runs: true}
	list, err := manager.AskWholeHistory(cmd.Context(), query, 0)
	if err != nil {
		return err
	}
	for _, gap := range list.Gaps {
		cmd.PrintErrln(gap.Message)
	}
	if len(list.Jobs) == 0 {
		return errors.New("the history has no job that ended in that time; " +
			"name another namespace with -n, or all with -A")
	}

	notes, err := trace.FromHistory(cmd.OutOrStdout(), list.Jobs)
	for _, note := range notes {
		cmd.PrintErrln(note)
	}
	return err
}

func storedWorkloads(cmd *cobra.Command, from *options.Source) (workloads []*kueue.Workload, now time.Time, err error) {
	err = from.WithCluster(func(cluster *snapshot.Cluster) error {
		query := snapshot.Query{Kind: snapshot.KindOf[*kueue.Workload](), Namespace: from.Scope()}
		entries, err := cluster.List(cmd.Context(), query)
		if meta.IsNoMatchError(err) {
			return snapshot.ErrNotInstalled
		}
		for _, entry := range entries {
			if wl, ok := entry.Object.(*kueue.Workload); ok {
				workloads = append(workloads, wl)
			}
		}
		return err
	})
	return workloads, time.Now(), err
}

// dumpedWorkloads returns all that the files have, unless -n says otherwise: the kubeconfig may be for another cluster.
func dumpedWorkloads(cmd *cobra.Command, from *options.Source) ([]*kueue.Workload, time.Time, error) {
	objects, err := from.Read(cmd, from.Files)
	if err != nil {
		return nil, time.Time{}, err
	}
	dump, err := snapshot.FromFiles(objects, nil, snapshot.FailOnInvalid)
	if err != nil {
		return nil, time.Time{}, err
	}
	return slices.DeleteFunc(snapshot.All[*kueue.Workload](dump), func(wl *kueue.Workload) bool {
		return *from.Flags.Namespace != "" && !from.AllNamespaces && wl.Namespace != *from.Flags.Namespace
	}), dump.Now, nil
}
