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
	// due is set when the next step is to be preceded by a batch.
	due bool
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
				next = t.Now.Add(RecountPeriod)
				begun = false
			}
			if t.Reached(next) && t.Deciding() {
				begun = true
				rc.due = true
				t.Step()
				t.Reached(t.Now.Add(batchPause)) // which has the task run again then
			}
			return true
		}
	}).Ensure(store.Key{})
}

// batch begins a recount with the totals, goes on with the next Workloads, and ends it with those left unseen.
func (rc *Recount) batch() {
	if !rc.due {
		return
	}
	engine := rc.c.engine
	rc.due = false

	if rc.unseen == nil {
		sound := engine.Recount()
		if !sound {
			rc.repaired(TotalDrift)
		}
		rc.unread = rc.c.Workloads.Keys()
		rc.unseen = map[model.WorkloadID]bool{}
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
	rc.unread = rc.unread[n:]
	if len(rc.unread) > 0 {
		return
	}

	// A holder that is not among the stored Workloads has gone without the engine hearing of it.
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

// check compares what the engine charges for one Workload with what is stored and decided.
func (rc *Recount) check(stored *kueue.Workload) {
	c, id := rc.c, model.WorkloadID(stored.UID)
	delete(rc.unseen, id)
	r := c.records[id]
	if r == nil { // the engine's decisions about it need one
		r = c.newRecord(stored)
	}
	if r.writeInFlight {
		return
	}

	w := translate.Workload(stored, false)
	switch {
	case w.Admission != nil && r.extends != nil:
		w.Admission = translate.Beyond(w.Admission, r.extends)
	case w.Admission != nil:
	case r.inEngine == nil || !workload.Queued(stored):
		w.Claim = nil
	case r.admission != nil:
		w.Admission = r.admission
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
	rc.log.Error(errors.New("the ledger had drifted"), "A recount repaired the ledger; please report this",
		append(details, "kind", drift)...)
	if rc.OnRepair != nil {
		rc.OnRepair(drift)
	}
}
