// Package jobs is "allot jobs", which prints the manager's list of the jobs that wait and run.
package jobs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/equality"

	"allot.dev/allot/pkg/internal/analysis/question"
	"allot.dev/allot/pkg/internal/command/display"
	"allot.dev/allot/pkg/internal/command/options"
)

const (
	watchPause = time.Second
	// terminalRows is the limit on a terminal, where more would only scroll the first away.
	terminalRows = 100
	// The manager works estimates out once they are asked for. One list is worth this many more looks.
	estimateTries, estimatePause = 8, 125 * time.Millisecond
	// A long list may use up the caller's rate of questions, which comes back within a second.
	busyTries, busyPause = 10, time.Second
)

type jobsCommand struct {
	options.Connection
	output display.Format
	query  question.JobsQuery
	states []string
	limit  int
	watch  bool
}

// NewCommand returns the command.
func NewCommand() *cobra.Command {
	var c jobsCommand
	cmd := &cobra.Command{
		Use:   "jobs [NAME]",
		Short: "List the jobs that run and wait, in queue order",
		Long: `List the jobs that run and wait, in queue order, with each one's place in line and its
estimated start or the time that it has left. An array is one row. Name it to see its jobs.

An estimate assumes that every job runs to its time limit, and that no other arrives.`,
		Example: `  allot jobs --mine
  allot jobs sweep
  allot jobs -A --state waiting,held --watch`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: options.First(c.CompleteJobs),
		RunE:              c.run,
	}
	flags := cmd.Flags()
	flags.BoolVar(&c.query.Mine, "mine", false, "Only your own")
	flags.StringVar(&c.query.User, "user", "", "Only that user's") // in place of kubectl's
	flags.StringVarP(&c.query.Queue, "queue", "q", "", "Only those in this LocalQueue or ClusterQueue")
	flags.StringVarP(&c.query.Selector, "selector", "l", "", "Only those with these labels")
	flags.StringSliceVar(&c.states, "state", nil, "Only those in these states, or all (default: those not ended)")
	flags.BoolVar(&c.query.Elements, "elements", false, "Give each job of an array a row")
	flags.IntVar(&c.limit, "limit", 0, "The most rows to show, or 0 for all (default 100 on a terminal)")
	flags.BoolVarP(&c.watch, "watch", "w", false, "Print it again whenever it changes")
	cmd.MarkFlagsMutuallyExclusive("mine", "user")
	c.AddFlags(cmd)
	c.AddAllNamespaces(cmd)
	c.output.AddFlag(cmd)

	_ = cmd.RegisterFlagCompletionFunc("queue", c.CompleteOffer(options.QueueNames))
	_ = cmd.RegisterFlagCompletionFunc("user", c.CompleteUsers)
	options.Words(cmd, "state", stateWords()...)
	return cmd
}

func stateWords() (words []string) {
	for _, state := range question.States {
		words = append(words, strings.ToLower(string(state)))
	}
	return append(words, "all")
}

func parseStates(words []string) (states []question.State, err error) {
	for _, word := range words {
		switch at := slices.Index(stateWords(), strings.ToLower(word)); {
		case at < 0:
			return nil, fmt.Errorf("%q is not a state; write any of %s", word, strings.Join(stateWords(), ", "))
		case at == len(question.States):
			return question.States, nil
		default:
			states = append(states, question.States[at])
		}
	}
	return states, nil
}

func (c *jobsCommand) run(cmd *cobra.Command, args []string) (err error) {
	c.query.States, err = parseStates(c.states)
	if err != nil {
		return err
	}
	if c.limit < 0 {
		return errors.New("--limit takes a number of rows, or 0 for all")
	}
	if !cmd.Flags().Changed("limit") && c.output == "" && display.IsTerminal(cmd.OutOrStdout()) {
		c.limit = terminalRows
	}
	c.query.Namespace = c.Scope()
	if len(args) > 0 {
		c.query.Name = args[0][strings.LastIndex(args[0], "/")+1:] // the table tells kinds apart
		c.query.Elements = true
	}
	manager, err := c.Manager()
	if err != nil {
		return err
	}

	list, err := c.estimated(cmd.Context(), manager)
	switch {
	case err != nil:
		return err
	case c.watch:
		return c.follow(cmd, manager, list)
	case len(list.Jobs) == 0 && c.output == "":
		cmd.PrintErrln(c.none(list))
		return nil
	}
	return display.Print(cmd.OutOrStdout(), c.output, list, c.page)
}

// estimated is list, with a moment's wait for estimates that are on their way.
func (c *jobsCommand) estimated(ctx context.Context, manager *question.Client) (*question.JobList, error) {
	estimating := func(job question.Job) bool { return job.Estimating }
	for tries := estimateTries; ; tries-- {
		list, err := c.list(ctx, manager)
		if err != nil || tries == 0 || len(list.Jobs) > question.MaxRows {
			return list, err
		}
		if !slices.ContainsFunc(list.Jobs, estimating) {
			return list, nil
		}
		if err := pause(ctx, estimatePause); err != nil {
			return nil, err
		}
	}
}

// list returns the rows of all pages, up to the limit.
func (c *jobsCommand) list(ctx context.Context, manager *question.Client) (*question.JobList, error) {
	type key struct{ kind, namespace, name, workload string }
	seen := map[key]bool{}
	rows := []question.Job{}
	for query := c.query; ; {
		query.Limit = question.MaxRows
		if c.limit > 0 {
			query.Limit = min(query.Limit, c.limit-query.Offset)
		}
		page, err := askPatiently(ctx, manager, query)
		if err != nil {
			return nil, err
		}
		// The line moves between two pages, so a job may be on both.
		for _, job := range page.Jobs {
			if k := (key{job.Kind, job.Namespace, job.Name, job.Workload}); !seen[k] {
				seen[k] = true
				rows = append(rows, job)
			}
		}

		query.Offset += len(page.Jobs)
		if len(page.Jobs) == 0 || query.Offset >= page.Total || query.Offset == c.limit {
			page.Jobs = rows
			return page, nil
		}
	}
}

func askPatiently(ctx context.Context, manager *question.Client, query question.JobsQuery) (*question.JobList, error) {
	for tries := busyTries; ; tries-- {
		page, err := manager.AskJobs(ctx, query)
		if query.Offset == 0 || tries == 0 || question.FailureOf(err) != question.TooManyRequests {
			return page, err
		}
		if err := pause(ctx, busyPause); err != nil {
			return nil, err
		}
	}
}

// passing are the failures that a watch outlasts.
var passing = []question.Failure{question.ManagerAway, question.Unreachable, question.TooManyRequests}

// follow prints the list, and again each time that it changes, until it is interrupted.
func (c *jobsCommand) follow(cmd *cobra.Command, manager *question.Client, list *question.JobList) error {
	ctx, screen := cmd.Context(), display.Screen{Out: cmd.OutOrStdout(), Format: c.output}
	// A terminal is drawn anew as the times count down. Elsewhere that would be a table a second.
	redraws := c.output == "" && display.IsTerminal(screen.Out)
	var shown *question.JobList
	var trouble error
	for {
		if list != nil && (redraws || shown == nil || !equality.Semantic.DeepEqual(list.Jobs, shown.Jobs)) {
			screen.Next()
			if err := display.Print(screen.Out, c.output, list, c.page); err != nil {
				return err
			}
			shown = list
		}

		err := pause(ctx, watchPause)
		if err == nil {
			list, err = c.list(ctx, manager)
		}
		switch {
		case errors.Is(ctx.Err(), context.Canceled):
			return nil
		case err != nil && !slices.Contains(passing, question.FailureOf(err)):
			return err
		case err != nil && trouble == nil:
			cmd.PrintErrf("note: %v; the list above may be out of date\n", err)
		}
		trouble = err
	}
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
