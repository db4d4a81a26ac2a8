package webhook

import (
	"cmp"
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"allot.dev/allot/pkg/internal/jobs"
	"allot.dev/allot/pkg/internal/store"
	"allot.dev/allot/pkg/internal/workload"
)

// keepPlacement puts a running Upgrader's admission back into the templates that an edit has replaced.
func (s *surroundings) keepPlacement(ctx context.Context, r *jobReview) (admission.Response, error) {
	job, upgrades := r.job.(jobs.Upgrader)
	old, upgraded := r.old.(jobs.Upgrader)
	if !upgrades || !upgraded || old.Held() || job.Held() || r.job.Traits().Problem != nil {
		return admission.Allowed(""), nil
	}
	wl, err := s.startedBy(ctx, &jobReview{job: old, namespace: r.namespace})
	if wl == nil || !metav1.IsControlledBy(wl, old.Object()) || !workload.MayRun(wl) {
		return admission.Allowed(""), err
	}
	next, _ := job.Toward(jobs.State{PodSets: jobs.KeepPlacement(job, old, wl)})
	if next == nil {
		return admission.Allowed(""), nil
	}
	before, errBefore := json.Marshal(job.Object())
	after, errAfter := json.Marshal(next)
	return admission.PatchResponseFromRaw(before, after), cmp.Or(errBefore, errAfter)
}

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
