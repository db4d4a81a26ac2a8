package simulator

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strconv"
	"time"

	"allot.dev/allot/pkg/internal/analysis/trace"
	"allot.dev/allot/pkg/internal/engine"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/pending"
	"allot.dev/allot/pkg/internal/object/translate"
)

const (
	// maxIdleTime is how long the clock follows the engine's timers while nothing runs and nothing more will arrive.
	maxIdleTime = 35 * 24 * time.Hour
	// maxSpan keeps the clock, from any start that a trace may have, within 64 bits.
	maxSpan = 150 * 365 * 24 * time.Hour
	// stepBudget is large, as there are no writes to get on with.
	stepBudget = 1 << 16
)

// Options are the same for every set-up of a comparison.
type Options struct {
	// Queue is the LocalQueue of the jobs that name none.
	Queue string
	// Progress, if set, is told now and then how many more jobs have ended.
	Progress func(ended int)
}

// job is one that has arrived and not ended.
type job struct {
	Run
	id model.WorkloadID
	// queuedAt is its submission, or the end of its last time slice.
	queuedAt time.Duration
	// used is the time of earlier runs, which counts against the limit in whole seconds.
	used time.Duration
	// admission is set while the job holds quota, and place while it is in the heap of running jobs.
	admission *model.Admission
	place     int
}

// Before implements pending.Ordered.
func (j *job) Before(other *job) bool {
	return j.End < other.End || j.End == other.End && j.Job < other.Job
}

// Moved implements pending.Ordered.
func (j *job) Moved(index int) { j.place = index }

type simulation struct {
	*Result
	engine *engine.Engine
	epoch  model.Time
	now    time.Duration
	// wake is when the engine wants its next step, if that is after now.
	wake time.Duration

	// arrivals lists the jobs yet to come, in order.
	arrivals []int
	present  map[model.WorkloadID]*job
	running  pending.Heap[*job]
	// admitted and evicted are the jobs of the engine's latest decisions.
	admitted, evicted []*job
}

// Simulate plays a trace under one set-up.
func Simulate(ctx context.Context, setup *Setup, jobs *trace.Trace, options Options) (*Result, error) {
	demands, err := setup.demands(jobs, options.Queue)
	if err != nil {
		return nil, err
	}
	s := &simulation{
		Result:  &Result{Setup: setup, Trace: jobs, Jobs: make([]Outcome, len(jobs.Jobs)), demands: demands},
		engine:  engine.New(setup.Options.Scheduling),
		epoch:   translate.Time(epoch(jobs)),
		present: map[model.WorkloadID]*job{}, arrivals: make([]int, len(jobs.Jobs)),
	}

	for _, event := range setup.Events {
		s.engine.Apply(event)
	}
	for i := range s.arrivals {
		s.arrivals[i] = i
	}
	slices.SortFunc(s.arrivals, func(a, b int) int {
		return cmp.Or(cmp.Compare(jobs.Jobs[a].Submit, jobs.Jobs[b].Submit), a-b)
	})

	reported := 0
	reportProgress := func(ended int) {
		if options.Progress != nil {
			options.Progress(ended - reported)
		}
		reported = ended
	}

	for instants := 0; s.advance(); instants++ {
		if s.now > maxSpan {
			return nil, errors.New("the jobs would take more than 150 years under " + setup.Name +
				"; check the quota, and that durations are in seconds")
		}
		if instants%1024 == 0 {
			reportProgress(len(s.Jobs) - len(s.arrivals) - len(s.present))
			if ctx.Err() != nil {
				return nil, ctx.Err()
			}
		}
		s.end()
		s.arrive()
		s.settle()
	}
	reportProgress(len(s.Jobs))
	s.explainStuck()
	return s.Result, nil
}

// epoch returns the time of the first submission. To the engine, 0 means no time at all.
func epoch(jobs *trace.Trace) time.Time {
	if jobs.Start.Unix() <= 0 {
		return time.Date(2024, time.January, 1, 0, 0, 0, 0, time.UTC) // a Monday
	}
	return jobs.Start
}

// advance moves the clock to the next instant at which something happens, if there is one.
func (s *simulation) advance() bool {
	const never = time.Duration(math.MaxInt64)
	next := never
	if len(s.arrivals) > 0 {
		next = s.Trace.Jobs[s.arrivals[0]].Submit
	}
	if len(s.running) > 0 {
		next = min(next, s.running[0].End)
	}
	if s.wake > s.now && (next != never || len(s.present) > 0 && s.wake <= s.Span+maxIdleTime) {
		next = min(next, s.wake)
	}
	if next == never {
		return false
	}
	s.now = next
	return true
}

func (s *simulation) end() {
	for len(s.running) > 0 && s.running[0].End == s.now {
		j := s.running[0]
		s.running.Remove(0)
		outcome := &s.Jobs[j.Job]
		outcome.Start, outcome.End, outcome.Ran = j.Start, j.End, true
		outcome.assignment = j.assignment
		outcome.TimedOut = j.End-j.Start < s.workLeft(j)
		delete(s.present, j.id)
		s.engine.Apply(model.DeleteWorkload(j.id))
		s.Span = s.now
	}
}

// firstID gives all IDs one length, so that the engine's last tie-break is the file's order.
const firstID = 100_000_000

func (s *simulation) arrive() {
	for len(s.arrivals) > 0 && s.Trace.Jobs[s.arrivals[0]].Submit == s.now {
		j := &job{Run: Run{Job: s.arrivals[0]}, id: model.WorkloadID(strconv.Itoa(firstID + s.arrivals[0]))}
		j.queuedAt = s.now
		s.arrivals = s.arrivals[1:]
		s.Span = s.now
		if s.demand(j.Job).refusal(s.Trace.Jobs[j.Job].TimeLimit) == nil {
			s.present[j.id] = j
			s.engine.Apply(s.workload(j))
		}
	}
}

// workload returns a job's present state, as the manager would tell it to the engine.
func (s *simulation) workload(j *job) *model.Workload {
	spec := &s.Trace.Jobs[j.Job]
	d := &s.demands[spec.Shape]
	return &model.Workload{
		ID: j.id, Name: spec.Name, User: spec.User, LostTurn: j.Saved && j.admission == nil,
		Queue: d.queue, Priority: d.priority, QueuedAt: s.epoch + model.Time(j.queuedAt),
		PodSets: d.podSets, Paused: d.obstacle != nil, Limit: model.Duration(s.timeLeft(j)), Admission: j.admission,
	}
}

// workLeft returns how long a job must run from its next start.
func (s *simulation) workLeft(j *job) time.Duration {
	return s.Trace.Jobs[j.Job].Duration - s.Jobs[j.Job].Saved
}

// timeLeft returns how long a job may run from its next start, or 0 if it has no limit.
func (s *simulation) timeLeft(j *job) time.Duration {
	return max(0, cmp.Or(s.Trace.Jobs[j.Job].TimeLimit, s.demand(j.Job).defaultLimit())-j.used)
}

// settle steps the engine and carries out its decisions until it has nothing more to do at this instant.
func (s *simulation) settle() {
	for {
		out := s.engine.Step(s.epoch+model.Time(s.now), stepBudget)
		s.wake = time.Duration(out.Wake - s.epoch)
		for _, decision := range out.Decisions {
			switch j := s.present[decision.Workload]; {
			case decision.Admit != nil:
				started := *decision.Admit
				started.Started = started.At
				started.Admitted, started.PodsReady = true, true
				j.admission = &started
				j.place = -1
				s.admitted = append(s.admitted, j)
			case decision.Evict != nil:
				s.evict(j, decision.Evict.Reason)
			}
		}
		if out.More {
			continue
		}
		if len(s.admitted)+len(s.evicted) == 0 {
			return
		}
		for _, j := range s.admitted {
			if j.admission != nil {
				s.start(j)
			}
		}
		for _, j := range s.evicted {
			s.engine.Apply(s.workload(j))
		}
		s.admitted, s.evicted = s.admitted[:0], s.evicted[:0]
	}
}

func (s *simulation) start(j *job) {
	length := s.workLeft(j)
	if left := s.timeLeft(j); left > 0 {
		length = min(length, left)
	}
	j.Start, j.End = s.now, s.now+length
	j.assignment = s.demand(j.Job).record(j.admission)
	s.running.Push(j)
	s.engine.Apply(s.workload(j))
}

// evict sends a job back to the queue. As in the manager, a start that is undone at once never happened.
//
// After a time slice the job goes to the back of its line, and keeps its work. If it started over, as it does after
// any other eviction, jobs that are longer than a slice would take turns for ever.
func (s *simulation) evict(j *job, reason model.PreemptionReason) {
	j.admission = nil
	s.evicted = append(s.evicted, j)
	if j.place < 0 {
		return
	}

	s.running.Remove(j.place)
	j.End = s.now
	j.Saved = reason == model.TimeSlice
	if j.Saved {
		j.queuedAt = s.now
		s.Jobs[j.Job].Saved += j.End - j.Start
	}
	j.used += (s.now - j.Start).Truncate(time.Second)
	s.Jobs[j.Job].Evictions++
	s.Evicted = append(s.Evicted, j.Run)
}

func (s *simulation) explainStuck() {
	for i := range s.Jobs {
		if s.Jobs[i].Ran {
			continue
		}
		spec := &s.Trace.Jobs[i]
		id := model.WorkloadID(strconv.Itoa(firstID + i))
		reason := cmp.Or(s.demand(i).refusal(spec.TimeLimit), s.demand(i).obstacle)
		if reason == nil {
			reason = s.engine.Reason(id)
		}
		at := slices.IndexFunc(s.Stuck, func(stuck Stuck) bool { return stuck.Cause == reason.Cause })
		if at < 0 {
			at = len(s.Stuck)
			s.Stuck = append(s.Stuck, Stuck{Cause: reason.Cause, Example: spec.Name, Message: reason.Message})
		}
		s.Stuck[at].Jobs++
	}
	slices.SortStableFunc(s.Stuck, func(a, b Stuck) int { return b.Jobs - a.Jobs })
}
