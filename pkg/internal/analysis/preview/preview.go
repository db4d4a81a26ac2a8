package preview

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/manifest"
	"allot.dev/allot/pkg/internal/analysis/rehearsal"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/object/translate"
	"allot.dev/allot/pkg/internal/object/workload"
)

// outcome is a cluster that has come to rest.
type outcome struct {
	*rehearsal.Rehearsal
	state       *snapshot.Snapshot
	submissions []*rehearsal.Submission
	neverFit    map[types.UID]*model.Reason
}

func settle(ctx context.Context, s *snapshot.Snapshot) (o outcome, err error) {
	s, o.submissions, err = rehearsal.Submit(ctx, s)
	if err != nil {
		return o, err
	}
	o.Rehearsal, err = rehearsal.Settle(s)
	if err != nil {
		return o, err
	}
	o.state = o.Snapshot()
	o.neverFit, err = rehearsal.NeverFitting(o.state)
	return o, err
}

// Of applies a change to a copy of the state. The cluster is nil if that is from files.
func Of(
	ctx context.Context, cluster *snapshot.Cluster, s *snapshot.Snapshot, change []*manifest.Object,
) (*Report, error) {
	if err := s.RequireComplete("a preview"); err != nil {
		return nil, err
	}
	classes := sets.New[string]()
	for _, o := range change {
		if isClass(o.GroupVersionKind().GroupKind()) {
			classes.Insert(o.GetName())
		}
	}

	var err error
	if cluster != nil {
		queries := cluster.AffectedBy(s, change)
		// Jobs that name a missing class have no Workload to show that they wait.
		if len(classes) > 0 {
			queries = append(queries, cluster.QueuedJobs(s)...)
		}
		s, err = cluster.Extend(ctx, s, queries...)
		if err != nil {
			return nil, fmt.Errorf("a preview takes all that the change concerns: %w", err)
		}
	}

	before, err := settle(ctx, s)
	if err != nil {
		return nil, err
	}
	s, err = before.state.Applying(change, snapshot.FailOnInvalid)
	if err != nil {
		return nil, err
	}

	if err := checkPolicies(s, before.state, change); err != nil {
		return nil, err
	}
	if s.Configuration != nil && s.Configuration.OwnedByAllot {
		if err := s.Configuration.Usable(); err != nil {
			return nil, err
		}
	}
	after, err := settle(ctx, withResubmitted(s, classes))
	if err != nil {
		return nil, err
	}

	r := &Report{Notes: s.Assumptions()}
	if err := r.addUnqueued(after.submissions, change); err != nil {
		return nil, err
	}
	r.addJobs(before, after)
	r.addQueues(before, after)
	r.addPolicies(before, after)
	return r, nil
}

func isClass(kind schema.GroupKind) bool {
	return kind == snapshot.KindOf[*kueue.WorkloadPriorityClass]() ||
		kind == snapshot.KindOf[*schedulingv1.PriorityClass]()
}

// withResubmitted has the waiting jobs that name one of the classes submitted again. That a class
// has come or gone shows only when the manager looks at the job.
func withResubmitted(s *snapshot.Snapshot, classes sets.Set[string]) *snapshot.Snapshot {
	owners := sets.New[types.UID]()
	forPods := func(podSet kueue.PodSet) bool { return classes.Has(podSet.Template.Spec.PriorityClassName) }
	for _, wl := range snapshot.All[*kueue.Workload](s) {
		class := wl.Spec.PriorityClassRef
		if workload.Queued(wl) &&
			(class != nil && classes.Has(class.Name) || slices.ContainsFunc(wl.Spec.PodSets, forPods)) {
			for _, owner := range wl.OwnerReferences {
				owners.Insert(owner.UID)
			}
		}
	}
	var jobs []client.Object
	for _, e := range s.Entries() {
		if owners.Has(e.GetUID()) && e.Applied() {
			jobs = append(jobs, snapshot.Unstructured(e.Object))
		}
	}
	return s.With(jobs...)
}

// addUnqueued lists the change's jobs that would get no Workload.
func (r *Report) addUnqueued(submissions []*rehearsal.Submission, change []*manifest.Object) error {
	for _, sub := range submissions {
		switch job := sub.Job; {
		case !slices.Contains(change, job.File):
		case sub.Refusal != nil:
			return fmt.Errorf("%s: %s would be refused: %w", job.File.Where(""), job.Ref(), sub.Refusal)
		case sub.Reason != nil:
			r.addReason(Job{Job: job.Ref()}, sub.Reason)
		case len(sub.Workloads) == 0:
			r.Notes = append(r.Notes,
				job.Ref().String()+" would get no Workload of its own, so no quota would hold it back")
		}
	}
	return nil
}

func (r *Report) addJobs(before, after outcome) {
	inventory := after.Inventory()
	for _, wl := range snapshot.All[*kueue.Workload](after.state) {
		if workload.Finished(wl) {
			continue
		}
		old := before.Workload(wl)
		job := Job{
			Job: snapshot.JobOf(wl), User: workload.User(wl),
			ClusterQueue: rehearsal.ClusterQueue(after.state, wl), Needs: after.Requests(wl),
		}
		evicted := after.Evicted[wl.UID]
		if evicted != nil {
			c := workload.True(evicted, kueue.WorkloadEvicted)
			r.Evicted = append(r.Evicted, Job{
				Job: job.Job, User: job.User, ClusterQueue: rehearsal.ClusterQueue(after.state, evicted),
				Needs: after.Requests(evicted), Flavors: rehearsal.Flavors(evicted),
				Cause: model.Cause(c.Reason), Message: c.Message,
			})
		}
		running := workload.HoldsQuota(wl)
		if running && (old == nil || old.UID != wl.UID || !workload.HoldsQuota(old) || evicted != nil) {
			job.Flavors = rehearsal.Flavors(wl)
			r.Started = append(r.Started, job)
			if why := inventory.Oversized(wl); why != "" {
				r.Notes = append(r.Notes, fmt.Sprintf("%s would get quota, but %s", job.Job, why))
			}
		}
		switch reason := cmp.Or(after.neverFit[wl.UID], after.Reason(wl)); {
		case reason == nil || reason.Verdict == model.NeverFits && before.neverFit[wl.UID] != nil:
		case reason.Verdict == model.NeverFits:
			job.Running = running
			r.addReason(job, reason)
		case running || evicted != nil:
		case old == nil || before.Reason(old) == nil || before.Reason(old).Verdict != reason.Verdict:
			r.addReason(job, reason)
		case reason.Cause == model.UserLimitReached && before.Reason(old).Cause != reason.Cause:
			r.addReason(job, reason)
		}
	}
}

func (r *Report) addReason(job Job, reason *model.Reason) {
	job.Cause, job.Message = reason.Cause, reason.Message
	switch reason.Verdict {
	case model.Wait:
		r.Waiting = append(r.Waiting, job)
	case model.Blocked:
		r.Blocked = append(r.Blocked, job)
	case model.NeverFits:
		r.NeverFit = append(r.NeverFit, job)
	}
}

func (r *Report) addQueues(before, after outcome) {
	for _, cq := range snapshot.All[*kueue.ClusterQueue](after.state) {
		was, _ := before.Engine.ClusterQueueStatus(cq.Name)
		if is, _ := after.Engine.ClusterQueueStatus(cq.Name); is.Inactive != nil && was.Inactive == nil {
			r.Inactive = append(r.Inactive, Inactive{cq.Name, is.Inactive.Reason, is.Inactive.Message})
		}
	}
	held, heldBefore := after.heldQuota(), before.heldQuota()
	for _, h := range slices.SortedFunc(maps.Keys(held), queueQuota.compare) {
		is, was := after.Engine.Headroom(h.queue, h.Pair), before.Engine.Headroom(h.queue, h.Pair)
		allowed := is.Nominal.Max(is.Room)
		if heldBefore[h].Above(was.Nominal.Max(was.Room)).Less(held[h].Above(allowed)) {
			r.OverQuota = append(r.OverQuota, Excess{
				ClusterQueue: h.queue, Flavor: h.Flavor, Resource: h.Resource,
				Used: held[h].Quantity(h.Resource), Quota: is.Nominal.Quantity(h.Resource),
				Allowed: allowed.Quantity(h.Resource),
			})
		}
	}
}

type queueQuota struct {
	queue string
	quota.Pair
}

func (h queueQuota) compare(other queueQuota) int {
	return cmp.Or(cmp.Compare(h.queue, other.queue), cmp.Compare(h.Flavor, other.Flavor),
		cmp.Compare(h.Resource, other.Resource))
}

// heldQuota goes by the Workloads, as a queue's status leaves out a flavor that it no longer has.
func (o outcome) heldQuota() map[queueQuota]quota.Amount {
	held := map[queueQuota]quota.Amount{}
	for wl := range o.Workloads.All() {
		if !workload.HoldsQuota(wl) {
			continue
		}
		admission := translate.Admission(wl)
		for _, podSet := range admission.PodSets {
			for _, c := range podSet.Charges {
				h := queueQuota{admission.ClusterQueue, quota.Pair{Flavor: c.Flavor, Resource: c.Resource}}
				held[h] = held[h].Add(c.Amount)
			}
		}
	}
	return held
}
