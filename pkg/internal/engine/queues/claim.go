package queues

import (
	"slices"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/pending"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/engine/state"
)

// ClaimLife is how long a claim outlives its last victim, if its workload cannot start.
const ClaimLife = model.Minute

// Claim is quota kept for a preemptor while its victims stop. Without it, whoever came next would take what they
// release, and the preemptor would evict again.
//
// A claim and its victims are never both counted. In the Planned ledger the claim counts in full, and its victims not
// at all. In Held its victims count, and the claim only with the part that they will not bring.
type Claim struct {
	state.Holder
	Claimant     *Workload
	ClusterQueue *ClusterQueue
	Notes        Notes
	// PodSets is the plan that it was made for, and Victims the admissions that have yet to be released for it.
	// Neither is stored: a claim that came in an event has no plan, and adopts victims.
	PodSets []model.Assignment
	Victims []*Admission
	// KnowsVictims is false until it has evicted or adopted some.
	KnowsVictims bool
	// expires is 0 until nothing is left to wait for.
	expires model.Time
}

// Ended reports whether the claim is over. The lists of claims drop such a one only when they are next read.
func (c *Claim) Ended() bool { return c.State() == state.Gone }

// HasTurn reports whether the order of its queue lets the claimant start.
func (c *Claim) HasTurn() bool { return !c.ClusterQueue.Strict || c.ClusterQueue.Leads(c.Claimant) }

// setClaim makes a waiting workload's claim what an event says.
func (s *Set) setClaim(w *Workload, stored *model.Claim) {
	if c := w.Claim; c != nil {
		if stored != nil && stored.ClusterQueue == c.ClusterQueue.Name && slices.Equal(stored.Charges, c.Charges) {
			return
		}
		s.DropClaim(c)
	}
	if stored != nil {
		c := s.AddClaim(w, stored)
		s.Agenda.Wake(c.ClusterQueue.Tree)
	}
}

// AddClaim takes a waiting workload out of its line, and charges it a claim.
func (s *Set) AddClaim(w *Workload, stored *model.Claim) *Claim {
	q := s.clusterQueue(stored.ClusterQueue)
	s.dequeue(w)
	w.Standing = pending.Claimant
	w.Claim = &Claim{Holder: w.newHolder(q, stored.Since, stored.Charges), Claimant: w, ClusterQueue: q}
	w.Claim.Become(state.Claiming)
	if q.Tree != nil {
		q.Tree.Claims = append(q.Tree.Claims, w.Claim)
	}
	return w.Claim
}

// EndClaim frees what a claim kept. The caller then admits its workload, gives it another claim or enqueues it.
// Until then, the workload still stands in line as a claimant.
func (s *Set) EndClaim(c *Claim) {
	c.Become(state.Gone)
	c.Claimant.Claim = nil
	for _, v := range c.Victims {
		v.awaited = false
	}

	s.Agenda.activate(c.ClusterQueue)
	if c.ClusterQueue.Spec == nil { // the claim may have been all that kept it known
		s.touchClusterQueue(c.ClusterQueue)
	}
}

// DropClaim ends a claim, returns its workload to the line, and offers the quota to all.
func (s *Set) DropClaim(c *Claim) {
	s.EndClaim(c)
	s.Enqueue(c.Claimant)
	s.Agenda.Wake(c.ClusterQueue.Tree)
}

// Await updates what is kept for a claim that goes on waiting, and starts its last minute once all of it is kept.
func (s *Set) Await(c *Claim, now model.Time) {
	c.Keep(nil) // or it would see what it keeps as taken
	if !c.KnowsVictims {
		s.adoptVictims(c)
	}
	c.keepUncovered()

	if c.expires == 0 && len(c.Victims) == 0 && slices.Equal(c.Kept(), c.Use) {
		s.expireAt(c, now.Add(ClaimLife))
	}
}

func (s *Set) expireAt(c *Claim, at model.Time) {
	c.expires = at
	s.expiring = append(s.expiring, c)
}

// adoptVictims takes as victims enough stopping workloads to cover a claim that has evicted none that it knows of.
func (s *Set) adoptVictims(c *Claim) {
	c.KnowsVictims = true
	n := c.Queue.Node
	for _, part := range c.Use {
		n.Tree.Stopping(func(h *state.Holder) bool {
			if !n.Free(quota.Held, part.Column).Less(c.uncovered(part)) {
				return false
			}
			a := s.workloads[h.ID].Admission
			if !a.awaited && !h.Use.Of(part.Column).IsZero() && !slices.Contains(c.Victims, a) {
				c.Victims = append(c.Victims, a)
			}
			return true
		})
	}
}

// keepUncovered sets aside, of what is free now, the part of the claim that its victims will not bring.
func (c *Claim) keepUncovered() {
	n := c.Queue.Node
	for _, v := range c.Victims {
		v.awaited = v.State() == state.Stopping && v.Queue.Node.Tree == n.Tree
	}
	c.Victims = slices.DeleteFunc(c.Victims, func(v *Admission) bool { return !v.awaited })

	var kept quota.Use
	for _, part := range c.Use {
		part.Amount = c.uncovered(part).Min(n.Free(quota.Held, part.Column))
		if !part.Amount.IsZero() {
			kept = append(kept, part)
		}
	}
	c.Keep(kept)
}

func (c *Claim) uncovered(part quota.Part) quota.Amount {
	for _, v := range c.Victims {
		part.Amount = part.Amount.Above(v.Use.Of(part.Column))
	}
	return part.Amount
}

// TryWithout frees what the claim keeps in the quota ledgers, as a trial that the caller undoes.
func (c *Claim) TryWithout() {
	c.Queue.Node.TrySub(quota.Planned, c.Use)
	c.Queue.Node.TrySub(quota.Held, c.Kept())
}

// ExpiredClaims returns the claims whose last minute is over.
func (s *Set) ExpiredClaims(now model.Time) (expired []*Claim) {
	for _, c := range s.expiring {
		if !c.Ended() && c.expires <= now {
			expired = append(expired, c)
		}
	}
	return expired
}

// NextExpiry returns when the next claim expires, or Forever.
func (s *Set) NextExpiry() model.Time {
	s.expiring = slices.DeleteFunc(s.expiring, (*Claim).Ended)
	next := model.Forever
	for _, c := range s.expiring {
		next = min(next, c.expires)
	}
	return next
}

// AwaitedBy returns the claim that waits for the admission's release, or nil.
func (a *Admission) AwaitedBy() *Claim {
	if !a.awaited || a.ClusterQueue.Tree == nil {
		return nil
	}
	for _, c := range a.ClusterQueue.Tree.Claims {
		if !c.Ended() && slices.Contains(c.Victims, a) {
			return c
		}
	}
	return nil
}
