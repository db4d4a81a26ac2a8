package multicluster

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/utils/ptr"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/multicluster/workers"
	"allot.dev/allot/pkg/internal/engine/dispatch"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// rooms keeps what the engine needs to estimate the room in the workers' queues.
type rooms struct {
	of map[*workers.Worker]*workerRoom
	// changed is called when room may have come free.
	changed func()
}

// workerRoom is the queues of one worker, by the name of the ClusterQueue.
type workerRoom struct {
	// queues are made on first use after any of the worker's ClusterQueues has changed.
	queues map[string]*queue
	usage  map[string]*dispatch.Usage
}

// queue is the ClusterQueue of a worker to which a Workload would go.
type queue struct {
	// Queue is nil if the ClusterQueue cannot be used or read. The prospect is then fixed.
	*dispatch.Queue
	fixed      dispatch.Prospect
	usage      *dispatch.Usage
	mayPreempt bool
}

var (
	unreadQueue  = &queue{fixed: dispatch.Unknown, mayPreempt: true}
	missingQueue = &queue{fixed: dispatch.Unlikely}
)

// share is what one copy is counted for.
type share struct {
	usage *dispatch.Usage
	dispatch.Share
}

func newRooms(changed func()) *rooms {
	return &rooms{of: map[*workers.Worker]*workerRoom{}, changed: changed}
}

// follow forgets the workers that are not among those given.
func (r *rooms) follow(all []*workers.Worker) {
	maps.DeleteFunc(r.of, func(w *workers.Worker, _ *workerRoom) bool { return !slices.Contains(all, w) })
}

func (r *rooms) room(w *workers.Worker) *workerRoom {
	room := r.of[w]
	if room != nil {
		return room
	}
	room = &workerRoom{queues: map[string]*queue{}, usage: map[string]*dispatch.Usage{}}
	r.of[w] = room
	w.ClusterQueues.OnChange(func(_, _ *kueue.ClusterQueue) {
		clear(room.queues)
		r.changed()
	})
	w.Cohorts.OnChange(func(old, cohort *kueue.Cohort) {
		if old == nil || cohort == nil || old.Generation != cohort.Generation {
			clear(room.queues)
			r.changed()
		}
	})
	w.LocalQueues.OnChange(func(old, local *kueue.LocalQueue) {
		if old == nil || local == nil || old.Generation != local.Generation {
			r.changed()
		}
	})
	return room
}

// queueFor returns the queue that a copy of the Workload would wait in.
func (r *rooms) queueFor(w *workers.Worker, wl *kueue.Workload) *queue {
	room := r.room(w)
	if w.Current(w.LocalQueues) != nil || w.Current(w.ClusterQueues) != nil {
		return unreadQueue
	}
	name := clusterQueueOn(w, wl)
	if q := room.queues[name]; q != nil {
		return q
	}
	stored := w.ClusterQueues.Get(store.Key{Name: name})
	if stored == nil {
		return missingQueue
	}

	preemption := ptr.Deref(stored.Spec.Preemption, kueue.ClusterQueuePreemption{})
	preempts, reclaims := evicts(preemption.WithinClusterQueue), evicts(preemption.ReclaimWithinCohort)
	q := &queue{fixed: dispatch.Unlikely, usage: room.usageIn(name), mayPreempt: preempts || reclaims}
	if !meta.IsStatusConditionFalse(stored.Status.Conditions, kueue.ClusterQueueActive) {
		q.Queue = &dispatch.Queue{
			Nominal: nominal(stored), Ceiling: ceiling(w, stored), Others: q.usage.Others(reserved(stored)),
			InCohort: stored.Spec.CohortName != "", Preempts: preempts, Reclaims: reclaims,
		}
	}
	room.queues[name] = q
	return q
}

// clusterQueueOn returns the name of the ClusterQueue that the Workload's LocalQueue leads to on a worker, or "".
func clusterQueueOn(w *workers.Worker, wl *kueue.Workload) string {
	local := w.LocalQueues.Get(store.Key{Namespace: wl.Namespace, Name: w.LocalName(string(wl.Spec.QueueName))})
	if local == nil {
		return ""
	}
	return string(local.Spec.ClusterQueue)
}

func (room *workerRoom) usageIn(name string) *dispatch.Usage {
	if room.usage[name] == nil {
		room.usage[name] = &dispatch.Usage{}
	}
	return room.usage[name]
}

func evicts(policy kueue.PreemptionPolicy) bool {
	return policy != "" && policy != kueue.PreemptionPolicyNever
}

func (q *queue) outlook(needs []dispatch.Need, priority int32) dispatch.Outlook {
	if q.Queue == nil {
		return dispatch.Outlook{Prospect: q.fixed}
	}
	return q.Outlook(q.usage, needs, priority)
}

// hold replaces the shares of a Workload's copies.
func (r *rooms) hold(of *record, shares []share) {
	freed := false
	for _, old := range of.shares {
		old.usage.Remove(old.Share)
		stays := slices.ContainsFunc(shares, func(s share) bool {
			return s.usage == old.usage && s.Stage != dispatch.Queued
		})
		freed = freed || old.Stage != dispatch.Queued && !stays
	}
	for _, s := range shares {
		s.usage.Add(s.Share)
	}
	of.shares = shares
	if freed {
		r.changed()
	}
}

// without calls f while a Workload's copies that have no quota are not counted, so that it does not stand in its own
// way.
func (r *rooms) without(of *record, f func()) {
	for _, s := range of.shares {
		if s.Stage != dispatch.Running {
			s.usage.Remove(s.Share)
			defer s.usage.Add(s.Share)
		}
	}
	f()
}

// holdShares counts the Workload in the queues where it has copies, or is about to.
func (u *update) holdShares() {
	names := u.next.Status.NominatedClusterNames
	if u.at != nil {
		names = []string{u.at.name}
	}
	if u.left || !workload.HoldsQuota(u.next.Workload) {
		names = nil
	}

	var shares []share
	for _, name := range names {
		s := u.site(name, u.key, u.job)
		if s.worker == nil {
			continue
		}
		next := dispatch.Share{Stage: dispatch.Sent, Priority: priorityOf(u.stored)}
		var queue string
		switch {
		case s.workload != nil && workload.HoldsQuota(s.workload):
			next.Stage = dispatch.Running
			next.Needs = needsOf(s.workload, func(string) bool { return true })
			queue = string(s.workload.Status.Admission.ClusterQueue)
		case u.copyRefusals[name] != "" || u.at != nil && u.leaving:
			continue
		default:
			if s.isFor(u.stored) && workload.Condition(s.workload, kueue.WorkloadQuotaReserved) != nil {
				next.Stage = dispatch.Queued
			}
			next.Needs = u.needs()
			queue = clusterQueueOn(s.worker, u.stored)
		}
		shares = append(shares, share{u.rooms.room(s.worker).usageIn(queue), next})
	}
	u.rooms.hold(u.record, shares)
}

// needs returns what the job takes on a worker: what it is charged here, in the flavors that its copy is held to.
func (u *update) needs() []dispatch.Need {
	held := u.heldFlavors(u.next.Workload)
	return needsOf(u.next.Workload, func(flavor string) bool { return slices.Contains(held, flavor) })
}

// needsOf sums an admission, without the pods that have done their work. named says which flavors keep their names.
func needsOf(wl *kueue.Workload, named func(flavor string) bool) (needs []dispatch.Need) {
	for _, a := range wl.Status.Admission.PodSetAssignments {
		count := max(ptr.Deref(a.Count, 1), 1)
		left := count
		for _, done := range wl.Status.ReclaimablePods {
			if done.Name == a.Name {
				left = max(count-done.Count, 0)
			}
		}

		for _, resource := range slices.Sorted(maps.Keys(a.ResourceUsage)) {
			pair := quota.Pair{Resource: resource}
			if flavor := string(a.Flavors[resource]); named(flavor) {
				pair.Flavor = flavor
			}
			amount := quota.FromQuantity(resource, a.ResourceUsage[resource]).Per(count).Times(left)
			if at := slices.IndexFunc(needs, func(n dispatch.Need) bool { return n.Pair == pair }); at >= 0 {
				needs[at].Amount = needs[at].Amount.Add(amount)
			} else {
				needs = append(needs, dispatch.Need{Pair: pair, Amount: amount})
			}
		}
	}
	return needs
}
