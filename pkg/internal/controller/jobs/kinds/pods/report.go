package pods

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/loop"
)

// report tells a Workload's task about its pods. It returns nil if the Workload is not a group's.
func (c *controller) report(t *loop.Turn, wl *kueue.Workload) *jobs.Report {
	i, ok := idOfWorkload(wl)
	if !ok || !c.manages(i) {
		return nil
	}
	// A prebuilt Workload is its maker's until the pods own it.
	adopted := wl.Labels[kueue.JobUIDLabel] != "" || slices.ContainsFunc(wl.OwnerReferences, Pod.isKindOf)
	if !adopted && (i.grouping == byName || i.hasParent() && workload.IsCopy(wl)) {
		return nil
	}
	g := c.readGroup(t, i)
	if g.wl != wl {
		return &jobs.Report{Progress: jobs.Progress{End: jobs.Deleted()}}
	}

	counts := g.countPods()
	report := &jobs.Report{
		Progress: g.progress(counts),
		Running:  g.quotaInUse(),
		OnHold:   g.onHold(),
		Unread:   g.parentUnread != nil,
		Wishes:   g.wishes(),
		Remote:   g.remote(),
	}
	if report.Remote && i.hasParent() {
		report.Ready = workload.Admitted(wl) // its pods here only wait, and the worker has its own time-out
	}
	if i.grouping == alone && len(g.members) > 0 {
		report.Table = c.pods
		report.Object = g.members[0]
	}
	if report.End != nil {
		report.Lingering = g.anyPod(running)
		return report
	}

	podSets, obstacle := g.wantedPodSets()
	if g.outdated(podSets) {
		if g.prebuilt() {
			const message = "the prebuilt Workload does not describe the pods"
			report.End = &jobs.End{Reason: kueue.WorkloadFinishedReasonOutOfSync, Message: message}
		} else {
			report.Obstacle = jobs.Outdated()
		}
		return report
	}

	// A deleted Workload must stay until its pods have seen that, and been stopped.
	toBeStopped := func(pod *corev1.Pod) bool { return live(pod) && g.workloadDeletedFor(pod) }
	report.Placed = !i.hasParent() && g.anyPod(toBeStopped)
	switch {
	case workload.MayRun(wl):
		if !report.Running && !report.Remote {
			report.End = g.failedToStart()
		}
	case !workload.Admitted(wl):
		report.Obstacle = obstacle
		if obj, _ := g.representative(); obstacle == nil && obj != nil && !g.prebuilt() {
			report.Obstacle = c.registry.PriorityObstacle(wl, obj, g.wantedOrStored(podSets), "")
		}
	}
	report.Replacing = g.awaitsReplacements(counts)
	return report
}

// wishes returns whether the group asks to be held, as its parent or any of its pods may. It cannot ask to be requeued,
// as that would only delete its pods.
func (g *group) wishes() *workload.Wishes {
	switch {
	case g.parent != nil:
		return &workload.Wishes{Hold: workload.WishesOf(g.parent).Hold}
	case g.id.hasParent():
		return nil
	}
	asksHold := func(pod *corev1.Pod) bool { return live(pod) && workload.WishesOf(pod).Hold }
	return &workload.Wishes{Hold: g.anyPod(asksHold)}
}

func (g *group) progress(counts []podCounts) jobs.Progress {
	progress := jobs.Progress{
		Ready:   true,
		Serving: g.id.hasParent() || g.anyPod(func(pod *corev1.Pod) bool { return jobs.Serving(pod) }),
		End:     g.end(counts),
	}
	for role, count := range counts {
		podSet := &g.wl.Spec.PodSets[role]
		needed := podSet.Count
		// A StatefulSet's Workload shrinks only once the pods have gone.
		if g.id.grouping == byStatefulSet && g.parent != nil {
			needed = min(needed, g.replicas)
		}
		if count.ready+count.succeeded < needed {
			progress.Ready = false
		}
		if count.succeeded > 0 && g.options.Jobs.ReclaimablePods {
			done := kueue.ReclaimablePod{Name: podSet.Name, Count: count.succeeded}
			progress.Reclaimable = append(progress.Reclaimable, done)
		}
	}
	return progress
}

// end returns how the group has ended, or nil.
func (g *group) end(counts []podCounts) *jobs.End {
	if g.id.hasParent() {
		if g.parent == nil && g.parentUnread == nil {
			return jobs.Deleted()
		}
		return nil
	}
	allSucceeded := len(g.members) > 0
	for role := range counts {
		allSucceeded = allSucceeded && counts[role].succeeded >= g.wl.Spec.PodSets[role].Count
	}
	switch {
	case allSucceeded:
		return &jobs.End{Reason: kueue.WorkloadFinishedReasonSucceeded, Message: "All pods have succeeded"}
	case g.anyPod(live):
		return nil
	case !g.anyPod(func(pod *corev1.Pod) bool { return !deleted(pod) }):
		return jobs.Deleted()
	case g.id.grouping == alone || g.runsToCompletion() && g.anyPod(unretriable):
		const message = "A pod has failed, and is not to be replaced"
		return &jobs.End{Reason: kueue.WorkloadFinishedReasonFailed, Message: message}
	}
	return nil
}

// failedToStart returns the end of a group whose admission contradicts its waiting pods, or nil.
func (g *group) failedToStart() *jobs.End {
	if !g.anyPod(waiting) {
		return nil
	}
	for i := range g.wl.Spec.PodSets {
		podSet := &g.wl.Spec.PodSets[i]
		template := &podSet.Template
		if g.id.grouping == alone {
			template = &corev1.PodTemplateSpec{ObjectMeta: g.members[0].ObjectMeta, Spec: g.members[0].Spec}
		}
		obstacle := g.registry.Inject(template.DeepCopy(), g.wl, podSet.Name)
		if end := jobs.EndIfPermanent(obstacle); end != nil {
			return end
		}
	}
	return nil
}

// awaitsReplacements returns why a named group is short of pods that its owner must create, or nil.
func (g *group) awaitsReplacements(counts []podCounts) *jobs.End {
	short := false
	for role := range counts {
		short = short || counts[role].short(&g.wl.Spec.PodSets[role])
	}
	if g.id.grouping != byName || !short {
		return nil
	}
	// Under fast admission the pods may come one at a time, each once the last is running. So only an end is a loss.
	lostPod := workload.Reserved(g.wl) && g.anyPod(ended)
	if g.fastAdmission() && g.anyPod(live) && !lostPod {
		return nil
	}

	if evicted := workload.True(g.wl, kueue.WorkloadEvicted); evicted != nil {
		return &jobs.End{Reason: evicted.Reason, Message: evicted.Message}
	}
	const message = "Pods of the group have failed or been deleted, and have not been replaced"
	return &jobs.End{Reason: kueue.WorkloadPodsFailed, Message: message}
}
