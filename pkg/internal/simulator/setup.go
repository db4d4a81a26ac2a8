package simulator

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/config"
	"allot.dev/allot/pkg/internal/manifest"
	"allot.dev/allot/pkg/internal/model"
	"allot.dev/allot/pkg/internal/spelling"
	"allot.dev/allot/pkg/internal/translate"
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
}

// NewSetup takes from manifests what a simulation needs. Jobs and Workloads among them play no part.
func NewSetup(name string, objects []*manifest.Object, options config.Options) (*Setup, error) {
	events, eventsErr := manifest.Events(objects)
	podClasses, podErr := manifest.All[schedulingv1.PriorityClass](objects, schedulingv1.SchemeGroupVersion.WithKind("PriorityClass"))
	classes, classErr := manifest.All[kueue.WorkloadPriorityClass](objects, kueue.GroupVersion.WithKind("WorkloadPriorityClass"))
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
	if len(s.localQueues()) == 0 {
		return nil, fmt.Errorf("%s has no LocalQueue for the jobs to be submitted to; add one", name)
	}
	return s, nil
}

// checkPolicies refuses a QueuePolicy that would do nothing. A cluster says so in its status; here it would pass for a result.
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
			return fmt.Errorf("%s: %s: there is no ClusterQueue of this name%s; name the policy after its queue, or remove it",
				o.Where("metadata.name"), o, nearest(policy.Name, slices.Collect(maps.Keys(queues))))
		}
		if faults := translate.UnmatchedBudgets(&policy, queue); len(faults) > 0 {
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

func nominal(groups []model.ResourceGroup) amounts {
	sum := amounts{}
	for _, group := range groups {
		for _, flavor := range group.Flavors {
			for i, name := range group.Resources {
				sum[name] += inUnits(name, flavor.Quotas[i].Nominal)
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

// directory finds LocalQueues by NAMESPACE/NAME, or by NAME where that is unique.
type directory struct {
	setup  string
	byName map[string][]model.LocalQueueID
	// labels are the shortest names that find each queue.
	labels map[model.LocalQueueID]string
}

func (s *Setup) directory() *directory {
	d := &directory{setup: s.Name, byName: map[string][]model.LocalQueueID{}, labels: map[model.LocalQueueID]string{}}
	queues := s.localQueues()
	for id := range queues {
		for _, name := range []string{"", id.Name, fullName(id)} {
			d.byName[name] = append(d.byName[name], id)
		}
	}
	for id := range queues {
		if d.labels[id] = id.Name; len(d.byName[id.Name]) > 1 {
			d.labels[id] = fullName(id)
		}
	}
	return d
}

func fullName(id model.LocalQueueID) string { return id.Namespace + "/" + id.Name }

// find returns the LocalQueue of that name or, for no name, the only one.
func (d *directory) find(name string) (model.LocalQueueID, error) {
	found := d.byName[name]
	switch {
	case len(found) == 1:
		return found[0], nil
	case name == "":
		return model.LocalQueueID{}, fmt.Errorf("the job names no queue, and %s has several (%s); choose one with --queue, or name the column with --column queue=HEADER",
			d.setup, d.list(found))
	case len(found) > 1:
		return model.LocalQueueID{}, fmt.Errorf("%s has a LocalQueue %q in several namespaces; write one of %s", d.setup, name, d.list(found))
	}
	return model.LocalQueueID{}, fmt.Errorf("%s has no LocalQueue %.60q%s; add it, or use one of %s",
		d.setup, name, nearest(name, slices.Collect(maps.Values(d.labels))), d.list(d.byName[""]))
}

func (d *directory) list(ids []model.LocalQueueID) string {
	const most = 10
	var labels []string
	for _, id := range ids {
		labels = append(labels, d.labels[id])
	}
	if slices.Sort(labels); len(labels) > most {
		labels = append(labels[:most], "...")
	}
	return strings.Join(labels, ", ")
}

func nearest(name string, others []string) string {
	if near := spelling.Nearest(name, others); near != "" {
		return fmt.Sprintf(" (did you mean %q?)", near)
	}
	return ""
}
