package faults

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/config"
	"allot.dev/allot/pkg/internal/runtime/commit"
)

const (
	// quiet is longer than any wait of the manager's that ends in a write, a step of its clock included.
	quiet = 150 * time.Second
	// patience is many times the steps that any seed needs to come to rest.
	patience = 20_000
)

// world is a cluster, its managers and its users. All that happens in it follows from its seed.
type world struct {
	*rand.Rand
	*server
	options         config.Options
	plainPods       bool
	flavors         int
	queues, cohorts []*node
	hosts           []*host
	// limits are the time limits that jobs choose from. They, hosts and elasticJobs are each in some worlds only.
	limits           []time.Duration
	elasticJobs      bool
	leader, follower *replica
	late             []*lateWrite
	chores           []chore
	submitted        int
	// people are the users who submit jobs, in the worlds that have any.
	people []string
	// repriced is true if a Workload's priority has changed since the last rest.
	repriced bool
	// groups has a pod to copy for each group that has yet to succeed.
	groups map[string]*corev1.Pod
	// stubborn is a pod that does not stop when it is deleted.
	stubborn types.UID
	// packs is true if managers keep so few objects decoded that most are packed and unpacked, which takes time.
	packs bool
	// amnesty ends the ban on jobs.
	amnesty bool
	// records is nil unless a history is kept.
	records *records

	// workers are the clusters that it dispatches its jobs to, and runs what has become of each job, by its runLabel.
	workers []*worker
	runs    map[string]*run
	// home is the world of a worker's manager, which keeps the time, the counts and the trace. Only a worker has a name.
	home *world
	name string

	weather weather
	steps   int
	// freed is true if quota was freed in the last step, which is when a crash can do most harm.
	freed bool
	// latest is the furthest that a leader's clock has been. Active is when the last write that is not routine was made.
	latest, active time.Time
	// trial is set while the only outside event since the last rest is one arrival.
	trial *trial

	counts map[string]int
	// trace is nil unless it is wanted.
	trace []string
}

// weather is how likely each fault is. The zero value has none.
type weather struct {
	// failure is for each request, the others for each step.
	failure, crash, stall, watchFault, clockStep, pause float64
	// sloth is how often other controllers pass up their turn, and veto how often a check does not pass.
	sloth, veto float64
}

// newCluster returns an empty one. home is nil unless it is a worker.
func newCluster(random *rand.Rand, home *world, name string) *world {
	w := &world{Rand: random, server: newServer(), options: config.Default(), counts: map[string]int{}, home: home, name: name}
	w.groups = map[string]*corev1.Pod{}
	w.uidPrefix = name
	root := cmp.Or(home, w)
	w.counts = root.counts
	w.changed = func(c change) {
		w.tracef("  %s", c)
		// A worker that is cut off may go on timing out a copy whose job never comes.
		if other := root.worker(name); !w.routine(c.subject()) && (other == nil || !other.cut()) {
			root.active = w.now
		}
		w.notice(c)
		w.checkChange(c)
		w.checkRecords(c)
		if len(root.workers) > 0 {
			root.checkAcrossClusters(w, c)
		}
	}
	return w
}

func (w *world) drawOptions() {
	if w.chance(0.35) {
		w.options.Scheduling.FairSharing = []model.FairStrategy{model.LessThanOrEqualToFinalShare, model.LessThanInitialShare}
	}
	if w.chance(0.3) {
		w.options.Retention.AfterFinished = new(10 * time.Second)
	}
	switch w.IntN(4) {
	case 0:
		w.options.PodsReady = nil
	case 1:
		w.options.PodsReady = &config.PodsReady{Timeout: 100 * time.Second, RecoveryTimeout: 100 * time.Second, BackoffBase: time.Second, BackoffMax: 10 * time.Second}
	}
}

func newWorld(seed uint64) *world {
	w := newCluster(rand.New(rand.NewPCG(seed, 0)), nil, "")
	w.packs = seed%4 == 1
	w.drawOptions()
	if w.plainPods = w.chance(0.35); w.plainPods {
		w.options.Jobs.Frameworks = append(w.options.Jobs.Frameworks, "pod")
	}
	w.drawQueues(1 + w.IntN(len(flavors)))
	if w.chance(0.3) {
		w.drawHosts()
	}
	if w.chance(0.35) {
		w.drawBackfill()
	}
	w.elasticJobs = w.chance(0.35) && !w.places(0)
	if hasPeople(seed) {
		w.drawPeople()
	}
	return w
}

// routine reports whether an object may be written for ever. Usage is recorded while quota is held, and
// each new attempt at a banned job shows in its queues' status for a moment.
func (w *world) routine(obj client.Object) bool {
	switch kindOf(obj) {
	case "ClusterQueue", "LocalQueue", "Cohort":
		return slices.ContainsFunc(w.collection("Workload").objects, func(wl client.Object) bool { return marked(wl, banned) })
	}
	return kindOf(obj) == "UsageRecord" || kindOf(obj) == "ConfigMap"
}

func (w *world) drawWeather() {
	some := func(most float64) float64 { return most * oneOf(w, 0, 0.3, 1) }
	w.weather = weather{
		failure: some(0.3), crash: some(0.015), stall: some(0.08), watchFault: some(0.03), clockStep: some(0.01), pause: some(0.02),
		sloth: some(0.9), veto: some(0.4),
	}
}

func (w *world) chance(p float64) bool { return p > 0 && w.Float64() < p }

// oneOf returns the zero value if there is no choice.
func oneOf[T any](w *world, choices ...T) (choice T) {
	if len(choices) > 0 {
		choice = choices[w.IntN(len(choices))]
	}
	return choice
}

// step lets one thing happen, of all that could. It reports false if nothing could.
func (w *world) step() bool {
	w.steps++
	var moves []func()
	for _, c := range w.clusters() {
		w.keepTime()
		c.strike()
		moves = c.moves(moves)
	}
	if len(moves) == 0 {
		return false
	}
	w.keepTime()
	w.wait(time.Duration(w.Int64N(int64(10 * time.Millisecond))))
	oneOf(w, moves...)()
	return true
}

func (w *world) wait(d time.Duration) {
	w.now = w.now.Add(d)
	w.keepTime()
}

// moves adds what could happen next in one cluster.
func (w *world) moves(moves []func()) []func() {
	before := len(moves)
	for _, r := range []*replica{w.leader, w.follower} {
		if r != nil {
			moves = r.moves(moves)
		}
	}
	if len(w.chores) > 0 && !w.chance(w.weather.sloth) {
		moves = append(moves, func() { w.attend(oneOf(w, w.chores...)) })
	}
	if len(w.late) > 0 && (len(moves) == before && w.weather.failure == 0 || w.chance(0.05)) {
		moves = append(moves, func() { w.land(oneOf(w, w.late...)) })
	}
	return moves
}

// moves adds what could happen next to the replica.
func (r *replica) moves(moves []func()) []func() {
	if r.due() {
		moves = append(moves, r.turn, r.turn)
	}
	for _, s := range r.streams {
		if s.stalled < r.world.steps && s.pending() {
			moves = append(moves, func() { r.flow(s) })
		}
	}
	for _, c := range r.calls {
		if c.stalled < r.world.steps && !c.hangs() {
			moves = append(moves, func() { r.carry(c) })
		}
	}
	for _, c := range r.connections {
		moves = c.moves(r, moves)
	}
	return moves
}

// strike brings the faults that are not a request's.
func (w *world) strike() {
	r := w.leader
	if w.follower != nil && w.chance(0.3) {
		r = w.follower
	}
	crash := w.weather.crash
	if w.freed {
		crash, w.freed = 10*crash, false
	}
	switch {
	case w.chance(crash) && w.leader.Loop.Deciding():
		w.crash()
	case w.chance(w.weather.stall):
		w.count("delays")
		until := w.steps + w.IntN(200)
		if c := oneOf(w, r.calls...); c != nil && w.chance(0.5) {
			c.stalled = until
		} else if s := r.busyStream(); s != nil {
			s.stalled = until
		}
	case w.chance(w.weather.watchFault):
		if s := r.busyStream(); s != nil && w.chance(0.5) {
			w.count("repeated events")
			s.next = max(s.start, s.next-1-w.IntN(5))
		} else if s != nil {
			w.count("expired watches")
			s.watch, s.listed = nil, false
		}
	case len(r.connections) > 0 && w.chance(w.weather.watchFault):
		oneOf(w, r.connections...).disturb(r)
	case w.chance(w.weather.clockStep):
		w.count("clock steps")
		r.skew = time.Duration(w.Int64N(int64(2*maxSkew))) - maxSkew
		w.tracef("%s's clock is off by %s", r, r.skew)
	case w.chance(w.weather.pause):
		w.now = w.now.Add(time.Duration(w.Int64N(int64(20 * time.Second))))
	}
}

// busyStream picks a watch of a kind that has objects.
func (r *replica) busyStream() *stream {
	return oneOf(r.world, slices.DeleteFunc(slices.Clone(r.streams), func(s *stream) bool { return !s.listed || len(s.from.history) == 0 })...)
}

// crash ends the leader. What it had sent lands or is lost before the next one reads: the lease sees to that.
func (w *world) crash() {
	w.tracef("the leader crashes")
	for _, c := range w.leader.calls {
		if to := w.leader.target(c); to != nil && !c.answered {
			to.late = append(to.late, &lateWrite{c.request.Write, w.now})
		}
	}
	for _, c := range w.clusters() {
		for len(c.late) > 0 {
			c.land(oneOf(w, c.late...))
		}
	}
	if w.follower == nil {
		w.count("restarts")
		w.leader = w.newReplica()
	} else {
		w.count("failovers")
		w.leader, w.follower = w.follower, w.newReplica()
	}
	w.leader.lead()
}

func (w *world) land(late *lateWrite) {
	w.late = slices.DeleteFunc(w.late, func(other *lateWrite) bool { return other == late })
	if !w.now.After(late.until) && w.chance(0.7) {
		_, _ = w.serve(&late.Write)
	}
}

// serve has the server answer one of the manager's requests.
func (w *world) serve(write *commit.Write) (client.Object, error) {
	if marked(write.Subject(), unmanaged) {
		w.failf(harm, "the manager sends %s", described{write})
	}
	stored := w.lookup(write.Table.Resource().Kind.Kind, write.Subject().GetName())
	changes := write.Verb != commit.Get && write.Verb != commit.Create && stored != nil && stored.GetUID() == write.Subject().GetUID()
	if changes && write.Table.Resource().Cluster != "" && !isCopy(stored) {
		w.failf(harm, "the manager sends %s, which is %s's own", described{write}, w.name)
	}
	if wl, ok := write.New.(*kueue.Workload); ok && marked(wl, banned) && !w.amnesty && (holds(wl) || is(wl, claimCondition) && !marked(wl, bannedLate)) {
		return nil, apierrors.NewForbidden(schema.GroupResource{Resource: "workloads"}, wl.Name, errors.New("a policy bans it"))
	}
	reply, err := w.do(write)
	if apierrors.IsInvalid(err) {
		w.failf(harm, "%s can never succeed: %v", described{write}, err)
	}
	return reply, err
}

// pass takes so many steps, and lets time go by where nothing can happen.
func (w *world) pass(steps int) {
	for range steps {
		if !w.step() {
			w.wait(50 * time.Millisecond)
		}
	}
}

// settle ends the faults, and goes on until only routine writes have been made for the given time.
func (w *world) settle(quiet time.Duration) {
	w.tracef("faults end")
	w.active = w.now
	for _, c := range w.clusters() {
		c.weather = weather{}
		for _, r := range []*replica{c.leader, c.follower} {
			if r != nil {
				r.unstall()
			}
		}
	}
	for range patience {
		if w.step() {
			continue
		}
		alarm, end := w.nextAlarm(), w.active.Add(quiet)
		if alarm.After(end) && alarm.After(w.now.Add(time.Second)) {
			w.wait(max(0, end.Sub(w.now)))
			return
		}
		w.wait(max(0, alarm.Sub(w.now)))
	}
	w.failf(unrest, "the manager is still busy after %d steps without faults or outside events", patience)
}

// nextAlarm returns when a leader's timer rings next or a partition is noticed, or never.
func (w *world) nextAlarm() time.Time {
	alarms := []time.Time{never}
	for _, c := range w.clusters() {
		if !c.leader.alarm.IsZero() {
			alarms = append(alarms, c.leader.alarm)
		}
	}
	for _, c := range w.leader.connections {
		if c.awaitsTimeout() {
			alarms = append(alarms, c.to.noticed)
		}
	}
	return slices.MinFunc(alarms, time.Time.Compare)
}

func (w *world) count(what string) { w.counts[what]++ }

func (w *world) tracef(format string, args ...any) {
	if w.home != nil {
		w.home.tracef("["+w.name+"] "+format, args...)
	} else if w.trace != nil {
		w.trace = append(w.trace, w.now.Format("15:04:05.000 ")+fmt.Sprintf(format, args...))
	}
}
