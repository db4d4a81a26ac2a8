package simulator

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/manifest"
	"allot.dev/allot/pkg/internal/controller/usage"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/object/config"
	"allot.dev/allot/pkg/internal/object/translate"
)

// Setup is one policy to try: a cluster's queues and its manager's configuration, with no jobs.
type Setup struct {
	Name    string
	Options config.Options
	// Events set up the engine.
	Events []model.Event
	// Priorities has the value of each priority class.
	Priorities  map[string]int32
	LimitRanges []*corev1.LimitRange
	// Notes say where the simulation departs from the manifests.
	Notes []string
}

// NewSetup takes from manifests what a simulation needs. Jobs and Workloads among them play no part.
func NewSetup(name string, objects []*manifest.Object, options config.Options) (*Setup, error) {
	events, eventsErr := manifest.Events(objects)
	podClasses, podErr := manifest.All[schedulingv1.PriorityClass](objects,
		schedulingv1.SchemeGroupVersion.WithKind("PriorityClass"))
	classes, classErr := manifest.All[kueue.WorkloadPriorityClass](objects,
		kueue.GroupVersion.WithKind("WorkloadPriorityClass"))
	limits, limitErr := manifest.All[corev1.LimitRange](objects, corev1.SchemeGroupVersion.WithKind("LimitRange"))
	if err := cmp.Or(eventsErr, podErr, classErr, limitErr); err != nil {
		return nil, err
	}
	if err := checkPolicies(objects); err != nil {
		return nil, err
	}

	slices.SortStableFunc(limits, func(a, b *corev1.LimitRange) int { return cmp.Compare(a.Name, b.Name) })
	s := &Setup{Name: name, Options: options, Events: events, Priorities: map[string]int32{}, LimitRanges: limits}
	for _, class := range podClasses {
		s.Priorities[class.Name] = class.Value
	}
	for _, class := range classes {
		s.Priorities[class.Name] = class.Value
	}

	for _, event := range events {
		switch e := event.(type) {
		case *model.Check: // every check passes at once
			e.Active = true
		case *model.LocalQueue: // a dump's usage is not from the trace's time
			e.History = nil
		}
	}

	s.ignoreTopologyWithoutNodes()
	if len(s.localQueues()) == 0 {
		return nil, fmt.Errorf("%s has no LocalQueue for the jobs to be submitted to; add one", name)
	}
	return s, nil
}

// checkPolicies refuses a QueuePolicy that would do nothing. A cluster says so in its status; here it would pass for a
// result.
func checkPolicies(objects []*manifest.Object) error {
	all, err := manifest.All[kueue.ClusterQueue](objects, kueue.GroupVersion.WithKind("ClusterQueue"))
	if err != nil {
		return err
	}
	queues := map[string]*kueue.ClusterQueue{}
	for _, queue := range all {
		queues[queue.Name] = queue
	}

	for _, o := range objects {
		if o.GroupVersionKind() != allot.GroupVersion.WithKind("QueuePolicy") {
			continue
		}
		var policy allot.QueuePolicy
		if err := o.Into(&policy); err != nil {
			return err
		}
		queue := queues[policy.Name]
		if queue == nil {
			return fmt.Errorf("%s: %s: there is no ClusterQueue of this name%s; "+
				"name the policy after its queue, or remove it",
				o.Where("metadata.name"), o, nearest(policy.Name, slices.Collect(maps.Keys(queues))))
		}
		faults := append(translate.UnmatchedBudgets(&policy, queue), translate.UnmatchedLimits(&policy, queue)...)
		if len(faults) > 0 {
			return fmt.Errorf("%s: %s: %w", o.Where(faults[0].Field), o, faults[0])
		}
	}
	return nil
}

// localQueues returns the ClusterQueue of each LocalQueue.
func (s *Setup) localQueues() map[model.LocalQueueID]string {
	queues := map[model.LocalQueueID]string{}
	for _, event := range s.Events {
		if q, ok := event.(*model.LocalQueue); ok {
			queues[q.ID] = q.ClusterQueue
		}
	}
	return queues
}

// amounts are in cores, bytes and whole units.
type amounts map[corev1.ResourceName]float64

// quotas returns the nominal quota of each ClusterQueue, and of all queues and cohorts together, summed over flavors.
func (s *Setup) quotas() (queues map[string]amounts, total amounts) {
	queues, total = map[string]amounts{}, amounts{}
	cohorts := map[string]amounts{}
	for _, event := range s.Events {
		switch e := event.(type) {
		case *model.ClusterQueue:
			queues[e.Name] = nominal(e.Groups)
		case *model.Cohort:
			cohorts[e.Name] = nominal(e.Groups)
		}
	}
	for _, holders := range []map[string]amounts{queues, cohorts} {
		for _, name := range slices.Sorted(maps.Keys(holders)) {
			for resource, amount := range holders[name] {
				total[resource] += amount
			}
		}
	}
	return queues, total
}

// flavorQuotas returns each flavor's nominal quota of a resource, in all queues and cohorts together.
func (s *Setup) flavorQuotas(resource corev1.ResourceName) map[string]float64 {
	// As in the engine, the last of several objects of one name counts.
	queues := map[string][]model.ResourceGroup{}
	cohorts := map[string][]model.ResourceGroup{}
	for _, event := range s.Events {
		switch e := event.(type) {
		case *model.ClusterQueue:
			queues[e.Name] = e.Groups
		case *model.Cohort:
			cohorts[e.Name] = e.Groups
		}
	}

	sums := map[string]quota.Amount{}
	holders := slices.AppendSeq(slices.Collect(maps.Values(queues)), maps.Values(cohorts))
	for _, group := range slices.Concat(holders...) {
		if i := slices.Index(group.Resources, resource); i >= 0 {
			for _, flavor := range group.Flavors {
				sums[flavor.Flavor] = sums[flavor.Flavor].Add(flavor.Quotas[i].Nominal)
			}
		}
	}

	quotas := map[string]float64{}
	for flavor, sum := range sums {
		quotas[flavor] = usage.Units(resource, sum)
	}
	return quotas
}

func nominal(groups []model.ResourceGroup) amounts {
	sum := amounts{}
	for _, group := range groups {
		for _, flavor := range group.Flavors {
			for i, name := range group.Resources {
				sum[name] += usage.Units(name, flavor.Quotas[i].Nominal)
			}
		}
	}
	return sum
}

// Resources lists what a job could usefully ask for.
func (s *Setup) Resources() []corev1.ResourceName {
	_, total := s.quotas()
	names := slices.Sorted(maps.Keys(total))
	for _, t := range s.Options.Resources.Transformations {
		names = append(names, t.Input)
	}
	return names
}
