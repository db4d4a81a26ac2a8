// Package wait is "allot wait", which waits for jobs to end, and exits with 0 only if all have succeeded.
//
// It watches the jobs and their Workloads, and does not poll, as a job may be deleted the moment it ends. For a job
// that has gone without being seen to end, it asks the history. An end that nothing tells of is never a success.
package wait

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/command/display"
	"allot.dev/allot/pkg/internal/command/options"
	"allot.dev/allot/pkg/internal/object/spelling"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/server/actions"
)

// outcome is how a job has ended.
type outcome string

const (
	succeeded outcome = "Succeeded"
	failed    outcome = "Failed"
	timedOut  outcome = "TimedOut"
	// deleted is for a job that was deleted before it had ended.
	deleted outcome = "Deleted"
	// unknown is for a job that is gone, and may or may not have ended first.
	unknown outcome = "Unknown"
	// unfinished is for a job that had not ended when the command gave up.
	unfinished outcome = "Unfinished"
)

// report is what the command prints. Its JSON is a stable interface.
type report struct {
	Jobs []*result `json:"jobs"`
}

type result struct {
	Job     snapshot.Ref `json:"job"`
	Array   string       `json:"array,omitempty"`
	Outcome outcome      `json:"outcome"`
	Message string       `json:"message,omitempty"`
	// Recorded is when it ended, if the outcome is from the history.
	Recorded *metav1.Time `json:"recorded,omitempty"`
}

type waitCommand struct {
	options.Jobs
	output  display.Format
	timeout time.Duration
}

// NewCommand returns the command.
func NewCommand() *cobra.Command {
	var c waitCommand
	cmd := &cobra.Command{
		Use:   "wait [KIND/]NAME... | -l SELECTOR | --all",
		Short: "Wait for jobs to end, and fail unless all succeed",
		Long: `Wait for jobs of any kind, or for all the jobs of an array, to end. The exit status is 0 if all
have succeeded, 1 if any has failed, run out of time or been deleted, and 2 if the wait was
cut short. A job that is held, preempted or stopped by an administrator has not ended.`,
		Example: `  allot wait train && allot submit -f evaluate.yaml
  allot wait sweep --timeout 12h -o json`,
		RunE: c.run,
	}
	c.AddFlags(cmd)
	c.output.AddFlag(cmd)
	cmd.Flags().DurationVar(&c.timeout, "timeout", 0, "Give up after this long, such as 90m (default: never)")
	return cmd
}

func (c *waitCommand) run(cmd *cobra.Command, names []string) error {
	if c.timeout < 0 {
		return errors.New("--timeout takes a length of time above 0, such as 90m")
	}
	selection, err := c.Select(names, options.Anyones)
	if err != nil {
		return err
	}
	client, err := c.Actions()
	if err != nil {
		return err
	}
	manager, err := c.Manager()
	if err != nil {
		return err
	}
	past := past{manager: manager, namespace: selection.Namespace}
	jobs, recorded, err := find(cmd, client, past, selection)
	if err != nil {
		return err
	}
	if at := slices.IndexFunc(jobs, (*actions.Job).Serves); at >= 0 {
		return fmt.Errorf("%s serves until it is deleted, so it has no end to wait for", jobs[at].Short())
	}

	w, err := c.newWatcher(cmd, client, jobs)
	if err != nil {
		return err
	}
	err = w.run(cmd.Context(), c.timeout)
	if err != nil && !errors.Is(err, context.DeadlineExceeded) {
		return err
	}

	r := &report{Jobs: slices.Concat(w.results(), recorded)}
	missing := missingElements(jobs, selection)
	for _, element := range missing {
		r.Jobs = append(r.Jobs, element.result)
	}
	past.complete(cmd.Context(), append(w.absent(), missing...))
	return c.print(cmd, r)
}

// find returns the selected jobs that exist, and the results of those that are gone already.
func find(
	cmd *cobra.Command, client *actions.Client, past past, s actions.Selection,
) (jobs []*actions.Job, gone []*result, err error) {
	for {
		jobs, err = options.Find(cmd, client, s)
		missing, isMissing := errors.AsType[*actions.NotFoundError](err)
		if !isMissing {
			return jobs, gone, err
		}
		recorded := past.named(cmd.Context(), missing.Argument)
		if len(recorded) == 0 {
			return nil, nil, err
		}
		gone = append(gone, recorded...)
		s.Names = slices.DeleteFunc(slices.Clone(s.Names), func(name string) bool { return name == missing.Argument })
		if len(s.Names) == 0 {
			return nil, gone, nil
		}
	}
}

// submissionTime is more than the submission of an array takes.
const submissionTime = 10 * time.Minute

// missingElements returns the jobs that were submitted with a named array, and no longer exist.
func missingElements(jobs []*actions.Job, s actions.Selection) (missing []absent) {
	if s.Labels != "" || s.User != "" { // then only a part of it is meant
		return nil
	}
	seen, read := map[string]bool{}, map[[2]string]bool{}
	for _, job := range jobs {
		seen[job.Name] = true
	}
	for _, job := range jobs {
		text := job.Objects[0].Annotations[workload.ArrayIndexesAnnotation]
		named := slices.Contains(s.Names, job.Array) || slices.Contains(s.Names, "array/"+job.Array)
		if !named || read[[2]string{job.Array, text}] {
			continue
		}
		read[[2]string{job.Array, text}] = true
		indexes, _ := workload.ParseIndexes(text) // an array that was made by hand may not say
		for _, index := range indexes {
			ref := job.Ref
			ref.Name = workload.ElementName(job.Array, index)
			if !seen[ref.Name] {
				seen[ref.Name] = true
				missing = append(missing, absent{
					result:    &result{Job: ref, Array: job.Array, Outcome: unknown},
					notBefore: job.Objects[0].CreationTimestamp.Add(-submissionTime),
				})
			}
		}
	}
	return missing
}

func (c *waitCommand) print(cmd *cobra.Command, r *report) error {
	if err := display.Print(cmd.OutOrStdout(), c.output, r, page); err != nil {
		return err
	}
	counts := map[outcome]int{}
	for _, job := range r.Jobs {
		counts[job.Outcome]++
	}
	switch {
	case counts[unfinished] > 0:
		return fmt.Errorf("gave up on %s after %s", spelling.Count(counts[unfinished], "job"), c.timeout)
	case counts[succeeded] < len(r.Jobs):
		return options.BadNews(cmd, "not every job has succeeded")
	}
	return nil
}

var wordings = map[outcome]string{
	succeeded: "succeeded", failed: "failed", timedOut: "timed out", deleted: "was deleted before its end",
	unknown: "is gone, with no record of how it ended", unfinished: "has not ended",
}

func (r *result) line() string {
	text := r.Job.Short() + " " + wordings[r.Outcome]
	if r.Recorded != nil {
		text += " " + spelling.Age(r.Recorded.Time, time.Now()) + " ago, by the history"
	}
	if r.Outcome != succeeded && r.Message != "" {
		text += ": " + r.Message
	}
	return text
}

// page counts the jobs of an array that have succeeded, and names all others.
func page(r *report) *display.Page {
	sizes, successes := map[string]int{}, map[string]int{}
	var arrays []string
	p := &display.Page{}
	for _, job := range r.Jobs {
		if job.Array != "" && sizes[job.Array] == 0 {
			arrays = append(arrays, job.Array)
		}
		sizes[job.Array]++
		switch {
		case job.Outcome == succeeded && job.Array != "" && len(r.Jobs) > 1:
			successes[job.Array]++
		default:
			p.Line("%s", job.line())
		}
	}
	for _, array := range arrays {
		if len(r.Jobs) > 1 {
			p.Line("array/%s: %d of %s succeeded", array, successes[array], spelling.Count(sizes[array], "job"))
		}
	}
	return p
}
