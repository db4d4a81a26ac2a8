package audit

import "time"

// sight is how long a manager may take to see a pod, while nothing is wrong.
const sight = 3 * time.Second

// An outage is a time in which a manager may see nothing new. One that is not over has no end.
type outage struct{ from, until time.Time }

// Outage excuses a manager from seeing new pods, from the given time until the one that is given to end.
func (a *Auditor) Outage(from time.Time) (end func(until time.Time)) {
	at := len(a.outages)
	a.outages = append(a.outages, outage{from: from})
	return func(until time.Time) { a.outages[at].until = until }
}

// horizon returns the time before which a pod must have got its node, to be known to a decision.
func (a *Auditor) horizon(decided time.Time) time.Time {
	known := decided
	for _, o := range a.outages {
		if o.from.Before(known) && (o.until.IsZero() || o.until.After(decided)) {
			known = o.from
		}
	}
	return known.Add(-sight)
}

func (a *Auditor) trackPod(change Change) {
	if change.object == nil || change.object.occupies == nil {
		delete(a.bound, change.Key)
	} else if _, known := a.bound[change.Key]; !known {
		a.bound[change.Key] = change.At
	}
}

// overrun returns what the pods that were known to a new reservation take beyond their jobs' own:
// in its queue, and in all.
func (a *Auditor) overrun(reservation *object) (queue, cohort amounts) {
	horizon := a.horizon(reservation.reservedAt)
	taken, queues := map[*Job]amounts{}, map[*Job]string{}
	for key, since := range a.bound {
		if !since.Before(horizon) {
			continue
		}
		job := a.byKey[key]
		if taken[job] == nil {
			taken[job] = amounts{}
		}
		taken[job].add(job.objects[key].occupies)
		queues[job] = job.objects[key].queue
	}
	queue, cohort = amounts{}, amounts{}
	for job, pods := range taken {
		reserved := amounts{}
		for _, o := range job.objects {
			reserved.add(o.reserved)
		}
		for flavor, amount := range pods {
			more := max(0, amount-reserved[flavor])
			cohort[flavor] += more
			if queues[job] == reservation.queue {
				queue[flavor] += more
			}
		}
	}
	return queue, cohort
}
