package explain

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/rehearsal"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/object/spelling"
	"allot.dev/allot/pkg/internal/object/workload"
)

// explainReserved explains a Workload that has quota by its checks and its pods.
func (q *explainer) explainReserved(ctx context.Context, wl *kueue.Workload) error {
	since := cmp.Or(workload.True(wl, kueue.WorkloadAdmitted), workload.True(wl, kueue.WorkloadQuotaReserved))
	q.Since = &since.LastTransitionTime
	if dispatched := q.explainDispatched(wl); dispatched {
		return nil
	}
	if !workload.Admitted(wl) {
		var checks []string
		for _, check := range wl.Status.AdmissionChecks {
			if check.State != kueue.CheckStateReady {
				text := fmt.Sprintf("%s is %s: %s", check.Name, check.State, check.Message)
				checks = append(checks, strings.TrimSuffix(text, ": "))
			}
		}
		q.setVerdict(NotRunning, workload.AdmissionChecks,
			"it has quota, but not every admission check has passed: "+strings.Join(checks, "; "))
		return nil
	}

	if refusal := workload.True(wl, workload.StartRefusedCondition); refusal != nil {
		q.setVerdict(NotRunning, workload.StartRefused, refusal.Message)
		return nil
	}
	denied, err := q.tryFetch(ctx, snapshot.StartedPods(wl.Namespace))
	if denied != nil {
		// The manager's word for the pods is all that is left.
		if workload.Condition(wl, kueue.WorkloadPodsReady) == nil {
			return fmt.Errorf("%s has its quota, but whether its pods run is unknown, as %w", q.Job.Short(), denied)
		}
		q.Notes = append(q.Notes, "its pods were not looked at, as "+denied.Error())
	}

	var unschedulable, pending []string
	total := 0
	for _, e := range q.s.Entries(snapshot.PodKind) {
		if e.GetNamespace() != wl.Namespace || workload.StartedUnder(e) != workload.Chain(wl).Name {
			continue
		}
		total++
		if why, noNode := whyPending(snapshot.Pod(e)); noNode {
			unschedulable = append(unschedulable, why)
		} else if why != "" {
			pending = append(pending, why)
		}
	}

	q.podsRun = total > 0 && len(unschedulable)+len(pending) == 0
	switch unready := workload.False(wl, kueue.WorkloadPodsReady); {
	case len(unschedulable) > 0:
		q.setVerdict(NotRunning, podsUnschedulable, fmt.Sprintf(
			"no node has room for %d of its %s, although there is quota: %s",
			len(unschedulable), spelling.Count(total, "pod"), unschedulable[0]))
	case len(pending) > 0:
		q.setVerdict(NotRunning, podsNotReady, fmt.Sprintf("it waits for %d of its %s to start: %s",
			len(pending), spelling.Count(total, "pod"), pending[0]))
	case unready != nil && total == 0:
		q.setVerdict(NotRunning, podsNotReady, fmt.Sprintf(
			`it may run, but its pods are not ready; "kubectl describe %s -n %s" shows what its controller says`,
			q.Job.Short(), q.Job.Namespace))
	case len(rehearsal.Flavors(wl)) > 0:
		q.setVerdict(Running, "", "it has its quota in flavor "+strings.Join(rehearsal.Flavors(wl), " and "))
	default:
		q.setVerdict(Running, "", "it needs no quota")
	}
	return err
}

// whyPending says why a pod is pending, and whether that is for want of a node.
func whyPending(pod *corev1.Pod) (why string, noNode bool) {
	if pod == nil || pod.Status.Phase != corev1.PodPending {
		return "", false
	}
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse {
			return c.Message, c.Reason == corev1.PodReasonUnschedulable
		}
	}
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if waiting := container.State.Waiting; waiting != nil {
			text := fmt.Sprintf("pod %s says %s: %s", pod.Name, waiting.Reason, waiting.Message)
			return strings.TrimSuffix(text, ": "), false
		}
	}
	return "pod " + pod.Name + " is Pending", false
}
