package metrics

import (
	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
)

// cohorts returns the names of all cohorts, with an object or without.
func (c *Collector) cohorts() map[string]bool {
	names := map[string]bool{}
	for cq := range c.Cluster.ClusterQueues.All() {
		names[string(cq.Spec.CohortName)] = true
	}
	for stored := range c.Cluster.Cohorts.All() {
		names[stored.Name], names[string(stored.Spec.ParentName)] = true, true
	}
	delete(names, "")
	return names
}

func (c *Collector) root(of string) string {
	if above := c.Cluster.Ancestry(kueue.CohortReference(of)); len(above) > 0 {
		return above[len(above)-1]
	}
	return ""
}

// subtree sums up the ClusterQueues below a cohort.
type subtree struct {
	admitted float64
	reserved map[quota.Pair]float64
}

func (t *subtree) add(status model.QueueStatus) {
	t.admitted += float64(status.Admitted)
	for _, u := range status.Usage {
		t.reserved[quota.Pair{Flavor: u.Flavor, Resource: u.Resource}] += amount(u.Resource, u.Reserved)
	}
}

func (s *scrape) cohort(of string, t *subtree) {
	if share := s.Loop.Engine.CohortShare(of); share != nil {
		s.set("kueue_cohort_weighted_share", "The fair sharing share.", share.Value, cohort, of)
	}
	if !s.options.Cohorts {
		return
	}
	above := append(s.Cluster.Ancestry(kueue.CohortReference(of)), "")
	s.set("kueue_cohort_info", "Always 1; the labels place the cohort in its tree.",
		1, cohort, of, "parent_cohort", above[1], "root_cohort", s.root(of))
	s.set("kueue_cohort_subtree_admitted_active_workloads", "Admitted Workloads in the cohort and below it.",
		t.admitted, cohort, of)
	for _, q := range s.Loop.Engine.CohortQuota(of) {
		labels := []string{cohort, of, flavor, q.Flavor, resource, string(q.Resource)}
		s.set("kueue_cohort_subtree_quota", "The cohort's own quota and what its members lend it.",
			amount(q.Resource, q.Amount), labels...)
		s.set("kueue_cohort_subtree_resource_reservations", "Quota held in the cohort and below it.",
			t.reserved[quota.Pair{Flavor: q.Flavor, Resource: q.Resource}], labels...)
	}
}
