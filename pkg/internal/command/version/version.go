// Package version is "allot version".
package version

import (
	"fmt"

	"github.com/spf13/cobra"

	"allot.dev/allot/pkg/internal/runtime/version"
)

// NewCommand returns the command.
func NewCommand() *cobra.Command {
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
