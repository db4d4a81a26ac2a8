package workload

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
)

// PodGate is a scheduling gate by which a Workload's pods are kept from the cluster's scheduler.
type PodGate string

// The gates.
const (
	// AdmissionGate holds a pod that is queued itself until it is admitted.
	AdmissionGate PodGate = kueue.AdmissionSchedulingGate
	// ElasticGate lets an elastic job's pods start one by one.
	ElasticGate PodGate = kueue.ElasticJobSchedulingGate
	// TopologyGate holds a pod until it has been given its domain.
	TopologyGate PodGate = kueue.TopologySchedulingGate
)

func (g PodGate) is(gate corev1.PodSchedulingGate) bool { return gate.Name == string(g) }

// Holds reports whether the pod has the gate.
func (g PodGate) Holds(pod *corev1.PodSpec) bool {
	return slices.ContainsFunc(pod.SchedulingGates, g.is)
}

// Put gives the pod the gate. Its list may be shared, and is left as it was.
func (g PodGate) Put(pod *corev1.PodSpec) {
	if !g.Holds(pod) {
		pod.SchedulingGates = append(slices.Clip(pod.SchedulingGates), corev1.PodSchedulingGate{Name: string(g)})
	}
}

// Lift takes the gate out of a list that is the pod's own.
func (g PodGate) Lift(pod *corev1.PodSpec) {
	pod.SchedulingGates = slices.DeleteFunc(pod.SchedulingGates, g.is)
}
