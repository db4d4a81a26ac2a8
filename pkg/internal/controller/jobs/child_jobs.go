package jobs

import (
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/loop"
)

// Some kinds, such as JobSet, run their pods through batch Jobs. A stop has to reach those too.

var batchJob = batchv1.SchemeGroupVersion.WithKind("Job").GroupKind()

// restoreChildJobs takes out of the batch Jobs below a held job the node selectors and tolerations that it is about to
// lose itself, and reports whether that is still under way. JobSet only ever adds to its Jobs' templates, so their next
// pods would need the nodes of the old flavor and of the new one at once.
func (rc *reconciler) restoreChildJobs(lane commit.Lane, state State) (pending bool) {
	if !rc.job.Held() || StartedBy(rc.job) == "" || rc.kind.groupKind() == batchJob {
		return false
	}
	kind := rc.lookup(batchJob)
	lost := lostPlacement(rc.job.PodSets(), state.PodSets)
	if kind == nil || len(lost) == 0 {
		return false
	}

	obj := rc.job.Object()
	for _, child := range rc.childJobs(obj.GetNamespace(), obj.GetUID(), maxNesting) {
		podSets := child.PodSets()
		template := podSets[0].Template.DeepCopy()
		if part := podSetNamed(lost, template.Labels[kueue.PodSetLabel]); part != nil {
			subtractPlacement(template, &part.Template)
		}
		unchanged := sameNodes(&template.Spec, &podSets[0].Template.Spec)
		if unchanged || child.Progress().End != nil || child.Object().GetDeletionTimestamp() != nil {
			continue
		}
		// Such a child is about to stop, unless the job has been admitted again.
		if !child.Held() || child.Progress().Active {
			pending = pending || state.Held
			continue
		}

		podSets[0].Template = *template
		next, statusOnly := child.Toward(State{Held: true, PodSets: podSets})
		w := commit.Write{Lane: lane, Verb: commit.Patch, Table: kind.table, Old: child.Object(), New: next}
		if statusOnly {
			w.Verb = commit.PatchStatus
		}
		// A Job that cannot be edited must not keep the others from running.
		if refusal := rc.turn.Write(w); refusal == nil {
			pending = true
		}
	}
	return pending
}

// lostPlacement returns the node selectors and tolerations that pod sets have now, and will not have next.
func lostPlacement(now, next []kueue.PodSet) []kueue.PodSet {
	var lost []kueue.PodSet
	for i := range min(len(now), len(next)) {
		template := now[i].Template.DeepCopy()
		subtractPlacement(template, &next[i].Template)
		spec := corev1.PodSpec{NodeSelector: template.Spec.NodeSelector, Tolerations: template.Spec.Tolerations}
		if len(spec.NodeSelector) > 0 || len(spec.Tolerations) > 0 {
			lost = append(lost, kueue.PodSet{Name: now[i].Name, Template: corev1.PodTemplateSpec{Spec: spec}})
		}
	}
	return lost
}

// childJobsRun reports whether a Job below wl's owner may still make pods on wl's quota. An operator counts its Jobs
// late, and their pods may be yet to come, so neither shows that they have stopped. The wait is bounded, or a Job that
// nothing suspends would keep the quota from a preemptor.
func (r *Registry) childJobsRun(t *loop.Turn, wl *kueue.Workload) bool {
	owner := metav1.GetControllerOfNoCopy(wl)
	if !workload.HoldsQuota(wl) || KindOf(owner) == batchJob {
		return false
	}
	return slices.ContainsFunc(r.childJobs(wl.Namespace, owner.UID, maxNesting), Runs) && !stopTimedOut(t, wl)
}

// childJobs returns the batch Jobs that the owner controls, directly or through other jobs.
func (r *Registry) childJobs(namespace string, owner types.UID, depth int) []Job {
	var found []Job
	for name, kind := range r.kinds {
		for _, obj := range kind.table.Owned(owner) {
			switch {
			case obj.GetNamespace() != namespace:
			case name == batchJob && isExternal(kind.Kind):
			case name == batchJob:
				found = append(found, kind.job(obj))
			case depth > 1:
				found = append(found, r.childJobs(namespace, obj.GetUID(), depth-1)...)
			}
		}
	}
	return found
}
