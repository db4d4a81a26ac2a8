// Package history is "allot history", which prints the records of ended jobs.
package history

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"allot.dev/allot/pkg/internal/analysis/statement"
	"allot.dev/allot/pkg/internal/command/display"
	"allot.dev/allot/pkg/internal/command/options"
	"allot.dev/allot/pkg/internal/history"
	"allot.dev/allot/pkg/internal/object/spelling"
)

type historyCommand struct {
	options.Connection
	query              history.JobsQuery
	since, until, form string
	states             []string
	limit              int
}

// NewCommand returns the command.
func NewCommand() *cobra.Command {
	var c historyCommand
	cmd := &cobra.Command{
		Use:   "history [[KIND/]NAME]",
		Short: "List the jobs that have ended or been deleted",
		Long: `List the jobs that have ended or been deleted, the latest first, as Slurm's sacct does.
Name a job or an array to see each run too, and why it was stopped. Times are in UTC.`,
		Example: `  allot history --mine
  allot history train
  allot history --since 7d --state failed,timedout
  allot history -A --since 2026-03 --until 2026-03 -o csv`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              c.run,
	}

	flags := cmd.Flags()
	flags.StringVar(&c.query.User, "user", "", "List only this user's jobs")
	c.AddFlags(cmd)
	c.AddAllNamespaces(cmd)
	flags.BoolVar(&c.query.Mine, "mine", false, "List only your own jobs")
	flags.StringVar(&c.since, "since", "",
		"List the jobs that ended on or after a day (2026-03-31), a month (2026-03) or so long ago (7d, 12h)")
	flags.StringVar(&c.until, "until", "", "List the jobs that ended up to then, written likewise")
	flags.StringSliceVar(&c.states, "state", nil, "List only these outcomes: "+strings.Join(outcomeWords(), ", "))
	flags.StringVar(&c.query.ClusterQueue, "clusterqueue", "", "List only this ClusterQueue's jobs")
	flags.StringVar(&c.query.Search, "search", "", "List only the jobs whose name or user has this text")
	flags.BoolVar(&c.query.Runs, "runs", false, "Also list each job's runs")
	flags.IntVar(&c.limit, "limit", history.DefaultJobs,
		"List at most so many, or all for 0. With -o, or with --since, the default is all")
	flags.StringVarP(&c.form, "output", "o", "", "Print csv, json or yaml")
	options.Words(cmd, "state", outcomeWords()...)
	options.Words(cmd, "output", "csv", "json", "yaml")
	_ = cmd.RegisterFlagCompletionFunc("user", c.CompleteUsers) // the flag exists
	return cmd
}

func outcomeWords() (words []string) {
	for _, outcome := range history.Outcomes {
		words = append(words, strings.ToLower(string(outcome)))
	}
	return words
}

// slurmStates are sacct's words for the outcomes, where they differ.
var slurmStates = map[string]string{"completed": "succeeded", "timeout": "timedout", "canceled": "cancelled"}

func (c *historyCommand) parse(cmd *cobra.Command, args []string) (err error) {
	q := &c.query
	q.Namespace = c.Scope()
	if len(args) > 0 {
		q.Name, q.Runs = args[0], true
		if kind, name, found := strings.Cut(args[0], "/"); found {
			q.Kind, q.Name = kind, name
		}
		if q.Name == "" {
			return errors.New("the job's name is empty")
		}
	}
	for _, state := range c.states {
		word := strings.ToLower(strings.TrimSpace(state))
		at := slices.IndexFunc(outcomeWords(), func(w string) bool { return w == word || w == slurmStates[word] })
		if at < 0 {
			return fmt.Errorf("--state %s: write %s", state, strings.Join(outcomeWords(), ", "))
		}
		if !slices.Contains(q.Outcomes, history.Outcomes[at]) {
			q.Outcomes = append(q.Outcomes, history.Outcomes[at])
		}
	}

	switch {
	case c.limit < 0:
		return fmt.Errorf("--limit %d: write a number of jobs, or 0 for all", c.limit)
	case q.Mine && q.User != "":
		return errors.New("--mine and --user do not go together")
	case !cmd.Flags().Changed("limit") && (c.form != "" || c.since != ""):
		c.limit = 0
	}
	q.Since, q.Until, err = statement.Span(c.since, c.until, time.Now())
	return err
}

func (c *historyCommand) run(cmd *cobra.Command, args []string) error {
	var format display.Format
	if c.form != "" && c.form != "csv" && format.Set(c.form) != nil {
		return fmt.Errorf("-o %s: write csv, json or yaml", c.form)
	}
	if err := c.parse(cmd, args); err != nil {
		return err
	}
	c.query.Runs = c.query.Runs || format != ""

	manager, err := c.Manager()
	if err != nil {
		return err
	}
	list, err := manager.AskWholeHistory(cmd.Context(), c.query, c.limit)
	if err != nil {
		return err
	}
	for _, gap := range list.Gaps {
		cmd.PrintErrln(gap.Message)
	}
	if list.Next != nil {
		cmd.PrintErrf("These are the last %d of %s. --limit 0 lists all.\n",
			len(list.Jobs), spelling.Count(list.Total, "job"))
	}

	if c.form == "csv" {
		return writeCSV(cmd.OutOrStdout(), list.Jobs, c.query.Runs)
	}
	layOut := func(list *history.JobList) *display.Page { return Page(list, &c.query) }
	return display.Print(cmd.OutOrStdout(), format, list, layOut)
}
