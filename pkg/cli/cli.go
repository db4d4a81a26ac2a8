// Package cli is the allot command.
package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"allot.dev/allot/pkg/internal/command/display"
	"allot.dev/allot/pkg/internal/runtime/version"
)

// NewCommand returns the allot command with all its subcommands.
func NewCommand() *cobra.Command {
	root := &cobra.Command{
		Use:          "allot",
		Short:        "The command line of Allot, a job queue and quota scheduler for Kubernetes",
		SilenceUsage: true,
	}
	// Names and messages come from users, and must reach a terminal as text.
	root.SetErr(display.Escaping(os.Stderr)) // a bad flag is reported before anything runs
	root.PersistentPreRun = func(*cobra.Command, []string) {
		root.SetOut(display.Escaping(root.OutOrStdout()))
		root.SetErr(display.Escaping(root.ErrOrStderr()))
	}
	if strings.HasPrefix(filepath.Base(os.Args[0]), "kubectl-") {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl allot"}
	}
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, cmd := range commands {
			cmd.GroupID = title
		}
		root.AddCommand(commands...)
	}
	group("Ask about a cluster, or about files:", newQueuesCommand(), newExplainCommand(), newWhatIfCommand(), newCheckCommand(), newUsageCommand())
	group("Try policies on past jobs:", newSimulateCommand(), newTraceCommand())
	group("Manage queues and Workloads:", append(newKubectlCommands(), newCreateCommand(), newListCommand(), newStopCommand(), newResumeCommand(), newDeleteCommand())...)
	group("Uninstall:", newHandBackCommand(), newRemoveFinalizersCommand())
	root.AddCommand(newVersionCommand())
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
