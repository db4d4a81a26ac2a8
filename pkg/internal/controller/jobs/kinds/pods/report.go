package pods

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/loop"
)

// report tells a Workload's life cycle about its pods, or returns nil if it is not one of ours.
func (c *controller) report(t *loop.Turn, wl *kueue.Workload) *jobs.Report {
	i, ok := idOfWorkload(wl)
	// A prebuilt Workload is its maker's until the pods own it.
	byPod := func(ref metav1.OwnerReference) bool { return Pod.is(&ref) }
	if !ok || !c.serves(i) || i.grouping == byName && wl.Labels[kueue.JobUIDLabel] == "" && !slices.ContainsFunc(wl.OwnerReferences, byPod) {
		return nil
	}
	g := c.look(t, i)
	if g.wl != wl {
		return &jobs.Report{Progress: jobs.Progress{End: gone()}}
	}
	tallies := g.tallies()
	report := &jobs.Report{Running: g.occupied(), OnHold: g.onHold(), Unread: g.unknown != nil}
	report.Serving = i.family() != nil || g.has(func(pod *corev1.Pod) bool { return jobs.Serving(pod) })
	if i.grouping == alone && len(g.members) > 0 {
		report.Table, report.Object = c.pods, g.members[0]
	}
	report.Ready = true
	for role, tally := range tallies {
		podSet := &wl.Spec.PodSets[role]
		needed := podSet.Count
		if i.grouping == byStatefulSet && g.parent != nil { // its count follows only once the pods have gone
			needed = min(needed, g.replicas)
		}
		report.Ready = report.Ready && tally.ready+tally.done >= needed
		if tally.done > 0 && c.options.Jobs.ReclaimablePods {
			report.Reclaimable = append(report.Reclaimable, kueue.ReclaimablePod{Name: podSet.Name, Count: tally.done})
		}
	}
	if report.End = g.end(tallies); report.End != nil {
		report.Lingering = g.has(func(pod *corev1.Pod) bool { return live(pod) && !gated(pod) })
		return report
	}

	podSets, obstacle := g.demand()
	outdated := g.outdated(podSets)
	report.Placed = i.family() == nil && !outdated && g.has(func(pod *corev1.Pod) bool { return live(pod) && g.cancelledFor(pod) })
	switch {
	case outdated && g.prebuilt() != "":
		report.End = &jobs.End{Reason: kueue.WorkloadFinishedReasonOutOfSync, Message: "the prebuilt Workload does not describe the pods"}
	case outdated:
		report.Obstacle = workload.Waiting(workload.JobChanged, "the job has changed, and its Workload has yet to follow")
	case workload.MayRun(wl):
		report.End = g.failedToStart(report.Running)
	case !workload.Admitted(wl):
		report.Obstacle = obstacle
		if subject, _ := g.subject(); obstacle == nil && subject != nil && g.prebuilt() == "" {
			report.Obstacle = c.registry.PriorityObstacle(wl, subject, g.orStored(podSets), "")
		}
	}
	if !outdated {
		report.Replacing = g.replacing(tallies)
	}
	return report
}

func gone() *jobs.End {
	return &jobs.End{Reason: kueue.WorkloadFinishedReasonOwnerNotFound, Message: "The job was deleted"}
}

// end returns how the group has ended, or nil.
func (g *group) end(tallies []tally) *jobs.End {
	if g.id.family() != nil {
		if g.parent == nil && g.unknown == nil {
			return gone()
		}
		return nil
	}
	done := len(g.members) > 0
	for role := range tallies {
		done = done && tallies[role].done >= g.wl.Spec.PodSets[role].Count
	}
	switch {
	case done:
		return &jobs.End{Reason: kueue.WorkloadFinishedReasonSucceeded, Message: "All pods have succeeded"}
	case g.has(live):
		return nil
	case !g.has(func(pod *corev1.Pod) bool { return !deleted(pod) }):
		return gone()
	case g.id.grouping == alone || g.finishes() && g.has(unretriable):
		return &jobs.End{Reason: kueue.WorkloadFinishedReasonFailed, Message: "A pod has failed, and is not to be replaced"}
	}
	return nil
}

// failedToStart ends a group of which no pod runs, and whose admission contradicts its pod sets.
func (g *group) failedToStart(running bool) *jobs.End {
	if running || !g.has(waiting) {
		return nil
	}
	for i := range g.wl.Spec.PodSets {
		podSet := &g.wl.Spec.PodSets[i]
		template := podSet.Template.DeepCopy()
		if g.id.grouping == alone {
			template = &corev1.PodTemplateSpec{ObjectMeta: *g.members[0].ObjectMeta.DeepCopy(), Spec: *g.members[0].Spec.DeepCopy()}
		}
		if problem := g.registry.Inject(template, g.wl, podSet.Name); problem != nil && problem.Cause == kueue.WorkloadFinishedReasonFailedToStart {
			return &jobs.End{Reason: string(problem.Cause), Message: problem.Message}
		}
	}
	return nil
}

// replacing returns why a named group is short of pods that its owner must create, or nil.
func (g *group) replacing(tallies []tally) *jobs.End {
	short := false
	for role := range tallies {
		short = short || tallies[role].live+tallies[role].done < g.wl.Spec.PodSets[role].Count
	}
	// The pods of such a group may come one at a time, each once the last is running.
	if g.id.grouping != byName || !short || g.fast() && g.has(live) && !(workload.Reserved(g.wl) && g.has(ended)) {
		return nil
	}
	if evicted := workload.True(g.wl, kueue.WorkloadEvicted); evicted != nil {
		return &jobs.End{Reason: evicted.Reason, Message: evicted.Message}
	}
	return &jobs.End{Reason: kueue.WorkloadPodsFailed, Message: "Pods of the group have failed or been deleted, and have not been replaced"}
}
