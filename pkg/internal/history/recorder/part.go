package recorder

import (
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/history"
	"allot.dev/allot/pkg/internal/history/outbox"
	"allot.dev/allot/pkg/internal/object/spelling"
	"allot.dev/allot/pkg/internal/object/translate"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// partOf returns a Workload's record. The end is nil unless the Workload has been deleted.
func (r *Recorder) partOf(wl *kueue.Workload, end *jobs.End, now time.Time) *outbox.Part {
	size, owner := translate.SizeOf(wl), ownerOf(wl)
	job := history.Job{
		UID: workload.JobUID(wl), APIVersion: owner.APIVersion, Kind: owner.Kind,
		Namespace: wl.Namespace, Name: owner.Name, Array: wl.Labels[workload.ArrayLabel],
		User:       spelling.Clip(workload.User(wl), history.MaxText),
		LocalQueue: string(wl.Spec.QueueName), Priority: ptr.Deref(wl.Spec.Priority, 0),
		Pods: size.Pods, Requests: size.Total, PodRequests: size.Each,
		Submitted: wl.CreationTimestamp,
	}
	if submitted, err := time.Parse(time.RFC3339, wl.Annotations[workload.SubmittedAnnotation]); err == nil {
		job.Submitted.Time = earlier(job.Submitted.Time, submitted.Truncate(time.Second))
	}
	if class := wl.Spec.PriorityClassRef; class != nil {
		job.PriorityClass = class.Name
	}
	if limit := workload.TimeLimit(wl); limit.Stated {
		job.TimeLimitSeconds = int64(limit.Whole / time.Second)
	}
	if local := r.Cluster.LocalQueues.Spec(store.Key{Namespace: wl.Namespace, Name: job.LocalQueue}); local != nil {
		job.ClusterQueue = string(local.Spec.ClusterQueue)
	}

	setOutcome(&job, wl, end, now)
	r.addRuns(&job, workload.Runs(wl), now)
	return &outbox.Part{Workload: wl.UID, Provisional: end == nil && !isOver(wl), Job: job}
}

// ownerOf returns the job that a Workload stands for; or the Workload, for a group of plain pods or if there is none.
func ownerOf(wl *kueue.Workload) metav1.OwnerReference {
	if owner := metav1.GetControllerOfNoCopy(wl); owner != nil {
		return *owner
	}
	if len(wl.OwnerReferences) > 0 && wl.OwnerReferences[0].Kind != "Pod" {
		return wl.OwnerReferences[0]
	}
	return metav1.OwnerReference{APIVersion: kueue.GroupVersion.String(), Kind: "Workload", Name: wl.Name}
}

// outcomes are by the reason of the condition Finished. Any other is a failure.
var outcomes = map[string]history.Outcome{
	kueue.WorkloadFinishedReasonSucceeded:     history.Succeeded,
	kueue.WorkloadFinishedReasonOwnerNotFound: history.Cancelled,
	kueue.WorkloadSliceReplaced:               history.Replaced,
}

func setOutcome(job *history.Job, wl *kueue.Workload, end *jobs.End, now time.Time) {
	job.Ended = ptr.Deref(wl.DeletionTimestamp, metav1.NewTime(now.Truncate(time.Second)))
	if finished := workload.True(wl, kueue.WorkloadFinished); finished != nil {
		end = &jobs.End{Reason: finished.Reason, Message: finished.Message}
		job.Ended = finished.LastTransitionTime
	}
	job.Outcome = history.Failed
	if end != nil {
		job.Message = end.Message
		if outcome, known := outcomes[end.Reason]; known {
			job.Outcome = outcome
		}
	}

	// Deleting a job that Allot had stopped for good only clears it away.
	stopped := workload.DeactivatedByManager(wl)
	if stopped != nil && (job.Outcome == history.Failed || job.Outcome == history.Cancelled) {
		job.Outcome, job.Message, job.Ended = history.Failed, stopped.Message, stopped.LastTransitionTime
		if strings.HasSuffix(stopped.Reason, kueue.WorkloadMaximumExecutionTimeExceeded) {
			job.Outcome = history.TimedOut
		}
	}
	job.Message = spelling.Clip(job.Message, history.MaxText)
}

// addRuns adds the runs, and what follows from them. One that has not ended ends now.
func (r *Recorder) addRuns(job *history.Job, log workload.RunLog, now time.Time) {
	job.RunCount, job.RunSeconds = len(log.Runs)+log.Omitted, log.OmittedSeconds
	for _, logged := range log.Runs {
		run := history.Run{
			Reserved: logged.Reserved, Started: logged.Started,
			Ended:        ptr.Deref(logged.Ended, metav1.NewTime(now.Truncate(time.Second))),
			ClusterQueue: logged.ClusterQueue, Flavors: logged.Flavors, Cluster: logged.Cluster,
			Reason: logged.Reason, Message: logged.Message, Preemptor: r.preemptorOf(&logged),
		}
		job.Runs = append(job.Runs, run)
		job.RunSeconds += run.Seconds()
		job.ClusterQueue, job.Flavors = run.ClusterQueue, run.Flavors
		if job.Started == nil {
			job.Started = run.Started
		}
		if job.Ended.Before(&run.Ended) {
			job.Ended = run.Ended
		}
	}
	job.WaitSeconds = max(0, ptr.Deref(job.Started, job.Ended).Unix()-job.Submitted.Unix())
}

// preemptorOf names the job for which a run was stopped, if it is still there. If not, the database has its record.
func (r *Recorder) preemptorOf(run *workload.Run) *history.Preemptor {
	if run.Reason != kueue.WorkloadEvictedByPreemption {
		return nil
	}
	preemptor := &history.Preemptor{ClusterQueue: run.PreemptorQueue, UID: run.Preemptor}
	if found := r.byJob.List(string(run.Preemptor)); len(found) > 0 {
		owner := ownerOf(found[0])
		preemptor.Kind, preemptor.Namespace, preemptor.Name = owner.Kind, found[0].Namespace, owner.Name
		preemptor.User = spelling.Clip(workload.User(found[0]), history.MaxText)
	}
	return preemptor
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}
