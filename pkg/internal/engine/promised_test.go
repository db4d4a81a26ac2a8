package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"allot.dev/allot/pkg/internal/engine/model"
)

// promiser is a cluster whose queues are held to every start that they report and do not call an estimate.
type promiser struct {
	*history
	player *player
	due    map[model.WorkloadID]model.Time
	kept   int
}

func TestEveryPromisedStartHolds(t *testing.T) {
	kept := 0
	rapid.Check(t, func(t *rapid.T) {
		p := newPromiser(t)
		p.unfold()
		kept += p.kept
	})
	if t.Logf("%d promises were kept", kept); kept == 0 {
		t.Error("nothing was promised")
	}
}

func newPromiser(t *rapid.T) *promiser {
	h := &history{t: t, cluster: newCluster(t, model.Options{}), features: features{timed: true}}
	p := &promiser{history: h, player: newPlayer(h.cluster), due: map[model.WorkloadID]model.Time{}}
	p.player.onStep, h.flavors = p.check, pick(h, 1, 2, 2, 3)
	for _, name := range flavorNames {
		h.event(&model.Flavor{Name: name, NodeLabels: map[string]string{"pool": name}})
	}
	preempts := h.oneIn(3)
	for _, name := range []string{"a", "b", "c"}[:pick(h, 1, 1, 2, 2, 3)] {
		q, policy := h.clusterQueue(name, "root"), h.policy(name)
		if !preempts {
			q.Preemption = model.Preemption{}
		}
		if h.oneIn(2) {
			withinNominal(q)
		}
		if !h.oneIn(4) {
			policy.ExpressLimit = 0
		}
		h.event(q)
		h.event(policy)
		local := model.LocalQueueID{Namespace: "x", Name: name}
		h.event(&model.LocalQueue{ID: local, ClusterQueue: name, Weight: model.DefaultWeight()})
	}
	return p
}

func (p *promiser) unfold() {
	h := p.history
	for range 30 {
		h.submitted++
		w := &model.Workload{
			ID: model.WorkloadID(fmt.Sprintf("w%02d", h.submitted)), QueuedAt: h.now,
			Priority: pick[int32](h, 0, 0, 0, 0, 0, 1),
			Queue:    model.LocalQueueID{Namespace: "x", Name: h.queueName()},
			PodSets:  []model.PodSet{h.podSet("main")},
			Limit:    pick[model.Duration](h, 40, 70, 150, 200, 400) * model.Second,
			Grace:    pick(h, 0, longestGrace),
		}
		if twin := h.some(func(*model.Workload) bool { return true }); twin != nil && h.oneIn(3) {
			w.PodSets = twin.PodSets
		}
		if h.oneIn(3) {
			p.player.lasts[w.ID] = w.Limit / 2
		}
		h.event(w)
		p.overtake(w)
		if h.oneIn(20) {
			h.reboot()
		}
		p.player.playUntil(h.now.Add(pick(h, model.Second, model.Second, 10*model.Second, model.Minute)))
	}
	p.player.playUntil(model.Forever)
	for id := range p.due {
		h.t.Fatalf("%s never starts", id)
	}
}

// overtake ends the promises to those whom a workload is put ahead of.
func (p *promiser) overtake(w *model.Workload) {
	for id := range p.due {
		if other := p.workloads[id]; other.Queue == w.Queue && ahead(w, other) < 0 {
			delete(p.due, id)
		}
	}
}

func (p *promiser) check(out model.Output) {
	p.t.Logf("%s: %s", p.now.Stamp(), strings.Join(tell(out), "\n      "))
	for id, due := range p.due {
		if p.now > due {
			p.t.Fatalf("%s was promised a start by %s", id, due.Stamp())
		}
	}
	for _, r := range out.Reasons {
		_, earlier := p.due[r.Workload]
		if strings.Contains(r.Reason.Message, "starts by") && (!earlier || r.Reason.Start < p.due[r.Workload]) {
			p.due[r.Workload] = r.Reason.Start
		}
	}
	for _, d := range out.Decisions {
		if _, promised := p.due[d.Workload]; promised && d.Admit != nil {
			p.kept++
			delete(p.due, d.Workload)
		}
	}
	// A victim returns to its old place, and so does a job that loses its claim.
	for _, d := range out.Decisions {
		if d.Evict != nil || d.DropClaim {
			p.overtake(p.workloads[d.Workload])
		}
	}
}
