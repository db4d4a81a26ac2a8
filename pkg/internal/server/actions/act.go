package actions

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/controller/jobs/kinds/pods"
	"allot.dev/allot/pkg/internal/object/workload"
)

// FieldManager owns what a user writes through Allot's commands. The program's own name would be the manager's.
const FieldManager = client.FieldOwner("allot-user")

// Action is something that a user does to a job.
type Action string

// The actions.
const (
	// Hold keeps a job out of its queue. One that runs goes on running.
	Hold Action = "hold"
	// Release ends a hold. The job joins the back of the line.
	Release Action = "release"
	// Requeue stops a running job, and sends it to the back of the line.
	Requeue Action = "requeue"
	// RequeueAndHold stops a running job, and holds it.
	RequeueAndHold Action = "requeue-and-hold"
	// Cancel deletes a job that has not ended.
	Cancel Action = "cancel"
)

// Outcome is what became of an action on one job.
type Outcome string

// The outcomes.
const (
	Done Outcome = "Done"
	// Unchanged means that there was nothing to do.
	Unchanged Outcome = "Unchanged"
	// Refused means that the action cannot be done to such a job.
	Refused Outcome = "Refused"
	// Failed means that the cluster did not take the write.
	Failed Outcome = "Failed"
)

// Result is the outcome for one job. Its JSON is a stable interface.
type Result struct {
	Job     snapshot.Ref `json:"job"`
	Array   string       `json:"array,omitempty"`
	User    string       `json:"user"`
	Outcome Outcome      `json:"outcome"`
	// Message is for people. It may be empty if the outcome is Done.
	Message string `json:"message,omitempty"`
}

// May returns nil if the action would do something to the job and the caller has the right, and otherwise why not.
func (c *Client) May(ctx context.Context, action Action, job *Job) error {
	if outcome, why := judge(action, job); outcome != Done {
		return errors.New(why)
	}
	obj := job.Objects[0]
	kind := obj.GroupVersionKind().GroupKind()
	allowed, err := snapshot.Cluster{Client: c.Cluster}.May(ctx, action.verb(), kind, obj.Namespace, obj.Name)
	if err == nil && !allowed {
		return c.denial(action.verb(), kind, obj.Namespace)
	}
	return err
}

// Preview returns what Do would, if every write were taken.
func Preview(action Action, jobs ...*Job) []Result {
	results := make([]Result, len(jobs))
	for i, job := range jobs {
		results[i] = Result{Job: job.Ref, Array: job.Array, User: job.User}
		results[i].Outcome, results[i].Message = judge(action, job)
	}
	return results
}

// Do acts on the jobs, and returns their results in the same order. It gives the manager a moment to follow, so that
// the results tell what has happened, and not only what was asked for.
func (c *Client) Do(ctx context.Context, action Action, jobs ...*Job) []Result {
	results := Preview(action, jobs...)
	// Jobs that wait go first. Otherwise they would start on the quota that the running ones give up.
	for _, running := range []bool{false, true} {
		var group errgroup.Group
		group.SetLimit(inFlight)
		for i, job := range jobs {
			if results[i].Outcome != Done || running != (job.find(workload.Reserved) != nil) {
				continue
			}
			group.Go(func() error {
				c.doOne(ctx, action, job, &results[i])
				return nil
			})
		}
		_ = group.Wait() // the errors are in the results
	}
	c.confirm(ctx, action, jobs, results)
	return results
}

func (c *Client) doOne(ctx context.Context, action Action, job *Job, result *Result) {
	written := false
	for _, obj := range job.Objects {
		switch err := c.write(ctx, action, job, obj); {
		case err == nil:
			written = true
		case isGone(err):
		default:
			result.Outcome = Failed
			result.Message = c.Plainly(err, action.verb(), obj.GroupVersionKind().GroupKind(), job.Namespace).Error()
			return
		}
	}
	if !written {
		result.Outcome, result.Message = Unchanged, "it no longer exists"
	}
}

// isGone reports whether a write found no object of its UID.
func isGone(err error) bool {
	if cause, found := apierrors.StatusCause(err, metav1.CauseTypeFieldValueInvalid); found {
		return cause.Field == "metadata.uid"
	}
	return apierrors.IsNotFound(err) || apierrors.IsConflict(err)
}

func (a Action) verb() string {
	if a == Cancel {
		return "delete"
	}
	return "patch"
}

func (c *Client) write(ctx context.Context, action Action, job *Job, obj *object) error {
	if action == Cancel {
		// A batch Job would otherwise leave its pods running.
		return c.Cluster.Delete(ctx, obj.DeepCopy(),
			client.PropagationPolicy(metav1.DeletePropagationBackground), client.Preconditions{UID: &obj.UID})
	}

	var patch struct {
		Metadata struct {
			UID types.UID `json:"uid"`
			// A nil value removes the annotation.
			Annotations map[string]*string `json:"annotations"`
		} `json:"metadata"`
	}
	patch.Metadata.UID = obj.UID
	patch.Metadata.Annotations = annotationsFor(action, job)
	text, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	return c.Cluster.Patch(ctx, obj.DeepCopy(), client.RawPatch(types.MergePatchType, text), FieldManager)
}

func annotationsFor(action Action, job *Job) map[string]*string {
	annotations := map[string]*string{}
	if action == Release {
		annotations[workload.HoldAnnotation] = nil
	}
	if action == Hold || action == RequeueAndHold {
		annotations[workload.HoldAnnotation] = new("true")
	}
	if running := job.find(workload.MayRun); running != nil && (action == Requeue || action == RequeueAndHold) {
		annotations[workload.RequeueAnnotation] = new(workload.Reservation(running))
	}
	return annotations
}

// judge returns Done if the action calls for a write, and otherwise why it does not.
func judge(action Action, job *Job) (Outcome, string) {
	switch {
	case job.End != nil && (action == Requeue || action == RequeueAndHold) && job.Array == "":
		return Refused, "it has ended; to run it again, submit it anew"
	case job.End != nil:
		return Unchanged, "it has ended"
	case job.GroupKind != PodGroupKind && job.Objects[0].DeletionTimestamp != nil:
		return Unchanged, "it is being deleted"
	}

	switch action {
	case Hold:
		return judgeHold(job)
	case Release:
		return judgeRelease(job)
	case Requeue, RequeueAndHold:
		return judgeRequeue(action, job)
	case Cancel:
		if job.isReplica() {
			return Refused, "its Deployment would only replace it; scale that down, or cancel it"
		}
		return Done, ""
	}
	return Refused, fmt.Sprintf("%q is not an action", action)
}

func judgeHold(job *Job) (Outcome, string) {
	switch {
	case job.GroupKind == pods.Deployment.Kind.GroupKind():
		return Refused, "each pod of a Deployment queues by itself; scale it down instead"
	case job.asksHold():
		return Unchanged, "it is held already"
	}
	return Done, ""
}

func judgeRelease(job *Job) (Outcome, string) {
	stopped := job.find(deactivated)
	switch {
	case job.asksHold() && stopped != nil:
		return Done, whyDeactivated(stopped)
	case job.asksHold():
		return Done, ""
	case stopped != nil:
		return Refused, whyDeactivated(stopped)
	}
	return Unchanged, "it is not held"
}

func judgeRequeue(action Action, job *Job) (Outcome, string) {
	switch stopped := job.find(deactivated); {
	case workload.ServingKind(job.GroupKind) || job.isReplica():
		return Refused, "it serves, and its controller keeps it running; restart or scale it with kubectl"
	case job.GroupKind == snapshot.PodKind || job.GroupKind == PodGroupKind:
		return Refused, "a pod that is stopped cannot start again; cancel it, and create it anew"
	case stopped != nil:
		return Refused, whyDeactivated(stopped)
	case job.find(workload.MayRun) != nil:
		return Done, ""
	case action == RequeueAndHold:
		return judgeHold(job)
	}
	return Unchanged, "it is not running"
}
