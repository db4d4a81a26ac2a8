package queues

import (
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/loop"
	"allot.dev/allot/pkg/internal/runtime/store"
)

const (
	// statusInterval is the least time between two writes of one object's status.
	statusInterval = 500 * time.Millisecond
	// maxStatusFlavors is the schema's limit, which is below the spec's.
	maxStatusFlavors = 64
)

// OrderedByPolicyCondition is on a LocalQueue while a QueuePolicy orders its line by more than priority and age.
// Tenants may not read policies, and could otherwise not tell that the order which they work out is wrong.
const OrderedByPolicyCondition = "allot.dev/OrderedByPolicy"

// keepStatus writes each object's status when it differs.
// The function returns a copy of the object with the right one.
func keepStatus[T object](
	l *loop.Loop, table *store.Table[T], changed *store.Signals[store.Key], status func(T, time.Time) T,
) {
	loop.Each(l, table, func(key store.Key) func(*loop.Turn, T) {
		var written time.Time
		return func(t *loop.Turn, stored T) {
			// Until the loop decides, queues arrive one by one, and each status would have their tree built anew.
			if stored == *new(T) || !t.Deciding() || !t.Reached(written.Add(statusInterval)) {
				return
			}
			changed.Await(key)
			if next := status(stored, t.Now); !equality.Semantic.DeepEqual(next, stored) {
				t.Write(commit.Write{
					Lane: commit.Statuses, Verb: commit.UpdateStatus, Table: table, Old: stored, New: next,
					Then: func(client.Object) { written = t.Now },
				})
			}
		}
	})
}

func (c *controller) clusterQueueStatus(stored *kueue.ClusterQueue, now time.Time) *kueue.ClusterQueue {
	s, _ := c.engine.ClusterQueueStatus(stored.Name)
	next := *stored
	next.Status = kueue.ClusterQueueStatus{
		Conditions:       withActive(stored.Status.Conditions, s.Inactive, stored.Generation, now),
		PendingWorkloads: s.Pending, ReservingWorkloads: s.Reserving, AdmittedWorkloads: s.Admitted,
		FairSharing: share(s.Share),
	}
	for _, usages := range byFlavor(s.Usage) {
		reserved := kueue.FlavorUsage{Name: kueue.ResourceFlavorReference(usages[0].Flavor)}
		admitted := reserved
		for _, u := range usages {
			name := u.Resource
			reserved.Resources = append(reserved.Resources, kueue.ResourceUsage{
				Name: name, Total: u.Reserved.Quantity(name), Borrowed: u.ReservedBorrowed.Quantity(name),
			})
			admitted.Resources = append(admitted.Resources, kueue.ResourceUsage{
				Name: name, Total: u.Admitted.Quantity(name), Borrowed: u.AdmittedBorrowed.Quantity(name),
			})
		}
		next.Status.FlavorsReservation = append(next.Status.FlavorsReservation, reserved)
		next.Status.FlavorsUsage = append(next.Status.FlavorsUsage, admitted)
	}
	return &next
}

func (c *controller) localQueueStatus(stored *kueue.LocalQueue, now time.Time) *kueue.LocalQueue {
	s, _ := c.engine.LocalQueueStatus(model.LocalQueueID(store.KeyOf(stored)))
	next := *stored
	next.Status = kueue.LocalQueueStatus{
		Conditions:       withActive(stored.Status.Conditions, s.Inactive, stored.Generation, now),
		PendingWorkloads: s.Pending, ReservingWorkloads: s.Reserving, AdmittedWorkloads: s.Admitted,
		FairSharing: history(s.History),
	}
	c.setOrderedByPolicy(&next, now)
	for _, usages := range byFlavor(s.Usage) {
		reserved := kueue.LocalQueueFlavorUsage{Name: kueue.ResourceFlavorReference(usages[0].Flavor)}
		admitted := reserved
		for _, u := range usages {
			reserved.Resources = append(reserved.Resources,
				kueue.LocalQueueResourceUsage{Name: u.Resource, Total: u.Reserved.Quantity(u.Resource)})
			admitted.Resources = append(admitted.Resources,
				kueue.LocalQueueResourceUsage{Name: u.Resource, Total: u.Admitted.Quantity(u.Resource)})
		}
		next.Status.FlavorsReservation = append(next.Status.FlavorsReservation, reserved)
		next.Status.FlavorsUsage = append(next.Status.FlavorsUsage, admitted)
	}
	return &next
}

func (c *controller) setOrderedByPolicy(lq *kueue.LocalQueue, now time.Time) {
	policy := c.QueuePolicies.Spec(store.Key{Name: string(lq.Spec.ClusterQueue)})
	if policy == nil || policy.Spec.Users == nil && policy.Spec.Ageing == nil {
		meta.RemoveStatusCondition(&lq.Status.Conditions, OrderedByPolicyCondition)
		return
	}
	meta.SetStatusCondition(&lq.Status.Conditions, metav1.Condition{
		Type: OrderedByPolicyCondition, Status: metav1.ConditionTrue, Reason: "QueuePolicy",
		Message:            "A job's place in line also depends on what its user holds, or on how long it has waited",
		ObservedGeneration: lq.Generation, LastTransitionTime: metav1.NewTime(now),
	})
}

func (c *controller) cohortStatus(stored *kueue.Cohort, _ time.Time) *kueue.Cohort {
	next := *stored
	next.Status = kueue.CohortStatus{FairSharing: share(c.engine.CohortShare(stored.Name))}
	return &next
}

// withActive returns the conditions with Active set: false if there is a problem.
func withActive(
	stored []metav1.Condition, problem *model.Problem, generation int64, now time.Time,
) []metav1.Condition {
	active := metav1.Condition{
		Type: kueue.ClusterQueueActive, Status: metav1.ConditionTrue, Reason: kueue.ClusterQueueActiveReasonReady,
		Message: "The queue admits workloads", ObservedGeneration: generation, LastTransitionTime: metav1.NewTime(now),
	}
	if problem != nil {
		active.Status = metav1.ConditionFalse
		active.Reason, active.Message = problem.Reason, problem.Message
	}
	conditions := slices.Clone(stored)
	meta.SetStatusCondition(&conditions, active)
	return conditions
}

// byFlavor splits usage into one run for each flavor.
func byFlavor(usage []model.Usage) [][]model.Usage {
	var runs [][]model.Usage
	for len(usage) > 0 && len(runs) < maxStatusFlavors {
		end := slices.IndexFunc(usage, func(u model.Usage) bool { return u.Flavor != usage[0].Flavor })
		if end < 0 {
			end = len(usage)
		}
		runs = append(runs, usage[:end])
		usage = usage[end:]
	}
	return runs
}

func share(s *model.Share) *kueue.FairSharingStatus {
	if s == nil {
		return nil
	}
	return &kueue.FairSharingStatus{WeightedShare: s.Ceiling}
}

func history(h *model.History) *kueue.LocalQueueFairSharingStatus {
	if h == nil {
		return nil
	}
	status := &kueue.LocalQueueAdmissionFairSharingStatus{
		ConsumedResources: corev1.ResourceList{},
		LastUpdate:        metav1.NewTime(time.Unix(0, int64(h.At)).Truncate(time.Second)),
	}
	for name, amount := range h.Consumed {
		if q, err := resource.ParseQuantity(strconv.FormatFloat(min(amount, 1e18), 'f', 6, 64)); err == nil {
			status.ConsumedResources[name] = q
		}
	}
	return &kueue.LocalQueueFairSharingStatus{AdmissionFairSharingStatus: status}
}
