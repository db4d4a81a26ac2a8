package outlook

import (
	"slices"

	"allot.dev/allot/pkg/internal/engine"
	"allot.dev/allot/pkg/internal/engine/forecast"
	"allot.dev/allot/pkg/internal/engine/model"
)

// A sketch of a large part has the first leaders of the queue that is asked about, and of each other. A line at rest
// matters to another queue mostly by what its first jobs have booked, so more are kept of one with backfill.
const ownLeaders, bookingLeaders, otherLeaders = 1000, 8, 1

// Trial is how a sketch has come to rest.
type Trial struct {
	// Engine is the caller's own.
	Engine *engine.Engine
	// Started is true if the workload has got quota, and Evicted counts the victims.
	Started bool
	Evicted int
}

// Try lets the part at rest decide again, after a waiting workload of a ClusterQueue has been added or replaced, and
// the settings have been applied. Its cost goes by the holders, and hardly by how many wait.
func (p *Part) Try(clusterQueue string, w *model.Workload, settings ...model.Event) Trial {
	sketch := with(p.sketch(p.Rest(), clusterQueue), []*model.Workload{w})
	sketch.Settings = slices.Concat(sketch.Settings, settings)
	e := engine.Restore(sketch)
	run := e.Forecast()
	rest := run.Settle()
	return Trial{Engine: e, Started: run.Admissions[w.ID] != nil, Evicted: len(rest.Evicted)}
}

// sketch returns the part at rest, without the waiting workloads that make no difference to a ClusterQueue.
func (p *Part) sketch(rest *Rest, clusterQueue string) *forecast.Image {
	image := *p.image
	image.Holders = rest.holders
	image.Waiting = nil
	for _, queue := range image.ClusterQueues {
		kept := rest.leaders[queue]
		switch {
		case !p.isLarge():
			kept = rest.Lines[queue]
		case queue == clusterQueue:
			kept = kept[:min(len(kept), ownLeaders)]
		case p.policy(queue).Backfill:
			kept = kept[:min(len(kept), bookingLeaders)]
		default:
			kept = kept[:min(len(kept), otherLeaders)]
		}
		image.Waiting = append(image.Waiting, kept...)
	}
	return &image
}

// Present returns an engine that has the part's holders as the manager had them, and one waiting workload.
func (p *Part) Present(w *model.Workload) *engine.Engine {
	image := *p.image
	image.Waiting = []*model.Workload{w}
	return engine.Restore(&image)
}

// AtRest returns a workload that has no quota at rest, as it is then; or nil if the part does not have it.
func (p *Part) AtRest(clusterQueue string, id model.WorkloadID) *model.Workload {
	if place := p.Rest().Places[id]; place > 0 && place <= len(p.Rest().Lines[clusterQueue]) {
		if w := p.Rest().Lines[clusterQueue][place-1]; w.ID == id {
			return w
		}
	}
	return p.Workload(id)
}
