package preview

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/manifest"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/object/translate"
	"allot.dev/allot/pkg/internal/object/workload"
)

// checkPolicies refuses the limits that the webhook would. That takes the queue too, so reading the file cannot.
func checkPolicies(s, before *snapshot.Snapshot, change []*manifest.Object) error {
	for _, e := range s.Entries(snapshot.KindOf[*allot.QueuePolicy]()) {
		policy, _ := e.Object.(*allot.QueuePolicy)
		stored := snapshot.Get[*allot.QueuePolicy](before, "", e.GetName())
		queue := snapshot.Get[*kueue.ClusterQueue](s, "", e.GetName())
		if policy == nil || queue == nil || !slices.Contains(change, e.File) {
			continue
		}
		if faults := translate.NewUnmatchedLimits(policy, stored, queue); len(faults) > 0 {
			return fmt.Errorf("%s: %s would be refused: %w", e.File.Where(faults[0].Field), e.Ref(), faults[0])
		}
	}
	return nil
}

// addPolicies lists what new terms for users do beside starting and stopping jobs. In a full queue they do nothing
// else at first, and the report would otherwise be empty.
func (r *Report) addPolicies(before, after outcome) {
	byID := map[model.WorkloadID]*kueue.Workload{}
	for wl := range after.Workloads.All() {
		byID[model.WorkloadID(wl.UID)] = wl
	}
	for _, queue := range snapshot.Names[*kueue.ClusterQueue](after.state, "") {
		if !reflect.DeepEqual(before.policy(queue), after.policy(queue)) {
			r.addMoves(queue, before.Engine.Order(queue), after.Engine.Order(queue), byID)
			r.addExcessHoldings(queue, before.Engine.Users(queue), after.Engine.Users(queue))
		}
	}
}

func (o outcome) policy(queue string) *model.QueuePolicy {
	if stored := snapshot.Get[*allot.QueuePolicy](o.state, "", queue); stored != nil {
		return translate.QueuePolicy(stored)
	}
	return nil
}

// addMoves lists the jobs that would pass others. One that only follows the line, as those ahead leave it, does not.
func (r *Report) addMoves(queue string, before, after []model.WorkloadID, byID map[model.WorkloadID]*kueue.Workload) {
	from := placesOf(before)
	// earliest is the best place that any job behind this one had before.
	earliest := len(before) + 1
	var moves []Move
	for i, id := range slices.Backward(after) {
		if from[id] == 0 {
			continue
		}
		if wl := byID[id]; from[id] > earliest && from[id] > i+1 {
			moves = append(moves, Move{
				Job: snapshot.JobOf(wl), User: workload.User(wl), ClusterQueue: queue, From: from[id], To: i + 1,
			})
		}
		earliest = min(earliest, from[id])
	}
	slices.Reverse(moves)
	r.MovedUp = append(r.MovedUp, moves...)
}

// placesOf counts from 1.
func placesOf(line []model.WorkloadID) map[model.WorkloadID]int {
	places := make(map[model.WorkloadID]int, len(line))
	for i, id := range line {
		places[id] = i + 1
	}
	return places
}

// addExcessHoldings lists the users who would be further over a limit than they are. The lists are sorted by name.
func (r *Report) addExcessHoldings(queue string, before, after []model.UserStatus) {
	for _, is := range after {
		var was model.UserStatus
		at, found := slices.BinarySearchFunc(before, is.Name, func(u model.UserStatus, name string) int {
			return cmp.Compare(u.Name, name)
		})
		if found {
			was = before[at]
		}

		for _, limit := range is.Limits {
			held := amountOf(is.Held, limit)
			oldLimit := slices.IndexFunc(was.Limits, func(l model.Request) bool { return l.Resource == limit.Resource })
			var oldExcess quota.Amount
			if oldLimit >= 0 {
				oldExcess = amountOf(was.Held, limit).Above(was.Limits[oldLimit].Amount)
			}
			if oldExcess.Less(held.Above(limit.Amount)) {
				r.OverLimit = append(r.OverLimit, UserExcess{
					User: is.Name, ClusterQueue: queue, Resource: limit.Resource,
					Held: held.Quantity(limit.Resource), Limit: limit.Amount.Quantity(limit.Resource),
				})
			}
		}
	}
}

// amountOf returns how much of a limit's resource is held.
func amountOf(held []model.Request, limit model.Request) quota.Amount {
	for _, h := range held {
		if h.Resource == limit.Resource {
			return h.Amount
		}
	}
	return quota.Amount{}
}
