package cli

import (
	"github.com/spf13/cobra"

	"allot.dev/allot/pkg/internal/analysis/lint"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
)

// badNews ends a command that did its job, and has already said what it found.
type badNews struct{}

func (badNews) Error() string { return "the check found errors" }

func (badNews) ExitCode() int { return 1 }

func newCheckCommand() *cobra.Command {
	var from source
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
	from.addFlags(cmd)
	from.addFiles(cmd)
	live := cmd.Flags().Bool("with-cluster", false, "Check the cluster as it would be with the files applied")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		given, err := snapshot.ReadConfiguration(from.configuration)
		if err != nil {
			return err
		}
		objects, err := from.read(cmd, from.files)
		if err != nil {
			return err
		}
		check := func(cluster *snapshot.Cluster) error {
			report, err := lint.Check(cmd.Context(), cluster, objects, given)
			if err != nil {
				return err
			}
			if err := from.output.print(cmd.OutOrStdout(), report); err != nil || report.Errors() == 0 {
				return err
			}
			cmd.SilenceErrors = true
			return badNews{}
		}
		if len(from.files) > 0 && !*live {
			return check(nil)
		}
		return from.with(check)
	}
	return cmd
}
