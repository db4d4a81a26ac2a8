package fairness

import (
	"cmp"
	"slices"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/pending"
	"allot.dev/allot/pkg/internal/engine/policy"
	"allot.dev/allot/pkg/internal/engine/queues"
	"allot.dev/allot/pkg/internal/engine/state"
)

// Policy meets the round at Changes, Rank and Wake. It keeps each LocalQueue's History and Account up to date.
type Policy struct {
	queues.IgnoreChanges
	set *queues.Set
	// options is nil when admission fair sharing is off, and then every method does nothing.
	options *model.AdmissionFairSharing
	// prices is as of each queue's last tree.
	prices map[*queues.ClusterQueue]totals
	// due lists the queues that are sampled at the next step, and admitted has what each has admitted since the last.
	due      []*queues.LocalQueue
	admitted map[*queues.LocalQueue]*state.Tally
	// nextSample is when all queues are next sampled, or Forever.
	nextSample model.Time
}

// New returns the policy.
func New(set *queues.Set) *Policy {
	return &Policy{
		set:        set,
		options:    set.Options.AdmissionFairSharing,
		prices:     map[*queues.ClusterQueue]totals{},
		admitted:   map[*queues.LocalQueue]*state.Tally{},
		nextSample: model.Forever,
	}
}

// Account implements queues.Ranker.
func (p *Policy) Account(l *queues.LocalQueue) *pending.Account {
	if p.options == nil || !l.ClusterQueue.Spec.OrderByUsage {
		return nil
	}
	return &l.Account
}

// TreeBuilt implements queues.Observer. Prices follow quotas. The lines of a new tree are sorted afterwards anyway.
func (p *Policy) TreeBuilt(t *queues.Tree) {
	if p.options == nil {
		return
	}
	for _, q := range t.Queues {
		if q.Spec == nil {
			continue
		}
		p.prices[q] = pricesIn(p.options, q.Queue)
		for _, l := range q.LocalQueues {
			l.Account.SetUsage(p.usage(l))
		}
	}
}

// LocalQueueSet implements queues.Observer.
func (p *Policy) LocalQueueSet(l *queues.LocalQueue, old *model.LocalQueue) {
	if p.options == nil || l.Spec == nil {
		return
	}
	// A leader's own history is newer than the stored one. A follower's is not, as its leader is still adding to that.
	if old == nil || !p.set.Leading() {
		p.loadHistory(l)
	}
	p.updateAccount(l)
}

// loadHistory starts from the stored history, and has the next sample taken when that one's is due.
func (p *Policy) loadHistory(l *queues.LocalQueue) {
	if admitted := p.admitted[l]; admitted != nil { // the stored history has that already
		*admitted = state.Tally{}
	}
	l.History = l.Spec.History
	p.set.TouchLocalQueue(l)

	if l.History == nil {
		p.sampleSoon(l)
	} else {
		p.nextSample = min(p.nextSample, l.History.At.Add(p.options.SamplingInterval))
	}
}

// UsageChanged implements queues.Observer.
func (p *Policy) UsageChanged(w *queues.Workload) {
	if p.options != nil && w.LocalQueue.Spec != nil {
		p.updateAccount(w.LocalQueue)
	}
}

// Admitted implements queues.Observer. The penalty moves into the history at the next step, which knows the time.
func (p *Policy) Admitted(w *queues.Workload) {
	if p.options != nil {
		p.sampleSoon(w.LocalQueue)
		p.admitted[w.LocalQueue].Add(w.Admission.Charges, true)
	}
}

func (p *Policy) sampleSoon(l *queues.LocalQueue) {
	if p.admitted[l] == nil {
		p.admitted[l] = &state.Tally{}
		p.due = append(p.due, l)
	}
}

// ClusterQueueForgotten implements queues.Observer.
func (p *Policy) ClusterQueueForgotten(q *queues.ClusterQueue) { delete(p.prices, q) }

// LocalQueueForgotten implements queues.Observer.
func (p *Policy) LocalQueueForgotten(l *queues.LocalQueue) {
	if p.admitted[l] != nil {
		delete(p.admitted, l)
		p.due = slices.DeleteFunc(p.due, func(other *queues.LocalQueue) bool { return other == l })
	}
}

// BeginStep implements policy.Timer. It samples the queues with new admissions and, once an interval, all.
func (p *Policy) BeginStep(now model.Time) {
	if p.options == nil {
		return
	}
	afterInterval := now.Add(max(p.options.SamplingInterval, model.Second))
	if p.nextSample <= now {
		p.nextSample = model.Forever
		p.due = slices.SortedFunc(p.set.LocalQueues(), byName)
	} else if p.nextSample != model.Forever { // a stored history may be from ahead of the clock
		p.nextSample = min(p.nextSample, afterInterval)
	}

	for _, l := range p.due {
		if l.Spec != nil {
			p.sample(l, now)
			p.nextSample = min(p.nextSample, afterInterval)
		}
	}
	p.due = nil
	clear(p.admitted)
}

// EndStep implements policy.Timer.
func (p *Policy) EndStep() policy.Alarm { return policy.Alarm{At: p.nextSample, Periodic: true} }

func (p *Policy) sample(l *queues.LocalQueue, now model.Time) {
	running, _ := totalsOf(&l.Tally)
	admitted, _ := totalsOf(cmp.Or(p.admitted[l], &state.Tally{}))
	for name, amount := range admitted { // that has not been running since the last sample
		running[name] = max(0, running[name]-amount)
	}
	l.History = sample(p.options, l.History, now, running, admitted)
	p.updateAccount(l)
	p.set.TouchLocalQueue(l)
}

// updateAccount works out a LocalQueue's usage anew, and with it the order of its ClusterQueue.
func (p *Policy) updateAccount(l *queues.LocalQueue) {
	before := l.Account.Usage()
	l.Account.SetUsage(p.usage(l))
	if l.Account.Usage() != before && l.Route.Account == &l.Account {
		p.set.Reorder(l.Route.Into)
	}
}

func (p *Policy) usage(l *queues.LocalQueue) float64 {
	_, reserved := totalsOf(&l.Tally)
	return usage(p.options, l.History, reserved, p.prices[l.ClusterQueue], l.Spec.Weight)
}

func byName(a, b *queues.LocalQueue) int {
	return cmp.Or(cmp.Compare(a.ID.Namespace, b.ID.Namespace), cmp.Compare(a.ID.Name, b.ID.Name))
}
