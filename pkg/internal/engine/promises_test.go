package engine_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
)

const (
	expressLimit = 10 * model.Minute
	longestGrace = 30 * model.Second
)

func TestNoBackfilledJobDelaysABooking(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) { newBusyDay(t, 0).unfold() })
}

func TestExpressKeepsItsBound(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) { newBusyDay(t, expressLimit).unfold() })
}

// busyDay is a stream of jobs into the backfilling queue a, and perhaps into a neighbour that borrows from it.
type busyDay struct {
	*history
	player  *player
	express model.Duration
	// slack is for victims, which count as gone from their eviction: those already stopping, and then its own.
	slack model.Duration
	// first is first in line in a, and must start by due.
	first model.WorkloadID
	due   model.Time
}

func newBusyDay(t *rapid.T, express model.Duration) *busyDay {
	h := &history{t: t, cluster: newCluster(t, model.Options{}), features: features{timed: true}}
	d := &busyDay{history: h, player: newPlayer(h.cluster), express: express}
	d.player.onStep, h.flavors = d.check, pick(h, 1, 1, 2)
	for _, name := range flavorNames {
		h.event(&model.Flavor{Name: name, NodeLabels: map[string]string{"pool": name}})
	}
	preempts := h.oneIn(3)
	for _, name := range []string{"a", "b"}[:1+h.number(2)] {
		q := h.clusterQueue(name, "root")
		if q.Groups = h.groups(8, false); preempts {
			d.slack = 2 * longestGrace
		} else {
			q.Preemption = model.Preemption{}
		}
		if policy := h.policy(name); name == "a" {
			withinNominal(q)
			policy.Backfill, policy.ExpressLimit = true, express
			h.event(policy)
		} else if h.oneIn(2) {
			h.event(policy)
		}
		h.event(q)
		h.event(&model.LocalQueue{ID: model.LocalQueueID{Namespace: "x", Name: name}, ClusterQueue: name, Weight: model.DefaultWeight()})
	}
	return d
}

// withinNominal forbids borrowing, as a booking promises nothing about borrowed quota.
func withinNominal(q *model.ClusterQueue) {
	for _, f := range q.Groups[0].Flavors {
		for i := range f.Quotas {
			f.Quotas[i].BorrowingLimit = new(quota.Units(0))
		}
	}
}

func (d *busyDay) unfold() {
	unlimited := d.oneIn(3)
	for range 40 {
		d.submitted++
		w := &model.Workload{
			ID: model.WorkloadID(fmt.Sprintf("w%02d", d.submitted)), Priority: pick[int32](d.history, 0, 0, 0, 0, 1), QueuedAt: d.now,
			Queue: model.LocalQueueID{Namespace: "x", Name: d.queueName()}, PodSets: []model.PodSet{d.podSet("main")},
			Limit: pick(d.history, 2*model.Minute, expressLimit, expressLimit, 30*model.Minute, model.Hour), Grace: pick(d.history, 0, longestGrace),
		}
		if d.oneIn(2) {
			d.player.lasts[w.ID] = w.Limit / model.Duration(1+d.number(4))
			if unlimited && d.oneIn(2) {
				w.Limit = 0
			}
		}
		if d.event(w); d.oneIn(20) {
			d.reboot()
		}
		d.player.playUntil(d.now.Add(pick(d.history, model.Second, model.Minute, 3*model.Minute, 8*model.Minute)))
	}
	d.player.playUntil(model.Forever)
	if d.first != "" {
		d.t.Fatalf("%s never starts", d.first)
	}
}

// check holds the queue to what it promised its first job, for as long as that one is first.
func (d *busyDay) check(out model.Output) {
	d.t.Logf("%s: %s", d.now.Stamp(), strings.Join(tell(out), "\n      "))
	if d.first != "" && d.now > d.due {
		d.t.Fatalf("%s was due to start by %s", d.first, d.due.Stamp())
	}
	for _, decision := range out.Decisions {
		if w, first := d.workloads[decision.Workload], d.workloads[d.first]; first != nil && w.Queue == first.Queue && ahead(w, first) < 0 {
			d.first = "" // it was first itself, however briefly
		}
	}
	waiting := slices.DeleteFunc(d.sorted(), func(w *model.Workload) bool {
		return w.Queue.Name != "a" || w.Admission != nil || d.reasons[w.ID].Verdict != model.Wait
	})
	if len(waiting) == 0 {
		d.first = ""
		return
	}
	w := slices.MinFunc(waiting, ahead)
	if w.ID != d.first {
		d.first, d.due = w.ID, d.bound(d.allGone())
	}
	if r := d.engine.Explain(w.ID).Reason; r.Cause == model.Booked {
		d.due = min(d.due, d.bound(r.Start))
	}
}

func ahead(a, b *model.Workload) int {
	return cmp.Or(cmp.Compare(b.Priority, a.Priority), cmp.Compare(a.QueuedAt, b.QueuedAt))
}

// bound is the manual's, given when there would be room if no later job started.
func (d *busyDay) bound(room model.Time) model.Time {
	if d.express > 0 {
		room = max(room, d.now.Add(d.express)).Add(d.express + longestGrace)
	}
	return room.Add(d.slack)
}

// allGone returns when all that run or claim now have ended: by their limits if they have any.
func (d *busyDay) allGone() model.Time {
	last := d.now
	for _, w := range d.workloads {
		length := cmp.Or(w.Limit, d.player.lasts[w.ID]) + w.Grace
		if w.Admission != nil {
			last = max(last, w.Admission.At.Add(length))
		} else if w.Claim != nil {
			last = max(last, d.now.Add(length+longestGrace))
		}
	}
	return last
}

func TestEstimatesComeTrue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		h := newHistory(t, true)
		h.options.BlockAdmission, h.options.AdmissionFairSharing = false, nil // nobody here reports on pods
		h.reboot()
		p, started := newPlayer(h.cluster), map[model.WorkloadID]model.Time{}
		p.onStep = func(out model.Output) {
			t.Logf("%s: %s", h.now.Stamp(), strings.Join(describe(out.Decisions), "\n      "))
			for _, d := range out.Decisions {
				if _, again := started[d.Workload]; d.Admit != nil && !again {
					started[d.Workload] = h.now
				}
			}
		}
		for range 16 {
			h.submit()
			p.playUntil(h.now.Add(pick(h, 0, model.Second, 10*model.Second)))
		}
		h.settle(together)
		estimates := map[model.WorkloadID]model.Time{}
		for _, w := range h.sorted() {
			if w.Admission == nil {
				estimates[w.ID] = h.engine.Estimate(w.ID).Start
			}
		}
		clear(started)
		p.playUntil(model.Forever)
		for _, w := range slices.Sorted(maps.Keys(estimates)) {
			if start := cmp.Or(started[w], model.Forever); start != estimates[w] {
				t.Fatalf("%s starts at %s, not at %s", w, start.Stamp(), estimates[w].Stamp())
			}
		}
	})
}
