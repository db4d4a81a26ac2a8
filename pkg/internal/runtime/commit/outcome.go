package commit

import (
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	firstRetry = 100 * time.Millisecond
	// The longest waits before repeating a write that got no answer, and one that was refused.
	maxRepeatWait  = 5 * time.Second
	maxRefusalWait = time.Minute
	// watchPatience is how long to wait for the watch to explain a conflict, before trying anew.
	watchPatience = 2 * time.Second
	// failurePatience is how long a write may fail on the server before its author hears of it.
	// A webhook that is only being restarted is back by then.
	failurePatience = 2 * time.Second
)

// Request is a Write that has been sent.
type Request struct {
	Write
	author  *Author
	waiters []*Author
	// failures counts the attempts that were to be repeated, and unanswered those of them that may have landed.
	failures, unanswered int
	// repeat is true if the request is to be sent again when due. Otherwise it ends then.
	repeat bool
	due    time.Time
	// began is when it was first sent, and revoked when another edit took its place, or zero.
	began, revoked time.Time

	// These are about the attempt that is on the wire.
	sent    time.Time
	sentIn  flow
	stalled bool
}

// reconsider changes a request that is about to be repeated, if it is no longer wanted.
func (r *Request) reconsider(now time.Time) {
	if r.Revoke != nil {
		if instead := r.Revoke(); instead != nil {
			r.Write = Write{Lane: r.Lane, Verb: Patch, Table: r.Table, Old: r.Old, New: instead}
			r.revoked = now
		}
	} else if !r.revoked.IsZero() && now.Sub(r.revoked) >= maxRefusalWait {
		// No edit gets through. The server has long given up on the first, so what it has now is the outcome.
		r.Verb = Get
	}
}

// Refusal is the server's "no" to a write, which stands until a like write succeeds.
type Refusal struct {
	Err error
	// Until is when to try again.
	Until time.Time
	count int
}

// String returns the server's words, without the middle if they quote a whole object.
func (r *Refusal) String() string {
	const end = 160
	text := r.Err.Error()
	if len(text) <= 4*end {
		return text
	}
	return strings.ToValidUTF8(text[:end]+" ... "+text[len(text)-end:], "")
}

// attempt is what makes two writes alike.
type attempt struct {
	target target
	lane   Lane
}

// Refusal returns the standing refusal of writes like w, or nil.
func (a *Author) Refusal(w *Write) *Refusal { return a.refusals[attempt{w.target(), w.Lane}] }

// Complete records the answer to a request.
func (p *Pipeline) Complete(now time.Time, r *Request, reply client.Object, err error) {
	p.wire = slices.DeleteFunc(p.wire, func(other *Request) bool { return other == r })
	if r.author == nil {
		return
	}
	r.repeat, r.due = false, now.Add(watchPatience)
	lasting := now.Sub(r.began) >= failurePatience
	rejected := refused(err) || lasting && webhookFailed(err)
	switch {
	case err == nil:
		p.landed(now, r, reply)
	case r.Verb == Get && apierrors.IsNotFound(err):
		p.landed(now, r, nil)
	case apierrors.IsConflict(err), apierrors.IsAlreadyExists(err), apierrors.IsNotFound(err) && r.Verb != Create:
		// An unanswered attempt may be what we conflict with, which only the watch can tell. But the
		// answer may be about another object, such as a ResourceQuota, and then the watch never will.
		r.repeat = r.unanswered > 0 && r.Verb != Create
	case rejected && (r.unanswered == 0 || r.Verb == Create || r.Verb.reads()):
		r.author.refuse(now, &r.Write, err)
		r.due = now
	case rejected:
		// The attempt before may have landed: give the watch time to show it.
		r.author.refuse(now, &r.Write, err)
		r.due = now.Add(maxRefusalWait)
	default:
		asked, _ := apierrors.SuggestsClientDelay(err)
		r.repeat, r.due = true, now.Add(max(backoff(r.failures, maxRepeatWait), min(time.Duration(asked)*time.Second, maxRefusalWait)))
		r.failures++
		if !webhookFailed(err) {
			r.unanswered++
		}
		// An author that can take its write back need not wait for the outcome.
		if r.Revoke != nil && lasting && serverFailed(err) {
			r.author.refuse(now, &r.Write, err)
			r.author.Wake()
		}
	}
	p.answered = append(p.answered, r)
}

func (p *Pipeline) landed(now time.Time, r *Request, reply client.Object) {
	delete(r.author.refusals, attempt{r.target(), r.Lane})
	if found, listed := reply.(*Found); listed {
		for _, obj := range found.Items {
			r.Table.Learn(obj)
		}
	} else if reply != nil {
		r.Table.Learn(reply)
	}
	if r.Verb.reads() {
		r.due = now
	} else if r.Verb != Create && r.Old.GetDeletionTimestamp() == nil && reply != nil &&
		reply.GetResourceVersion() != r.Old.GetResourceVersion() {
		r.due = time.Time{}
	}
	if r.Then != nil {
		r.Then(reply)
	}
	for _, note := range r.Notes {
		if note.Object == nil {
			note.Table, note.Object = r.Table, r.Subject()
			if reply != nil {
				note.Object = reply
			}
		}
		p.Publish(now, note)
	}
}

// Settle ends the requests whose outcome the store now shows, and wakes those who waited for them or for room.
// It returns when one next needs attention, or the zero time.
func (p *Pipeline) Settle(now time.Time) (next time.Time) {
	p.invite()
	p.answered = slices.DeleteFunc(p.answered, func(r *Request) bool {
		timed := !r.due.IsZero()
		if !r.Verb.reads() && r.overtaken() || timed && !r.repeat && !r.due.After(now) {
			delete(p.open, r.target())
			for _, author := range r.waiters {
				author.Wake()
			}
			return true
		}
		// A repeat that is overdue waits for room, which comes with an answer.
		if timed && r.due.After(now) && (next.IsZero() || r.due.Before(next)) {
			next = r.due
		}
		return false
	})
	return next
}

func (a *Author) refuse(now time.Time, w *Write, err error) {
	count := 0
	if earlier := a.Refusal(w); earlier != nil {
		count = earlier.count + 1
	}
	if a.refusals == nil {
		a.refusals = map[attempt]*Refusal{}
	}
	a.refusals[attempt{w.target(), w.Lane}] = &Refusal{Err: err, Until: now.Add(backoff(count+3, maxRefusalWait)), count: count}
}

func backoff(failures int, limit time.Duration) time.Duration {
	return min(firstRetry<<min(failures, 16), limit)
}
