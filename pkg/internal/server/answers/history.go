package answers

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/go-logr/logr"

	"allot.dev/allot/pkg/internal/analysis/question"
	"allot.dev/allot/pkg/internal/history"
	"allot.dev/allot/pkg/internal/history/remote"
)

// History answers the questions about ended jobs and users' hours, with what each caller may see.
type History struct {
	Reader history.Reader
	// Namespaces returns when each of the cluster's was created.
	Namespaces func(context.Context) (map[string]time.Time, error)
	Log        logr.Logger
}

// HandleHistory adds the topics of the history, which is nil if none is kept.
func HandleHistory(t *Topics, h *History) {
	t.History = h != nil
	if h == nil {
		Handle(t, question.HistoryTopic, historyOff[history.JobsQuery, history.JobList])
		Handle(t, question.UsageTopic, historyOff[history.UsageQuery, history.Usage])
		return
	}
	Handle(t, question.HistoryTopic, h.jobs)
	Handle(t, question.UsageTopic, h.usage)
}

func historyOff[Q, A any](context.Context, Caller, Q) (*A, error) {
	return nil, question.Errorf(question.HistoryOff,
		"this cluster keeps no history of jobs; an administrator can turn it on with the chart's value history.enabled")
}

func (h *History) jobs(ctx context.Context, caller Caller, query history.JobsQuery) (*history.JobList, error) {
	if err := query.Check(); err != nil {
		return nil, question.Errorf(question.Invalid, "%v", err)
	}
	scope, err := h.scope(ctx, caller, query.Namespace)
	if err != nil {
		return nil, err
	}
	if query.Mine {
		scope.Users = usersOf(caller, scope, query.Namespace)
	}

	list, err := h.Reader.Jobs(ctx, scope, query)
	if err != nil {
		return nil, h.down(err)
	}
	if !scope.All {
		if err := h.hidePreemptors(ctx, caller, list); err != nil {
			return nil, err
		}
	}
	return list, nil
}

func (h *History) usage(ctx context.Context, caller Caller, query history.UsageQuery) (*history.Usage, error) {
	if err := query.Check(); err != nil {
		return nil, question.Errorf(question.Invalid, "%v", err)
	}
	scope, err := h.scope(ctx, caller, query.Namespace)
	if err != nil {
		return nil, err
	}
	usage, err := h.Reader.Usage(ctx, scope, query)
	if err != nil {
		return nil, h.down(err)
	}
	usage.Limited = !scope.All && query.Namespace == ""
	return usage, nil
}

// scope returns what the caller may see of the namespace that they have named or, if they have not, of all.
func (h *History) scope(ctx context.Context, caller Caller, named string) (history.Scope, error) {
	all, err := caller.SeesAll(ctx)
	if err != nil || all {
		return history.Scope{All: all}, err
	}
	var names []string
	if named != "" {
		if err := caller.Require(ctx, named); err != nil {
			return history.Scope{}, err
		}
		names = []string{named}
	}
	visible, err := h.visible(ctx, caller, names)
	return history.Scope{Namespaces: visible}, err
}

// visible returns when those of some namespaces were created that exist, and that the caller may see. Nil names all.
func (h *History) visible(ctx context.Context, caller Caller, names []string) (map[string]time.Time, error) {
	created, err := h.Namespaces(ctx)
	if err != nil {
		return nil, question.Errorf(question.ManagerAway, "the manager is still reading the cluster; try again soon")
	}
	if names == nil {
		names = slices.Sorted(maps.Keys(created))
	}
	names, err = caller.Visible(ctx, names)
	if err != nil {
		return nil, err
	}

	visible := map[string]time.Time{}
	for _, name := range names {
		if at, exists := created[name]; exists {
			visible[name] = at
		}
	}
	return visible, nil
}

// usersOf returns the users that the caller's jobs get. A ServiceAccount's depends on the job's namespace.
func usersOf(caller Caller, scope history.Scope, named string) []string {
	users := []string{caller.Name(), caller.UserIn(named)}
	for namespace := range scope.Namespaces {
		users = append(users, caller.UserIn(namespace))
	}
	slices.Sort(users)
	return slices.Compact(users)
}

// hidePreemptors leaves only the ClusterQueue of those whose own records the caller could not see.
func (h *History) hidePreemptors(ctx context.Context, caller Caller, list *history.JobList) error {
	var runs []*history.Run
	namespaces := []string{}
	for i := range list.Jobs {
		for n := range list.Jobs[i].Runs {
			if run := &list.Jobs[i].Runs[n]; run.Preemptor != nil {
				runs = append(runs, run)
				namespaces = append(namespaces, run.Preemptor.Namespace)
			}
		}
	}
	if runs == nil {
		return nil
	}
	slices.Sort(namespaces)
	namespaces = slices.DeleteFunc(slices.Compact(namespaces), func(name string) bool { return name == "" })
	visible, err := h.visible(ctx, caller, namespaces)
	if err != nil {
		return err
	}

	for _, run := range runs {
		if created, seen := visible[run.Preemptor.Namespace]; !seen || created.After(run.Ended.Time) {
			run.Preemptor = &history.Preemptor{ClusterQueue: run.Preemptor.ClusterQueue}
		}
	}
	return nil
}

// down keeps the cause to the log, as it names addresses.
func (h *History) down(err error) error {
	what := "the history's database"
	if !errors.Is(err, remote.ErrDatabaseDown) {
		what = "the history server"
		h.Log.Info("The history server did not answer", "error", err.Error())
	}
	return question.Errorf(question.HistoryDown,
		"%s does not answer; jobs are not affected, and their records wait until it is back", what)
}
