package commit

import (
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	firstRetry = 100 * time.Millisecond
	// The longest waits before repeating a write that got no answer, and one that was refused.
	maxRepeatWait  = 5 * time.Second
	maxRefusalWait = time.Minute
	// watchTimeout is how long to wait for the watch to show an outcome, before the author tries anew.
	watchTimeout = 2 * time.Second
	// failureGrace is how long a write may fail on the server before its author hears of it.
	// A webhook that is only being restarted is back by then.
	failureGrace = 2 * time.Second
)

// Request is a Write that has been sent, in one attempt or in several.
type Request struct {
	Write
	author *Author
	// waiters are woken when the request ends. Its author is among them.
	waiters []*Author
	// failures counts the attempts that failed and were to be repeated.
	failures int
	// unanswered counts those of them that may have landed all the same.
	unanswered int
	// repeat is true if the request is to be sent again when due. Otherwise it ends then.
	repeat bool
	// due is zero if only the store can end the request.
	due time.Time
	// began is when it was first sent.
	began time.Time
	// revoked is when the edit from Write.Revoke took its place, or zero.
	revoked time.Time
	// nameTaken is the answer to a Create that has become a Get, to see whose the name is.
	nameTaken error
	// abandoned is true if its answer no longer matters.
	abandoned bool

	// These are about the attempt that is in flight.
	sent    time.Time
	sentIn  flow
	stalled bool
}

func (r *Request) wakeAtEnd(author *Author) {
	if !slices.Contains(r.waiters, author) {
		r.waiters = append(r.waiters, author)
	}
}

// Complete records the answer to a request, and decides when it ends or is repeated.
func (p *Pipeline) Complete(now time.Time, r *Request, reply client.Object, err error) {
	p.inFlight = slices.DeleteFunc(p.inFlight, func(other *Request) bool { return other == r })
	if r.author == nil || r.abandoned { // an Event is sent at most once
		return
	}
	p.answered = append(p.answered, r)

	// Unless a case says otherwise, the request ends when the store shows a change, or else after a while.
	r.repeat = false
	r.due = now.Add(watchTimeout)

	outOfDate := apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) ||
		apierrors.IsNotFound(err) && r.Verb != Create
	switch {
	case err == nil && r.foundForeign(reply) && r.nameTaken != nil:
		r.author.noteRefusal(now, &r.Write, r.nameTaken)
		r.due = now
	case err == nil && r.foundForeign(reply):
		p.landed(now, r, nil)
	case err == nil:
		p.landed(now, r, reply)
	case r.Verb == Get && apierrors.IsNotFound(err):
		p.landed(now, r, nil)
	case p.home != nil && r.Verb == Create && apierrors.IsAlreadyExists(err):
		r.askWhoHasName(now, err)
	case outOfDate:
		// An unanswered attempt may be what this one conflicts with, and only the watch can tell. But the conflict may
		// be about another object, such as a ResourceQuota, and then the watch never will. So it is repeated.
		r.repeat = r.unanswered > 0 && r.Verb != Create
	case refused(err) || r.pastGrace(now) && webhookFailed(err):
		r.author.noteRefusal(now, &r.Write, err)
		r.due = now
		if r.unanswered > 0 && r.Verb != Create && !r.Verb.reads() {
			// An earlier attempt may have landed, so the watch gets time to show it.
			r.due = now.Add(maxRefusalWait)
		}
	default:
		r.repeatLater(now, err)
	}
}

func (r *Request) pastGrace(now time.Time) bool { return now.Sub(r.began) >= failureGrace }

// repeatLater is for an attempt that got no definite answer. Giving up would not do, because the write may have
// landed, and its author must not act as if it had not.
func (r *Request) repeatLater(now time.Time, err error) {
	seconds, _ := apierrors.SuggestsClientDelay(err)
	retryAfter := min(time.Duration(seconds)*time.Second, maxRefusalWait)
	r.repeat = true
	r.due = now.Add(max(backoff(r.failures, maxRepeatWait), retryAfter))

	r.failures++
	if !webhookFailed(err) {
		r.unanswered++
	}

	// An author that can take its write back need not wait for the outcome.
	if r.Revoke != nil && r.pastGrace(now) && serverFailed(err) {
		r.author.noteRefusal(now, &r.Write, err)
		r.author.Wake()
	}
}

// reconsider changes a request that is about to be repeated, if it is no longer wanted.
func (r *Request) reconsider(now time.Time) {
	switch {
	case r.Revoke != nil:
		if instead := r.Revoke(); instead != nil {
			r.Write = Write{Lane: r.Lane, Verb: Patch, Table: r.Table, Old: r.Old, New: instead}
			r.revoked = now
		}
	case !r.revoked.IsZero() && now.Sub(r.revoked) >= maxRefusalWait:
		// Neither edit gets through. The server has long given up on the first, so what it has now is the outcome.
		r.Verb = Get
	}
}

// landed handles a success. The reply, which may be nil, enters the store at once, ahead of the watch.
func (p *Pipeline) landed(now time.Time, r *Request, reply client.Object) {
	delete(r.author.refusals, r.refusalKey())

	if found, listed := reply.(*Found); listed {
		for _, obj := range found.Items {
			r.Table.Learn(obj)
		}
	} else if reply != nil {
		r.Table.Learn(reply)
	}

	switch {
	case r.Verb.reads():
		r.due = now
	case r.madeNewVersion(reply):
		r.due = time.Time{}
	}

	if r.Then != nil {
		r.Then(reply)
	}
	for _, note := range r.Notes {
		if note.Object == nil {
			note.Table = r.Table
			note.Object = r.Subject()
			if reply != nil {
				note.Object = reply
			}
		}
		p.Publish(now, note)
	}
}

// madeNewVersion reports whether a reply proves that the store will move on from Old, so that no time-out is needed.
// It does not for a write that changed nothing, nor for one that may have let the object's deletion finish.
func (r *Request) madeNewVersion(reply client.Object) bool {
	return r.Verb != Create && reply != nil && r.Old.GetDeletionTimestamp() == nil &&
		reply.GetResourceVersion() != r.Old.GetResourceVersion()
}

// Settle ends the requests whose outcome the store now shows, or whose time is up. It wakes those who waited for them,
// or for room. It returns when a request is next due, or the zero time.
func (p *Pipeline) Settle(now time.Time) (next time.Time) {
	p.wakeDeferred()

	p.answered = slices.DeleteFunc(p.answered, func(r *Request) bool {
		shown := !r.Verb.reads() && r.overtaken()
		expired := !r.repeat && !r.due.IsZero() && !r.due.After(now)
		if !shown && !expired {
			return false
		}

		delete(p.open, r.target())
		for _, author := range r.waiters {
			author.Wake()
		}
		return true
	})

	// A repeat that is overdue needs no timer. It waits for room, which comes with an answer.
	for _, r := range p.answered {
		if r.due.After(now) && (next.IsZero() || r.due.Before(next)) {
			next = r.due
		}
	}
	return next
}

func backoff(failures int, limit time.Duration) time.Duration {
	return min(firstRetry<<min(failures, 16), limit)
}
