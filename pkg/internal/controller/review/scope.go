package review

import (
	"cmp"
	"context"
	"errors"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
)

// defaultPriorityClass is the WorkloadPriorityClass of jobs that name none, where that is turned on.
const defaultPriorityClass = "default"

var errKindsNotRead = errors.New("the manager has not read the kinds of job yet; try again")

var errNotTheController = &Error{Cause: Forbidden, Err: errors.New(
	"its admission would pay for this, so only its controller, which may write its status, " +
		"can name it as an owner or resume its children; remove the owner reference, or its controller: true")}

// scope returns the scope of an object in the namespace. Its owners are followed if they are of a
// jobs.Kind or among the others, where true means that the kind can be queued itself.
//
// An owner's admission pays for its children. So a request that newly relies on an owner sets checkAuthor,
// and its author must then be that owner's controller.
func (r *Reviewer) scope(
	ctx context.Context, namespace string, obj metav1.Object, checkAuthor bool, others map[schema.GroupKind]bool,
) (jobs.Scope, error) {
	// A job may follow its namespace faster than our watch does.
	var ns corev1.Namespace
	key := client.ObjectKey{Name: namespace}
	if err := r.Cached.Get(ctx, key, &ns); err != nil {
		if err := r.Live.Get(ctx, key, &ns); err != nil {
			return jobs.Scope{}, err
		}
	}

	return jobs.NewScope(r.Options, ns.Labels, obj, func(ref *metav1.OwnerReference) (metav1.Object, bool, error) {
		if err := r.Kinds.CatchUp(ctx); err != nil {
			return nil, false, errKindsNotRead
		}
		queueable, followed := others[jobs.KindOf(ref)]
		if r.Kinds.Follows(jobs.KindOf(ref)) {
			queueable, followed = true, true
		}
		if !followed {
			return nil, false, nil
		}
		if checkAuthor {
			checkAuthor = false // the owners further up have been checked in their turn
			if controls, err := r.authorControls(ctx, jobs.KindOf(ref)); !controls {
				return nil, false, cmp.Or[error](err, errNotTheController)
			}
		}

		owner := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: ref.APIVersion, Kind: ref.Kind}}
		err := r.Live.Get(ctx, client.ObjectKey{Namespace: namespace, Name: ref.Name}, owner)
		if apierrors.IsNotFound(err) {
			err = jobs.ErrOwnerNotFound
		}
		return owner, queueable, err
	})
}

// changesOwner reports whether an edit gives an object another controlling owner.
func changesOwner(old, obj metav1.Object) bool {
	return !reflect.DeepEqual(metav1.GetControllerOfNoCopy(old), metav1.GetControllerOfNoCopy(obj))
}

func (r *Reviewer) hasDefaultQueue(ctx context.Context, namespace string) (bool, error) {
	key := client.ObjectKey{Namespace: namespace, Name: string(kueue.DefaultLocalQueueName)}
	return r.exists(ctx, key, &kueue.LocalQueue{})
}

func (r *Reviewer) exists(ctx context.Context, key client.ObjectKey, obj client.Object) (bool, error) {
	err := r.Cached.Get(ctx, key, obj)
	return err == nil, client.IgnoreNotFound(err)
}

// addDefaultLabels gives a new object its namespace's default queue and priority class, where they apply.
func (r *Reviewer) addDefaultLabels(ctx context.Context, namespace string, obj metav1.Object, scope jobs.Scope) error {
	if scope.TakesDefaultQueue(obj) {
		exists, err := r.hasDefaultQueue(ctx, namespace)
		if err != nil {
			return err
		}
		if exists {
			jobs.Label(obj, kueue.QueueLabel, string(kueue.DefaultLocalQueueName))
		}
	}

	named := obj.GetLabels()[kueue.WorkloadPriorityClassLabel] != ""
	if !r.Options.DefaultPriorityClass || !scope.Manages(obj) || named {
		return nil
	}
	exists, err := r.exists(ctx, client.ObjectKey{Name: defaultPriorityClass}, &kueue.WorkloadPriorityClass{})
	if exists {
		jobs.Label(obj, kueue.WorkloadPriorityClassLabel, defaultPriorityClass)
	}
	return err
}
