package outlook

import (
	"slices"
	"sync"
	"time"

	"allot.dev/allot/pkg/internal/engine/forecast"
	"allot.dev/allot/pkg/internal/engine/model"
)

// A forecast for the end of a long line takes seconds. So askers wait only for its beginning, the rest is done in the
// background, and it is used for a while even though the cluster has changed.
const (
	// largeWait and otherWait are how much of a forecast is done while askers wait: of a large part that they share,
	// and of any other.
	largeWait, otherWait = 40 * time.Millisecond, 2 * time.Second
	// slice is how long a forecast works in the background before it pauses for as long.
	slice = 10 * time.Millisecond
	// maxWork is when a forecast is given up.
	maxWork = 20 * time.Second
	// reuse is how many times its work a costly forecast is used for.
	reuse = 20
)

// Estimate is when a waiting workload would start if every job ran to its limit and none arrived.
// The zero value means that this is unknown.
type Estimate struct {
	// Admission is what it would get, and At in it is when.
	Admission *model.Admission
	// Pending is true if a later answer may know.
	Pending bool
}

// estimator is a forecast in progress.
type estimator struct {
	// has tells the workloads that it was begun with.
	has   func() map[model.WorkloadID]*model.Workload
	began time.Time
	wait  time.Duration
	// background is nil if the forecast ends with the wait.
	background *sync.Mutex

	// mu guards what follows.
	mu   sync.Mutex
	run  *forecast.Run
	work time.Duration
	// continued is set once the forecast has gone on in the background.
	continued bool
}

// inherit takes over the forecast of the part's predecessor, which may be nil, if that was costly.
func (p *Part) inherit(earlier *Part) {
	if earlier == nil {
		return
	}
	earlier.mu.Lock()
	e := earlier.own
	if e == nil {
		e = earlier.inherited
	}
	earlier.mu.Unlock()
	p.inherited = e
}

// estimator returns the forecast to use.
func (p *Part) estimator() *estimator {
	run := p.Rest().run
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.inherited != nil && p.inherited.worthKeeping() {
		return p.inherited
	}

	p.inherited = nil
	if p.own == nil {
		p.own = &estimator{has: p.workloads, began: time.Now(), wait: otherWait, background: p.background, run: run}
		if p.isLarge() && p.background != nil {
			p.own.wait = largeWait
		}
	}
	return p.own
}

func (e *estimator) worthKeeping() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.continued && (!e.ended() || time.Since(e.began) < reuse*e.work)
}

func (e *estimator) ended() bool { return e.run.Over() || e.work >= maxWork }

// Estimates returns one for each of the waiting workloads. None is earlier than the part's time.
func (p *Part) Estimates(ids []model.WorkloadID) []Estimate {
	e := p.estimator()
	e.mu.Lock()
	defer e.mu.Unlock()
	e.workOut(ids)

	estimates := make([]Estimate, len(ids))
	for i, id := range ids {
		admission := p.Rest().Started[id]
		if admission == nil {
			admission = e.run.Admissions[id]
		}
		switch {
		case admission == nil:
			estimates[i].Pending = e.has()[id] == nil || e.continued && !e.ended()
		case admission.At < p.image.Now:
			due := *admission
			due.At = p.image.Now
			estimates[i].Admission = &due
		default:
			estimates[i].Admission = admission
		}
	}
	return estimates
}

// InTheWay lists the jobs without a time limit that a workload waits for, if Estimates has found no start for it.
// It reports whether the forecast has got far enough to tell.
func (p *Part) InTheWay(id model.WorkloadID) (unlimited []model.WorkloadID, known bool) {
	e := p.estimator()
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.run.Over() {
		return nil, false
	}
	return e.run.InTheWay(id), true
}

// workOut forecasts until the workloads have started, or the wait is used up.
func (e *estimator) workOut(ids []model.WorkloadID) {
	left := slices.DeleteFunc(slices.Clone(ids), func(id model.WorkloadID) bool { return e.has()[id] == nil })
	covered := func() bool {
		for len(left) > 0 && e.run.Admissions[left[0]] != nil {
			left = left[1:]
		}
		return len(left) == 0
	}
	for !covered() && !e.ended() && e.work < e.wait {
		e.advance()
	}

	if !covered() && !e.ended() && !e.continued && e.background != nil {
		e.continued = true
		go e.finish()
	}
}

func (e *estimator) advance() {
	began := time.Now()
	e.run.Advance()
	e.work += time.Since(began)
}

// finish goes on in slices, and so takes at most half a processor however many forecasts there are.
func (e *estimator) finish() {
	for ended := false; !ended; {
		e.background.Lock()
		time.Sleep(slice)
		ended = e.advanceOneSlice()
		e.background.Unlock()
	}
}

func (e *estimator) advanceOneSlice() (ended bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	// Nobody waits for this goroutine, so a fault of the copy would otherwise end the manager.
	defer func() {
		if recover() != nil {
			e.work = maxWork
			ended = true
		}
	}()
	for until := e.work + slice; !e.ended() && e.work < until; {
		e.advance()
	}
	return e.ended()
}
