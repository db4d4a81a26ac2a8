// Package kubectl has the commands that only run kubectl: "allot get", "describe", "edit" and "patch".
package kubectl

import (
	"errors"
	"fmt"
	"os/exec"
	"strings"

	"github.com/spf13/cobra"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/command/display"
	"allot.dev/allot/pkg/internal/command/options"
)

// NewCommands returns the commands.
func NewCommands() (verbs []*cobra.Command) {
	for _, name := range []string{"get", "describe", "edit", "patch"} {
		kinds := Subcommands(name, options.Workload, options.ClusterQueue, options.LocalQueue, options.ResourceFlavor)
		verbs = append(verbs, options.Verb(name, "Run kubectl "+name+" on a Workload, queue or flavor", kinds...))
	}
	return verbs
}

// completeName offers the names of a kind. These commands parse no flags, so it reads kubectl's itself.
func completeName(kind options.Kind) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		var connection options.Connection
		parser := &cobra.Command{FParseErrWhitelist: cobra.FParseErrWhitelist{UnknownFlags: true}}
		connection.AddFlags(parser)
		if err := parser.ParseFlags(args); err != nil { // a flag's value is being typed
			return nil, cobra.ShellCompDirectiveDefault
		}
		return connection.Complete(kind, (*snapshot.Entry).GetName)(cmd, nil, typed)
	}
}

// Subcommands returns subcommands that give kubectl the kind's full name, and all else as it was typed.
func Subcommands(action string, kinds ...options.Kind) (commands []*cobra.Command) {
	for _, kind := range kinds {
		resource := strings.ToLower(kind.Name) + "s." + kueue.GroupVersion.Group
		cmd := kind.Command("[NAME] [kubectl's flags]", "Run kubectl "+action+" "+resource, cobra.ArbitraryArgs)
		cmd.DisableFlagParsing, cmd.DisableFlagsInUseLine = true, true
		cmd.ValidArgsFunction = completeName(kind)
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			kubectl := exec.CommandContext(cmd.Context(), "kubectl", append([]string{action, resource}, args...)...)
			kubectl.Stdin = cmd.InOrStdin()
			kubectl.Stdout, kubectl.Stderr = display.Raw(cmd.OutOrStdout()), display.Raw(cmd.ErrOrStderr())
			err := kubectl.Run()
			if errors.Is(err, exec.ErrNotFound) {
				return fmt.Errorf("allot %s runs kubectl, which is not on the PATH; install it", action)
			}
			_, cmd.SilenceErrors = errors.AsType[*exec.ExitError](err) // kubectl has said why
			return err
		}
		commands = append(commands, cmd)
	}
	return commands
}
