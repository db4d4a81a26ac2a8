package web

import (
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"allot.dev/allot/pkg/internal/analysis/question"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/server/actions"
)

// offered are the actions that the page has buttons for.
var offered = []actions.Action{actions.Hold, actions.Release, actions.Cancel}

// Choices are what the visitor can do to a job now.
type Choices struct {
	UID types.UID `json:"uid"`
	// Allowed would change the job, and are within the visitor's rights.
	Allowed []actions.Action `json:"allowed"`
	// Denial names a right that the visitor lacks for one of the others.
	Denial string `json:"denial,omitempty"`
}

// Order asks for an action on the job that had these Choices, and not on a later one of its name.
type Order struct {
	Action actions.Action `json:"action"`
	Job    snapshot.Ref   `json:"job"`
	UID    types.UID      `json:"uid"`
}

func (v *visitor) choices(ctx context.Context, ref snapshot.Ref) (*Choices, error) {
	job, err := v.find(ctx, ref)
	if err != nil {
		return nil, err
	}
	choices := &Choices{UID: job.UID}
	for _, action := range offered {
		if actions.Preview(action, job)[0].Outcome != actions.Done {
			continue
		}
		err := v.jobs.May(ctx, action, job)
		switch denial, denied := errors.AsType[snapshot.Denial](err); {
		case denied:
			choices.Denial = denial.Error()
		case err != nil:
			return nil, err
		default:
			choices.Allowed = append(choices.Allowed, action)
		}
	}
	return choices, nil
}

func (v *visitor) act(ctx context.Context, order Order) (*actions.Result, error) {
	if !slices.Contains(offered, order.Action) {
		return nil, question.Errorf(question.Invalid, "%.40q is no action; choose from %v", order.Action, offered)
	}
	job, err := v.find(ctx, order.Job)
	if err != nil {
		return nil, err
	}
	if job.UID != order.UID {
		return nil, question.Errorf(question.NotFound,
			"%s has been replaced by another job of that name, which was left alone", order.Job.Short())
	}
	return &v.jobs.Do(ctx, order.Action, job)[0], nil
}

func (v *visitor) find(ctx context.Context, ref snapshot.Ref) (*actions.Job, error) {
	if ref.Namespace == "" || ref.Kind == "" || ref.Name == "" {
		return nil, question.Errorf(question.Invalid, "a job is named by its namespace, kind and name")
	}
	job, err := v.jobs.Get(ctx, ref.Namespace, ref.Short())
	_, denied := errors.AsType[snapshot.Denial](err)
	switch {
	case errors.Is(err, actions.ErrNotFound):
		return nil, question.Errorf(question.NotFound, "%s no longer exists", ref.Short())
	case denied:
		return nil, question.Errorf(question.Forbidden, "%v", err)
	case apierrors.IsUnauthorized(err):
		return nil, question.Errorf(question.Unauthenticated, "the cluster does not accept your credentials")
	}
	return job, err
}
