package reason

import (
	"fmt"

	"allot.dev/allot/pkg/internal/engine/flavor"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/queues"
)

// Describe words a cause, with the amounts of this moment, for a workload that has a way into a ClusterQueue.
func (r *Reporter) Describe(w *queues.Workload, cause model.Cause) *model.Reason {
	q := w.LocalQueue.Route.Into
	for _, policy := range r.policies {
		if reason := policy.Describe(w, q, cause); reason != nil {
			return reason
		}
	}

	switch cause {
	case model.VictimsStopping:
		return Waitf(cause, "it has claimed %s in ClusterQueue %s, and starts when the jobs that are stopping "+
			"have released that", Charges(w.Claim.Charges), q.Name)
	case model.OthersNotReady:
		return Waitf(cause, "nothing is admitted until the pods of every admitted job are ready (blockAdmission); "+
			"jobs not ready: %d", r.set.Unready())
	case model.BehindOthers:
		if q.Strict {
			return Waitf(cause, "it is behind other jobs in ClusterQueue %s, "+
				"which admits strictly in order (StrictFIFO)", q.Name)
		}
		return Waitf(cause, "it is behind other jobs in ClusterQueue %s", q.Name)
	case model.InsufficientQuota:
		return r.shortage(w, q)
	case model.NoRoomOnNodes:
		return r.noRoom(w, q)
	default:
		message := neverFits(w, q, r.set.Demand(q, w.Notes(), w))
		return &model.Reason{Verdict: model.NeverFits, Cause: cause, Message: message}
	}
}

func (r *Reporter) noRoom(w *queues.Workload, q *queues.ClusterQueue) *model.Reason {
	var plan flavor.Plan
	d := r.set.Demand(q, w.Notes(), w)
	r.planner.Flavors.Assign(&plan, d, nil)
	if !plan.NoRoomOnNodes || plan.Viable() {
		return Waitf(model.NoRoomOnNodes, "the nodes have no room for it")
	}
	return Waitf(model.NoRoomOnNodes, "the nodes have no room for it: %s", d.Shortfall(&plan).String())
}

func neverFits(w *queues.Workload, q *queues.ClusterQueue, d *flavor.Demand) string {
	var items []string
	switch d.Inadmissible {
	case model.ResourceNotCovered:
		for _, name := range d.Uncovered {
			items = append(items, string(name))
		}
		return fmt.Sprintf("ClusterQueue %s has no quota for %s; add that to its coveredResources, or drop the request",
			q.Name, list(items, ", "))
	case model.ExceedsNodes:
		for _, shortfall := range d.NodeShortfalls {
			items = append(items, shortfall.String())
		}
		return "it would not fit even if the nodes were empty: " + list(items, "; ")
	case model.NoMatchingFlavor:
		return fmt.Sprintf("no flavor of ClusterQueue %s suits the job: %s", q.Name, list(exclusions(w, d), "; "))
	}

	for _, f := range d.Excesses() {
		items = append(items, excess(w, f))
	}
	if len(items) == 0 {
		items = append(items, "each pod set would fit alone, but no choice of flavors holds them all")
	}
	items = append(items, exclusions(w, d)...)
	return fmt.Sprintf("it can never fit in ClusterQueue %s: %s", q.Name, list(items, "; "))
}

func exclusions(w *queues.Workload, d *flavor.Demand) (items []string) {
	for _, x := range d.Excluded {
		item := fmt.Sprintf("flavor %s %s", x.Flavor, x.Why)
		if len(w.Spec.PodSets) > 1 {
			item = fmt.Sprintf("for pod set %s, %s", x.PodSet, item)
		}
		items = append(items, item)
	}
	return items
}

// Barrier words the mistake that keeps a LocalQueue's workloads out of every line, with its fix.
func Barrier(l *queues.LocalQueue) *model.Reason {
	b, id := l.Route.Barrier, l.ID
	var message string
	switch {
	case id.Name == "":
		message = "the job names no queue; set its label kueue.x-k8s.io/queue-name to a LocalQueue of its namespace"
	case b.Cause == model.LocalQueueNotFound:
		message = fmt.Sprintf("LocalQueue %q does not exist in namespace %s; create it, or name another queue",
			id.Name, id.Namespace)
	case b.Cause == model.LocalQueueStopped:
		message = fmt.Sprintf("LocalQueue %s is stopped; set its stopPolicy to None", id.Name)
	case b.Cause == model.ClusterQueueNotFound:
		message = fmt.Sprintf("LocalQueue %s names ClusterQueue %q, which does not exist; "+
			"create it, or use another queue", id.Name, b.ClusterQueue)
	case b.Cause == model.ClusterQueueInactive:
		message = fmt.Sprintf("ClusterQueue %s is inactive: %s", b.ClusterQueue, clause(b.Inactive))
	case b.Cause == model.NamespaceNotSelected:
		message = fmt.Sprintf("ClusterQueue %s does not select namespace %s; "+
			"label the namespace, or change the queue's namespaceSelector", b.ClusterQueue, id.Namespace)
	}
	return &model.Reason{Verdict: model.Blocked, Cause: b.Cause, Message: message}
}
