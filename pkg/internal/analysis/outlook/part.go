package outlook

import (
	"maps"
	"slices"
	"sync"

	"allot.dev/allot/pkg/internal/engine"
	"allot.dev/allot/pkg/internal/engine/forecast"
	"allot.dev/allot/pkg/internal/engine/model"
)

// large is the number of waiting workloads from which a part's work is thinned out and reused.
// Below it every answer is exact and new.
const large = 500

// Part is the ClusterQueues that can be in each other's way, with their workloads.
type Part struct {
	image     *forecast.Image
	workloads func() map[model.WorkloadID]*model.Workload
	rest      func() *Rest
	// added are the workloads that Cluster.With has put in, and addedTo is their ClusterQueue.
	added   []*model.Workload
	addedTo string

	// mu guards what follows.
	mu sync.Mutex
	// ledger has only the holders, and is nil until it is needed.
	ledger *engine.Engine
	// own is nil until the part is forecast. Until then inherited, unless nil, may stand in for it.
	own, inherited *estimator
	// background is nil for a part that is not shared.
	background *sync.Mutex
}

// Rest is a part once every job that must stop has done so, and every job that can then start has.
//
// A large part is taken to be at rest as it is, and has no Reasons. The manager has tried its jobs already, and trying
// them all again can take seconds.
type Rest struct {
	// Started has the admissions that this took, and Evicted counts the victims.
	Started map[model.WorkloadID]*model.Admission
	Evicted int
	Reasons map[model.WorkloadID]*model.Reason
	// Lines are by ClusterQueue, first in line first. Places counts from 1.
	Lines  map[string][]*model.Workload
	Places map[model.WorkloadID]int
	// Users are those of each ClusterQueue whose policy tells them apart.
	Users map[string][]model.UserStatus

	holders []*model.Workload
	leaders map[string][]*model.Workload
	// run belongs to the part's own estimator.
	run *forecast.Run
}

func newPart(image *forecast.Image, background *sync.Mutex) *Part {
	p := &Part{image: image, background: background}
	p.workloads = sync.OnceValue(p.index)
	p.rest = sync.OnceValue(p.settle)
	return p
}

func (p *Part) size() int { return len(p.image.Holders) + len(p.image.Waiting) }

func (p *Part) isLarge() bool { return len(p.image.Waiting) >= large }

func (p *Part) index() map[model.WorkloadID]*model.Workload {
	byID := make(map[model.WorkloadID]*model.Workload, p.size())
	for _, w := range slices.Concat(p.image.Holders, p.image.Waiting) {
		byID[w.ID] = w
	}
	return byID
}

// Workload returns one as the manager had it, or nil.
func (p *Part) Workload(id model.WorkloadID) *model.Workload { return p.workloads()[id] }

// Rest returns the part at rest.
func (p *Part) Rest() *Rest { return p.rest() }

func (p *Part) settle() *Rest {
	e := engine.Restore(p.image)
	run := e.Forecast()
	rest := &Rest{
		Lines: map[string][]*model.Workload{}, Places: make(map[model.WorkloadID]int, len(p.image.Waiting)),
		Users: map[string][]model.UserStatus{}, leaders: map[string][]*model.Workload{}, run: run,
	}
	if !p.isLarge() {
		run.EndStopping()
		rest.take(run)
	}
	rest.holders = run.Holders()

	for _, queue := range p.image.ClusterQueues {
		order := e.Order(queue)
		for i, id := range order {
			rest.Places[id] = i + 1
		}
		rest.Lines[queue], rest.leaders[queue] = run.Line(order)
		rest.Users[queue] = e.Users(queue)
	}

	if p.isLarge() && len(p.added) > 0 {
		rest.take(engine.Restore(with(p.sketch(rest, p.addedTo), p.added)).Forecast())
	}
	return rest
}

// take settles a run, and notes what that has decided.
func (rest *Rest) take(run *forecast.Run) {
	settled := run.Settle()
	rest.Started, rest.Evicted, rest.Reasons = maps.Clone(run.Admissions), len(settled.Evicted), settled.Reasons
	for id := range rest.Started {
		delete(rest.Reasons, id)
	}
}

// Budgets returns a ClusterQueue's, with what is used of them.
func (p *Part) Budgets(clusterQueue string) []model.Budget { return p.policy(clusterQueue).Budgets }

// policy returns a ClusterQueue's, or the zero value.
func (p *Part) policy(clusterQueue string) *model.QueuePolicy {
	for _, event := range p.image.Settings {
		if policy, ok := event.(*model.QueuePolicy); ok && policy.ClusterQueue == clusterQueue {
			return policy
		}
	}
	return &model.QueuePolicy{}
}

// ReadLedger calls read with an engine that has the part's quota and its holders, but no line.
// One goroutine at a time has that engine, and must leave it as it is.
func (p *Part) ReadLedger(read func(*engine.Engine)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ledger == nil {
		held := *p.image
		held.Waiting = nil
		p.ledger = engine.Restore(&held)
	}
	read(p.ledger)
}
