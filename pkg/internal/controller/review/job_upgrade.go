package review

import (
	"cmp"
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// uncovered says why an Upgrader's child may not run. It is "" for any other job.
func (r *Reviewer) uncovered(ctx context.Context, j *jobRequest) (string, error) {
	obj, ancestor := j.job.Object(), j.scope.Ancestor
	if ancestor == nil || !metav1.IsControlledBy(obj, ancestor) || j.job.Held() || j.old != nil && !j.old.Held() {
		return "", nil
	}
	kind, err := r.Kinds.Await(ctx, j.scope.AncestorKind)
	if kind == nil {
		return "", err
	}
	// A blank object tells most kinds apart, and saves reading the owner of each of their children.
	owner, related := store.Blank(kind.Table(nil)), r.related(ctx, kind)
	if _, upgrades := kind.Job(owner, related).(jobs.Upgrader); !upgrades {
		return "", nil
	}
	if err := r.Live.Get(ctx, client.ObjectKey{Namespace: j.namespace, Name: ancestor.GetName()}, owner); err != nil {
		return "", err
	}
	parent, upgrades := kind.Job(owner, related).(jobs.Upgrader)
	if !upgrades {
		return "", nil
	}
	wl, err := r.startedBy(ctx, j.namespace, j.job)
	return jobs.WhyUncovered(parent, j.job, wl), cmp.Or(err, related.err)
}
