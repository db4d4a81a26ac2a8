// Package recorder is the manager's part of the history. It runs on the loop, and puts the records of ended Workloads
// and the hours of users in the outbox.
//
// It keeps nothing that a restart needs. A Workload whose record is not known to be in the outbox still has its
// finalizer, and so is recorded again by the next leader. The database drops the repeat.
//
// Start reading at recorder.go. part.go makes a record, hours.go divides the usage, and batches.go writes both.
package recorder

import (
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/history/outbox"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/loop"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// Options are the recorder's settings.
type Options struct {
	// Namespace is where the batches are kept.
	Namespace string
	// Limit bounds the bytes of all batches together, so that a database that stays away cannot fill etcd.
	Limit int
}

// Recorder implements workloads.Recorder. Only the loop's goroutine may use it.
type Recorder struct {
	*controller.Controllers
	log     logr.Logger
	options Options

	// byJob lists Workloads under their workload.JobUID.
	byJob *store.Index[*kueue.Workload]
	// entries has the last record of each Workload that still has its finalizer.
	entries map[types.UID]*entry
	// unrecorded are those that have just lost it without one.
	unrecorded []*kueue.Workload
	// released is raised for a Workload when it may go.
	released *store.Signals[types.UID]

	hours
	batches
}

// entry is a record on its way to the outbox.
type entry struct {
	workload types.UID
	// part is nil once it is in the outbox, or has been given up.
	part *outbox.Part
	// provisional and ended are the part's.
	provisional bool
	ended       time.Time
	// urgent is true if the Workload is being deleted. Its namespace, or another of its name, may be waiting for that.
	urgent bool
	// released is true if the Workload may go.
	released bool
}

// Setup adds a recorder to controllers that have yet to run.
func Setup(c *controller.Controllers, log logr.Logger, options Options) *Recorder {
	jobUID := func(wl *kueue.Workload) []string { return []string{string(workload.JobUID(wl))} }
	r := &Recorder{
		Controllers: c, log: log, options: options,
		byJob:    c.Cluster.Workloads.Index(jobUID),
		entries:  map[types.UID]*entry{},
		released: store.NewSignals[types.UID](c.Loop.Tracker),
	}
	r.setUpBatches()
	r.resync = true
	c.Meter.Records.OnChange(r.recordGrew)
	c.Cluster.Workloads.OnChange(r.workloadChanged)
	c.Workloads.RecordWith(r)
	return r
}

// Record implements workloads.Recorder.
func (r *Recorder) Record(t *loop.Turn, wl *kueue.Workload, end *jobs.End) bool {
	if !t.Deciding() {
		return false
	}
	e := r.entries[wl.UID]
	if e == nil || e.provisional && (isOver(wl) || e.ended.Before(deactivatedAt(wl))) {
		e = r.enqueue(r.partOf(wl, end, t.Now))
		r.entries[wl.UID] = e
	}
	if e.released {
		return true
	}

	if wl.DeletionTimestamp != nil && !e.urgent {
		e.urgent = true
		r.work.Raise(struct{}{})
	}
	r.released.Await(wl.UID)
	return false
}

// workloadChanged forgets a Workload that has lost its finalizer. If that came before its record, as when someone
// removes finalizers by force, the record is made from what was last seen.
func (r *Recorder) workloadChanged(old, wl *kueue.Workload) {
	if old == nil || isOver(old) && !hasFinalizer(old) {
		return
	}
	gone := wl == nil || wl.UID != old.UID
	if gone {
		wl = old
	} else if hasFinalizer(wl) || !isOver(wl) {
		return
	}

	e := r.entries[wl.UID]
	delete(r.entries, wl.UID)
	if e != nil {
		e.urgent = true // nothing but the outbox can keep it now
	}
	if (e == nil || e.provisional) && r.Loop.Deciding() {
		r.unrecorded = append(r.unrecorded, wl)
		r.work.Raise(struct{}{})
	}
}

// recordUnrecorded is left to a task, as only that is told the time.
func (r *Recorder) recordUnrecorded(now time.Time) {
	for _, wl := range r.unrecorded {
		r.enqueue(r.partOf(wl, jobs.Deleted(), now)).urgent = true
	}
	r.unrecorded = nil
}

func (r *Recorder) release(e *entry) {
	e.released = true
	r.released.Raise(e.workload)
}

// isOver reports whether a Workload will never run again.
func isOver(wl *kueue.Workload) bool { return workload.Finished(wl) || wl.DeletionTimestamp != nil }

func hasFinalizer(wl *kueue.Workload) bool {
	return controllerutil.ContainsFinalizer(wl, kueue.ResourceInUseFinalizerName)
}

// deactivatedAt returns when the manager deactivated a Workload, or the zero time.
func deactivatedAt(wl *kueue.Workload) time.Time {
	if evicted := workload.DeactivatedByManager(wl); evicted != nil {
		return evicted.LastTransitionTime.Time
	}
	return time.Time{}
}
