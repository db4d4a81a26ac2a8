package webhook

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/object/config"
)

// defaultPriorityClass is the WorkloadPriorityClass of jobs that name none, where that is turned on.
const defaultPriorityClass = "default"

// surroundings is what the webhooks of all kinds of job read of the cluster.
type surroundings struct {
	cached, live client.Reader
	options      config.Jobs
	kinds        *jobs.Directory
	authors      *authors
	// now is nil without an API server.
	now func() time.Time
}

// scope returns the scope of an object in the namespace. Its owners are followed if they are of a
// jobs.Kind or among the others, where true means that the kind can be queued itself. If the request
// makes a new claim on such an owner, its author must be that owner's controller.
func (s *surroundings) scope(ctx context.Context, namespace string, obj metav1.Object, claims bool, others map[schema.GroupKind]bool) (jobs.Scope, error) {
	// A job may follow its namespace faster than our watch does.
	var ns corev1.Namespace
	if key := (client.ObjectKey{Name: namespace}); s.cached.Get(ctx, key, &ns) != nil {
		if err := s.live.Get(ctx, key, &ns); err != nil {
			return jobs.Scope{}, err
		}
	}
	return jobs.NewScope(s.options, ns.Labels, obj, func(ref *metav1.OwnerReference) (metav1.Object, bool, error) {
		if s.kinds.CatchUp(ctx) != nil {
			return nil, false, errors.New("the manager has not read the kinds of job yet; try again")
		}
		queueable, followed := others[jobs.KindOf(ref)]
		if s.kinds.Follows(jobs.KindOf(ref)) {
			queueable, followed = true, true
		}
		if !followed {
			return nil, false, nil
		}
		if claims {
			claims = false // the owners further up have been checked in their turn
			if controls, err := s.authors.controls(ctx, jobs.KindOf(ref)); !controls {
				return nil, false, cmp.Or(err, errNotTheController)
			}
		}
		owner := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: ref.APIVersion, Kind: ref.Kind}}
		err := s.live.Get(ctx, client.ObjectKey{Namespace: namespace, Name: ref.Name}, owner)
		if apierrors.IsNotFound(err) {
			err = jobs.ErrOwnerNotFound
		}
		return owner, queueable, err
	})
}

// rehomed reports whether an edit gives an object another controlling owner.
func rehomed(old, obj metav1.Object) bool {
	return !reflect.DeepEqual(metav1.GetControllerOfNoCopy(old), metav1.GetControllerOfNoCopy(obj))
}

func (s *surroundings) hasDefaultQueue(ctx context.Context, namespace string) (bool, error) {
	return s.exists(ctx, client.ObjectKey{Namespace: namespace, Name: string(kueue.DefaultLocalQueueName)}, &kueue.LocalQueue{})
}

func (s *surroundings) exists(ctx context.Context, key client.ObjectKey, obj client.Object) (bool, error) {
	err := s.cached.Get(ctx, key, obj)
	return err == nil, client.IgnoreNotFound(err)
}

// label gives a new object its namespace's default queue and the default priority class, where they apply.
func (s *surroundings) label(ctx context.Context, namespace string, obj metav1.Object, scope jobs.Scope) error {
	if scope.TakesDefaultQueue(obj) {
		if exists, err := s.hasDefaultQueue(ctx, namespace); err != nil {
			return err
		} else if exists {
			jobs.Label(obj, kueue.QueueLabel, string(kueue.DefaultLocalQueueName))
		}
	}
	if !s.options.DefaultPriorityClass || !scope.Manages(obj) || obj.GetLabels()[kueue.WorkloadPriorityClassLabel] != "" {
		return nil
	}
	exists, err := s.exists(ctx, client.ObjectKey{Name: defaultPriorityClass}, &kueue.WorkloadPriorityClass{})
	if exists {
		jobs.Label(obj, kueue.WorkloadPriorityClassLabel, defaultPriorityClass)
	}
	return err
}
