package workloads

import (
	"iter"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/model"
	"allot.dev/allot/pkg/internal/store"
	"allot.dev/allot/pkg/internal/workload"
)

// Viewer shows the Workloads to those who report on them. Only the loop's goroutine may use it.
type Viewer struct{ c *controller }

// View is one Workload.
type View struct {
	Stored *kueue.Workload
	// Waits is what the engine knows of it, or nil if it is not waiting.
	Waits *model.Workload
	// Reason is why it waits, if that is known yet.
	Reason *model.Reason
}

// All returns every Workload, in no order.
func (v Viewer) All() iter.Seq[View] {
	return func(yield func(View) bool) {
		for _, r := range v.c.records {
			view := View{Stored: v.c.Workloads.Get(r.key)}
			if view.Stored == nil {
				continue
			}
			if r.told != nil && r.told.Admission == nil {
				// A follower's engine gives no reasons, and none gives them for a paused Workload.
				if view.Waits, view.Reason = r.told, r.reason; r.reason == nil || r.told.Paused {
					view.Reason = workload.Reason(view.Stored)
				}
			}
			if !yield(view) {
				return
			}
		}
	}
}

// Line returns the waiting Workloads of a ClusterQueue, in order, and whether the queue exists.
// A key with a namespace names a LocalQueue, and stands for its ClusterQueue.
func (v Viewer) Line(queue store.Key) ([]*kueue.Workload, bool) {
	if local := v.c.LocalQueues.Get(queue); local != nil {
		queue = store.Key{Name: string(local.Spec.ClusterQueue)}
	} else if v.c.ClusterQueues.Get(queue) == nil {
		return nil, false
	}
	var line []*kueue.Workload
	for _, id := range v.c.engine.Order(queue.Name) {
		if stored := v.c.Workloads.Get(v.c.records[id].key); stored != nil {
			line = append(line, stored)
		}
	}
	return line, true
}
