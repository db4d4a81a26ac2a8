package workloads

import (
	"iter"
	"unique"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// Viewer shows the Workloads to those who report on them, without unpacking any on the loop.
// Only the loop's goroutine may use it.
type Viewer struct{ c *controller }

// State is where a stored Workload is in its life. Many have the same, and share one copy.
type State struct {
	LocalQueue store.Key
	// ClusterQueue is that of its admission, if it has one.
	ClusterQueue string
	Finished     bool
	// Verdict and Cause are why it waits, if that is known yet.
	Verdict model.Verdict
	Cause   model.Cause
}

// StateOf returns the Workload's state.
func StateOf(wl *kueue.Workload) State {
	s := State{
		LocalQueue: store.Key{Namespace: wl.Namespace, Name: string(wl.Spec.QueueName)},
		Finished:   workload.Finished(wl),
	}
	if wl.Status.Admission != nil {
		s.ClusterQueue = string(wl.Status.Admission.ClusterQueue)
	}
	if reason := workload.Reason(wl); reason != nil {
		s.Verdict, s.Cause = reason.Verdict, reason.Cause
	}
	return s
}

// keepView notes what a View has of the stored Workload.
func (r *record) keepView(stored *kueue.Workload) {
	r.state = unique.Make(StateOf(stored))
	r.since = workload.QueuedSince(stored)
}

// View is one Workload.
type View struct {
	State
	// Since is when it last joined the queue.
	Since metav1.Time
	// Waits is what the engine knows of it, or nil if it is not waiting.
	Waits *model.Workload
}

// All returns every Workload, in no order.
func (v Viewer) All() iter.Seq[View] {
	return func(yield func(View) bool) {
		for _, r := range v.c.records {
			view := View{State: r.state.Value(), Since: r.since}
			if r.inEngine != nil && r.inEngine.Admission == nil {
				view.Waits = r.inEngine
				// A follower's engine gives no reasons, and none gives them for a paused Workload.
				if r.reason != nil && !r.inEngine.Paused {
					view.Verdict, view.Cause = r.reason.Verdict, r.reason.Cause
				}
			}
			if !yield(view) {
				return
			}
		}
	}
}

// Pending returns the waiting Workloads of a ClusterQueue, in order, and whether the queue exists.
// A key with a namespace names a LocalQueue, and stands for its ClusterQueue. Any goroutine may range over them.
func (v Viewer) Pending(queue store.Key) (iter.Seq[*kueue.Workload], bool) {
	var keys []store.Key
	if local := v.c.LocalQueues.Get(queue); local != nil {
		queue = store.Key{Name: string(local.Spec.ClusterQueue)}
	} else if v.c.ClusterQueues.Get(queue) == nil {
		return v.c.Workloads.Detach(nil), false
	}
	for _, id := range v.c.engine.Order(queue.Name) {
		keys = append(keys, v.c.records[id].key)
	}
	return v.c.Workloads.Detach(keys), true
}
