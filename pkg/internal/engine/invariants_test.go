package engine_test

import (
	"cmp"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"allot.dev/allot/pkg/internal/engine/model"
)

// count sums the admissions and claims that pass a test, from the stored objects alone.
func (s *stored) count(nodes map[string]*node, counts func(*model.Workload) bool) (u usage) {
	for _, w := range s.workloads {
		switch {
		case !counts(w):
		case w.Admission != nil && nodes[w.Admission.ClusterQueue] != nil:
			u.add(nodes[w.Admission.ClusterQueue], totalOf(w.Admission.PodSets), 1)
		case w.Claim != nil && nodes[w.Claim.ClusterQueue] != nil:
			u.add(nodes[w.Claim.ClusterQueue], vectorOf(w.Claim.Charges), 1)
		}
	}
	return u
}

func reserving(w *model.Workload) bool { return w.Admission != nil }

// checkDecisions stores decisions one by one, and checks each against what was stored before it.
func (h *history) checkDecisions(decisions []model.Decision) {
	if len(decisions) == 0 {
		return
	}
	nodes := h.forest()
	for i, d := range decisions {
		w := h.workloads[d.Workload]
		switch {
		case d.Admit != nil:
			h.checkAdmission(nodes, w, d.Admit)
			h.checkPlacement(w.ID, d.Admit)
			h.checkUserLimit(w, d.Admit)
			delete(h.reasons, w.ID)
		case d.Evict != nil:
			if w.Admission == nil || w.Admission.Evicted || h.workloads[d.Evict.Preemptor].Claim == nil {
				h.t.Fatalf("%s is not running, or its preemptor has no claim", w.ID)
			}
			h.checkTurn(w, d.Evict)
			// Invariant 5.
			u := h.count(nodes, func(w *model.Workload) bool { return w.Admission != nil && !w.Admission.Evicted })
			if queue := w.Admission.ClusterQueue; queue != d.Evict.ClusterQueue && !u.borrows(nodes[queue], allPairs) {
				h.t.Fatalf("%s is evicted from a queue within its quota", w.ID)
			}
		case d.DropClaim && w.Claim == nil:
			h.t.Fatalf("%s has no claim to drop", w.ID)
		}
		h.put(h.after(d))
		h.displaced = h.displaced || d.Evict != nil || d.DropClaim
		if d.Evict != nil && (i+1 == len(decisions) || decisions[i+1].Evict == nil) {
			h.checkVictims(nodes, decisions[:i+1], decisions[i+1:])
		}
	}
}

// Invariant 1: no admission takes a queue or cohort past what it may use.
func (h *history) checkAdmission(nodes map[string]*node, w *model.Workload, a *model.Admission) {
	n := nodes[a.ClusterQueue]
	if u := h.count(nodes, reserving); w.Admission != nil || w.Paused || !n.active || !u.fits(n, totalOf(a.PodSets)) {
		h.t.Fatalf("%s should not have been admitted", w.ID)
	}
	if h.options.BlockAdmission && slices.ContainsFunc(h.sorted(), func(o *model.Workload) bool { return reserving(o) && !o.Admission.PodsReady }) {
		h.t.Fatalf("%s is admitted while another is not ready", w.ID)
	}
}

// Invariant 4: a preemptor fits once its victims have gone, and would not with any one of them spared.
func (h *history) checkVictims(nodes map[string]*node, before, later []model.Decision) {
	preemptor := h.workloads[before[len(before)-1].Evict.Preemptor]
	n, want := nodes[preemptor.Claim.ClusterQueue], vectorOf(preemptor.Claim.Charges)
	// A claim that is about to be dropped or made anew may be one that no longer counted.
	if slices.ContainsFunc(later, func(d model.Decision) bool { return d.Evict == nil && h.workloads[d.Workload].Claim != nil }) {
		return
	}
	u := h.count(nodes, func(w *model.Workload) bool { return w != preemptor && (w.Admission == nil || !w.Admission.Evicted) })
	if !u.fits(n, want) {
		h.t.Fatalf("the evictions for %s do not make room for it", preemptor.ID)
	}
	var requested pairSet
	for _, c := range preemptor.Claim.Charges {
		requested |= 1 << pairOf(c.Flavor, c.Resource)
	}
	for i := len(before) - 1; before[i].Evict != nil && !h.placing; i-- { // on nodes, quota is not all that it needs
		spared, a := u, h.workloads[before[i].Workload].Admission
		spared.add(nodes[a.ClusterQueue], totalOf(a.PodSets), 1)
		// A preemptor that reclaims may be required to end up within its own quota.
		needsRoomAtHome := len(h.options.FairSharing) == 0 && u.housedAt(n, n, want, requested) && !spared.housedAt(n, n, want, requested)
		if spared.fits(n, want) && !needsRoomAtHome {
			h.t.Fatalf("%s did not need to evict %s", preemptor.ID, before[i].Workload)
		}
	}
}

// Invariant 1: running usage equals a recount.
func (h *history) checkStatus() {
	if !h.engine.Recount() || slices.ContainsFunc(h.sorted(), func(w *model.Workload) bool { return !h.engine.Charges(w) }) {
		h.t.Fatalf("the engine's own recount finds drift")
	}
	nodes := h.forest()
	reserved := h.count(nodes, reserving)
	admitted := h.count(nodes, func(w *model.Workload) bool { return reserving(w) && w.Admission.Admitted })
	for name, n := range nodes {
		var pending, holding int32
		for _, w := range h.workloads {
			if l := h.locals[w.Queue]; !reserving(w) && l != nil && !l.Stopped && l.ClusterQueue == name {
				pending++
			} else if reserving(w) && w.Admission.ClusterQueue == name {
				holding++
			}
		}
		status, _ := h.engine.ClusterQueueStatus(name)
		if status.Pending != pending || status.Reserving != holding || (status.Inactive == nil) != n.active {
			h.t.Fatalf("%s has %d pending and %d reserving, active %v, but reports %+v", name, pending, holding, n.active, status)
		}
		for _, u := range status.Usage {
			if p := pairOf(u.Flavor, u.Resource); small(u.Reserved) != reserved.of(n, p) || small(u.Admitted) != admitted.of(n, p) {
				h.t.Fatalf("%s reports %+v, which a recount contradicts", name, u)
			}
		}
		if f := reserved.share(n); status.Share != nil && f.weight > 0 {
			if want := (2000*f.over + f.lendable*f.weight - 1) / (f.lendable * f.weight); status.Share.Ceiling != want {
				h.t.Fatalf("%s reports a share of %d, not %d", name, status.Share.Ceiling, want)
			}
		}
	}
}

// Invariant 7: every waiting workload has been told why, and what it was told last is still so.
func (h *history) checkReasons() {
	for id, w := range h.workloads {
		if reserving(w) || w.Paused {
			continue
		}
		told := h.reasons[id]
		if told == nil || told.Message == "" || strings.HasSuffix(told.Message, ".") {
			h.t.Fatalf("%s waits with the reason %+v", id, told)
		}
		if (told.Cause == model.VictimsStopping) && w.Claim == nil {
			h.t.Fatalf("%s has no claim, but the reason %+v", id, told)
		}
	}
	if w := h.some(func(w *model.Workload) bool { return !reserving(w) && !w.Paused }); w != nil {
		if told, now := h.reasons[w.ID], h.engine.Explain(w.ID).Reason; told.Verdict != now.Verdict {
			h.t.Fatalf("%s was told %+v, but is explained as %+v", w.ID, told, now)
		}
	}
}

// Invariant 3: at rest, a pass from scratch admits nothing more. If nothing is stopping, it decides nothing at all.
func (h *history) checkRest() {
	var scratch *reference
	switch {
	case h.reference != nil:
		scratch = h.reference.awake()
	case slices.ContainsFunc(h.sorted(), func(w *model.Workload) bool { return w.Claim != nil }):
		return // what a claim keeps depends on whose victims are whose, which is not stored
	case h.timed && h.options.AdmissionFairSharing != nil:
		return // a restart here would forget past usage, which the manager stores
	case slices.ContainsFunc(byName(h.policies), func(e model.Event) bool { return e.(*model.QueuePolicy).Users.FairShare }):
		return // a restart would forget which jobs have come due
	case h.timed || h.users:
		h.checkRestartAdmitsNothing()
		return
	default:
		scratch = newReference(h.stored)
		scratch.past = h.pastUsage()
	}
	decisions := scratch.step(h.now)
	if len(decisions) > 0 && (decisions[0].Admit != nil || len(h.stopping()) == 0 && (h.reference != nil || !h.displaced && scratch.past == nil)) {
		h.t.Fatalf("at rest, a pass from scratch decides\n%s", strings.Join(describe(decisions), "\n"))
	}
}

// checkRestartAdmitsNothing is invariant 3 where the reference cannot judge.
func (h *history) checkRestartAdmitsNothing() {
	restarted := &cluster{stored: h.stored, t: h.t, now: h.now}
	restarted.restart()
	if decisions := restarted.decide(math.MaxInt).Decisions; len(decisions) > 0 && decisions[0].Admit != nil {
		// That quota was saved up for a job is forgotten, which may open the express lane within its bound.
		d := decisions[0]
		if p, limit := h.policies[d.Admit.ClusterQueue], h.workloads[d.Workload].Limit; p == nil || limit == 0 || limit > p.ExpressLimit {
			h.t.Fatalf("at rest, a restart decides\n%s", strings.Join(describe(decisions), "\n"))
		}
	}
}

func (h *history) pastUsage() map[model.LocalQueueID]float64 {
	o := h.options.AdmissionFairSharing
	if o == nil {
		return nil
	}
	past, nodes := map[model.LocalQueueID]float64{}, h.forest()
	for id, l := range h.locals {
		var penalised vector
		for _, w := range h.workloads {
			if w.Queue == id && reserving(w) && !w.Admission.Admitted {
				for p, amount := range totalOf(w.Admission.PodSets) {
					penalised[p%len(resourceNames)] += amount
				}
			}
		}
		status, _ := h.engine.LocalQueueStatus(id)
		var penalty, consumed float64
		for r, resource := range resourceNames {
			weight := weightByQuota(nodes[l.ClusterQueue], resource)
			penalty += weight * float64(penalised[r])
			consumed += weight * status.History.Consumed[resource]
		}
		alpha := 1 - math.Exp2(-float64(o.SamplingInterval)/float64(o.HalfLife))
		if past[id] = (float64(alpha*penalty) + consumed) * 1e9 / l.Weight.Float(); l.Weight.IsZero() {
			past[id] = math.Inf(1)
		}
	}
	return past
}

// weightByQuota makes all that a queue has of a resource, or else all that it could borrow, count for 1.
func weightByQuota(n *node, resource corev1.ResourceName) float64 {
	var nominal, capacity int64
	for i := 0; n != nil && i < len(n.spec.Groups); i++ {
		for _, f := range n.spec.Groups[i].Flavors {
			if p := pairOf(f.Flavor, resource); slices.Contains(n.spec.Groups[i].Resources, resource) {
				nominal, capacity = nominal+n.nominal[p], capacity+n.capacity(p)
			}
		}
	}
	if whole := cmp.Or(nominal, capacity); whole > 0 {
		return 1 / float64(whole)
	}
	return 0
}
