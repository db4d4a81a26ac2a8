// Package cli is the allot command. It only lists the subcommands, which are in pkg/internal/command.
package cli

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"allot.dev/allot/pkg/internal/command/check"
	"allot.dev/allot/pkg/internal/command/clusters"
	"allot.dev/allot/pkg/internal/command/control"
	"allot.dev/allot/pkg/internal/command/create"
	"allot.dev/allot/pkg/internal/command/delete"
	"allot.dev/allot/pkg/internal/command/display"
	"allot.dev/allot/pkg/internal/command/explain"
	"allot.dev/allot/pkg/internal/command/extend"
	"allot.dev/allot/pkg/internal/command/history"
	"allot.dev/allot/pkg/internal/command/jobs"
	"allot.dev/allot/pkg/internal/command/kubectl"
	"allot.dev/allot/pkg/internal/command/list"
	"allot.dev/allot/pkg/internal/command/logs"
	"allot.dev/allot/pkg/internal/command/queues"
	"allot.dev/allot/pkg/internal/command/share"
	"allot.dev/allot/pkg/internal/command/simulate"
	"allot.dev/allot/pkg/internal/command/stop"
	"allot.dev/allot/pkg/internal/command/submit"
	"allot.dev/allot/pkg/internal/command/trace"
	"allot.dev/allot/pkg/internal/command/ui"
	"allot.dev/allot/pkg/internal/command/uninstall"
	"allot.dev/allot/pkg/internal/command/usage"
	"allot.dev/allot/pkg/internal/command/version"
	"allot.dev/allot/pkg/internal/command/wait"
	"allot.dev/allot/pkg/internal/command/whatif"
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

	group("Run your jobs:", append(control.NewCommands(),
		submit.NewCommand(), jobs.NewCommand(), wait.NewCommand(), logs.NewCommand(), share.NewCommand(),
		history.NewCommand())...)
	group("Ask about a cluster, or about files:",
		queues.NewCommand(), explain.NewCommand(), whatif.NewCommand(), check.NewCommand(), usage.NewCommand())
	group("See it all in a browser:", ui.NewCommand())
	group("Run many clusters as one:", clusters.NewCommand())
	group("Try policies on past jobs:", simulate.NewCommand(), trace.NewCommand())
	group("Manage queues and Workloads:", append(kubectl.NewCommands(),
		create.NewCommand(), list.NewCommand(), stop.NewCommand(), stop.NewResumeCommand(),
		extend.NewCommand(), delete.NewCommand())...)
	group("Uninstall:", uninstall.NewHandBackCommand(), uninstall.NewRemoveFinalizersCommand())
	root.AddCommand(version.NewCommand())
	return root
}
