package explain

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/manifest"
	"allot.dev/allot/pkg/internal/analysis/rehearsal"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/workload"
)

// Question says where to look, and how much to tell.
type Question struct {
	// Cluster is set if the snapshot was read from one, and Live if a manager has made it. For files both are nil.
	Cluster *snapshot.Cluster
	Live    *Live
	// Namespace is empty for all.
	Namespace string
	History   bool
	// Change is applied to a copy of the Cluster first.
	Change []*manifest.Object
}

// explainer is the making of one report.
type explainer struct {
	Question
	*Report
	s           *snapshot.Snapshot
	workloads   []*kueue.Workload
	submissions map[snapshot.Ref]*rehearsal.Submission
	// jobs is nil until neighbour needs it.
	jobs map[model.WorkloadID]snapshot.Ref
	// searchDenied are the rights that the search for the job has lacked.
	searchDenied snapshot.Denial
	// podsRun is true if all the job's pods have been seen to run, or need no node in this cluster.
	podsRun bool
}

// About explains the job that [KIND/]NAME stands for or, given "", the only one in the files.
func (question Question) About(ctx context.Context, s *snapshot.Snapshot, argument string) (*Report, error) {
	q := &explainer{Question: question, Report: &Report{Now: s.Now}, s: s}
	// A job in a file says for itself where it is.
	word, name := split(argument)
	for _, o := range q.Change {
		kind := o.GroupVersionKind().GroupKind()
		if o.GetName() == name && o.GetNamespace() != "" && snapshot.MatchesKind(word, kind) {
			q.Namespace = o.GetNamespace()
		}
	}
	if err := q.fetchJobs(ctx, word, name); err != nil {
		return nil, err
	}

	if !s.Live || len(q.Change) > 0 {
		if err := q.rehearseFiles(ctx); err != nil {
			return nil, err
		}
	}
	q.Notes = append(q.Notes, q.s.Assumptions()...)
	q.workloads = snapshot.All[*kueue.Workload](q.s)
	t, err := q.find(ctx, argument)
	if err != nil {
		return nil, err
	}

	q.Job = t.ref
	if len(t.workloads) == 0 {
		return q.Report, q.explainUnqueued(ctx, t.job)
	}
	wl := q.choose(t.workloads)
	if err := q.explainWorkload(ctx, wl); err != nil {
		return nil, err
	}

	if q.Verdict == Blocked && !q.s.Live {
		q.Notes = append(q.Notes, "only the files were read; --with-cluster adds what the cluster has")
	}
	switch {
	case q.s.Find(snapshot.KindOf[*kueue.Workload](), wl.Namespace, wl.Name).Stored == nil:
		q.Since, q.Workload = nil, ""
		q.Notes = append(q.Notes, "the job has not been submitted; this is how it would be")
	case len(q.Change) > 0:
		q.Notes = append(q.Notes, "this is how it would be with the files applied")
	case question.History:
		err = q.addHistory(ctx, wl)
	}
	return q.Report, err
}

// AddHistory adds the job's admissions and evictions to a manager's report. The reader's own rights find those.
func (question Question) AddHistory(ctx context.Context, s *snapshot.Snapshot, report *Report) error {
	wl := snapshot.Get[*kueue.Workload](s, report.Job.Namespace, report.Workload)
	if wl == nil {
		return nil
	}
	q := &explainer{Question: question, Report: report, s: s, workloads: snapshot.All[*kueue.Workload](s)}
	return q.addHistory(ctx, wl)
}

func (q *explainer) submit(ctx context.Context) error {
	s, submissions, err := rehearsal.Submit(ctx, q.s)
	q.s = s
	q.submissions = map[snapshot.Ref]*rehearsal.Submission{}
	for _, sub := range submissions {
		q.submissions[sub.Job.Ref()] = sub
	}
	return err
}

// choose returns the Workload that a user would ask about: one that waits, if any does.
func (q *explainer) choose(workloads []*kueue.Workload) *kueue.Workload {
	var running, waiting, finished []*kueue.Workload
	for _, wl := range workloads {
		wl = cmp.Or(snapshot.Get[*kueue.Workload](q.s, wl.Namespace, wl.Name), wl)
		switch {
		case workload.Finished(wl):
			finished = append(finished, wl)
		case workload.MayRun(wl):
			running = append(running, wl)
		default:
			waiting = append(waiting, wl)
		}
	}

	slices.SortStableFunc(finished, func(a, b *kueue.Workload) int {
		return b.CreationTimestamp.Compare(a.CreationTimestamp.Time)
	})
	if open := len(running) + len(waiting); open > 1 {
		q.Notes = append(q.Notes,
			fmt.Sprintf("this is about one of the job's %d Workloads, of which %d may run", open, len(running)))
	}
	return slices.Concat(waiting, running, finished)[0]
}

func (q *explainer) explainWorkload(ctx context.Context, wl *kueue.Workload) error {
	q.Workload = wl.Name
	q.User = workload.User(wl)
	q.LocalQueue = string(wl.Spec.QueueName)
	q.ClusterQueue = rehearsal.ClusterQueue(q.s, wl)
	if finished := workload.True(wl, kueue.WorkloadFinished); finished != nil {
		q.setVerdict(Finished, model.Cause(finished.Reason), finished.Message)
		q.Since = &finished.LastTransitionTime
		return nil
	}

	present, err := rehearsal.Load(q.s)
	if err != nil {
		return err
	}
	q.addSize(present, wl)
	evicted := workload.True(wl, kueue.WorkloadEvicted)
	switch {
	case !workload.Reserved(wl):
		q.Since = new(workload.QueuedSince(wl))
		err = q.explainPending(present, wl)
	case workload.Stopping(wl):
		q.setVerdict(Evicted, "Stopping", "it is stopping, and holds its quota until its pods have ended")
	default:
		err = q.explainReserved(ctx, wl)
		q.addStanding(wl, q.usersBeside(present))
	}
	if err != nil {
		return err
	}

	q.checkNodes(present, wl)
	if err := q.advise(ctx); err != nil {
		return err
	}
	switch {
	case rehearsal.TimedOut(wl):
		q.explainTimedOut(wl)
	case evicted != nil:
		q.Eviction = q.withJobNames(evicted.Message)
		if q.Verdict == Waiting || q.Verdict == Evicted || workload.DeactivatedByManager(wl) != nil {
			q.Verdict = Evicted
			q.Cause = model.Cause(evicted.Reason)
			q.Since = &evicted.LastTransitionTime
		}
	}
	return nil
}

func (q *explainer) setVerdict(verdict Verdict, cause model.Cause, message string) {
	q.Verdict, q.Cause, q.Message = verdict, cause, message
}

func (q *explainer) addSize(present *rehearsal.Rehearsal, wl *kueue.Workload) {
	q.Needs = present.Requests(wl)
	if workload.Reserved(wl) || q.s.Missing != "" {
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

func created(object metav1.Object) *metav1.Time { return new(object.GetCreationTimestamp()) }
