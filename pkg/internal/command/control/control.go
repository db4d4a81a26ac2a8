// Package control is "allot hold", "release", "requeue" and "cancel", which print what server/actions has done.
package control

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"allot.dev/allot/pkg/internal/command/display"
	"allot.dev/allot/pkg/internal/command/options"
	"allot.dev/allot/pkg/internal/object/spelling"
	"allot.dev/allot/pkg/internal/server/actions"
)

const arguments = " [KIND/]NAME... | -l SELECTOR | --all"

const whose = `

A name is that of a job of any kind, or of an array. Only your own jobs are meant, unless
you add --user or --all-users.`

// NewCommands returns the four commands.
func NewCommands() []*cobra.Command {
	hold := newCommand(func() actions.Action { return actions.Hold }, &cobra.Command{
		Use:   "hold" + arguments,
		Short: "Keep jobs out of their queue until you release them",
		Long: `Keep jobs out of their queue until you release them. A job that has started keeps running,
and is held if it is stopped. To stop and hold it at once, use "allot requeue --hold".` + whose,
		Example: "  allot hold train\n  allot hold -l experiment=lr",
	})
	release := newCommand(func() actions.Action { return actions.Release }, &cobra.Command{
		Use:   "release" + arguments,
		Short: "Put held jobs back in their queue",
		Long: `Put held jobs back in their queue, behind the jobs of their priority that wait. This does not
resume a job that an administrator has stopped, or that has run out of time.` + whose,
		Example: "  allot release train\n  allot release --all",
	})

	var andHold bool
	requeueAction := func() actions.Action {
		if andHold {
			return actions.RequeueAndHold
		}
		return actions.Requeue
	}
	requeue := newCommand(requeueAction, &cobra.Command{
		Use:   "requeue" + arguments,
		Short: "Stop running jobs, and send them to the back of the line",
		Long: `Stop running jobs, and send them to the back of the line. Their pods are deleted, and they
start again with new ones. The time that they have run still counts against their limit.` + whose,
		Example: "  allot requeue train\n  allot requeue --hold rayjob/tune",
	})
	requeue.Flags().BoolVar(&andHold, "hold", false, `Also hold them, until "allot release"`)

	cancel := newCommand(func() actions.Action { return actions.Cancel }, &cobra.Command{
		Use:   "cancel" + arguments,
		Short: "Delete jobs that wait or run",
		Long: `Delete jobs that wait or run, with their pods. Jobs that have ended are left, with their
logs.` + whose,
		Example: "  allot cancel train\n  allot cancel sweep-7 sweep-9\n  allot cancel --all --dry-run",
	})
	return []*cobra.Command{hold, release, requeue, cancel}
}

// report is what a command prints. Its JSON is a stable interface.
type report struct {
	Action  actions.Action   `json:"action"`
	DryRun  bool             `json:"dryRun,omitempty"`
	Results []actions.Result `json:"results"`
}

func newCommand(action func() actions.Action, cmd *cobra.Command) *cobra.Command {
	var chosen options.Jobs
	var output display.Format
	chosen.AddFlags(cmd)
	output.AddFlag(cmd)
	dryRun := cmd.Flags().Bool("dry-run", false, "Only say which jobs it would be done to")

	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		selection, err := chosen.Select(names, options.Own)
		if err != nil {
			return err
		}
		client, err := chosen.Actions()
		if err != nil {
			return err
		}
		jobs, err := options.Find(cmd, client, selection)
		if err != nil {
			return err
		}

		r := &report{Action: action(), DryRun: *dryRun}
		if r.DryRun {
			r.Results = actions.Preview(r.Action, jobs...)
		} else {
			r.Results = client.Do(cmd.Context(), r.Action, jobs...)
		}
		if err := display.Print(cmd.OutOrStdout(), output, r, page); err != nil {
			return err
		}
		return r.failure()
	}
	return cmd
}

// failure returns an error if the action could not be done to some job.
func (r *report) failure() error {
	failed := slices.DeleteFunc(slices.Clone(r.Results), func(result actions.Result) bool {
		return result.Outcome == actions.Done || result.Outcome == actions.Unchanged
	})
	if len(failed) == 0 {
		return nil
	}
	return fmt.Errorf("%s could not be %s", spelling.Count(len(failed), "job"), participles[r.Action])
}

var participles = map[actions.Action]string{
	actions.Hold: "held", actions.Release: "released", actions.Requeue: "requeued",
	actions.RequeueAndHold: "requeued and held", actions.Cancel: "cancelled",
}

// page gives a line to each job, and one to all the elements of an array that fared alike.
func page(r *report) *display.Page {
	alike := func(a, b actions.Result) bool {
		return a.Array != "" && a.Array == b.Array && a.Outcome == b.Outcome && a.Message == b.Message
	}
	has := func(outcome actions.Outcome) func(actions.Result) bool {
		return func(result actions.Result) bool { return result.Outcome == outcome }
	}
	rest := slices.Clone(r.Results)
	// Whoever releases many jobs means those that are held.
	if r.Action == actions.Release && slices.ContainsFunc(rest, has(actions.Done)) {
		rest = slices.DeleteFunc(rest, has(actions.Unchanged))
	}

	p := &display.Page{}
	for len(rest) > 0 {
		first, before := rest[0], len(rest)
		rest = slices.DeleteFunc(rest[1:], func(other actions.Result) bool { return alike(first, other) })
		subject := first.Job.Short()
		if count := before - len(rest); count > 1 {
			subject = fmt.Sprintf("%d jobs of array/%s", count, first.Array)
			if first.Message != "" {
				first.Message = "for each, " + first.Message
			}
		}

		verb := participles[r.Action]
		switch {
		case first.Outcome != actions.Done:
			verb = "not " + verb
		case r.DryRun:
			verb = "would be " + verb
		}
		p.Line("%s", strings.TrimSuffix(subject+" "+verb+": "+first.Message, ": "))
	}
	return p
}
