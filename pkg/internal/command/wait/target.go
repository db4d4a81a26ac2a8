package wait

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/object/framework"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/server/actions"
)

// target is what is known of one job that is waited for. The first outcome that it gets stands.
type target struct {
	*actions.Job
	result *result
	// objects has those of the job's that still exist, and live has its Workloads that may yet tell of its end.
	objects, live map[types.UID]bool
	status        string
}

func newTarget(job *actions.Job) *target {
	t := &target{
		Job: job, result: &result{Job: job.Ref, Array: job.Array, Outcome: unfinished},
		objects: map[types.UID]bool{}, live: map[types.UID]bool{},
	}
	for _, obj := range job.Objects {
		t.objects[obj.UID] = true
	}
	t.seeEnd(job.End)
	for _, wl := range job.Workloads {
		t.seeWorkload(wl, true)
	}
	return t
}

func (t *target) ended() bool { return t.result.Outcome != unfinished }

func (t *target) end(how outcome, message string) {
	if !t.ended() {
		t.result.Outcome, t.result.Message = how, message
	}
}

func (t *target) seeEnd(end *jobs.End) {
	switch {
	case end == nil:
	case end.Reason == kueue.WorkloadFinishedReasonSucceeded:
		t.end(succeeded, end.Message)
	default:
		t.end(failed, end.Message)
	}
}

func (t *target) seeObject(obj *unstructured.Unstructured) {
	t.status = obj.GetAnnotations()[jobs.StatusAnnotation]
	if t.GroupKind != actions.PodGroupKind {
		t.seeEnd(actions.ObjectEnd(obj))
	}
}

// loseObject notes that one has been deleted. seenLast is true if its last state has gone through seeObject.
func (t *target) loseObject(uid types.UID, seenLast bool) {
	delete(t.objects, uid)
	// The status of a built-in kind would have told of an end. For any other, and for a pod, only the manager can tell.
	if f, builtin := framework.ForKind(t.GroupKind); builtin && !f.Gated && seenLast {
		t.end(deleted, "")
	}
	t.settle()
}

func (t *target) seeWorkload(wl *kueue.Workload, exists bool) {
	t.seeEnd(actions.WorkloadEnd(wl))

	// A limit or a check has stopped the job for good, and it will not start again by itself.
	if stop := workload.DeactivatedByManager(wl); stop != nil {
		how := failed
		if workload.LastEviction(wl).UnderlyingCause == kueue.WorkloadMaximumExecutionTimeExceeded {
			how = timedOut
		}
		t.end(how, stop.Message)
	}
	finished := workload.True(wl, kueue.WorkloadFinished)
	if finished != nil && (finished.Reason == kueue.WorkloadFinishedReasonFailedToStart ||
		finished.Reason == kueue.WorkloadFinishedReasonOutOfSync) {
		t.end(failed, finished.Message)
	}

	t.live[wl.UID] = true
	if !exists || finished != nil {
		delete(t.live, wl.UID)
	}
	t.settle()
}

// settle ends the wait for a job of which nothing is left that could tell more.
func (t *target) settle() {
	if len(t.objects)+len(t.live) == 0 {
		t.end(unknown, "")
	}
}
