package options

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"allot.dev/allot/pkg/internal/server/actions"
)

// Jobs is the flags by which a command chooses among the jobs of one namespace.
type Jobs struct {
	Connection
	selection actions.Selection
	all       bool
}

// AddFlags adds them, with those of the Connection, and completes the command's arguments as names of jobs.
func (j *Jobs) AddFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVarP(&j.selection.Labels, "selector", "l", "", "Your jobs that have these labels")
	flags.BoolVar(&j.all, "all", false, "All your jobs in the namespace, but for those that serve")
	// This comes first, and so takes the place of kubectl's --user, which names an entry of the kubeconfig.
	flags.StringVar(&j.selection.User, "user", "", "That user's jobs instead of yours")
	flags.BoolVar(&j.selection.AllUsers, "all-users", false, "Everyone's jobs, and not only yours")
	cmd.MarkFlagsMutuallyExclusive("user", "all-users")
	j.Connection.AddFlags(cmd)
	cmd.ValidArgsFunction = j.CompleteJobs
	_ = cmd.RegisterFlagCompletionFunc("user", j.CompleteUsers)
}

// Whose says which users' jobs a name stands for, where no flag does.
type Whose bool

// Own is for commands that change jobs, and Anyones for those that only read them.
const Own, Anyones Whose = false, true

// Select returns the selection that the flags and the names make.
func (j *Jobs) Select(names []string, whose Whose) (actions.Selection, error) {
	s := j.selection
	switch {
	case j.all && len(names) > 0:
		return s, errors.New("name jobs or give --all, but not both")
	case !j.all && len(names) == 0 && s.Labels == "":
		return s, errors.New("name a job or an array, select jobs with -l, or give --all")
	}
	s.Namespace, s.Names = j.CurrentNamespace(), names
	s.AllUsers = s.AllUsers || whose == Anyones && len(names) > 0 && s.User == ""
	return s, nil
}

// Find returns the selected jobs, and says which were left out. To find none is an error.
func Find(cmd *cobra.Command, client *actions.Client, s actions.Selection) ([]*actions.Job, error) {
	found, err := client.Find(cmd.Context(), s)
	if err != nil {
		return nil, err
	}
	for _, note := range found.Notes {
		cmd.PrintErrln("note:", note)
	}
	if len(found.Jobs) == 0 {
		return nil, fmt.Errorf("no job is selected in namespace %s", s.Namespace)
	}
	return found.Jobs, nil
}

// Actions returns a client that acts on jobs as the kubeconfig's user.
func (c *Connection) Actions() (*actions.Client, error) {
	config, err := c.Config()
	if err != nil {
		return nil, err
	}
	return actions.For(config)
}

// BadNews ends a command that did its job and has said what it found, with the exit status 1.
func BadNews(cmd *cobra.Command, summary string) error {
	cmd.SilenceErrors = true
	return badNews(summary)
}

type badNews string

func (b badNews) Error() string { return string(b) }

func (badNews) ExitCode() int { return 1 }
