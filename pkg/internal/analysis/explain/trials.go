package explain

import (
	"cmp"
	"fmt"
	"sort"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/object/spelling"
	"allot.dev/allot/pkg/internal/object/workload"
)

// trials rehearses changes to one waiting Workload. After an error, none succeeds.
type trials struct {
	s   *snapshot.Snapshot
	wl  *kueue.Workload
	try func(*snapshot.Snapshot, *kueue.Workload) (outcome, error)
	err error
}

// starts reports whether the Workload gets quota in the snapshot, and how many are evicted.
func (t *trials) starts(s *snapshot.Snapshot) (started bool, evicted int) {
	result, err := t.try(s, t.wl)
	t.err = cmp.Or(t.err, err)
	return result.started && t.err == nil, result.evicted
}

// offer adds the suggestion to the report if the Workload starts in the snapshot, and reports whether it does.
func (t *trials) offer(r *Report, suggestion Suggestion, s *snapshot.Snapshot) bool {
	started, evicted := t.starts(s)
	suggestion.Preempts = evicted
	if evicted > 0 {
		suggestion.Message += fmt.Sprintf(" (preempts %s)", spelling.Count(evicted, "job"))
	}
	if started {
		r.Suggestions = append(r.Suggestions, suggestion)
	}
	return started
}

// edited returns the snapshot with a change to the Workload, whose pod sets are first given their true sizes.
func (t *trials) edited(change func(*kueue.Workload)) *snapshot.Snapshot {
	wl := t.wl.DeepCopy()
	for i, size := range workload.Charged(wl) {
		podSet := &wl.Spec.PodSets[i]
		spec := &podSet.Template.Spec
		podSet.Count = size.Count
		spec.Containers = size.Spec.Containers
		spec.InitContainers = size.Spec.InitContainers
		spec.Resources = size.Spec.Resources
	}
	delete(wl.Annotations, workload.CorrectionsAnnotation)
	change(wl)
	return t.s.With(wl)
}

// resubmitted is edited for a change to the pods. Most kinds must be submitted anew for that, and go to the back of the
// line.
func (t *trials) resubmitted(change func(*kueue.Workload)) *snapshot.Snapshot {
	return t.edited(func(wl *kueue.Workload) {
		change(wl)
		delete(wl.Annotations, workload.SubmittedAnnotation)
		wl.CreationTimestamp = metav1.NewTime(t.s.Now.Add(time.Millisecond))
		wl.Status = kueue.WorkloadStatus{}
	})
}

// offerPodChange offers a change to the pods, and says so if it works only for a job that keeps its place.
func (t *trials) offerPodChange(r *Report, suggestion Suggestion, change func(*kueue.Workload)) {
	offered := t.offer(r, suggestion, t.resubmitted(change))
	if !offered {
		suggestion.Message += ", if you edit the job: a new one would lose its place"
		t.offer(r, suggestion, t.edited(change))
	}
}

// largest returns the largest n from 1 to limit with which the Workload starts, or 0.
func (t *trials) largest(limit int, change func(wl *kueue.Workload, n int)) int {
	fails := func(i int) bool {
		started, _ := t.starts(t.edited(func(wl *kueue.Workload) { change(wl, i+1) }))
		return !started
	}
	if limit < 1 || fails(0) {
		return 0
	}
	return 1 + sort.Search(limit-1, func(i int) bool { return fails(i + 1) })
}
