// Package check is "allot check", which prints the findings of analysis/lint.
package check

import (
	"github.com/spf13/cobra"

	"allot.dev/allot/pkg/internal/analysis/lint"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/command/display"
	"allot.dev/allot/pkg/internal/command/options"
)

// foundErrors ends a command that did its job, and has already said what it found.
type foundErrors struct{}

func (foundErrors) Error() string { return "the check found errors" }

func (foundErrors) ExitCode() int { return 1 }

// NewCommand returns the command.
func NewCommand() *cobra.Command {
	var from options.Source
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Find mistakes in queues, quotas, jobs and the configuration",
		Long: `Find mistakes in the cluster's queues, quotas and jobs, or in files before they are applied.
With --config, also find the settings that Allot lacks, before a move from Kueue.
The exit status is 1 if a finding is an error, and 2 if the check could not be made.`,
		Example: `  allot check
  allot check -R -f manifests/
  allot check -f new-team.yaml --with-cluster
  allot check --config kueue-manager.yaml`,
		Args: cobra.NoArgs,
	}

	from.AddFlags(cmd)
	from.AddFiles(cmd)
	live := cmd.Flags().Bool("with-cluster", false, "Check the cluster as it would be with the files applied")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		given, err := snapshot.ReadConfiguration(from.Configuration)
		if err != nil {
			return err
		}
		objects, err := from.Read(cmd, from.Files)
		if err != nil {
			return err
		}
		check := func(cluster *snapshot.Cluster) error {
			report, err := lint.Check(cmd.Context(), cluster, objects, given)
			if err != nil {
				return err
			}
			if cluster != nil {
				if err := addWorkers(cmd.Context(), report, &from.Connection, cluster); err != nil {
					return err
				}
			}
			if err := display.Print(cmd.OutOrStdout(), from.Output, report, page); err != nil {
				return err
			}
			if report.Errors() == 0 {
				return nil
			}
			cmd.SilenceErrors = true
			return foundErrors{}
		}
		if len(from.Files) > 0 && !*live {
			return check(nil)
		}
		return from.WithCluster(check)
	}
	return cmd
}
