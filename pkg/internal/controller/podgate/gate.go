package podgate

import (
	corev1 "k8s.io/api/core/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/loop"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// Starter sends the writes that let pods run. The jobs.Registry is one.
type Starter interface {
	// Start asks for the write, and must see to it that it is never repeated once wl's admission has ended.
	// If the server refused the last write like it, Start returns why, and whether that refusal still stands.
	Start(t *loop.Turn, wl *kueue.Workload, w commit.Write) (refused *model.Reason, recent bool)
}

// Gate is one scheduling gate on the pods of one table. It has no state of its own.
type Gate struct {
	Name      workload.PodGate
	Pods      *store.Table[*corev1.Pod]
	Workloads *store.Table[*kueue.Workload]
	Starter   Starter
}

// State is how far a pod is past a gate.
type State uint8

const (
	// Waiting is a pod that has the gate, and takes no room.
	Waiting State = iota
	// Lifting is a stored pod that has the gate, while a write to it is in flight. It must be counted as
	// running: a write without an answer may have landed, and its room would otherwise be given out twice.
	Lifting
	// Lifted is a pod without the gate.
	Lifted
)

// State returns the pod's state. If that is Lifting, the task runs again once the write's outcome is known.
func (g Gate) State(t *loop.Turn, pod *corev1.Pod) State {
	switch {
	case !g.Name.Holds(&pod.Spec):
		return Lifted
	case t.Busy(g.Pods, store.KeyOf(pod)):
		return Lifting
	default:
		return Waiting
	}
}

// MayLift reports whether pods may be started on wl, which may be nil. The stored Workload alone does not show that:
// an eviction, a shrink or another placement may be in flight. The task runs again once such a write has ended.
func (g Gate) MayLift(t *loop.Turn, wl *kueue.Workload) bool {
	return wl != nil && workload.MayRun(wl) && !t.Busy(g.Workloads, store.KeyOf(wl))
}

// Lift asks for the write that turns pod into next, without the gate. It does nothing unless MayLift.
//
// Next is the caller's own copy of the pod, with all else that it needs to run, such as a node selector. That cannot
// follow in a second write, because Kubernetes freezes a pod's placement when its last gate goes.
//
// The results are those of Starter.Start.
func (g Gate) Lift(
	t *loop.Turn, wl *kueue.Workload, pod, next *corev1.Pod, notes ...commit.Note,
) (refused *model.Reason, recent bool) {
	if !g.MayLift(t, wl) {
		return nil, false
	}

	g.Name.Lift(&next.Spec)
	// A queued pod gets both gates when it is created, before anyone knows whether it will be placed by topology.
	if g.Name == workload.AdmissionGate && !placedByTopology(next, wl) {
		workload.TopologyGate.Lift(&next.Spec)
	}

	return g.Starter.Start(t, wl, commit.Write{
		Lane: commit.Admissions, Verb: commit.Patch, Table: g.Pods, Old: pod, New: next, Notes: notes,
	})
}

func placedByTopology(pod *corev1.Pod, wl *kueue.Workload) bool {
	assignment := workload.Assignment(wl, kueue.PodSetReference(pod.Labels[kueue.PodSetLabel]))
	return assignment != nil && assignment.TopologyAssignment != nil
}
