package explain

import (
	"strings"

	"github.com/spf13/cobra"

	"allot.dev/allot/pkg/internal/analysis/question"
	"allot.dev/allot/pkg/internal/command/display"
	historycommand "allot.dev/allot/pkg/internal/command/history"
	"allot.dev/allot/pkg/internal/history"
)

// explainGone prints the records of a job that the cluster no longer has. Without any, it returns notFound.
func (r *request) explainGone(cmd *cobra.Command, notFound error) error {
	query := history.JobsQuery{Namespace: r.from.Scope(), Name: r.argument, Runs: true}
	if kind, name, found := strings.Cut(r.argument, "/"); found {
		query.Kind, query.Name = kind, name
	}
	manager, err := r.from.Manager()
	if err != nil || query.Name == "" {
		return notFound
	}

	list, err := manager.AskHistory(cmd.Context(), query)
	if question.FailureOf(err) == question.HistoryDown {
		return question.Errorf(question.HistoryDown, "%v; and %v", notFound, err)
	} else if err != nil || len(list.Jobs) == 0 {
		return notFound
	}
	layOut := func(list *history.JobList) *display.Page { return historycommand.Page(list, &query) }
	return display.Print(cmd.OutOrStdout(), r.from.Output, list, layOut)
}
