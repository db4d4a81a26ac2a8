package commit

import (
	"strings"
	"time"
)

// Refusal is the server's "no" to a write. It stands until a write to the same object in the same lane succeeds.
type Refusal struct {
	Err error
	// Until is when to try again.
	Until time.Time
	// repeats counts the refusals in a row before this one.
	repeats int
}

// Lasting reports whether the write has been refused five times in a row, which takes 12 s. To go by the time alone
// would take one refusal after an outage, or after a step of the clock, for a lasting one.
func (r *Refusal) Lasting() bool { return r != nil && r.repeats >= 4 }

// String returns the server's words, without the middle if they are so long that they must quote a whole object.
func (r *Refusal) String() string {
	const kept = 160
	text := r.Err.Error()
	if len(text) <= 4*kept {
		return text
	}
	return strings.ToValidUTF8(text[:kept]+" ... "+text[len(text)-kept:], "")
}

// refusalKey says which writes a refusal stands for. It has the lane, so that a refused reason holds up no eviction.
type refusalKey struct {
	target target
	lane   Lane
}

func (w *Write) refusalKey() refusalKey { return refusalKey{w.target(), w.Lane} }

// Refusal returns the standing refusal of writes like w, or nil.
func (a *Author) Refusal(w *Write) *Refusal { return a.refusals[w.refusalKey()] }

// noteRefusal records a refusal. The wait after it starts at 0.8 s, and doubles with each one in a row.
func (a *Author) noteRefusal(now time.Time, w *Write, err error) {
	repeats := 0
	if earlier := a.Refusal(w); earlier != nil {
		repeats = earlier.repeats + 1
	}
	wait := backoff(repeats+3, maxRefusalWait)

	if a.refusals == nil {
		a.refusals = map[refusalKey]*Refusal{}
	}
	a.refusals[w.refusalKey()] = &Refusal{Err: err, Until: now.Add(wait), repeats: repeats}
}
