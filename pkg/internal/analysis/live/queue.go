package live

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/outlook"
	"allot.dev/allot/pkg/internal/analysis/question"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/controller/usage"
	"allot.dev/allot/pkg/internal/engine"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/object/spelling"
	"allot.dev/allot/pkg/internal/object/translate"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// Queue answers question.QueueTopic.
func (m *Manager) Queue(ctx context.Context, caller Caller, query question.QueueQuery) (*question.Queue, error) {
	v, err := m.view(ctx, caller, "")
	if err != nil {
		return nil, err
	}
	name, err := v.resolveQueue(ctx, query)
	if err != nil {
		return nil, err
	}

	rows := v.rowsOf(scope{clusterQueue: name})
	users := sets.New[string]()
	for _, r := range rows {
		if v.sees(r.job) {
			users.Insert(r.names.user)
		}
	}
	s := v.snapshot(users)
	stored := snapshot.Get[*kueue.ClusterQueue](s, "", name)
	if stored == nil {
		return nil, v.noSuchQueue(s, name)
	}

	policy := &model.QueuePolicy{}
	answer := &question.Queue{Time: v.time(), Summary: v.summary(stored, nil), Borrowers: v.borrowers(name)}
	answer.Strategy = string(cmp.Or(stored.Spec.QueueingStrategy, kueue.BestEffortFIFO))
	if visible := snapshot.Get[*allot.QueuePolicy](s, "", name); visible != nil {
		answer.Policy, policy = &visible.Spec, translate.QueuePolicy(visible)
	}
	if policy.Backfill {
		answer.Strategy = "Backfill"
	}
	answer.Budgets = describeBudgets(v.outlook.Part(name).Budgets(name))
	answer.Users = v.users(name, rows, policy)
	v.addJobs(answer, rows, query.Timeline)
	answer.Message = whyItWaits(answer)
	return answer, nil
}

func (v *view) resolveQueue(ctx context.Context, query question.QueueQuery) (string, error) {
	if query.Name == "" {
		return "", question.Errorf(question.Invalid, "the question needs the name of a queue")
	}
	if query.Namespace == "" {
		return query.Name, nil
	}
	if err := v.caller.Require(ctx, query.Namespace); err != nil {
		return "", err
	}
	name, exists := v.localQueues[store.Key{Namespace: query.Namespace, Name: query.Name}]
	if !exists {
		return "", question.Errorf(question.NotFound, "namespace %s has no LocalQueue %.300q",
			query.Namespace, query.Name)
	}
	// The right may be newer than the list of the caller's namespaces.
	v.namespaces.Insert(query.Namespace)
	v.queues.Insert(name)
	return name, nil
}

// noSuchQueue is the same whether a queue does not exist or may not be seen.
func (v *view) noSuchQueue(s *snapshot.Snapshot, name string) error {
	name = name[:min(len(name), 300)]
	where, hint := "", ""
	if !v.allQueues {
		where = " among those that your namespaces use"
	}
	if near := spelling.Nearest(name, snapshot.Names[*kueue.ClusterQueue](s, "")); near != "" {
		hint = "; did you mean " + near + "?"
	}
	return question.Errorf(question.NotFound, "found no ClusterQueue %q%s%s", name, where, hint)
}

func describeBudgets(budgets []model.Budget) []question.Budget {
	described := []question.Budget{}
	for _, b := range budgets {
		described = append(described, question.Budget{
			Resource: b.Resource, Flavor: b.Flavor, Hours: b.Hours, Used: b.Used, Period: b.Period,
			Renews: metav1.NewTime(usage.Resets(&b)), Hold: b.Hold, Message: usage.Describe(&b),
		})
	}
	return described
}

func (v *view) borrowers(clusterQueue string) []question.Borrower {
	type key struct {
		queue string
		quota.Pair
	}
	borrowed := map[key]quota.Amount{}
	v.outlook.Part(clusterQueue).ReadLedger(func(e *engine.Engine) {
		for _, other := range e.Relatives(clusterQueue) {
			status, _ := e.ClusterQueueStatus(other)
			if !v.seesQueue(other) {
				other = ""
			}
			for _, u := range status.Usage {
				at := key{other, quota.Pair{Flavor: u.Flavor, Resource: u.Resource}}
				borrowed[at] = borrowed[at].Add(u.ReservedBorrowed)
			}
		}
	})

	borrowers := []question.Borrower{}
	for at, amount := range borrowed {
		if !amount.IsZero() {
			borrowers = append(borrowers, question.Borrower{
				ClusterQueue: at.queue, Flavor: at.Flavor, Resource: at.Resource,
				Borrowed: amount.Quantity(at.Resource),
			})
		}
	}
	slices.SortFunc(borrowers, func(a, b question.Borrower) int {
		return cmp.Or(spelling.ByImportance(a.Resource, b.Resource), cmp.Compare(a.Flavor, b.Flavor),
			b.Borrowed.Cmp(a.Borrowed), cmp.Compare(a.ClusterQueue, b.ClusterQueue))
	})
	return borrowers[:min(len(borrowers), question.MaxRows)]
}

// users returns the first MaxRows of those who hold or wait for a queue's quota.
func (v *view) users(clusterQueue string, rows []*row, policy *model.QueuePolicy) []question.User {
	type tally struct {
		question.User
		held, demand amounts
	}
	var all []*tally
	byName := map[string]*tally{}
	for _, r := range rows {
		if !r.holdsQuota() && r.more != nil {
			continue
		}
		u := byName[r.names.user]
		if u == nil {
			u = &tally{User: question.User{Weight: 1}}
			byName[r.names.user] = u
			all = append(all, u)
		}
		if id := v.identity(r.job); id != nil {
			u.Name, u.Mine = id.User, u.Mine || id.Mine
		} else if r.names.user == v.caller.Name() {
			u.Name, u.Mine = v.caller.Name(), true
		}

		if r.holdsQuota() {
			u.Running++
			u.held = u.held.plusAll(r.requests())
		} else {
			u.Waiting++
			u.demand = u.demand.plusAll(r.requests())
			u.Place = cmp.Or(u.Place, r.place)
		}
	}

	for _, status := range v.outlook.Part(clusterQueue).Rest().Users[clusterQueue] {
		if u := byName[status.Name]; u != nil {
			addTerms(&u.User, &status, policy)
		}
	}
	// The sort is stable, so that the order tells nothing of the names that are left out.
	slices.SortStableFunc(all, func(a, b *tally) int {
		return cmp.Or(cmp.Compare(cmp.Or(a.Place, math.MaxInt), cmp.Or(b.Place, math.MaxInt)),
			cmp.Compare(a.Name, b.Name))
	})
	users := []question.User{}
	for _, u := range all[:min(len(all), question.MaxRows)] {
		u.Held, u.Demand = u.held.list(), u.demand.list()
		users = append(users, u.User)
	}
	return users
}

func addTerms(u *question.User, status *model.UserStatus, policy *model.QueuePolicy) {
	u.Weight = status.Weight.Float() / model.DefaultWeight().Float()
	u.Limits = translate.ResourceList(status.Limits)
	if (policy.Users.FairShare || policy.TimeSlice > 0) && u.Weight > 0 {
		u.Share = new(status.Share)
	}
}

// addJobs adds those that hold the queue's quota, those that wait for it and, if asked, the timeline of both.
func (v *view) addJobs(answer *question.Queue, rows []*row, timeline bool) {
	var holders, line []*row
	for _, r := range rows {
		if r.holdsQuota() {
			holders = append(holders, r)
		} else if r.more == nil {
			line = append(line, r)
		}
	}
	slices.SortStableFunc(holders, func(a, b *row) int { return cmp.Compare(b.requests().gpus(), a.requests().gpus()) })

	estimated := question.DefaultRows
	if timeline {
		estimated = question.MaxRows
	}
	estimates := v.estimates(line[:min(len(line), estimated)])
	entries := func(rows []*row) []question.Entry {
		list := []question.Entry{}
		for _, r := range rows[:min(len(rows), question.DefaultRows)] {
			list = append(list, v.entry(r, estimates[r]))
		}
		return list
	}
	answer.Holders, answer.Line = entries(holders), entries(line)
	if timeline {
		answer.Timeline = v.timeline(holders, line, estimates)
		answer.TimelineOmits = len(holders) + len(line) - len(answer.Timeline)
	}
}

// timeline leaves the waiting jobs some room, however many run.
func (v *view) timeline(holders, line []*row, estimates map[*row]outlook.Estimate) (spans []question.Span) {
	for _, r := range line[:min(len(line), max(question.MaxRows-len(holders), question.DefaultRows))] {
		admission := estimates[r].Admission
		if admission == nil {
			continue
		}
		span := question.Span{
			Type: question.EstimatedSpan, Entry: v.entry(r, estimates[r]), Start: *timeOf(admission.At),
		}
		span.Entry.Flavors = flavorsOf(admission)
		if r.reason == model.Booked {
			span.Type = question.BookedSpan
		}
		if r.spec.Limit > 0 {
			span.End = timeOf(admission.At.Add(r.spec.Limit))
		}
		spans = append(spans, span)
	}
	for _, r := range holders[:min(len(holders), question.MaxRows-len(spans))] {
		spans = append(spans, question.Span{
			Type: question.RunningSpan, Entry: v.entry(r, outlook.Estimate{}),
			Start: metav1.NewTime(r.more.admission.At.UTC()), End: timeOf(r.more.deadline),
		})
	}

	for i := range spans {
		spans[i].Entry.Message = "" // it would be most of the answer
	}
	slices.SortStableFunc(spans, func(a, b question.Span) int { return a.Start.Compare(b.Start.Time) })
	return spans
}

// whyItWaits words only what the answer has already.
func whyItWaits(q *question.Queue) string {
	switch {
	case q.Summary.Inactive != "":
		return "it admits nothing: " + q.Summary.Inactive
	case len(q.Line) == 0:
		return "no job waits"
	}
	first := q.Line[0]
	who := "a job of another namespace"
	if id := first.Job; id != nil {
		who = snapshot.Ref{Kind: id.Kind, Name: id.Name}.Short()
	}
	why := cmp.Or(first.Message, string(first.Reason), "the manager has not said why yet")
	return fmt.Sprintf("first in line is %s, which needs %s: %s", who, spelling.Resources(first.Requests), why)
}
