// Package clusters is "allot clusters", which shows the worker clusters, and "allot clusters join", which adds one.
//
// join.go has the flags and the order of the steps, worker.go what is done on the worker, and manager.go what is done
// on the manager.
package clusters

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"allot.dev/allot/pkg/internal/analysis/question"
	"allot.dev/allot/pkg/internal/command/display"
	"allot.dev/allot/pkg/internal/command/options"
	"allot.dev/allot/pkg/internal/object/spelling"
)

// maxShown bounds the amounts in a row, and the lacks below the table for each worker.
const maxShown = 3

// NewCommand returns the command.
func NewCommand() *cobra.Command {
	var connection options.Connection
	var output display.Format
	cmd := &cobra.Command{
		Use:   "clusters",
		Short: "Show the health, room and last contact of the worker clusters, or join one",
		Long: `Show the clusters to which this one sends jobs: whether each is connected, when it last answered,
how many jobs it runs or is offered, how much of its quota is free, and what it lacks.
Without the right to list MultiKueueClusters, you get those that your namespaces use.`,
		Example: "  allot clusters\n  allot clusters -o json\n  allot clusters join east",
		Args:    cobra.NoArgs,
	}
	connection.AddFlags(cmd)
	output.AddFlag(cmd)
	cmd.AddCommand(newJoinCommand())

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		manager, err := connection.Manager()
		if err != nil {
			return err
		}
		answer, err := question.Ask(cmd.Context(), manager, question.WorkersTopic, question.Nothing{})
		if err != nil {
			return err
		}
		return display.Print(cmd.OutOrStdout(), output, answer, page)
	}
	return cmd
}

func page(answer *question.Workers) *display.Page {
	p := &display.Page{}
	if len(answer.Workers) == 0 {
		p.Line(`There is no worker cluster that you may see. "allot clusters join" adds one.`)
		return p
	}
	p.Paint(string(question.Disconnected), display.Yellow)
	p.Paint(string(question.Lost), display.Red)

	var notes []string
	p.Row("CLUSTER", "HEALTH", "LAST CONTACT", "RUNNING", "OFFERED", "FREE")
	for _, w := range answer.Workers {
		contact := "unknown"
		if w.LastContact != nil {
			contact = spelling.Age(w.LastContact.Time, answer.Time.Time) + " ago"
		}
		p.Row(w.Name, string(w.Health), contact, strconv.Itoa(w.Running), strconv.Itoa(w.Offered), free(w))
		notes = append(notes, notesOn(w, answer.Time.Time)...)
	}
	if len(notes) > 0 {
		p.Line("")
	}
	for _, note := range notes {
		p.Line("%s", note)
	}
	return p
}

// free spells a worker's room. If it has accelerators, only they are shown, as they are what runs out.
func free(w question.Worker) string {
	if w.Health != question.Connected || len(w.Room) == 0 {
		return "-"
	}
	var amounts []string
	for _, r := range w.Room {
		if spelling.IsAccelerator(r.Resource) == spelling.IsAccelerator(w.Room[0].Resource) {
			amounts = append(amounts, fmt.Sprintf("%s of %s %s in %s", &r.Free, &r.Quota, r.Resource, r.Flavor))
		}
	}
	if len(amounts) > maxShown {
		amounts = append(amounts[:maxShown], "...")
	}
	return strings.Join(amounts, ", ")
}

func notesOn(w question.Worker, now time.Time) (notes []string) {
	if why := cmp.Or(w.Message, w.Reason); why != "" {
		notes = append(notes, w.Name+": "+why)
	}
	switch {
	case w.Health == question.Lost:
		notes = append(notes, w.Name+": it has counted as lost for "+spelling.Age(w.LostAt.Time, now))
	case w.LostAt != nil && w.Running > 0:
		notes = append(notes, fmt.Sprintf("%s: unless it is back in %s, its jobs are requeued",
			w.Name, spelling.Age(now, w.LostAt.Time)))
	}
	for i, lack := range w.Lacks {
		if i == maxShown {
			return append(notes, fmt.Sprintf(`%s: "allot check" lists %d more that it lacks`, w.Name, len(w.Lacks)-i))
		}
		notes = append(notes, w.Name+": "+lack.Message)
	}
	return notes
}
