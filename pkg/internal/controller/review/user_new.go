package review

import (
	"context"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/controller/jobs/kinds/pods"
	"allot.dev/allot/pkg/internal/object/workload"
)

// The resources of the group allot.dev that exist only in RBAC, with the verb "use".
const (
	// usersResource lets an account name a job's user. Its resource names are those of users.
	usersResource = "users"
	// servingResource lets an account say that a job serves, and be believed.
	servingResource = "serving"
)

// newIdentity returns the identity of an object that joins a queue, by its creation or by an edit.
func (r *Reviewer) newIdentity(ctx context.Context, u *userRequest) (identity, error) {
	isPod := u.Kind == pods.Pod.Kind.GroupKind()
	// A LeaderWorkerSet's Workloads have its user. Its pods' owners, which it makes itself, have none to pass on.
	if isPod && pods.ParentOf(u.obj) == pods.LeaderWorkerSet {
		return identity{}, nil
	}

	// An owner counts only if its controller makes the object. Anyone can write the reference, as "kubectl create job
	// --from" does. And a controller copies annotations from a template that a tenant wrote, so it names no user,
	// whatever its rights.
	if owner := metav1.GetControllerOfNoCopy(u.obj); owner != nil && u.old == nil && u.Author != "" {
		controls, err := r.authorControls(ctx, jobs.KindOf(owner))
		if err != nil {
			return identity{}, err
		}
		if controls {
			user, err := r.userOfOwner(ctx, u.Namespace, owner)
			return identity{user: user, serving: isPod && workload.ServingKind(jobs.KindOf(owner))}, err
		}
	}

	user, err := r.userOfAuthor(ctx, u)
	// As with a name, a claim that was there before this edit may be anyone's. A kind that serves needs none.
	claims := claimsToServe(u.obj) && (u.old == nil || !claimsToServe(u.old))
	if err != nil || !claims || workload.ServingKind(u.Kind) {
		return identity{user: user}, err
	}
	serving, err := r.authorMayUse(ctx, servingResource, "")
	return identity{user: user, serving: serving}, err
}

func claimsToServe(obj metav1.Object) bool {
	annotations := obj.GetAnnotations()
	return annotations[workload.ServingAnnotation] == "true" || annotations[kueue.PodGroupServingAnnotation] == "true"
}

// userOfAuthor returns the user that the author has named, if the author may do so, and otherwise the author's own.
func (r *Reviewer) userOfAuthor(ctx context.Context, u *userRequest) (string, error) {
	// Going by the account's own namespace would give a tenant one more user for each operator that acts for them.
	own := u.Author
	if strings.HasPrefix(own, serviceaccount.ServiceAccountUsernamePrefix) {
		own = workload.NamespaceUser(u.Namespace)
	}

	named := identityOf(u.obj).user
	// A name that was there before this edit may have been written by anyone.
	if named == "" || named == own || u.old != nil && identityOf(u.old).user == named {
		return own, nil
	}
	allowed, err := r.authorMayUse(ctx, usersResource, named)
	if allowed {
		return named, nil
	}
	return own, err
}

// userOfOwner returns the user that an owner passes on to what its controller makes.
//
// It looks no further up. An owner that is guarded got its user in this same way. One that is not may have been given
// its own owner by anyone.
func (r *Reviewer) userOfOwner(ctx context.Context, namespace string, ref *metav1.OwnerReference) (string, error) {
	unknown := workload.NamespaceUser(namespace)
	reviewed, err := r.reviewsKind(ctx, jobs.KindOf(ref))
	if !reviewed {
		return unknown, err
	}

	owner := &unstructured.Unstructured{}
	owner.SetAPIVersion(ref.APIVersion)
	owner.SetKind(ref.Kind)
	if err := r.Live.Get(ctx, client.ObjectKey{Namespace: namespace, Name: ref.Name}, owner); err != nil {
		return unknown, client.IgnoreNotFound(err)
	}
	// The labels of an object that is being deleted can be edited unseen, and so its user can.
	if owner.GetUID() != ref.UID || owner.GetDeletionTimestamp() != nil {
		return unknown, nil
	}

	guarded, err := r.guardsUser(ctx, jobs.KindOf(ref), owner)
	if !guarded {
		return unknown, err
	}
	return workload.User(owner), nil
}
