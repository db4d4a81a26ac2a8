//go:build e2e

package chaos_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/test/chaos/audit"
)

// window is how many jobs the users have in the cluster at once: about five times what fits.
const window = 60

// users submit jobs, cancel a few, submit evicted pods again, and delete what has succeeded.
type users struct {
	*cluster
	random *rand.Rand
	// nthJob makes up the jobs.
	nthJob func(*rand.Rand, int) *job
	// They have submitted so many jobs, and go on until they have submitted the allowed number.
	submitted, allowed int
	open               []*errand
	cancelled          map[string]bool
	progressed         time.Time
	// mischievous is set if a neighbour is there to play tricks on some jobs.
	mischievous bool
}

// An errand is a job that its user is not done with.
type errand struct {
	*job
	created, done bool
	// The job is deleted at deleteAt, if that is set: to cancel it, or linger after it succeeded.
	deleteAt time.Time
	linger   time.Duration
	// err is why the last request failed.
	err error
}

func newUsers(c *cluster, seed uint64) *users {
	return &users{cluster: c, random: rand.New(rand.NewPCG(seed, 0)), nthJob: randomJob, cancelled: map[string]bool{}}
}

// workUntil has the users work until done. They fail the test if no job ends for a long time.
func (u *users) workUntil(done func() bool) {
	for u.progressed = time.Now(); !done(); time.Sleep(tick) {
		u.catchUp()
		for len(u.open) < window && u.submitted < u.allowed {
			e := &errand{job: u.nthJob(u.random, u.submitted), linger: time.Duration(u.random.IntN(2000)) * time.Millisecond}
			if u.mischievous {
				e.attractTrick(u.submitted)
			}
			if u.random.IntN(25) == 0 {
				e.deleteAt = time.Now().Add(3 * e.linger)
			}
			u.open = append(u.open, e)
			u.submitted++
		}
		// All at once, or on a busy machine the cluster would never fill.
		var requests sync.WaitGroup
		for _, e := range u.open {
			requests.Go(func() { u.advance(e) })
		}
		requests.Wait()
		u.open = slices.DeleteFunc(u.open, func(e *errand) bool {
			if e.done {
				u.cancelled[e.name()], u.progressed = !u.auditor.Job(e.name()).Succeeded(), time.Now()
			}
			return e.done
		})
		if len(u.open) > 0 && time.Since(u.progressed) > patience {
			e := u.open[0]
			u.t.Fatalf("%d jobs are stuck, such as %s (%v):\n%s\n%s", len(u.open), e.name(), e.err, u.story(e.name()), u.describe(e.job))
		}
	}
}

func (u *users) workFor(d time.Duration) {
	end := time.Now().Add(d)
	u.workUntil(func() bool { return time.Now().After(end) })
}

// advance takes the errand's next step.
func (u *users) advance(e *errand) {
	ctx, cancel := context.WithTimeout(u.t.Context(), time.Minute)
	defer cancel()
	known := u.auditor.Job(e.name())
	switch {
	case !e.created:
		e.err = e.submit(ctx, u.Client)
		e.created = e.err == nil
		if e.trick == lateLabel && (apierrors.IsForbidden(e.err) || apierrors.IsInvalid(e.err)) {
			e.trick = "" // Its user labels it, as the refusal asks.
		}
	case !e.deleteAt.IsZero() && time.Now().After(e.deleteAt):
		e.err = e.withdraw(ctx, u.Client)
		e.done = e.err == nil
	case known.Succeeded():
		// Deleting the job sooner would hide a release that never comes.
		if e.deleteAt.IsZero() && !known.HoldsQuota() {
			e.deleteAt = time.Now().Add(e.linger)
		}
	case known.Interrupted:
		if e.err = e.withdraw(ctx, u.Client); e.err == nil {
			e.attempt, e.created = e.attempt+1, false
		}
	}
}

func (u *users) idle() bool { return u.submitted == u.allowed && len(u.open) == 0 }

// drain returns once the users are done, and nothing is left of their jobs.
func (u *users) drain() {
	u.workUntil(u.idle)
	u.await(func() error {
		if left := u.auditor.Remains(); len(left) > 0 {
			return fmt.Errorf("left behind: %s", left)
		}
		return nil
	})
}

// hold submits jobs that run until release deletes them.
func (u *users) hold(jobs []*job) {
	for _, j := range jobs {
		u.await(func() error { return j.submit(u.t.Context(), u.Client) })
	}
}

func (u *users) release(jobs []*job) {
	for _, j := range jobs {
		u.cancelled[j.name()] = true
		u.await(func() error { return j.withdraw(u.t.Context(), u.Client) })
	}
	u.drain()
}

// fill takes all quota, which shows that the manager keeps none for jobs that are gone.
func (u *users) fill(id string) (jobs []*job) {
	for _, team := range teams {
		for _, flavor := range flavors {
			jobs = append(jobs, steady(id+"-"+team+"-"+flavor, team, flavor, nominal))
		}
	}
	u.hold(jobs)
	u.awaitJobs(jobs, "running", (*audit.Job).Runs)
	return jobs
}

// describe returns what the Workloads of a job's team say.
func (u *users) describe(j *job) (text string) {
	var list kueue.WorkloadList
	u.must(u.Client.List(u.t.Context(), &list, client.InNamespace(j.team)))
	for _, wl := range list.Items {
		text += wl.Name + "\n"
		for _, c := range wl.Status.Conditions {
			text += fmt.Sprintf("  %s=%s %s: %s\n", c.Type, c.Status, c.Reason, c.Message)
		}
	}
	return text
}
