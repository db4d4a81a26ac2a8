package submit

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/server/actions"
)

// submitter makes the jobs of a plan.
type submitter struct {
	*actions.Client
	*plan
}

func (s submitter) create(ctx context.Context, job *unstructured.Unstructured, options ...client.CreateOption) error {
	options = append(options, actions.FieldManager, client.FieldValidation(metav1.FieldValidationStrict))
	return s.Cluster.Create(ctx, job, options...)
}

func (s submitter) plainly(err error, job *unstructured.Unstructured) error {
	switch {
	case apierrors.IsAlreadyExists(err):
		return fmt.Errorf("%s/%s exists already; choose another --name, or delete that job",
			strings.ToLower(job.GetKind()), job.GetName())
	case meta.IsNoMatchError(err):
		return fmt.Errorf("the cluster has no kind %s in %s", job.GetKind(), job.GetAPIVersion())
	case errors.Is(err, context.Canceled):
		return errors.New("interrupted")
	}
	return s.Plainly(err, "create", job.GroupVersionKind().GroupKind(), job.GetNamespace())
}

// check finds what would stop the submission, before anything is made.
func (s submitter) check(ctx context.Context) error {
	if err := s.checkArray(ctx); err != nil {
		return err
	}
	trial := s.objects[0].DeepCopy()
	jobs.Annotate(trial, workload.UserAnnotation, "")
	if err := s.create(ctx, trial, client.DryRunAll); err != nil {
		return s.plainly(err, trial)
	}
	// The webhook gives a user to each job that it holds. Any other would run at once, outside all quota.
	if trial.GetAnnotations()[workload.UserAnnotation] == "" {
		return fmt.Errorf("a %s in namespace %s would not be queued, as Allot does not manage the kind "+
			"or the namespace; ask an administrator", trial.GetKind(), trial.GetNamespace())
	}
	return nil
}

// checkArray lets an array grow by new indexes, as after a submission that failed half way, but only the user's own.
func (s submitter) checkArray(ctx context.Context) error {
	if len(s.indexes) == 0 {
		return nil
	}
	kind := s.objects[0].GroupVersionKind()
	existing := &metav1.PartialObjectMetadataList{}
	existing.SetGroupVersionKind(kind)
	err := s.Cluster.List(ctx, existing,
		client.InNamespace(s.ref.Namespace), client.MatchingLabels{workload.ArrayLabel: s.ref.Name})
	if err != nil || len(existing.Items) == 0 {
		return s.Plainly(err, "list", kind.GroupKind(), s.ref.Namespace)
	}
	user, err := s.User(ctx, s.ref.Namespace)
	if err != nil {
		return err
	}

	names := map[string]bool{}
	for _, job := range existing.Items {
		if other := workload.User(&job); other != user {
			return fmt.Errorf("%s has an array named %s already; choose another --name", other, s.ref.Name)
		}
		names[job.Name] = true
	}
	taken := slices.DeleteFunc(slices.Clone(s.indexes), func(index int) bool {
		return !names[workload.ElementName(s.ref.Name, index)]
	})
	if len(taken) > 0 {
		return fmt.Errorf("%s has the indexes %s already; choose another --name, or other indexes",
			s.ref.Short(), workload.SpellIndexes(taken))
	}
	return nil
}

// createAll makes the jobs one after the other, so that they queue in the order of their indexes.
// It returns those that were made, even with an error.
func (s submitter) createAll(ctx context.Context) ([]*unstructured.Unstructured, error) {
	for i, job := range s.objects {
		// A request that is abandoned may still land, so an interrupt waits for the one that is under way.
		err := ctx.Err()
		if err == nil {
			err = s.create(context.WithoutCancel(ctx), job)
		}
		if err != nil {
			return s.objects[:i], s.stoppedAt(i, err)
		}
	}
	return s.objects, nil
}

// stoppedAt says what has been made, and how to go on or back.
func (s submitter) stoppedAt(i int, err error) error {
	job := s.objects[i]
	var doubt string
	if _, unanswered := errors.AsType[*url.Error](err); unanswered || apierrors.IsTimeout(err) {
		doubt = fmt.Sprintf(`; %s may have been made all the same, which "allot jobs" will show`, job.GetName())
	}
	if i == 0 {
		return fmt.Errorf("%w%s", s.plainly(err, job), doubt)
	}
	return fmt.Errorf(`%s stopped at index %d: %w%s
Only %d of its %d jobs were submitted, and are in the queue: %s
To submit the rest, repeat the command with: --name %s --array %s
To cancel those that were submitted: allot cancel %s -n %s`,
		s.ref.Short(), s.indexes[i], s.plainly(err, job), doubt,
		i, len(s.objects), workload.SpellIndexes(s.indexes[:i]),
		s.ref.Name, workload.SpellIndexes(s.indexes[i:]),
		s.ref.Short(), s.ref.Namespace)
}
