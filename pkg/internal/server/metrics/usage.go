package metrics

import (
	allot "allot.dev/allot/apis/allot/v1alpha1"
	"allot.dev/allot/pkg/internal/controller/usage"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/object/translate"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// followUsage counts what the usage records gain, so the two agree.
func (c *counters) followUsage() {
	const help = "Quota held, times the hours for which it was."
	c.resourceHours = c.counter("allot_resource_hours_total", help, clusterQueue, flavor, resource)
	byLocalQueue := c.counter("allot_local_queue_resource_hours_total", help, name, namespace, flavor, resource)
	c.Meter.Records.OnChange(func(old, record *allot.UsageRecord) {
		if record == nil || !c.Loop.Deciding() {
			return
		}
		before := map[usage.Key]quota.Amount{}
		for i := 0; old != nil && i < len(old.Totals); i++ {
			before[usage.KeyOf(&old.Totals[i])] = usage.Seconds(&old.Totals[i])
		}
		for _, t := range record.Totals {
			gained := usage.Hours(t.Resource, usage.Seconds(&t).Above(before[usage.KeyOf(&t)]))
			if c.Cluster.ClusterQueues.Get(store.Key{Name: t.ClusterQueue}) != nil {
				c.resourceHours.WithLabelValues(t.ClusterQueue, t.Flavor, string(t.Resource)).Add(gained)
			}
			if c.shows(c.Cluster.LocalQueues.Get(store.Key{Namespace: t.Namespace, Name: t.LocalQueue})) {
				byLocalQueue.WithLabelValues(t.LocalQueue, t.Namespace, t.Flavor, string(t.Resource)).Add(gained)
			}
		}
	})
}

// hours sets a ClusterQueue's budgets.
func (s *scrape) hours(queue string, status model.QueueStatus) {
	for _, u := range status.Usage {
		// A counter that starts at 0 shows its first gain to increase().
		if !u.Reserved.IsZero() && s.Loop.Deciding() {
			s.counters.resourceHours.WithLabelValues(queue, u.Flavor, string(u.Resource))
		}
	}
	stored := s.Cluster.QueuePolicies.Get(store.Key{Name: queue})
	if stored == nil {
		return
	}
	policy := translate.QueuePolicy(stored)
	s.Meter.Ledger.Count(policy, s.Loop.Now())
	for i, b := range policy.Budgets {
		labels := []string{
			clusterQueue, queue, flavor, b.Flavor, resource, string(b.Resource),
			"period", string(b.Period), "when_exhausted", string(stored.Spec.Budgets[i].WhenExhausted),
		}
		s.set("allot_budget_hours", "The resource-hours that a budget allows in each period.", b.Hours, labels...)
		s.set("allot_budget_left_hours", "What is left of a budget in the current period.", usage.Left(&b), labels...)
	}
}
