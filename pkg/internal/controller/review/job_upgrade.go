package webhook

import (
	"cmp"
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// uncovered says why an Upgrader's child may not run. It is "" for any other job.
func (s *surroundings) uncovered(ctx context.Context, r *jobReview) (string, error) {
	obj, ancestor := r.job.Object(), r.scope.Ancestor
	if ancestor == nil || !metav1.IsControlledBy(obj, ancestor) || r.job.Held() || r.old != nil && !r.old.Held() {
		return "", nil
	}
	kind, err := s.kinds.Await(ctx, r.scope.AncestorKind)
	if kind == nil {
		return "", err
	}
	// A blank object tells most kinds apart, and saves reading the owner of each of their children.
	owner, related := store.Blank(kind.Table(nil)), s.related(ctx, kind)
	if _, upgrades := kind.Job(owner, related).(jobs.Upgrader); !upgrades {
		return "", nil
	}
	if err := s.live.Get(ctx, client.ObjectKey{Namespace: r.namespace, Name: ancestor.GetName()}, owner); err != nil {
		return "", err
	}
	parent, upgrades := kind.Job(owner, related).(jobs.Upgrader)
	if !upgrades {
		return "", nil
	}
	wl, err := s.startedBy(ctx, r)
	return jobs.Uncovered(parent, r.job, wl), cmp.Or(err, related.err)
}
