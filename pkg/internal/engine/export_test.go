package engine

import (
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
)

// NewThorough returns an engine that makes a plan for every head.
func NewThorough(options model.Options) *Engine {
	e := New(options)
	e.thorough = true
	return e
}

// Corruptions are bugs that no event can cause, each in the queue of a workload that runs.
var Corruptions = map[string]func(*Engine, model.WorkloadID){
	"a charge made twice": func(e *Engine, id model.WorkloadID) {
		a := e.workloads[id].admission
		a.Queue.Node.Add(quota.Held, a.Use)
	},
	"a cohort that missed a charge": func(e *Engine, id model.WorkloadID) {
		a := e.workloads[id].admission
		a.Queue.Node.Parent.Sub(quota.Planned, a.Use)
	},
	"a hold that outlived its round": func(e *Engine, id model.WorkloadID) {
		a := e.workloads[id].admission
		a.Queue.Node.Add(quota.Round, a.Use)
	},
	"a holder that outlived its workload": func(e *Engine, id model.WorkloadID) {
		w := e.workloads[id]
		ghost := w.holder(w.admission.queue, 0, w.admission.Charges)
		ghost.Become(w.admission.State())
	},
	"a ClusterQueue's status": func(e *Engine, id model.WorkloadID) {
		a := e.workloads[id].admission
		a.Queue.Tally.Add(a.Charges, false)
	},
	"a LocalQueue's status": func(e *Engine, id model.WorkloadID) {
		w := e.workloads[id]
		w.local.tally.Sub(w.admission.Charges, false)
	},
	"the count of unready jobs": func(e *Engine, _ model.WorkloadID) { e.unready++ },
}
