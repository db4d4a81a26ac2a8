package explain

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/rehearsal"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/spelling"
	"allot.dev/allot/pkg/internal/object/workload"
)

// sameMoment is how far apart the records of one thing may be dated.
const sameMoment = time.Second

// addHistory lists a Workload's admissions and evictions. Its conditions have the last of each, and Events the earlier
// ones that it has not logged.
func (q *explainer) addHistory(ctx context.Context, wl *kueue.Workload) error {
	kind := snapshot.KindOf[*corev1.Event]()
	queries := []snapshot.Query{{Kind: kind, Namespace: wl.Namespace, Fields: "involvedObject.uid=" + string(wl.UID)}}
	if q.s.Missing == "" {
		queries = append(queries, snapshot.Query{Kind: kind, Fields: "reason=" + workload.PreemptorEventReason})
	}
	denied, err := q.tryFetch(ctx, queries...)
	if err != nil {
		return err
	}

	all := snapshot.All[*corev1.Event](q.s)
	events := []Event{{wl.CreationTimestamp, "Queued", "Queued in " + q.LocalQueue}}
	logged := loggedRuns(wl)
	events = append(events, logged...)
	for _, e := range all {
		if e.InvolvedObject.UID != wl.UID || logged != nil && !dateOf(e).Time.Before(logged[0].Time.Time) {
			continue
		}
		if e.Reason == kueue.WorkloadAdmitted {
			events = append(events, Event{dateOf(e), kueue.WorkloadAdmitted, e.Message})
		} else if strings.HasPrefix(e.Reason, "EvictedDueTo") {
			events = append(events, Event{dateOf(e), kueue.WorkloadEvicted, "Evicted: " + e.Message})
		}
	}

	for _, kind := range []string{kueue.WorkloadAdmitted, kueue.WorkloadEvicted, kueue.WorkloadFinished} {
		c := workload.True(wl, kind)
		isCurrent := func(e Event) bool {
			return e.Type == kind && !e.Time.Add(sameMoment).Before(c.LastTransitionTime.Time)
		}
		if c != nil && !slices.ContainsFunc(events, isCurrent) {
			events = append(events, Event{c.LastTransitionTime, kind, kind + ": " + c.Message})
		}
	}

	slices.SortStableFunc(events, func(a, b Event) int { return a.Time.Compare(b.Time.Time) })

	unlisted := int32(0)
	for _, counted := range ptr.Deref(wl.Status.SchedulingStats, kueue.SchedulingStats{}).Evictions {
		unlisted += counted.Count
	}
	for i, e := range events {
		if e.Type == kueue.WorkloadEvicted {
			unlisted--
			events[i].Message = q.withJobNames(q.withPreemptor(e, all))
		}
	}

	q.Report.History = events
	if denied != nil && logged == nil {
		q.Notes = append(q.Notes, "the history may have only the last admission and eviction, as "+denied.Error())
	} else if unlisted > 0 {
		q.Notes = append(q.Notes, fmt.Sprintf("the history lacks %s, as Events are kept for only about an hour",
			spelling.Count(unlisted, "eviction")))
	}
	return nil
}

// loggedRuns returns the admissions and evictions that a Workload remembers if the cluster keeps a history.
func loggedRuns(wl *kueue.Workload) (events []Event) {
	if workload.True(wl, workload.RunsCondition) == nil {
		return nil
	}
	for _, run := range workload.Runs(wl).Runs {
		if run.Started != nil {
			message := "Admitted by ClusterQueue " + run.ClusterQueue + " in " + strings.Join(run.Flavors, ", ")
			events = append(events, Event{*run.Started, kueue.WorkloadAdmitted, message})
		}
		if run.Evicted != nil {
			events = append(events, Event{*run.Evicted, kueue.WorkloadEvicted, "Evicted: " + run.Message})
		}
	}
	return events
}

func dateOf(e *corev1.Event) metav1.Time {
	return cmp.Or(e.LastTimestamp, metav1.NewTime(e.EventTime.Time), e.CreationTimestamp)
}

// withPreemptor names a preemptor of another namespace, for a user who may read that one's Events too.
// It does so only if just one job of that queue preempted in this one at that moment.
func (q *explainer) withPreemptor(eviction Event, events []*corev1.Event) string {
	queue := workload.PreemptingQueue(&metav1.Condition{Message: eviction.Message})
	var preemptors []string
	for _, e := range events {
		other := snapshot.Get[*kueue.Workload](q.s, e.InvolvedObject.Namespace, e.InvolvedObject.Name)
		if e.Reason != workload.PreemptorEventReason || !workload.PreemptedUnnamedJobIn(e.Message, q.ClusterQueue) ||
			dateOf(e).Sub(eviction.Time.Time).Abs() > sameMoment {
			continue
		}
		if other == nil {
			return eviction.Message
		} else if rehearsal.ClusterQueue(q.s, other) == queue {
			preemptors = append(preemptors, snapshot.JobOf(other).String())
		}
	}

	preemptors = slices.Compact(preemptors)
	if len(preemptors) != 1 {
		return eviction.Message
	}
	return workload.NamePreemptor(eviction.Message, preemptors[0])
}

// byUID is how Kueue refers to a preemptor.
var byUID = regexp.MustCompile(`a workload \(UID: ([^,)]+)[^)]*\)`)

// withJobNames puts a job's name in place of its Workload's UID.
func (q *explainer) withJobNames(message string) string {
	return byUID.ReplaceAllStringFunc(message, func(reference string) string {
		uid := byUID.FindStringSubmatch(reference)[1]
		at := slices.IndexFunc(q.workloads, func(wl *kueue.Workload) bool { return string(wl.UID) == uid })
		if at >= 0 {
			return snapshot.JobOf(q.workloads[at]).String()
		}
		if job, named := q.neighbour(model.WorkloadID(uid)); named {
			return job.String()
		}
		return "another job"
	})
}
