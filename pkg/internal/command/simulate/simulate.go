// Package simulate is "allot simulate". It reads the files that the flags name (inputs.go), runs analysis/simulator
// on them, and saves (save.go) or prints the results.
package simulate

import (
	"fmt"
	"io"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	"allot.dev/allot/pkg/internal/analysis/simulator"
	"allot.dev/allot/pkg/internal/analysis/trace"
	"allot.dev/allot/pkg/internal/command/display"
	"allot.dev/allot/pkg/internal/command/simulate/report"
)

// exampleIntroduction goes before the example's results.
const exampleIntroduction = `An example: a made-up fortnight of three teams that have 32 GPUs each.
  separate  each team keeps to its own GPUs
  shared    teams borrow each other's idle GPUs, and take their own back by eviction
For your own jobs: allot simulate -f QUEUES.yaml --trace JOBS.csv. For charts, add --report FILE.html.
`

type simulateCommand struct {
	inputs          inputs
	limits          []string
	queue, resource string
	sizes           []uint
	users           uint16
	jobsOut, report string
	output          display.Format
}

// NewCommand returns the command.
func NewCommand() *cobra.Command {
	var c simulateCommand
	cmd := &cobra.Command{
		Use:   "simulate",
		Short: "Play past jobs under one or more policies, and compare the waits",
		Long: `Play a trace of jobs through Allot's scheduler on a virtual clock, and print waits,
utilisation and evictions: overall, and by team, queue, flavor, size and user.
No cluster is needed. With no flags it compares two policies on a built-in example.

A trace is CSV, SWF or the output of sacct --parsable2. CSV has the columns submit
(seconds, or a date and time) and duration (seconds, or as in 1h30m), a column for
each resource that a pod asks for (cpu, memory, nvidia.com/gpu), and optionally name,
user, queue, priority, pods and time_limit. "allot trace" writes one from a cluster.`,
		Example: `  allot simulate --report example.html
  allot simulate -f queues.yaml --compare proposal.yaml --trace jobs.csv
  allot simulate -f queues.yaml --trace jobs.csv --column submit=timestamp --column nvidia.com/gpu=gpus`,
		Args: cobra.NoArgs,
		RunE: c.run,
	}

	flags := cmd.Flags()
	flags.StringArrayVarP(&c.inputs.Files, "filename", "f", nil,
		"A file or folder of the queues' manifests, or -; may be repeated")
	flags.StringArrayVar(&c.inputs.Compare, "compare", nil,
		"A file or folder with another whole set of queues to try; may be repeated")
	flags.StringVar(&c.inputs.Config, "config", "", "The manager's configuration file")
	flags.StringVar(&c.inputs.CompareConfig, "compare-config", "",
		"Another configuration file to try: with the queues of --compare, or else those of -f")
	flags.StringVar(&c.inputs.Trace, "trace", "", "The file of jobs, or -")
	flags.StringArrayVar(&c.inputs.Columns, "column", nil,
		"FIELD=HEADER reads a field or resource from another column, and FIELD= leaves it out; may be repeated")
	flags.StringSliceVar(&c.inputs.Units, "unit", nil,
		"FIELD=UNIT is what a column's bare numbers count, as in memory=Gi or duration=min; may be repeated")
	flags.StringSliceVar(&c.inputs.QueueMap, "queue-map", nil,
		"VALUE=QUEUE gives the LocalQueue for a value of the column queue, and *=QUEUE for all others; may be repeated")
	flags.StringSliceVar(&c.limits, "assume-limits", nil,
		"Give each job that has no time limit the shortest of these that it keeps to, as in 1h,4h,1d,7d")
	flags.StringVar(&c.queue, "queue", "",
		"The LocalQueue, as NAME or NAMESPACE/NAME, of jobs that name none (default: the only one)")
	flags.StringVar(&c.resource, "resource", "",
		"The resource to measure sizes and utilisation in (default: the commonest accelerator, else cpu)")
	flags.UintSliceVar(&c.sizes, "sizes", nil, "The sizes of job at which a new row begins, as in 8,64,512")
	flags.Uint16Var(&c.users, "users", 10, "How many users get a row of their own: those who ask for the most hours")
	flags.StringVar(&c.jobsOut, "jobs-out", "", "Write each job's times, under the queues of -f, to this CSV file")
	flags.StringVar(&c.report, "report", "", "Write charts to this HTML file")
	c.output.AddFlag(cmd)
	return cmd
}

func (c *simulateCommand) run(cmd *cobra.Command, _ []string) error {
	if err := c.inputs.checkOutputs(c.jobsOut, c.report); err != nil {
		return err
	}
	limits, err := trace.ParseLimits(c.limits)
	if err != nil {
		return fmt.Errorf("--assume-limits: %w", err)
	}

	c.inputs.Stdin, c.inputs.Notes = cmd.InOrStdin(), cmd.ErrOrStderr()
	setups, jobs, err := c.inputs.load()
	if err != nil {
		return err
	}
	jobs.Assume(limits)
	for _, setup := range setups {
		for _, note := range setup.Notes {
			cmd.PrintErrf("%s: %s\n", setup.Name, note)
		}
	}

	for _, note := range jobs.Notes {
		cmd.PrintErrf("%s: %s\n", jobs.File, note)
	}

	bar := newProgressBar(cmd.ErrOrStderr(), len(setups)*len(jobs.Jobs))
	settings := simulator.Options{Queue: c.queue, Progress: func(ended int) { _ = bar.Add(ended) }}
	results := make([]*simulator.Result, len(setups))
	for i, setup := range setups {
		results[i], err = simulator.Simulate(cmd.Context(), setup, jobs, settings)
		if err != nil {
			_ = bar.Clear()
			return err
		}
	}

	grouping := simulator.Grouping{Resource: corev1.ResourceName(c.resource), Sizes: c.sizes, Users: int(c.users)}
	summary, err := simulator.Summarize(results, grouping)
	if err != nil {
		return err
	}

	if err := save(c.jobsOut, func(w io.Writer) error { return report.WriteJobs(w, results[0]) }); err != nil {
		return err
	}
	if err := save(c.report, func(w io.Writer) error { return report.WriteHTML(w, summary, results) }); err != nil {
		return err
	}
	if c.output == "" && c.inputs.isExample() {
		fmt.Fprint(cmd.OutOrStdout(), exampleIntroduction, "\n")
	}
	return display.Print(cmd.OutOrStdout(), c.output, summary, report.Page)
}

// newProgressBar returns a bar that shows only on a terminal, and goes away when it is full.
func newProgressBar(w io.Writer, jobs int) *progressbar.ProgressBar {
	if !display.IsTerminal(w) {
		w = io.Discard
	}
	return progressbar.NewOptions(jobs,
		progressbar.OptionSetWriter(display.Raw(w)), progressbar.OptionSetDescription("Simulating"),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish(),
		progressbar.OptionShowCount())
}
