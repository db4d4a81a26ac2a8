package engine

import (
	"allot.dev/allot/pkg/internal/engine/forecast"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/queues"
)

// Images returns the engine's state in parts, for Restore. The caller gives each queue's budgets with what is used of
// them, as an engine that takes no steps does not count on.
func (e *Engine) Images(now model.Time, budgets func(clusterQueue string) []model.Budget) []*forecast.Image {
	e.queues.Refresh()
	of := func(q *queues.ClusterQueue) []model.Budget { return budgets(q.Name) }
	return forecast.Images(forecast.Present{Queues: e.queues, Now: now, Budgets: of})
}

// Restore returns an engine that has been sent an image, and has decided nothing yet.
func Restore(image *forecast.Image) *Engine {
	e := New(image.Options)
	image.Fill(e.queues)
	e.Follow(image.Now)
	return e
}

// Forecast returns a forecast that is played on this engine itself, and so is only for a copy.
func (e *Engine) Forecast() *forecast.Run { return forecast.NewRun(e.forForecast(), e.planner.Now) }

func (e *Engine) forForecast() forecast.Engine {
	return forecast.Engine{Queues: e.queues, Step: e.Step, NextChange: func() model.Time { return e.nextChange }}
}

// Workload returns a workload with the engine's decisions applied, or nil.
func (e *Engine) Workload(id model.WorkloadID) *model.Workload {
	if w := e.queues.Workload(id); w != nil {
		return forecast.AsItStands(w)
	}
	return nil
}

// Relatives returns the ClusterQueues that share quota with one, in no order.
func (e *Engine) Relatives(clusterQueue string) (names []string) {
	e.queues.Refresh()
	q := e.queues.ClusterQueue(clusterQueue)
	if q == nil || q.Tree == nil {
		return nil
	}
	for _, other := range q.Tree.Queues {
		if other != q && other.Spec != nil {
			names = append(names, other.Name)
		}
	}
	return names
}
