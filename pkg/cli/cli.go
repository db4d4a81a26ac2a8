// Package cli is the allot command.
package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"allot.dev/allot/pkg/internal/version"
)

// NewCommand returns the allot command with all its subcommands.
func NewCommand() *cobra.Command {
	root := &cobra.Command{
		Use:          "allot",
		Short:        "The command line of Allot, a job queue and quota scheduler for Kubernetes",
		SilenceUsage: true,
	}
	root.AddCommand(newQueuesCommand(), newExplainCommand(), newWhatIfCommand(), newCheckCommand())
	root.AddCommand(newCreateCommand(), newListCommand(), newStopCommand(), newResumeCommand(), newDeleteCommand())
	root.AddCommand(newKubectlCommands()...)
	root.AddCommand(newHandBackCommand(), newRemoveFinalizersCommand(), newVersionCommand())
	root.AddCommand(newSimulateCommand())
	return root
}

func newVersionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version of this program",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(cmd.OutOrStdout(), "Client Version:", version.String())
			return err
		},
	}
}
