package overview

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	quotav1 "k8s.io/apiserver/pkg/quota/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/rehearsal"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/controller/usage"
	"allot.dev/allot/pkg/internal/engine"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/object/spelling"
	"allot.dev/allot/pkg/internal/object/translate"
	"allot.dev/allot/pkg/internal/object/workload"
)

// Of reports on a snapshot's queues: on the given resources, or without any on all.
func Of(ctx context.Context, s *snapshot.Snapshot, resources []corev1.ResourceName) (*Report, error) {
	s, submissions, err := rehearsal.Submit(ctx, s)
	if err != nil {
		return nil, err
	}
	r, err := rehearsal.Present(s)
	if err != nil {
		return nil, err
	}

	report := &Report{Queues: []Queue{}, Notes: s.Assumptions(), Now: s.Now, Resources: resources}
	for _, sub := range submissions {
		if sub.Refusal != nil {
			report.Notes = append(report.Notes,
				fmt.Sprintf("%s is left out, as it would be refused: %s", sub.Job.Ref(), sub.Refusal))
		} else if sub.Reason != nil {
			report.Notes = append(report.Notes, fmt.Sprintf("%s is in no queue: %s", sub.Job.Ref(), sub.Reason.Message))
		}
	}

	if s.Missing != "" {
		report.Notes = append(report.Notes,
			"this is what the manager last wrote; "+s.RequireComplete("the whole picture").Error())
	}
	if s.NamespaceOnly {
		report.addLocalQueues(s, r)
		return report, nil
	}

	for _, cq := range snapshot.All[*kueue.ClusterQueue](s) {
		if s.Missing != "" {
			report.addFromStatus(cq)
		} else {
			report.AddClusterQueue(r.Engine, cq, r.Budgets(cq.Name))
		}
	}
	report.AddCohorts(s)
	report.addBacklogs(r, func(wl *kueue.Workload) string { return rehearsal.ClusterQueue(s, wl) })
	if s.Missing == "" {
		report.addNodes(s, r)
	}
	return report, CheckCovered(s, resources)
}

// AddCohorts adds those that the snapshot has, and those that its queues and cohorts name.
func (report *Report) AddCohorts(s *snapshot.Snapshot) {
	cohorts := map[string]Cohort{}
	for _, cq := range snapshot.All[*kueue.ClusterQueue](s) {
		cohorts[string(cq.Spec.CohortName)] = Cohort{Name: string(cq.Spec.CohortName)}
	}
	for _, stored := range snapshot.All[*kueue.Cohort](s) {
		c := Cohort{Name: stored.Name, Parent: string(stored.Spec.ParentName)}
		for flavor, own := range snapshot.Quotas(stored.Spec.ResourceGroups) {
			if report.wants(own.Name) {
				c.Quotas = append(c.Quotas, Pool{flavor.Name, own.Name, own.NominalQuota})
			}
		}
		cohorts[c.Name] = c
		if cohorts[c.Parent].Name == "" {
			cohorts[c.Parent] = Cohort{Name: c.Parent}
		}
	}

	delete(cohorts, "")
	report.Cohorts = slices.SortedFunc(maps.Values(cohorts), func(a, b Cohort) int {
		return cmp.Compare(a.Name, b.Name)
	})
}

// CheckCovered refuses a resource that no queue has, which would only show an empty table.
func CheckCovered(s *snapshot.Snapshot, resources []corev1.ResourceName) error {
	covered := sets.New[corev1.ResourceName]()
	for _, cq := range snapshot.All[*kueue.ClusterQueue](s) {
		for _, group := range cq.Spec.ResourceGroups {
			covered.Insert(group.CoveredResources...)
		}
	}
	for _, name := range resources {
		if !covered.Has(name) {
			return fmt.Errorf("no ClusterQueue covers %q; they cover %v", name, sets.List(covered))
		}
	}
	return nil
}

func (report *Report) wants(name corev1.ResourceName) bool {
	return len(report.Resources) == 0 || slices.Contains(report.Resources, name)
}

// AddClusterQueue adds a queue with its quota and use, as an engine has them. It leaves out the backlog.
func (report *Report) AddClusterQueue(e *engine.Engine, cq *kueue.ClusterQueue, budgets []model.Budget) {
	status, _ := e.ClusterQueueStatus(cq.Name)
	q := Queue{
		Ref:    snapshot.Ref{Kind: "ClusterQueue", Name: cq.Name},
		Cohort: string(cq.Spec.CohortName), Running: status.Reserving,
	}
	if status.Inactive != nil {
		q.Inactive = status.Inactive.Message
	}

	reclaims := translate.ClusterQueue(cq).Preemption.Reclaim != model.Never
	for _, u := range status.Usage {
		if !report.wants(u.Resource) {
			continue
		}
		h := e.Headroom(cq.Name, quota.Pair{Flavor: u.Flavor, Resource: u.Resource})
		if status.Inactive != nil {
			h.Free = quota.Amount{}
		}
		spell := func(a quota.Amount) *resource.Quantity { return new(a.Quantity(u.Resource)) }
		q.Usage = append(q.Usage, Usage{
			Flavor: u.Flavor, Resource: u.Resource, Used: *spell(u.Reserved),
			Quota: spell(h.Nominal), Borrowed: spell(u.ReservedBorrowed),
			Free: spell(h.Free), Lent: spell(h.Nominal.Above(h.Room.Max(u.Reserved))), Reclaims: reclaims,
			Unavailable: h.Capacity.IsZero() && u.Reserved.IsZero(),
		})
	}

	slices.SortStableFunc(q.Usage, func(a, b Usage) int { return spelling.ByImportance(a.Resource, b.Resource) })
	for _, b := range budgets {
		if report.wants(b.Resource) {
			q.Budgets = append(q.Budgets, usage.Describe(&b))
		}
	}
	report.Queues = append(report.Queues, q)
}

// addFromStatus goes by what the manager has written in the ClusterQueue.
func (report *Report) addFromStatus(cq *kueue.ClusterQueue) {
	q := Queue{
		Ref: snapshot.Ref{Kind: "ClusterQueue", Name: cq.Name}, Cohort: string(cq.Spec.CohortName),
		Running: cq.Status.ReservingWorkloads, Inactive: inactive(cq.Status.Conditions),
	}
	quotas := map[quota.Pair]resource.Quantity{}
	for flavor, own := range snapshot.Quotas(cq.Spec.ResourceGroups) {
		quotas[quota.Pair{Flavor: flavor.Name, Resource: own.Name}] = own.NominalQuota
	}

	for _, flavor := range cq.Status.FlavorsReservation {
		for _, u := range flavor.Resources {
			if pair := (quota.Pair{Flavor: string(flavor.Name), Resource: u.Name}); report.wants(u.Name) {
				q.Usage = append(q.Usage, Usage{
					Flavor: pair.Flavor, Resource: u.Name, Used: u.Total, Quota: new(quotas[pair]),
					Borrowed: &u.Borrowed,
				})
			}
		}
	}
	slices.SortStableFunc(q.Usage, func(a, b Usage) int { return spelling.ByImportance(a.Resource, b.Resource) })
	report.Queues = append(report.Queues, q)
}

// inactive returns why a ClusterQueue or a LocalQueue admits nothing, or "". Both call the condition Active.
func inactive(conditions []metav1.Condition) string {
	c := meta.FindStatusCondition(conditions, kueue.ClusterQueueActive)
	if c != nil && c.Status == metav1.ConditionFalse {
		return c.Message
	}
	return ""
}

// addNodes says where the nodes cannot give what the quota does.
func (report *Report) addNodes(s *snapshot.Snapshot, r *rehearsal.Rehearsal) {
	inventory := r.Inventory()
	oversized := map[string][]string{}
	for _, wl := range snapshot.All[*kueue.Workload](s) {
		if why := inventory.Oversized(wl); why != "" {
			queue := rehearsal.ClusterQueue(s, wl)
			oversized[queue] = append(oversized[queue], fmt.Sprintf("in %s, %s", snapshot.JobOf(wl), why))
		}
	}
	report.AddNodes(inventory, snapshot.Names[*kueue.ResourceFlavor](s, ""), oversized)
}

// AddNodes adds the flavors' outages, and for each ClusterQueue the first of its jobs that are too large for the nodes.
func (report *Report) AddNodes(inventory *rehearsal.Inventory, flavors []string, oversized map[string][]string) {
	for _, flavor := range flavors {
		if outage := inventory.Outage(flavor); outage != "" {
			report.Nodes = append(report.Nodes, "in flavor "+flavor+", "+outage)
		}
	}
	for _, queue := range slices.Sorted(maps.Keys(oversized)) {
		report.Nodes = append(report.Nodes, fmt.Sprintf("%s has %s too large for the nodes: %s",
			queue, spelling.Count(len(oversized[queue]), "job"), oversized[queue][0]))
	}
}

// addLocalQueues goes by what the manager has written in the user's namespace.
func (report *Report) addLocalQueues(s *snapshot.Snapshot, r *rehearsal.Rehearsal) {
	for _, lq := range snapshot.All[*kueue.LocalQueue](s) {
		q := Queue{
			Ref:     snapshot.Ref{Kind: "LocalQueue", Namespace: lq.Namespace, Name: lq.Name},
			Running: lq.Status.ReservingWorkloads,
		}
		q.Inactive = inactive(lq.Status.Conditions)
		for _, flavor := range lq.Status.FlavorsReservation {
			for _, u := range flavor.Resources {
				if report.wants(u.Name) {
					q.Usage = append(q.Usage, Usage{Flavor: string(flavor.Name), Resource: u.Name, Used: u.Total})
				}
			}
		}
		slices.SortStableFunc(q.Usage, func(a, b Usage) int { return spelling.ByImportance(a.Resource, b.Resource) })
		report.Queues = append(report.Queues, q)
	}
	report.addBacklogs(r, func(wl *kueue.Workload) string { return string(wl.Spec.QueueName) })
}

func (report *Report) addBacklogs(r *rehearsal.Rehearsal, queueOf func(*kueue.Workload) string) {
	byName := map[string]*Queue{}
	for i := range report.Queues {
		byName[report.Queues[i].Name] = &report.Queues[i]
	}
	for wl := range r.Workloads.All() {
		q := byName[queueOf(wl)]
		if q != nil && rehearsal.TimedOut(wl) {
			q.TimedOut++
		}
		if q == nil || !workload.Queued(wl) {
			continue
		}
		asks := r.Requests(wl)
		if len(report.Resources) > 0 {
			asks = quotav1.Mask(asks, report.Resources)
		}
		q.Waiting++
		q.Demand = quotav1.Add(asks, q.Demand)
		if since := workload.QueuedSince(wl); q.Oldest == nil || since.Before(q.Oldest) {
			q.Oldest = &since
		}
	}
}
