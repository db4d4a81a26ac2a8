package explain

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/display"
	"allot.dev/allot/pkg/internal/model"
	"allot.dev/allot/pkg/internal/rehearsal"
	"allot.dev/allot/pkg/internal/snapshot"
	"allot.dev/allot/pkg/internal/workload"
)

// Question says where to look, and how much to tell.
type Question struct {
	// Cluster is nil if the snapshot is from files.
	Cluster *snapshot.Cluster
	// Namespace is empty for all.
	Namespace string
	History   bool
}

// inquiry is the making of one report.
type inquiry struct {
	Question
	*Report
	s           *snapshot.Snapshot
	workloads   []*kueue.Workload
	submissions map[snapshot.Ref]*rehearsal.Submission
}

// About explains the job that [KIND/]NAME stands for.
func (question Question) About(ctx context.Context, s *snapshot.Snapshot, argument string) (*Report, error) {
	q := &inquiry{Question: question, Report: &Report{now: s.Now}, s: s}
	if !s.Live {
		if err := q.submit(ctx); err != nil {
			return nil, err
		}
		present, err := rehearsal.Present(q.s)
		if err != nil {
			return nil, err
		}
		q.s = present.Snapshot()
	}
	q.workloads = snapshot.All[*kueue.Workload](q.s)
	t, err := q.find(ctx, argument)
	if err != nil {
		return nil, err
	}
	if q.Job = t.ref; len(t.workloads) == 0 {
		return q.Report, q.withoutWorkload(ctx, t.job)
	}
	wl := q.choose(t.workloads)
	if err := q.judge(ctx, wl); err != nil {
		return nil, err
	}
	if q.s.Find(snapshot.KindOf[*kueue.Workload](), wl.Namespace, wl.Name).Stored == nil {
		q.Since, q.Workload = nil, ""
		q.Notes = append(q.Notes, "the job has not been submitted; this is how it would be")
	} else if question.History {
		err = q.recall(ctx, wl)
	}
	return q.Report, err
}

func (q *inquiry) submit(ctx context.Context) error {
	s, submissions, err := rehearsal.Submit(ctx, q.s)
	q.s, q.submissions = s, map[snapshot.Ref]*rehearsal.Submission{}
	for _, sub := range submissions {
		q.submissions[sub.Job.Ref()] = sub
	}
	return err
}

// choose returns the Workload that a user would ask about: one that waits, if any does.
func (q *inquiry) choose(workloads []*kueue.Workload) *kueue.Workload {
	var running, waiting, finished []*kueue.Workload
	for _, wl := range workloads {
		switch wl = cmp.Or(snapshot.Get[*kueue.Workload](q.s, wl.Namespace, wl.Name), wl); {
		case workload.Finished(wl):
			finished = append(finished, wl)
		case workload.MayRun(wl):
			running = append(running, wl)
		default:
			waiting = append(waiting, wl)
		}
	}
	slices.SortStableFunc(finished, func(a, b *kueue.Workload) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) })
	if open := len(running) + len(waiting); open > 1 {
		q.Notes = append(q.Notes, fmt.Sprintf("this is about one of the job's %d Workloads, of which %d may run", open, len(running)))
	}
	return slices.Concat(waiting, running, finished)[0]
}

func (q *inquiry) judge(ctx context.Context, wl *kueue.Workload) error {
	q.Workload, q.LocalQueue, q.ClusterQueue = wl.Name, string(wl.Spec.QueueName), rehearsal.ClusterQueue(q.s, wl)
	if finished := workload.True(wl, kueue.WorkloadFinished); finished != nil {
		q.conclude(Finished, model.Cause(finished.Reason), finished.Message)
		q.Since = &finished.LastTransitionTime
		return nil
	}
	present, err := rehearsal.Load(q.s)
	if err != nil {
		return err
	}
	q.size(present, wl)
	evicted := workload.True(wl, kueue.WorkloadEvicted)
	switch {
	case !workload.Reserved(wl):
		q.Since = new(workload.QueuedSince(wl))
		err = q.waits(present, wl)
	case workload.Stopping(wl):
		q.conclude(Evicted, "Stopping", "it is stopping, and holds its quota until its pods have ended")
	default:
		err = q.holds(ctx, wl)
	}
	if evicted != nil {
		q.Eviction = q.named(evicted.Message)
		if q.Verdict == Waiting || q.Verdict == Evicted || workload.DeactivatedByManager(wl) != nil {
			q.Verdict, q.Cause, q.Since = Evicted, model.Cause(evicted.Reason), &evicted.LastTransitionTime
		}
	}
	return err
}

func (q *inquiry) conclude(verdict Verdict, cause model.Cause, message string) {
	q.Verdict, q.Cause, q.Message = verdict, cause, message
}

func (q *inquiry) size(present *rehearsal.Rehearsal, wl *kueue.Workload) {
	if q.Needs = present.Asks(wl); workload.Reserved(wl) {
		return
	}
	// The manager knows of LimitRanges and transformations that this user cannot read.
	if stored := wl.Status.ResourceRequests; q.s.Confined() && len(stored) > 0 {
		q.Needs = corev1.ResourceList{}
		for _, podSet := range stored {
			for name, amount := range podSet.Resources {
				amount.Add(q.Needs[name])
				q.Needs[name] = amount
			}
		}
		return
	}
	for _, podSet := range present.PodSets(wl) {
		requests := corev1.ResourceList{}
		for _, r := range podSet.Requests {
			requests[r.Resource] = r.Amount.Quantity(r.Resource)
		}
		q.PodSets = append(q.PodSets, PodSet{podSet.Name, podSet.Count, requests})
	}
}

// holds judges a Workload that has quota by its checks and its pods.
func (q *inquiry) holds(ctx context.Context, wl *kueue.Workload) error {
	since := cmp.Or(workload.True(wl, kueue.WorkloadAdmitted), workload.True(wl, kueue.WorkloadQuotaReserved))
	q.Since = &since.LastTransitionTime
	if !workload.Admitted(wl) {
		var checks []string
		for _, check := range wl.Status.AdmissionChecks {
			if check.State != kueue.CheckStateReady {
				checks = append(checks, strings.TrimSuffix(fmt.Sprintf("%s is %s: %s", check.Name, check.State, check.Message), ": "))
			}
		}
		q.conclude(NotRunning, workload.AdmissionChecks, "it has quota, but not every admission check has passed: "+strings.Join(checks, "; "))
		return nil
	}
	err := q.fetch(ctx, snapshot.Query{Kind: snapshot.PodKind, Namespace: wl.Namespace, Labels: kueue.PodSetLabel, Fields: "status.phase!=Succeeded,status.phase!=Failed"})
	var unschedulable, pending []string
	total := 0
	for _, e := range q.s.Entries(snapshot.PodKind) {
		started := cmp.Or(e.GetAnnotations()[kueue.WorkloadSliceNameAnnotation], e.GetAnnotations()[kueue.WorkloadAnnotation])
		if e.GetNamespace() != wl.Namespace || started != workload.Chain(wl).Name {
			continue
		}
		total++
		if why, nodeless := holdUp(snapshot.Pod(e)); nodeless {
			unschedulable = append(unschedulable, why)
		} else if why != "" {
			pending = append(pending, why)
		}
	}
	switch unready := workload.False(wl, kueue.WorkloadPodsReady); {
	case len(unschedulable) > 0:
		q.conclude(NotRunning, podsUnschedulable, fmt.Sprintf("no node has room for %d of its %s, although there is quota: %s",
			len(unschedulable), display.Count(total, "pod"), unschedulable[0]))
	case len(pending) > 0:
		q.conclude(NotRunning, podsNotReady, fmt.Sprintf("it waits for %d of its %s to start: %s", len(pending), display.Count(total, "pod"), pending[0]))
	case unready != nil && total == 0:
		q.conclude(NotRunning, podsNotReady, fmt.Sprintf(`it may run, but its pods are not ready; "kubectl describe %s -n %s" shows what its controller says`, q.Job.Short(), q.Job.Namespace))
	case len(rehearsal.Flavors(wl)) > 0:
		q.conclude(Running, "", "it has its quota in flavor "+strings.Join(rehearsal.Flavors(wl), " and "))
	default:
		q.conclude(Running, "", "it needs no quota")
	}
	return err
}

// holdUp says why a pod is pending, and whether that is for want of a node.
func holdUp(pod *corev1.Pod) (why string, nodeless bool) {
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
			return strings.TrimSuffix(fmt.Sprintf("pod %s says %s: %s", pod.Name, waiting.Reason, waiting.Message), ": "), false
		}
	}
	return "pod " + pod.Name + " is Pending", false
}

func created(object metav1.Object) *metav1.Time { return new(object.GetCreationTimestamp()) }
