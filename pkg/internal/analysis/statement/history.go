package statement

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"allot.dev/allot/pkg/internal/analysis/question"
	"allot.dev/allot/pkg/internal/history"
)

// History is a cluster's manager.
type History interface {
	AskUsage(context.Context, history.UsageQuery) (*history.Usage, error)
}

// isAbsent reports whether an error means that the cluster has no history, or that the caller may ask nothing of it.
func isAbsent(err error) bool {
	absent := []question.Failure{question.HistoryOff, question.NotServed, question.Forbidden}
	return slices.Contains(absent, question.FailureOf(err))
}

func (q query) ask(ctx context.Context, h History) (*history.Usage, error) {
	days := q.blank()
	return h.AskUsage(ctx, history.UsageQuery{
		Since: days.Since, Until: days.Until, By: append(q.by.Dimensions(), history.Flavor),
		Namespace: q.Namespace, ClusterQueue: q.ClusterQueue, Resource: corev1.ResourceName(q.Resource),
	})
}

func namesOf(h *history.Hours) Names {
	return Names{
		Day: h.Day, ClusterQueue: h.ClusterQueue, Namespace: h.Namespace, LocalQueue: h.LocalQueue, User: h.User,
		Flavor: h.Flavor, Resource: h.Resource,
	}
}

// fromHistory returns a statement without budgets.
func fromHistory(ctx context.Context, h History, q query) (*Statement, error) {
	answer, err := q.ask(ctx, h)
	if err != nil {
		return nil, err
	}
	s := q.blank()
	for i := range answer.Hours {
		s.Usage = append(s.Usage, Line{Names: namesOf(&answer.Hours[i]), Hours: round(answer.Hours[i].Hours)})
	}
	slices.SortFunc(s.Usage, func(a, b Line) int { return compare(a.Names, b.Names) })
	if answer.Limited {
		s.Notes = append(s.Notes, "This counts only the namespaces whose jobs you may list.")
	}
	s.split(answer)
	return s, nil
}

// addBorrowed has the history say which of the records' hours were borrowed, if it can.
func (s *Statement) addBorrowed(ctx context.Context, h History, q query) {
	const leftOut = "Own and borrowed hours are not shown apart: "
	switch answer, err := q.ask(ctx, h); {
	case s.By.ByTeam() && (isAbsent(err) || question.FailureOf(err) == question.ManagerAway):
	case err != nil:
		s.Notes = append(s.Notes, leftOut+err.Error()+".")
	case answer.Limited:
		s.Notes = append(s.Notes, leftOut+"that takes the right to list the Workloads of all namespaces.")
	default:
		s.split(answer)
	}
}

// split sets each line's own and borrowed hours. The history may be a moment ahead of the records.
func (s *Statement) split(answer *history.Usage) {
	borrowed := map[Names]float64{}
	for i := range answer.Hours {
		borrowed[namesOf(&answer.Hours[i])] = round(answer.Hours[i].BorrowedHours)
	}
	for i := range s.Usage {
		l := &s.Usage[i]
		l.BorrowedHours = new(min(l.Hours, borrowed[l.Names]))
		l.OwnHours = new(round(l.Hours - *l.BorrowedHours))
	}

	s.Split, s.Gaps = true, answer.Gaps
	for _, gap := range s.Gaps {
		s.Notes = append(s.Notes, gap.Message)
	}
	if len(s.Gaps) > 0 && len(s.Usage) > 0 {
		s.Notes = append(s.Notes, "Hours of which the history knows no more count as own.")
	}
	s.addTotals()
}
