package engine_test

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
)

// reference is the plain scheduler's state: the stored objects, and what the rules say is remembered.
// It follows changes to workloads and to a queue's quota and policies. After any other change, make a new one.
type reference struct {
	*stored
	now     model.Time
	nodes   map[string]*node
	entries []*entry
	// past has each LocalQueue's usage under admission fair sharing.
	past  map[model.LocalQueueID]float64
	edges []edge
	// people is by the name of a queue.
	people map[string]*people
	// By the name of a tree's root, or of a queue.
	trees             map[string]*flags
	returned, sitsOut map[string]bool
	decisions         []model.Decision
}

type flags struct{ woken, claimsDue, curbed, lookAgain, allLookAgain bool }

type entry struct {
	model.Workload
	parked, alone, served bool
	standing
	// For a claimant.
	kept    vector
	awaits  []model.WorkloadID
	adopted bool
	expires model.Time
}

// edge says that one workload displaced another, and in which queues they were.
type edge struct {
	winner, loser model.WorkloadID
	queues        [2]string
	// turned is true if it was the other way round, and the winner's claim expired.
	turned bool
}

func newReference(s *stored) *reference {
	r := &reference{stored: s, nodes: s.forest(), trees: map[string]*flags{}, returned: map[string]bool{}, sitsOut: map[string]bool{}}
	r.people = map[string]*people{}
	for _, w := range s.sorted() {
		e := &entry{Workload: *w, served: w.Admission != nil}
		r.entries = append(r.entries, e)
		r.noteArrival(e)
	}
	for _, n := range r.nodes {
		r.wake(n)
	}
	return r
}

// awake returns a copy in which everything is due to be tried.
func (r *reference) awake() *reference {
	c := &reference{
		stored: r.stored, nodes: r.nodes, edges: slices.Clone(r.edges),
		trees: map[string]*flags{}, returned: map[string]bool{}, sitsOut: map[string]bool{},
	}
	c.people = map[string]*people{}
	for name, p := range r.people {
		copied := *p
		copied.released, copied.turns = maps.Clone(p.released), maps.Clone(p.turns)
		c.people[name] = &copied
	}
	for _, w := range r.entries {
		c.entries = append(c.entries, new(*w))
	}
	for _, n := range c.nodes {
		c.wake(n)
	}
	return c
}

func (w *entry) stopping() bool { return w.Admission != nil && w.Admission.Evicted }

func (w *entry) since() model.Time {
	if w.Admission != nil {
		return w.Admission.At
	}
	return w.Claim.Since
}

func (w *entry) amount() vector {
	if w.Admission != nil {
		return totalOf(w.Admission.PodSets)
	}
	return vectorOf(w.Claim.Charges)
}

func (r *reference) entry(id model.WorkloadID) *entry {
	if i := slices.IndexFunc(r.entries, func(w *entry) bool { return w.ID == id }); i >= 0 {
		return r.entries[i]
	}
	return nil
}

// home returns the queue in which a workload holds or claims quota, or nil.
func (r *reference) home(w *entry) *node {
	switch {
	case w.Admission != nil:
		return r.nodes[w.Admission.ClusterQueue]
	case w.Claim != nil:
		return r.nodes[w.Claim.ClusterQueue]
	}
	return nil
}

// door returns the queue in which a workload could be tried, or nil.
func (r *reference) door(w *entry) *node {
	l := r.locals[w.Queue]
	if l == nil || l.Stopped || w.Paused || w.Admission != nil {
		return nil
	}
	if n := r.nodes[l.ClusterQueue]; n != nil && n.active && n.spec.Namespaces.Matches(r.labels(w.Queue.Namespace)) {
		return n
	}
	return nil
}

func (r *reference) count(amount func(*entry) vector) (u usage) {
	for _, w := range r.entries {
		if n := r.home(w); n != nil {
			u.add(n, amount(w), 1)
		}
	}
	return u
}

func (r *reference) held() usage {
	return r.count(func(w *entry) vector {
		if w.Admission == nil {
			return w.kept
		}
		return w.amount()
	})
}

func (r *reference) planned() usage {
	return r.count(func(w *entry) vector {
		if w.stopping() {
			return vector{}
		}
		return w.amount()
	})
}

func (r *reference) blocked() bool {
	return r.options.BlockAdmission && slices.ContainsFunc(r.entries, func(w *entry) bool { return w.Admission != nil && !w.Admission.PodsReady })
}

func byRank(a, b *entry) int {
	return cmp.Or(cmp.Compare(b.Priority, a.Priority), cmp.Compare(a.QueuedAt, b.QueuedAt), cmp.Compare(a.ID, b.ID))
}

func (r *reference) inQueueOrder(a, b *entry) int {
	if r.past != nil && r.past[a.Queue] != r.past[b.Queue] {
		return cmp.Compare(r.past[a.Queue], r.past[b.Queue])
	}
	return cmp.Or(r.byStanding(a, b), byAge(a, b))
}

// line returns a queue's waiting workloads in order, claimants too, without those that are over their user's limit.
func (r *reference) line(n *node) (line []*entry) {
	for _, w := range r.entries {
		if r.door(w) == n && !w.overLimit {
			line = append(line, w)
		}
	}
	slices.SortFunc(line, r.inQueueOrder)
	if r.policy(n).Ageing.Every > 0 {
		return r.withAgedHead(line)
	}
	return line
}

// alike returns the workloads that are parked together with w, in order.
func (r *reference) alike(w *entry) []*entry {
	return slices.DeleteFunc(r.line(r.door(w)), func(o *entry) bool {
		return o != w && (o.Claim != nil || !sameClass(o, w))
	})
}

func sameClass(a, b *entry) bool {
	return a == b || !a.alone && !b.alone && a.Priority == b.Priority && a.boost == b.boost && a.PreemptionGated == b.PreemptionGated &&
		reflect.DeepEqual(a.PodSets, b.PodSets)
}

func (r *reference) flags(n *node) *flags {
	name := n.root().name
	if r.trees[name] == nil {
		r.trees[name] = &flags{}
	}
	return r.trees[name]
}

func (r *reference) wake(n *node) {
	if n != nil {
		r.flags(n).woken, r.flags(n).claimsDue = true, true
	}
}

// lineChanged has a StrictFIFO queue's claimants looked at, since their turn may have come.
func (r *reference) lineChanged(n *node) {
	if n != nil && n.spec.StrictFIFO && slices.ContainsFunc(r.entries, func(w *entry) bool { return w.Claim != nil && r.home(w) == n }) {
		r.flags(n).claimsDue = true
	}
}

func (r *reference) join(w *entry) {
	w.parked, w.alone, w.standing = false, false, standing{}
	if r.door(w) == nil || w.Claim != nil {
		return
	}
	w.boost = r.earned(w)
	r.noteArrival(w)
	alike := r.alike(w)
	parked := alike[0].parked
	for _, o := range alike {
		o.parked = parked
	}
	r.lineChanged(r.door(w))
}

func (r *reference) outsideChange(n *node) {
	if n == nil {
		return
	}
	r.edges = slices.DeleteFunc(r.edges, func(e edge) bool { return slices.Contains(e.queues[:], n.name) })
	if r.flags(n).curbed {
		r.wake(n)
	}
}

func (r *reference) displacers(w *entry) map[*entry]bool {
	var found map[*entry]bool
	for todo := []*entry{w}; len(todo) > 0; todo = todo[1:] {
		for _, e := range r.edges {
			if e.loser != todo[0].ID {
				continue
			}
			if by := r.entry(e.winner); by != nil && !found[by] {
				if found == nil {
					found = map[*entry]bool{}
				}
				found[by], todo = true, append(todo, by)
			}
		}
	}
	return found
}

// apply follows an event that has been stored.
func (r *reference) apply(event model.Event) {
	switch ev := event.(type) {
	case *model.ClusterQueue:
		if !reflect.DeepEqual(r.nodes[ev.Name].spec, ev) {
			r.nodes = r.forest()
			for _, n := range r.nodes {
				if n.root() == r.nodes[ev.Name].root() {
					r.outsideChange(n)
					r.wake(n)
				}
			}
			for _, w := range r.claimants(r.nodes[ev.Name].root()) {
				w.kept = vector{}
			}
		}
	case model.DeleteWorkload:
		w := r.entry(model.WorkloadID(ev))
		if w.Admission != nil {
			r.outsideChange(r.home(w))
		} else if n := r.door(&entry{Workload: model.Workload{Queue: w.Queue}}); n != nil && n.spec.StrictFIFO {
			r.outsideChange(n)
		}
		r.leave(w)
		r.entries = slices.DeleteFunc(r.entries, func(o *entry) bool { return o == w })
	case *model.Workload:
		r.set(ev)
	}
}

func (r *reference) leave(w *entry) {
	r.wake(r.home(w))
	r.noteRelease(w)
	r.lineChanged(r.door(w))
	w.kept, w.awaits, w.adopted, w.expires = vector{}, nil, false, 0
	for _, o := range r.entries {
		o.awaits = slices.DeleteFunc(slices.Clone(o.awaits), func(id model.WorkloadID) bool { return id == w.ID })
	}
}

func (r *reference) set(next *model.Workload) {
	w := r.entry(next.ID)
	switch {
	case w == nil:
		w = &entry{}
		r.entries = append(r.entries, w)
	case w.Priority == next.Priority && w.Paused == next.Paused && w.PreemptionGated == next.PreemptionGated && (w.Admission == nil) == (next.Admission == nil):
		if w.Admission != nil {
			r.resize(w, totalOf(next.Admission.PodSets))
		}
		if w.Admission != nil && w.Admission.Evicted != next.Admission.Evicted {
			r.noteRelease(w)
			r.outsideChange(r.home(w))
			r.wake(r.home(w))
		}
		w.Workload = *next
		return
	case w.stopping() && next.Admission == nil:
		r.returned[w.Admission.ClusterQueue] = true
		r.leave(w)
	default:
		if l := r.locals[w.Queue]; w.Admission == nil && l != nil {
			r.outsideChange(r.nodes[l.ClusterQueue])
		} else {
			r.outsideChange(r.home(w))
		}
		r.leave(w)
	}
	w.Workload = *next
	r.join(w)
}

// resize is for a change to an admission's charges. Only what a running job gives back is an outside change.
func (r *reference) resize(w *entry, amount vector) {
	if !w.stopping() && allPairs.any(func(p int) bool { return amount[p] < w.amount()[p] }) {
		r.outsideChange(r.home(w))
	}
	if amount != w.amount() {
		r.noteRelease(w)
		r.wake(r.home(w))
	}
}

// step runs every tree until it rests.
func (r *reference) step(now model.Time) []model.Decision {
	r.now, r.decisions = now, nil
	r.age()
	for _, w := range r.entries {
		if w.Claim != nil && w.expires != 0 && w.expires <= now {
			for _, e := range r.edges {
				if e.winner == w.ID && !e.turned {
					r.edges = append(r.edges, edge{e.loser, e.winner, e.queues, true})
				}
			}
			r.dropClaim(w)
		}
	}
	trees := map[*node][]*node{}
	for _, name := range slices.Sorted(maps.Keys(r.nodes)) {
		trees[r.nodes[name].root()] = append(trees[r.nodes[name].root()], r.nodes[name])
	}
	for root, queues := range trees {
		for f, more := r.flags(root), true; more; {
			if f.claimsDue {
				r.sortLines(queues)
				f.claimsDue = false
				r.serveClaims(root)
			}
			if f.woken {
				*f = flags{claimsDue: f.claimsDue}
				for _, n := range queues {
					r.sitsOut[n.name], r.returned[n.name] = r.unpark(n) && !r.returned[n.name] && !n.spec.StrictFIFO, false
				}
			}
			progress, refused := r.round(queues, false)
			if !progress && refused {
				progress, _ = r.round(queues, true)
			}
			more = progress || f.woken || f.claimsDue || r.secondLook(f, queues)
		}
	}
	return r.decisions
}

func (r *reference) unpark(n *node) (woke bool) {
	for _, w := range r.entries {
		if w.parked && r.door(w) == n {
			woke, w.parked = true, false
		}
	}
	return woke
}

func (r *reference) secondLook(f *flags, queues []*node) (woke bool) {
	for _, n := range queues {
		if f.allLookAgain || f.lookAgain && (n.spec.Preemption.Reclaim != model.Never || r.policy(n).TimeSlice > 0) {
			woke = r.unpark(n) || woke
		}
	}
	f.claimsDue, f.lookAgain, f.allLookAgain = f.allLookAgain, false, false
	return woke || f.claimsDue
}

func (r *reference) decide(w *entry, d model.Decision) {
	d.Workload = w.ID
	r.decisions = append(r.decisions, d)
}

func (r *reference) serve(w *entry, n *node) {
	if !w.served {
		w.served = true
		r.outsideChange(n)
	}
}

func (r *reference) admit(w *entry, n *node, podSets []model.Assignment) {
	r.serve(w, n)
	r.peopleOf(n).passed += sizeOf(n, w)
	w.LostTurn = false
	w.Claim, w.Admission = nil, &model.Admission{ClusterQueue: n.name, PodSets: podSets, At: r.now}
	r.lineChanged(n)
	r.decide(w, model.Decision{Admit: w.Admission})
	r.flags(n).lookAgain = true
}

func chargesOf(podSets []model.Assignment) (charges []model.Charge) {
	total := totalOf(podSets)
	for _, flavor := range flavorNames {
		for _, resource := range resourceNames {
			if slices.ContainsFunc(podSets, func(p model.Assignment) bool {
				return slices.ContainsFunc(p.Charges, func(c model.Charge) bool { return c.Flavor == flavor && c.Resource == resource })
			}) {
				charges = append(charges, model.Charge{Flavor: flavor, Resource: resource, Amount: quota.Units(total[pairOf(flavor, resource)])})
			}
		}
	}
	return charges
}
