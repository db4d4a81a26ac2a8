package explain

import (
	"context"
	"fmt"
	"time"

	"github.com/dustin/go-humanize/english"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/workload"
)

const (
	submitAgain  = "delete the job and submit it again"
	anotherQueue = "label the job with another LocalQueue"
)

// remedies has the causes whose message asks for a change that only administrators may make with the shipped roles:
// the kind to change, and what a job's owner can do instead.
var remedies = map[model.Cause]struct{ kind, instead string }{
	workload.Deactivated:       {"Workload", submitAgain},
	model.LocalQueueNotFound:   {"LocalQueue", anotherQueue},
	model.LocalQueueStopped:    {"LocalQueue", anotherQueue},
	model.ClusterQueueNotFound: {"ClusterQueue", anotherQueue},
	model.ClusterQueueInactive: {"ClusterQueue", anotherQueue},
	model.NamespaceNotSelected: {"ClusterQueue", anotherQueue},
	model.ResourceNotCovered:   {"ClusterQueue", "drop the request"},
	model.ExceedsUserLimit:     {"QueuePolicy", "ask for less"},
}

// changedKinds has the kind that a suggestion changes, where that is not the job.
var changedKinds = map[string]string{
	"ResumeWorkload": "Workload", "ResumeLocalQueue": "LocalQueue", "ResumeClusterQueue": "ClusterQueue",
	"MoreQuota": "ClusterQueue", "UserLimit": "QueuePolicy",
}

// advise tells what the reader may do from what takes an administrator.
func (q *explainer) advise(ctx context.Context) error {
	for i := range q.Suggestions {
		suggestion := &q.Suggestions[i]
		allowed, err := q.mayEdit(ctx, changedKinds[suggestion.Change])
		if err != nil {
			return err
		}
		if !allowed {
			suggestion.Administrator = true
			suggestion.Message += ", which takes an administrator"
		}
	}
	remedy := remedies[q.Cause]
	allowed, err := q.mayEdit(ctx, remedy.kind)
	if !allowed {
		kinds := english.PluralWord(2, remedy.kind, "")
		q.Advice = fmt.Sprintf("you may not edit %s, so ask an administrator, or %s", kinds, remedy.instead)
	}
	return err
}

// mayEdit reports whether the reader may edit the job's object of that kind. Files are theirs to edit.
func (q *explainer) mayEdit(ctx context.Context, kind string) (bool, error) {
	switch {
	case kind == "" || !q.s.Live:
		return true, nil
	case q.Live != nil:
		return q.Live.Rights.mayEdit(kind), nil
	}
	target := map[string]snapshot.Ref{
		"Workload":     {Namespace: q.Job.Namespace, Name: q.Workload},
		"LocalQueue":   {Namespace: q.Job.Namespace, Name: q.LocalQueue},
		"ClusterQueue": {Name: q.ClusterQueue},
		"QueuePolicy":  {Name: q.ClusterQueue},
	}[kind]
	groupKind := kueue.GroupVersion.WithKind(kind).GroupKind()
	if policies := snapshot.KindOf[*allot.QueuePolicy](); kind == policies.Kind {
		groupKind = policies
	}
	allowed, err := q.Cluster.May(ctx, "patch", groupKind, target.Namespace, target.Name)
	if apierrors.IsForbidden(err) { // then they are told of both ways
		return false, nil
	}
	return allowed, err
}

// explainTimedOut explains a job that has used up its time limit. It will not start again by itself.
func (q *explainer) explainTimedOut(wl *kueue.Workload) {
	stopped := workload.Edit(wl, q.Now)
	stopped.Deactivate()
	evicted := workload.True(stopped.Workload, kueue.WorkloadEvicted)
	q.setVerdict(TimedOut, model.Cause(evicted.Reason), evicted.Message)
	q.Since = &evicted.LastTransitionTime

	limit := workload.TimeLimit(wl)
	setting := "the label " + kueue.MaxExecTimeSecondsLabel
	if limit.Deadline {
		setting = "its activeDeadlineSeconds"
	}
	q.Advice = fmt.Sprintf("%s, with %s above %d", submitAgain, setting, limit.Whole/time.Second)
}
