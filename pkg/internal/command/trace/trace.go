// Package trace is "allot trace", which prints past Workloads in the CSV form of analysis/trace.
package trace

import (
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/analysis/trace"
	"allot.dev/allot/pkg/internal/command/options"
)

// NewCommand returns the command.
func NewCommand() *cobra.Command {
	var from options.Source
	cmd := &cobra.Command{
		Use:   "trace",
		Short: "Print the jobs that have run as CSV, for simulate",
		Long: `Print a CSV row for each Workload that has run and has not been deleted, oldest first.
A job that still runs is given its time so far. "allot simulate --trace" reads the result.`,
		Example: `  allot trace -A > jobs.csv
  allot trace -f workloads.yaml > jobs.csv`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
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
	return cmd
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
