package engine_test

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"pgregory.net/rapid"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/test/property"
)

// Each decision is compared with the reference's, in queues that stand alone.
func TestHistoriesWithUsers(t *testing.T) {
	property.Fewer(t, 5)
	rapid.Check(t, func(t *rapid.T) { newHistoryOf(t, features{users: true, alone: true}).unfold() })
}

// The invariants hold beside cohorts, flavors, backfill and minimum runtime too.
func TestHistoriesWithUsersAndPolicies(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) { newHistoryOf(t, features{users: true, timed: true}).unfold() })
}

// checkUserLimit is part of invariant 1: no admission takes a user past a limit.
func (h *history) checkUserLimit(w *model.Workload, a *model.Admission) {
	policy := h.policies[a.ClusterQueue]
	if policy == nil {
		return
	}
	for resource := range resourceNames {
		sum := func(a *model.Admission) (sum int64) {
			for flavor := range flavorNames {
				sum += totalOf(a.PodSets)[flavor*len(resourceNames)+resource]
			}
			return sum
		}
		total := sum(a)
		for _, other := range h.workloads {
			if other.User == w.User && other.Admission != nil && other.Admission.ClusterQueue == a.ClusterQueue {
				total += sum(other.Admission)
			}
		}
		if limit := limitOf(policy, w.User, resource); limit != unset && sum(a) > 0 && total > limit {
			h.t.Fatalf("%s takes its user to %d of %s, past the limit of %d", w.ID, total, resourceNames[resource], limit)
		}
	}
}

// checkTurn holds an eviction for a turn to the rule, and any other in a queue to the priorities that were asked for.
func (h *history) checkTurn(victim *model.Workload, eviction *model.Eviction) {
	preemptor, a := h.workloads[eviction.Preemptor], victim.Admission
	switch eviction.Reason {
	case model.TimeSlice:
		if a.ClusterQueue != eviction.ClusterQueue || victim.Priority != preemptor.Priority || victim.Serving ||
			h.policies[a.ClusterQueue].TimeSlice == 0 || h.now < a.At.Add(h.policies[a.ClusterQueue].TimeSlice) {
			h.t.Fatalf("%s has lost its turn to %s", victim.ID, preemptor.ID)
		}
	case model.InClusterQueue:
		if victim.Priority > preemptor.Priority {
			h.t.Fatalf("%s is evicted for %s, of a lower priority", victim.ID, preemptor.ID)
		}
	default:
	}
}

const slice = model.Hour

// rota is a queue with time slices, whose jobs keep their work when they are evicted.
type rota struct {
	*cluster
	t *rapid.T
	// left is the work of the jobs that will end, and lastRan when each job last held quota or was submitted.
	left    map[model.WorkloadID]model.Duration
	lastRan map[model.WorkloadID]model.Time
	// evictedAt is when each job was last evicted.
	evictedAt map[model.WorkloadID]model.Time
}

func newRota(t *rapid.T, cpu int64) *rota {
	r := &rota{
		cluster: newCluster(t, model.Options{}), t: t,
		left: map[model.WorkloadID]model.Duration{}, lastRan: map[model.WorkloadID]model.Time{}, evictedAt: map[model.WorkloadID]model.Time{},
	}
	policy := &model.QueuePolicy{ClusterQueue: "q", TimeSlice: slice, Backfill: rapid.Bool().Draw(t, "backfill")}
	policy.Users.FairShare = rapid.Bool().Draw(t, "fair")
	policy.Users.Overrides = []model.UserOverride{{Name: "ann", Weight: quota.Units(rapid.Int64Range(1, 4).Draw(t, "weight") * 1e9)}}
	r.send(&model.Flavor{Name: "f"}, policy,
		&model.ClusterQueue{
			Name: "q", Namespaces: labels.Everything(), Weight: model.DefaultWeight(), StrictFIFO: rapid.Bool().Draw(t, "strict"),
			Groups: []model.ResourceGroup{{
				Resources: []corev1.ResourceName{"gpu"},
				Flavors:   []model.FlavorQuota{{Flavor: "f", Quotas: []model.Quota{{Nominal: quota.Units(cpu)}}}},
			}},
		},
		&model.LocalQueue{ID: model.LocalQueueID{Namespace: "ns", Name: "q"}, ClusterQueue: "q", Weight: model.DefaultWeight()})
	return r
}

// submit adds a job of a random user. One without work never ends.
func (r *rota) submit(size int64, work model.Duration) {
	id := model.WorkloadID(fmt.Sprintf("w%03d", len(r.lastRan)))
	r.lastRan[id] = r.now
	if work > 0 {
		r.left[id] = work
	}
	r.send(&model.Workload{
		ID: id, Queue: model.LocalQueueID{Namespace: "ns", Name: "q"}, QueuedAt: r.now, User: rapid.SampledFrom(userNames).Draw(r.t, "user"),
		PodSets: []model.PodSet{{Name: "main", Count: 1, Requests: []model.Request{{Resource: "gpu", Amount: quota.Units(size)}}}},
	})
}

// pass lets a quarter of a slice go by, and returns the number of evictions at its start.
func (r *rota) pass() (evictions int) {
	waited := slices.ContainsFunc(r.sorted(), func(w *model.Workload) bool { return w.Admission == nil })
	for _, d := range r.settle(together) {
		if d.Evict == nil {
			continue
		}
		if last, before := r.evictedAt[d.Workload]; !waited || before && r.now < last.Add(slice) {
			r.t.Fatalf("%s is evicted while nothing waits, or twice in a slice", d.Workload)
		}
		r.evictedAt[d.Workload] = r.now
		evictions++
	}

	r.now = r.now.Add(slice / 4)
	for _, w := range r.sorted() {
		if w.Admission == nil {
			continue
		}
		r.lastRan[w.ID] = r.now
		if left, ends := r.left[w.ID]; ends && left <= slice/4 {
			r.send(model.DeleteWorkload(w.ID))
		} else if ends {
			r.left[w.ID] -= slice / 4
		}
	}
	if rapid.IntRange(0, 30).Draw(r.t, "restart") == 30 {
		r.restart()
	}
	return evictions
}

// Jobs that never end all get turns, whoever submitted how many.
func TestWithTimeSlicesNoJobWaitsForEver(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size, jobs := rapid.Int64Range(1, 3).Draw(t, "size"), rapid.IntRange(1, 9).Draw(t, "jobs")
		r := newRota(t, rapid.Int64Range(size, 4*size).Draw(t, "quota"))
		for range jobs {
			r.submit(size, 0)
			r.pass()
		}
		// At worst, each job of a user waits for a turn of every other user, and for each of the user's own.
		bound := model.Duration(jobs*len(userNames)) * slice / 2
		for until := r.now.Add(bound + 2*slice); r.now < until; {
			r.pass()
			for id, last := range r.lastRan {
				if r.now > last.Add(bound) {
					t.Fatalf("%s has not run for %d slices", id, bound/slice)
				}
			}
		}
	})
}

// Jobs of any sizes all get done, and then those that are left are left alone.
func TestWithTimeSlicesEvictionsStopWhenNothingWaits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := newRota(t, 8)
		var work model.Duration
		for range rapid.IntRange(1, 12).Draw(t, "jobs") {
			lasts := model.Duration(rapid.IntRange(1, 12).Draw(t, "quarters")) * slice / 4
			work += lasts
			r.submit(rapid.Int64Range(1, 8).Draw(t, "size"), lasts)
			r.pass()
		}
		for until := r.now.Add(work); len(r.workloads) > 0; r.pass() {
			if r.now > until {
				t.Fatalf("%d jobs are left after the time that they would take one by one", len(r.workloads))
			}
		}

		r.submit(3, 0)
		r.submit(5, 0)
		for range 12 {
			if evictions := r.pass(); evictions > 0 {
				t.Fatalf("%d evictions with room for all", evictions)
			}
		}
		if r.wake != 0 {
			t.Errorf("with nothing waiting, it asks for a step at %s", r.wake.Stamp())
		}
	})
}
