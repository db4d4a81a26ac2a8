package jobs

import (
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/loop"
)

var batchJob = batchv1.SchemeGroupVersion.WithKind("Job").GroupKind()

// unplaceJobs takes out of the batch Jobs below a held job the placement that it is about to lose
// itself, and reports whether that is still under way. JobSet only ever adds to its Jobs' templates,
// so their next pods would need the nodes of the old flavor and of the new one at once.
func (l *life) unplaceJobs(lane commit.Lane, state State) (busy bool) {
	if !l.job.Held() || StartedBy(l.job) == "" || l.kind.table.Resource().Kind.GroupKind() == batchJob {
		return false
	}
	kind, lost := l.Registry.kind(batchJob), lostPlacement(l.job.PodSets(), state.PodSets)
	if kind == nil || len(lost) == 0 {
		return false
	}
	for _, child := range l.jobsBelow(l.job.Object().GetNamespace(), l.job.Object().GetUID(), maxNesting) {
		podSets := child.PodSets()
		template := podSets[0].Template.DeepCopy()
		if part := podSetNamed(lost, template.Labels[kueue.PodSetLabel]); part != nil {
			subtract(template, &part.Template)
		}
		switch {
		case samePlacement(&template.Spec, &podSets[0].Template.Spec) || child.Progress().End != nil || child.Object().GetDeletionTimestamp() != nil:
		case !child.Held() || child.Progress().Active: // it is about to stop, unless the job has been admitted again
			busy = busy || state.Held
		default:
			podSets[0].Template = *template
			next, statusOnly := child.Toward(State{Held: true, PodSets: podSets})
			w := commit.Write{Lane: lane, Verb: commit.Patch, Table: kind.table, Old: child.Object(), New: next}
			if statusOnly {
				w.Verb = commit.PatchStatus
			}
			busy = l.Write(w) == nil || busy // a Job that cannot be edited must not keep the others from running
		}
	}
	return busy
}

// lostPlacement returns the node selectors and tolerations that pod sets have now, and will not have next.
func lostPlacement(now, next []kueue.PodSet) (lost []kueue.PodSet) {
	for i := range min(len(now), len(next)) {
		template := now[i].Template.DeepCopy()
		subtract(template, &next[i].Template)
		if spec := &template.Spec; len(spec.NodeSelector)+len(spec.Tolerations) > 0 {
			part := kueue.PodSet{Name: now[i].Name}
			part.Template.Spec.NodeSelector, part.Template.Spec.Tolerations = spec.NodeSelector, spec.Tolerations
			lost = append(lost, part)
		}
	}
	return lost
}

// runsBelow reports whether a Job below wl's owner may still make pods on wl's quota. An operator
// counts its Jobs late, and their pods may be yet to come, so neither shows that they have stopped.
// The wait is bounded, or a Job that nothing suspends would keep the quota from a preemptor.
func (r *Registry) runsBelow(t *loop.Turn, wl *kueue.Workload) bool {
	owner := metav1.GetControllerOfNoCopy(wl)
	return workload.HoldsQuota(wl) && KindOf(owner) != batchJob &&
		slices.ContainsFunc(r.jobsBelow(wl.Namespace, owner.UID, maxNesting), Runs) && !overdue(t, wl)
}

// jobsBelow returns the batch Jobs that the owner controls, directly or through other jobs.
func (r *Registry) jobsBelow(namespace string, owner types.UID, depth int) (found []Job) {
	for name, kind := range r.kinds {
		for _, obj := range kind.table.Owned(owner) {
			switch {
			case obj.GetNamespace() != namespace || name == batchJob && isExternal(kind.Kind):
			case name == batchJob:
				found = append(found, kind.job(obj))
			case depth > 1:
				found = append(found, r.jobsBelow(namespace, obj.GetUID(), depth-1)...)
			}
		}
	}
	return found
}
