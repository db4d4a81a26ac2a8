package faults

import (
	"errors"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/rest"

	"allot.dev/allot/pkg/internal/runtime/loop"
)

// probeDelay is the longest that the manager takes to notice that a worker is silent.
const probeDelay = 20 * time.Second

var errPartition = errors.New("the API server did not answer in time")

// link names the worker that a kubeconfig leads to. Only the real driver would call its methods.
type link struct {
	loop.Link
	to *worker
}

func (w *world) dial(settings *rest.Config) (loop.Link, error) {
	return link{to: w.worker(strings.TrimPrefix(settings.Host, "https://"))}, nil
}

// connection does what loop.Driver does for one session with a worker, one event at a time.
type connection struct {
	remote  *loop.Remote
	to      *worker
	session int
	// answering is the outcome of the last probe. There are streams only while it is true.
	probed, answering bool
	streams           []*stream
}

// keepConnections has a connection for each link that the loop has, and a stream for each of its tables.
func (r *replica) keepConnections() {
	r.connections = slices.DeleteFunc(r.connections, func(c *connection) bool {
		_, session := c.remote.Link()
		return session != c.session
	})
	for _, remote := range r.Loop.Remotes() {
		if to, session := remote.Link(); to != nil && r.connection(remote) == nil {
			r.connections = append(r.connections, &connection{remote: remote, to: to.(link).to, session: session})
		}
	}
	for _, c := range r.connections {
		if c.answering {
			c.streams = streamsFor(c.remote.Tables(), c.streams)
		}
	}
}

// connection returns the one to that cluster, or nil.
func (r *replica) connection(remote *loop.Remote) *connection {
	if at := slices.IndexFunc(r.connections, func(c *connection) bool { return c.remote == remote }); at >= 0 {
		return r.connections[at]
	}
	return nil
}

// moves adds what could happen next on the connection. Nothing gets through a partition.
func (c *connection) moves(r *replica, moves []func()) []func() {
	if c.to.cut() {
		if c.awaitsTimeout() && !r.world.now.Before(c.to.noticed) {
			moves = append(moves, func() { c.probe(r) })
		}
		return moves
	}
	if !c.answering {
		return append(moves, func() { c.probe(r) })
	}
	for _, s := range c.streams {
		if s.stalled < r.world.steps && s.pending() {
			moves = append(moves, func() { c.flow(r, s) })
		}
	}
	return moves
}

// awaitsTimeout reports whether the manager has yet to notice a partition.
func (c *connection) awaitsTimeout() bool { return c.to.cut() && (c.answering || !c.probed) }

func (c *connection) probe(r *replica) {
	c.probed, c.answering, c.streams = true, !c.to.cut(), nil
	r.world.tracef("%s probes %s, which answers: %t", r, c.to.name, c.answering)
	r.news = true
	if c.answering {
		c.remote.Probed(r.now(), true)
		r.keepConnections()
		return
	}
	for _, table := range c.remote.Tables() {
		c.remote.Failed(table, errPartition)
	}
}

// flow takes a stream one step on, as replica.flow does for the manager's own cluster.
func (c *connection) flow(r *replica, s *stream) {
	switch {
	case s.watch == nil:
		s.watch = c.to.watch(s.table.Resource())
	case !s.listed:
		r.world.tracef("%s lists %s of %s at %s", r, s.resource.Plural, c.to.name, s.version)
		c.remote.Listed(s.table, s.list, s.version)
		s.listed, r.news = true, true
	default:
		if obj, gone := s.receive(); obj != nil {
			r.world.tracef("%s sees %s %s of %s at %s, gone: %t", r, s.resource.Kind.Kind, obj.GetName(), c.to.name, obj.GetResourceVersion(), gone)
			s.table.Observe(obj, gone)
			r.news = true
		}
	}
}

// disturb delays or breaks one of the connection's watches.
func (c *connection) disturb(r *replica) {
	w := r.world
	s := oneOf(w, c.streams...)
	switch {
	case s == nil || !s.listed:
	case w.chance(0.8):
		w.count("delayed watches of workers")
		s.stalled = w.steps + w.IntN(200)
	default:
		w.count("broken watches of workers")
		s.watch, s.listed = nil, false
		c.remote.Failed(s.table, errors.New("connection reset"))
		r.news = true
	}
}

// hangs reports whether a request or its answer is caught in a partition that the manager has yet to notice.
func (c *call) hangs() bool { return c.via != nil && c.via.awaitsTimeout() }

// failRemote ends a call to a worker that does not answer, and reports whether it did.
// A request that was on its way when the link was cut may have got through, and be served late.
func (r *replica) failRemote(c *call) bool {
	if c.request.Table.Resource().Cluster == "" || c.via != nil && c.via.answering && !c.via.to.cut() {
		return false
	}
	c.err = errPartition
	if c.via != nil {
		c.via.to.late = append(c.via.to.late, &lateWrite{c.request.Write, c.via.to.cutAt.Add(lateLife)})
	}
	return true
}
