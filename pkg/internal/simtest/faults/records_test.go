package faults

import (
	"math/rand/v2"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller"
	"allot.dev/allot/pkg/internal/history/outbox"
	"allot.dev/allot/pkg/internal/history/recorder"
)

const unrecorded rule = "the history lacks a Workload or a run"

// records is what a world that keeps a history knows of it. Its database takes each batch at once, so a
// manager that loses the reply to its write may never see the batch.
type records struct {
	// reservations counts those that each Workload has had.
	reservations map[types.UID]int
	// final has each Workload's first record that is not provisional, which is the one that a database keeps.
	final map[types.UID]*outbox.Part
}

// drawRecords returns nil for the worlds without a history. It takes nothing from a world's own dice.
func drawRecords(seed uint64) *records {
	if rand.New(rand.NewPCG(seed, 17)).Float64() >= 0.3 {
		return nil
	}
	return &records{reservations: map[types.UID]int{}, final: map[types.UID]*outbox.Part{}}
}

func (r *records) setUp(c *controller.Controllers, log logr.Logger) {
	if r != nil {
		recorder.Setup(c, log, recorder.Options{Namespace: "allot-system", Limit: 1 << 30})
	}
}

// checkRecords expects a record with every run to be stored before a Workload loses its finalizer.
func (w *world) checkRecords(c change) {
	if w.records == nil {
		return
	}
	if stored, ok := c.new.(*corev1.ConfigMap); ok {
		for _, part := range must(outbox.Decode(stored)).Parts {
			if !part.Provisional && w.records.final[part.Workload] == nil {
				w.records.final[part.Workload] = &part
			}
		}
		w.put(stored, nil)
	}

	old, _ := c.old.(*kueue.Workload)
	wl, _ := c.new.(*kueue.Workload)
	if holds(wl) && !holds(old) {
		w.records.reservations[wl.UID]++
	}
	if old == nil || len(old.Finalizers) == 0 || wl != nil && len(wl.Finalizers) > 0 {
		return
	}
	switch part, runs := w.records.final[old.UID], w.records.reservations[old.UID]; {
	case part == nil:
		w.failf(unrecorded, "%s loses its finalizer without a record", old.Name)
	case part.Job.RunCount != runs:
		w.failf(unrecorded, "%s had %d reservations, and its record has %d runs", old.Name, runs, part.Job.RunCount)
	}
	w.count("records")
}
