package queues

import (
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/state"
)

// Tree is a cohort tree with its unfinished work. An edit to its configuration replaces it with a new one.
type Tree struct {
	*state.Tree
	Queues []*ClusterQueue
	// Ordered lists the queues that have an Order.
	Ordered []*ClusterQueue
	// Claims may still list some that have Ended.
	Claims []*Claim
	// HasStartRules is set by a policy whose StartRule may refuse plans in this tree.
	HasStartRules bool
	// Places is true if one of its flavors has a topology.
	Places bool

	// ClaimsDue is set while its claims need another look.
	ClaimsDue bool
	// ParkedByLoopRule is set while the loop rule holds a workload back, which any outside change may end.
	ParkedByLoopRule bool
	// ParkedByPolicy is set while a StartRule holds a class back, which any change to a line may end.
	ParkedByPolicy bool
	// Version grows with every change that the next round could notice.
	Version uint64

	// active has every queue with a head, and perhaps some without.
	active []*ClusterQueue
	// unsorted lists the queues whose groups may be out of order.
	unsorted []*ClusterQueue
	// unreviewed lists the queues in which a reason may have changed.
	unreviewed []*ClusterQueue
	// woken is set while its parked classes are due to return.
	woken bool
	retry Retry
	// alarm, if not 0, is when to wake it.
	alarm model.Time
	// Whether the tree is in Agenda.busy and Agenda.awaitingPods.
	busy, awaitingPods bool
}

// Retry says who is tried again once a tree's rounds have run dry.
type Retry uint8

// Each includes those before it.
const (
	retryNobody Retry = iota
	// RetryReclaimers is the queues in which more usage can mean more victims.
	RetryReclaimers
	// RetryAll is every queue and claim.
	RetryAll
)

// Refresh builds anew the trees that edits have made stale, and has everything in them looked at again.
func (s *Set) Refresh() {
	s.BeginChange()
	for _, built := range s.Cache.Refresh() {
		s.addTree(&Tree{Tree: built})
	}
	s.EndChange()
}

func (s *Set) addTree(t *Tree) {
	for _, n := range t.Nodes {
		if n.Queue == nil {
			s.touched.cohorts = append(s.touched.cohorts, n.Name)
		} else {
			s.join(t, s.clusterQueues[n.Name])
		}
	}
	for _, o := range s.Policies.Observers {
		o.TreeBuilt(t)
	}
	for _, q := range t.Queues {
		q.Grouping = s.Policies.groupingOf(q)
		s.chooseStrategy(q)
		s.restart(q)
	}
	s.Agenda.Wake(t)
}

// join moves a queue and its claims into a new tree.
func (s *Set) join(t *Tree, q *ClusterQueue) {
	var preemption model.Preemption
	if q.Spec != nil {
		preemption = q.Spec.Preemption
	}
	q.Traits = Traits{
		QuotaNode:      q.Node.Node,
		Pool:           q.Node.Pool(),
		Index:          int32(len(t.Queues)), //nolint:gosec // memory runs out first
		Reclaims:       preemption.Reclaim != model.Never,
		PreemptsNobody: preemption == model.Preemption{},
	}
	q.Tree = t
	q.active = false
	q.unsorted = false
	q.unreviewed = false
	t.Queues = append(t.Queues, q)

	for _, h := range q.Claims {
		c := s.workloads[h.ID].Claim
		c.PodSets = nil // the plan may name flavors that the queue no longer has
		t.Claims = append(t.Claims, c)
	}
	if !t.Places && s.Cache.AnyFlavor(q.Queue, func(f *model.Flavor) bool { return f.Topology != "" }) {
		s.Agenda.shareNodes(t)
	}
}

func (s *Set) chooseStrategy(q *ClusterQueue) {
	q.Order = s.Policies.orderOf(q)
	if q.Order != nil {
		q.Tree.Ordered = append(q.Tree.Ordered, q)
		return
	}
	q.Strict = q.Spec != nil && q.Spec.StrictFIFO
	q.Parks = !q.Strict
}

// restart drops all that a queue has concluded from its old configuration.
func (s *Set) restart(q *ClusterQueue) {
	if !q.Parks { // it may have until now, and nothing may be parked when its claimants ask for their turn
		q.Line.Wake()
	}
	s.outsideChange(q)
	s.touchClusterQueue(q)
	for _, l := range q.LocalQueues {
		s.reroute(l)
		s.TouchLocalQueue(l)
	}
	if q.Grouping != nil {
		q.NeedsSorting()
	}
	q.Line.Sort()
	q.Line.Reorder()
	q.Line.ForgetUses()
	q.reviewAll()
}

// Front is a queue with the place of its head.
type Front struct {
	Queue *ClusterQueue
	Place *Place
}

// Fronts appends the queues that have a head for a round, apart from those whose Index is marked in skip, which may be
// empty. It also reports whether a queue has a head that must wait for the round after.
//
// It does no more than list them, because in a loop this short the processor fetches many lines at once.
func (t *Tree) Fronts(fronts []Front, skip []bool) (_ []Front, deferred bool) {
	active := t.active[:0]
	for _, q := range t.active {
		skipsRound := q.skipsRound
		q.skipsRound = false
		q.active = q.Line.Ready() && (len(t.Claims) == 0 || !q.BehindClaimant())
		if !q.active {
			continue
		}
		active = append(active, q)
		if skipsRound {
			deferred = true
		} else if len(skip) == 0 || !skip[q.Index] {
			fronts = append(fronts, Front{q, q.Line.Head()})
		}
	}
	t.active = active
	return fronts, deferred
}

// Unpark returns the parked classes of a tree that has been woken to their lines.
//
// Their queues join after one round, which belongs to those that were never parked: StrictFIFO heads and returning
// victims. Kueue's decisions depend on this lead, which there lasts a second.
func (t *Tree) Unpark() {
	if !t.woken {
		return
	}
	t.woken = false
	t.ParkedByLoopRule = false
	t.ParkedByPolicy = false
	t.retry = retryNobody

	anySkips := false
	for _, q := range t.Queues {
		hadParked := t.unpark(q)
		q.skipsRound = hadParked && !q.victimReturned
		q.victimReturned = false
		anySkips = anySkips || q.skipsRound
	}
	// These never park. With the lead, they would borrow what its owner then has to reclaim.
	for _, q := range t.Ordered {
		q.skipsRound = anySkips && q.active
	}
}

func (t *Tree) unpark(q *ClusterQueue) (hadParked bool) {
	hadParked = q.Line.Wake()
	t.Version++
	if q.Line.Ready() {
		t.addActive(q)
	}
	return hadParked
}

func (t *Tree) addActive(q *ClusterQueue) {
	if !q.active {
		q.active = true
		t.active = append(t.active, q)
	}
}

// RetryLater notes that the engine's own decisions may have helped someone. Waking the tree at once would be right
// too, but then a blocked class would cost its queue a turn after every decision.
func (t *Tree) RetryLater(who Retry) { t.retry = max(t.retry, who) }

// FindWork is for a tree whose last round changed nothing. It reports whether another could: because the tree was
// woken meanwhile, or once those that RetryLater named are unparked.
func (t *Tree) FindWork() (found bool) {
	if t.woken || t.ClaimsDue {
		return true
	}
	who := t.retry
	if who == retryNobody {
		return false
	}
	t.retry = retryNobody

	for _, q := range t.Queues {
		if who == RetryAll || q.Reclaims || q.TakesTurns {
			hadParked := t.unpark(q)
			found = found || hadParked
		}
	}
	t.ClaimsDue = who == RetryAll
	return found || t.ClaimsDue
}

// Busy reports whether the tree has work to do. Until it has none, the causes noted in it may be about to change.
func (t *Tree) Busy() bool { return t.busy }
