package faults

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/go-logr/logr/funcr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/pkg/internal/controller"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/controller/workloads"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/store"
)

const (
	// lateLife is how long the server may work on a request after its sender has given up.
	lateLife = 25 * time.Second
	maxSkew  = 40 * time.Second
)

// replica is one manager process. It does what loop.Driver does, one event at a time.
type replica struct {
	*controller.Controllers
	world   *world
	streams []*stream
	calls   []*call
	// connections are those to workers.
	connections []*connection
	// skew is how far its clock is ahead of the server's.
	skew time.Duration
	// news is true if something has arrived since its last turn. Its timer rings at alarm, by the server's clock.
	news  bool
	alarm time.Time
}

// stream is a watch on its way to a table.
type stream struct {
	*watch
	table  store.Objects
	listed bool
	// stalled is the step until which nothing gets through.
	stalled int
}

// call is a request on its way there, or its answer on the way back.
type call struct {
	request *commit.Request
	// via is the connection over which it was sent to a worker. It is nil if there was none that answered.
	via      *connection
	answered bool
	reply    client.Object
	err      error
	stalled  int
}

// lateWrite is a request that has timed out, and may yet land.
type lateWrite struct {
	commit.Write
	until time.Time
}

func (w *world) newReplica() *replica {
	log := funcr.New(func(_, line string) { w.failf(harm, "the manager logs: %s", line) }, funcr.Options{})
	r := &replica{Controllers: controller.New(log, w.options, &jobs.Directory{}), world: w}
	if cmp.Or(w.home, w).packs {
		r.Loop.Tracker.Decoded = 4
	}
	r.Recount.OnRepair = func(kind workloads.Drift) { w.failf(drift, "the manager's own recount repairs a %s", kind) }
	r.Recount.Start()
	if len(w.workers) > 0 {
		r.AddWorkers(w.options, w.dial)
	}
	w.records.setUp(r.Controllers, log)
	if cmp.Or(w.home, w).trace != nil {
		r.Loop.OnStep(func(_ time.Time, output *model.Output) {
			for _, d := range output.Decisions {
				w.tracef("the engine decides %s", must(json.Marshal(d)))
			}
		})
	}
	r.keepStreams()
	return r
}

func (r *replica) now() time.Time { return r.world.now.Add(r.skew) }

func (r *replica) lead() {
	r.Loop.Lead()
	r.streams = nil
	r.keepStreams()
}

func (r *replica) keepStreams() {
	r.streams = streamsFor(r.Loop.Tables(), r.streams)
	r.keepConnections()
}

// streamsFor returns a stream for each table, which is a new one unless it is among those that there are.
func streamsFor(tables []store.Objects, streams []*stream) []*stream {
	streams = slices.DeleteFunc(streams, func(s *stream) bool { return !slices.Contains(tables, s.table) })
	if len(tables) == len(streams) {
		return streams
	}
	for _, table := range tables {
		if !slices.ContainsFunc(streams, func(s *stream) bool { return s.table == table }) {
			streams = append(streams, &stream{table: table})
		}
	}
	return streams
}

func (s *stream) pending() bool { return !s.listed || s.behind() }

// flow takes a stream one step on: a list is read, or arrives, or an event does.
func (r *replica) flow(s *stream) {
	switch {
	case s.watch == nil:
		s.watch = r.world.watch(s.table.Resource())
		// Most kinds have no objects, and when their lists arrive makes no difference.
		if len(s.from.history) == 0 {
			r.flow(s)
		}
	case !s.listed:
		if len(s.from.history) > 0 {
			r.world.tracef("%s lists %s %s at %s", r, s.resource.Plural, s.resource.Labels, s.version)
		}
		r.Loop.Listed(s.table, s.list, s.version)
		s.listed, r.news = true, true
	default:
		if obj, gone := s.receive(); obj != nil {
			r.world.tracef("%s sees %s %s at %s, gone: %t", r, s.resource.Kind.Kind, obj.GetName(), obj.GetResourceVersion(), gone)
			s.table.Observe(obj, gone)
			r.news = true
		}
	}
}

func (r *replica) due() bool { return r.news || !r.alarm.IsZero() && !r.alarm.After(r.world.now) }

func (r *replica) turn() {
	if r.Loop.Leading() && r.now().After(r.world.latest) {
		r.world.latest = r.now()
	}
	send, next := r.Loop.Advance(r.now())
	for _, request := range send {
		if request.Lane != commit.Events {
			r.world.tracef("%s sends %s", r, described{&request.Write})
		}
		c := &call{request: request}
		if via := r.connection(r.Loop.RemoteOf(request.Table)); via != nil && via.answering {
			c.via = via
		}
		r.calls = append(r.calls, c)
	}
	if r.news, r.alarm = false, next; !next.IsZero() {
		r.alarm = next.Add(-r.skew)
	}
	r.keepStreams()
}

// carry takes a call one step on: it is served, or its answer arrives.
func (r *replica) carry(c *call) {
	w, write := r.world, &c.request.Write
	if c.answered {
		if write.Lane != commit.Events {
			w.tracef("%s hears of %s: %v", r, described{write}, c.err)
		}
		r.calls = slices.DeleteFunc(r.calls, func(other *call) bool { return other == c })
		r.Loop.Answered(r.now(), c.request, c.reply, c.err)
		r.news = true
		return
	}
	c.answered = true
	if r.failRemote(c) {
		return
	}
	to := r.target(c)
	if !w.chance(w.weather.failure) {
		c.reply, c.err = to.serve(write)
		return
	}
	resource, name := schema.GroupResource{Resource: write.Table.Resource().Plural}, write.Subject().GetName()
	switch w.IntN(7) {
	case 0, 1:
		w.count("lost replies")
		_, _ = to.serve(write)
		c.err = errors.New("connection reset")
	case 2:
		w.count("late writes")
		to.late = append(to.late, &lateWrite{*write, w.now.Add(lateLife)})
		c.err = apierrors.NewTimeoutError("no answer in time", 0)
	case 3:
		w.count("429s")
		c.err = apierrors.NewTooManyRequests("try again later", 1)
	case 4:
		w.count("conflicts")
		to.touch(write.Table.Resource().Kind.Kind, name)
		c.reply, c.err = to.serve(write)
	case 5:
		w.count("conflicts over another object")
		c.err = apierrors.NewConflict(schema.GroupResource{Resource: "resourcequotas"}, "limits", errors.New("the object has been modified"))
	case 6:
		w.count("refusals")
		c.err = apierrors.NewForbidden(resource, name, errors.New("not just now"))
	}
}

// target returns the cluster that a call is on its way to, or nil if it never left.
func (r *replica) target(c *call) *world {
	switch {
	case c.request.Table.Resource().Cluster == "":
		return r.world
	case c.via != nil:
		return c.via.to.world
	}
	return nil
}

// unstall ends the delays of its watches and calls.
func (r *replica) unstall() {
	streams := slices.Clone(r.streams)
	for _, c := range r.connections {
		streams = append(streams, c.streams...)
	}
	for _, s := range streams {
		s.stalled = 0
	}
	for _, c := range r.calls {
		c.stalled = 0
	}
}

func (r *replica) String() string {
	if r == r.world.leader {
		return "leader"
	}
	return "follower"
}
