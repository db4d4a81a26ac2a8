package commit

import (
	"errors"
	"net/http"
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
)

// Request is a Write that has been sent.
type Request struct {
	Write
	author  *Author
	waiters []*Author
	// unanswered counts the attempts that may or may not have landed.
	unanswered int
	// repeat is true if the request is to be sent again when due. Otherwise it ends then.
	repeat bool
	due    time.Time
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
	p.inFlight--
	if r.Lane >= Statuses {
		p.lowInFlight--
	}
	if r.author == nil {
		return
	}
	r.repeat, r.due = false, now.Add(watchPatience)
	switch {
	case err == nil:
		p.landed(now, r, reply)
	case r.Verb == Get && apierrors.IsNotFound(err):
		p.landed(now, r, nil)
	case apierrors.IsConflict(err), apierrors.IsAlreadyExists(err), apierrors.IsNotFound(err) && r.Verb != Create:
		// An unanswered attempt may be what we conflict with, which only the watch can tell. But the
		// answer may be about another object, such as a ResourceQuota, and then the watch never will.
		r.repeat = r.unanswered > 0 && r.Verb != Create
	case refused(err) && (r.unanswered == 0 || r.Verb == Create || r.Verb.reads()):
		r.author.refuse(now, &r.Write, err)
		r.due = now
	case refused(err):
		// The attempt before may have landed: give the watch time to show it.
		r.author.refuse(now, &r.Write, err)
		r.due = now.Add(maxRefusalWait)
	default:
		asked, _ := apierrors.SuggestsClientDelay(err)
		r.repeat, r.due = true, now.Add(max(backoff(r.unanswered, maxRepeatWait), min(time.Duration(asked)*time.Second, maxRefusalWait)))
		r.unanswered++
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

// refused reports whether the server said for certain that it did not, and would not, do as asked.
func refused(err error) bool {
	var status apierrors.APIStatus
	if !errors.As(err, &status) {
		return false
	}
	code := status.Status().Code
	return code >= 400 && code < 500 && code != http.StatusRequestTimeout && code != http.StatusTooManyRequests
}

func backoff(failures int, limit time.Duration) time.Duration {
	return min(firstRetry<<min(failures, 16), limit)
}
