package commit

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/pkg/internal/runtime/store"
)

// NewRemotePipeline returns an empty pipeline for the writes to another cluster. Their Events go to home, so each
// Note must name the object there that it is about.
func NewRemotePipeline(home *Pipeline) *Pipeline {
	p := NewPipeline()
	p.home = home
	return p
}

// Idle reports whether nothing waits and nothing is open.
func (p *Pipeline) Idle() bool {
	if len(p.open) > 0 || p.deferred.Len() > 0 {
		return false
	}
	for i := range p.lanes {
		if p.lanes[i].depth(nil) > 0 {
			return false
		}
	}
	return true
}

// Abandon ends the open requests to a table, whatever their outcome, and ignores the answers that are still to come.
// It is for a table that must be listed anew before anything more is decided by it.
func (p *Pipeline) Abandon(table store.Objects) {
	abandon := func(r *Request) bool {
		if r.Table != table {
			return false
		}
		r.abandoned = true
		delete(p.open, r.target())
		for _, author := range r.waiters {
			author.Wake()
		}
		return true
	}
	p.answered = slices.DeleteFunc(p.answered, abandon)
	p.inFlight = slices.DeleteFunc(p.inFlight, abandon)
}

// askWhoHasName turns a Create that found its name taken into a Get. Another cluster's table has only the objects
// with our label, so its watch would never show an object of somebody else's.
func (r *Request) askWhoHasName(now time.Time, taken error) {
	r.nameTaken = taken
	r.Write = Write{Lane: r.Lane, Verb: Get, Table: r.Table, Old: r.New}
	r.repeat = true
	r.due = now
}

// foundForeign reports whether a Get has found an object that the table does not select.
func (r *Request) foundForeign(reply client.Object) bool {
	if r.Verb != Get || reply == nil || r.Table.Resource().Cluster == "" {
		return false
	}
	selector, err := labels.Parse(r.Table.Resource().Labels)
	return err != nil || !selector.Matches(labels.Set(reply.GetLabels()))
}
