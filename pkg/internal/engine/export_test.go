package engine

import (
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/queues"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/engine/state"
)

// FastPath is a set of short cuts.
type FastPath = fastPath

// FastPaths names each short cut, and all together.
var FastPaths = map[string]FastPath{
	"quickCheck": quickCheck, "noContest": noContest, "earlyEnd": earlyEnd, "carryOver": carryOver, "all": ^fastPath(0),
}

// NewWithout returns an engine that takes none of some short cuts.
func NewWithout(options model.Options, off FastPath) *Engine {
	e := New(options)
	e.scheduler.fast.off = off
	return e
}

// Corrupt makes one of the Corruptions.
func (e *Engine) Corrupt(name string, id model.WorkloadID) { Corruptions[name](e.queues.Workload(id)) }

// Corruptions are bugs that no event can cause, each in the queue of a workload that runs.
var Corruptions = map[string]func(*queues.Workload){
	"a charge made twice":            func(w *queues.Workload) { w.Admission.Queue.Node.Add(quota.Held, w.Admission.Use) },
	"a cohort that missed a charge":  func(w *queues.Workload) { w.Admission.Queue.Node.Parent.Sub(quota.Planned, w.Admission.Use) },
	"a hold that outlived its round": func(w *queues.Workload) { w.Admission.Queue.Node.Add(quota.Round, w.Admission.Use) },
	"a ClusterQueue's status":        func(w *queues.Workload) { w.Admission.Queue.Tally.Add(w.Admission.Charges, false) },
	"a LocalQueue's status":          func(w *queues.Workload) { w.LocalQueue.Tally.Sub(w.Admission.Charges, false) },
	"the count of unready jobs":      func(w *queues.Workload) { w.Admission.PodsReady = !w.Admission.PodsReady },
	"a holder that outlived its workload": func(w *queues.Workload) {
		ghost := state.Holder{Rank: w.Rank, Queue: w.Admission.Queue, Charges: w.Admission.Charges}
		ghost.Become(w.Admission.State())
	},
}
