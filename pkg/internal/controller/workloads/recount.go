package workloads

import (
	"errors"
	"time"

	"github.com/go-logr/logr"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/translate"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/loop"
	"allot.dev/allot/pkg/internal/runtime/store"
)

const (
	// RecountPeriod is the time from the end of one recount to the next.
	RecountPeriod = 5 * time.Minute
	// A recount reads a batch of Workloads at a time, so that no decision waits long for it.
	batchSize  = 100
	batchPause = 50 * time.Millisecond
)

// Drift is a way in which the ledger can be wrong.
type Drift string

// The kinds of drift.
const (
	// WorkloadDrift is a Workload that is charged something other than what it holds.
	WorkloadDrift Drift = "workload"
	// TotalDrift is a running total that is not the sum of its Workloads.
	TotalDrift Drift = "total"
)

// Recount checks the engine's ledger against the stored Workloads and our unconfirmed writes, and repairs it.
// Only a bug can give it something to do. It writes nothing.
type Recount struct {
	// OnRepair, if set, hears of each repair.
	OnRepair func(Drift)

	c    *controller
	loop *loop.Loop
	log  logr.Logger
	due  bool
	// unread is what is left of the recount in progress, and unseen the engine's holders that it has yet to meet.
	unread []store.Key
	unseen map[model.WorkloadID]bool
}

// NewRecount returns a recount that has yet to be started.
func NewRecount(l *loop.Loop, v Viewer, log logr.Logger) *Recount {
	return &Recount{c: v.c, loop: l, log: log}
}

// Start has the leader recount once in each period.
func (rc *Recount) Start() {
	// Just before a step every task has run, so the engine has been told all there is, and has decided nothing since.
	rc.loop.BeforeStep(rc.batch)
	rc.loop.Spawner("Recount", func(store.Key) loop.Task {
		var next time.Time
		var begun bool
		return func(t *loop.Turn) bool {
			if next.IsZero() || begun && !rc.due && rc.unseen == nil {
				next, begun = t.Now.Add(RecountPeriod), false
			}
			if t.Reached(next) && t.Deciding() {
				rc.due, begun = true, true
				t.Step()
				t.Reached(t.Now.Add(batchPause))
			}
			return true
		}
	}).Ensure(store.Key{})
}

func (rc *Recount) batch() {
	if !rc.due {
		return
	}
	engine := rc.c.engine
	if rc.due = false; rc.unseen == nil {
		if !engine.Recount() {
			rc.repaired(TotalDrift)
		}
		rc.unread, rc.unseen = rc.c.Workloads.Keys(), map[model.WorkloadID]bool{}
		for _, id := range engine.Holders() {
			rc.unseen[id] = true
		}
	}
	n := min(batchSize, len(rc.unread))
	for _, key := range rc.unread[:n] {
		if stored := rc.c.Workloads.Get(key); stored != nil {
			rc.check(stored)
		}
	}
	if rc.unread = rc.unread[n:]; len(rc.unread) > 0 {
		return
	}
	for id := range rc.unseen {
		if !engine.Charges(&model.Workload{ID: id}) && !rc.stored(id) {
			engine.Apply(model.DeleteWorkload(id))
			rc.repaired(WorkloadDrift, "uid", id)
		}
	}
	rc.unread, rc.unseen = nil, nil
}

func (rc *Recount) stored(id model.WorkloadID) bool {
	r := rc.c.records[id]
	if r == nil {
		return false
	}
	stored := rc.c.Workloads.Get(r.key)
	return stored != nil && model.WorkloadID(stored.UID) == id
}

func (rc *Recount) check(stored *kueue.Workload) {
	c, id := rc.c, model.WorkloadID(stored.UID)
	delete(rc.unseen, id)
	r := c.records[id]
	if r == nil { // the engine's decisions about it need one
		r = &record{id: id, key: store.KeyOf(stored)}
		c.records[id] = r
	}
	if r.behind {
		return
	}
	w := translate.Workload(stored, false)
	switch {
	case w.Admission != nil && r.extends != nil:
		w.Admission = translate.Beyond(w.Admission, r.extends)
	case w.Admission != nil:
	case r.told == nil || !workload.Queued(stored):
		w.Claim = nil
	case r.admit != nil:
		w.Admission = r.admit
	case r.claimDecided:
		w.Claim = r.claim
	}
	w.Admission = r.withExcess(w.Admission)
	if c.engine.Charges(w) {
		return
	}
	// Its task tells the engine the rest, but only after this step, which must not give its quota away.
	if w.Admission != nil {
		c.engine.Apply(w)
	} else {
		c.engine.Apply(model.DeleteWorkload(id))
	}
	c.decided.Raise(id)
	rc.repaired(WorkloadDrift, "workload", r.key)
}

func (rc *Recount) repaired(drift Drift, details ...any) {
	rc.log.Error(errors.New("the ledger had drifted"), "A recount repaired the ledger; please report this", append(details, "kind", drift)...)
	if rc.OnRepair != nil {
		rc.OnRepair(drift)
	}
}
