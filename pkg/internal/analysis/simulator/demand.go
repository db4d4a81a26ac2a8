package simulator

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/trace"
	"allot.dev/allot/pkg/internal/controller/usage"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/translate"
	"allot.dev/allot/pkg/internal/object/workload"
)

// demand is a trace's shape as one set-up sees it.
type demand struct {
	queue    model.LocalQueueID
	priority int32
	podSets  []model.PodSet
	// policy is that of the jobs' ClusterQueue, or the zero value.
	policy *model.QueuePolicy
	// obstacle, if set, keeps the jobs out of the queue.
	obstacle *model.Reason
	// assignments lists the different ways in which the jobs were charged. There are few, and a run names one.
	assignments [][]model.Charge
}

// A trace does not say where a job may run, so it may run on any flavor.
var tolerateAll = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}

// demands puts each shape through the manager's rules for requests.
func (s *Setup) demands(jobs *trace.Trace, defaultQueue string) ([]demand, error) {
	queues := s.directory()
	defaultQueue = strings.ToLower(defaultQueue)
	if defaultQueue != "" {
		if _, err := queues.find(defaultQueue); err != nil {
			return nil, fmt.Errorf("--queue: %w", err)
		}
	}

	limits := map[string][]*corev1.LimitRange{}
	for _, limit := range s.LimitRanges {
		limits[limit.Namespace] = append(limits[limit.Namespace], limit)
	}
	clusterQueues := s.localQueues()
	policies := map[string]*model.QueuePolicy{}
	noPolicy := &model.QueuePolicy{}
	for _, event := range s.Events {
		if policy, ok := event.(*model.QueuePolicy); ok {
			policies[policy.ClusterQueue] = policy
		}
	}

	demands := make([]demand, len(jobs.Shapes))
	for i, shape := range jobs.Shapes {
		d := &demands[i]
		var err error
		d.queue, err = queues.find(cmp.Or(shape.Queue, defaultQueue))
		if err != nil {
			return nil, jobs.ErrorAt(shape.Line, trace.Queue, err)
		}
		d.priority, err = s.priority(&shape)
		if err != nil {
			return nil, jobs.ErrorAt(shape.Line, trace.Priority, err)
		}
		d.policy = cmp.Or(policies[clusterQueues[d.queue]], noPolicy)
		requests := corev1.ResourceList{}
		for r, amount := range shape.Requests {
			if !amount.IsZero() {
				requests[jobs.Resources[r]] = amount
			}
		}
		// A trace has no limits, and a LimitRange may insist on some.
		resources := corev1.ResourceRequirements{Requests: requests, Limits: requests}
		pod := corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Resources: resources}}}
		environment := translate.Environment{Resources: s.Options.Resources, LimitRanges: limits[d.queue.Namespace]}
		charged, err := environment.Requests(&pod)
		if err != nil {
			d.obstacle = workload.Blocked(workload.InvalidRequests, err.Error())
		}
		d.podSets = []model.PodSet{{
			Name: string(kueue.DefaultPodSetName), Count: shape.Pods, Requests: charged, Tolerations: tolerateAll,
		}}
	}
	return demands, nil
}

func (s *Setup) priority(shape *trace.Shape) (int32, error) {
	if shape.PriorityClass == "" {
		return shape.Priority, nil
	}
	value, known := s.Priorities[shape.PriorityClass]
	if !known {
		return 0, fmt.Errorf("%s has no WorkloadPriorityClass %.60q%s; add it, or write a whole number",
			s.Name, shape.PriorityClass, nearest(shape.PriorityClass, slices.Collect(maps.Keys(s.Priorities))))
	}
	return value, nil
}

// defaultLimit returns the time limit of the jobs that have none of their own, or 0.
func (d *demand) defaultLimit() time.Duration {
	return time.Duration(translate.DefaultLimitOf(d.policy.DefaultTimeLimit, d.policy.MaxTimeLimit))
}

// refusal returns why the queue would not take a job with this time limit of its own, or nil.
func (d *demand) refusal(own time.Duration) *model.Reason {
	limit := workload.Limit{Whole: own, Left: own, Stated: own > 0}
	return workload.TooLong(limit, time.Duration(d.policy.MaxTimeLimit), d.policy.ClusterQueue)
}

// record returns the index of an admission's charges among the assignments, and adds them if they are new.
func (d *demand) record(admission *model.Admission) int32 {
	charges := admission.PodSets[0].Charges
	index := slices.IndexFunc(d.assignments, func(known []model.Charge) bool { return slices.Equal(known, charges) })
	if index < 0 {
		index = len(d.assignments)
		d.assignments = append(d.assignments, charges)
	}
	return int32(index)
}

// flavor returns the one that a run had for a resource, or "" if it was not charged for that.
func (d *demand) flavor(assignment int32, name corev1.ResourceName) string {
	for _, charge := range d.assignments[assignment] {
		if charge.Resource == name {
			return charge.Flavor
		}
	}
	return ""
}

// size returns how much of a resource a job holds while it runs.
func (d *demand) size(name corev1.ResourceName) float64 {
	podSet := &d.podSets[0]
	if name == corev1.ResourcePods {
		return float64(podSet.Count)
	}
	for _, r := range podSet.Requests {
		if r.Resource == name {
			return usage.Units(name, r.Amount.Times(podSet.Count))
		}
	}
	return 0
}
