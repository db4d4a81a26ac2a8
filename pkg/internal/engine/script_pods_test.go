package engine_test

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"allot.dev/allot/pkg/internal/engine/model"
)

const excessPods = "excess"

// charges reads RESOURCE=N in flavor f.
func (s *script) charges(settings []string) (charges []model.Charge) {
	for _, setting := range settings {
		name, amount, _ := strings.Cut(setting, "=")
		resource := corev1.ResourceName(name)
		charges = append(charges, model.Charge{Flavor: "f", Resource: resource, Amount: s.amount(resource, amount)})
	}
	return charges
}

// setExcess has an admission charged that much beyond what it was admitted with.
func setExcess(a *model.Admission, charges []model.Charge) {
	a.PodSets = slices.DeleteFunc(slices.Clone(a.PodSets), func(p model.Assignment) bool { return p.Name == excessPods })
	a.PodSets = append(a.PodSets, model.Assignment{Name: excessPods, Charges: charges})
}

// stray sets pods that run in a queue without an admission.
func (s *script) stray(name, queue string, settings []string) {
	a := &model.Admission{ClusterQueue: queue, Evicted: true, PodsReady: true, Stray: true}
	setExcess(a, s.charges(settings))
	s.send(&model.Workload{ID: model.WorkloadID(name), Queue: model.LocalQueueID{Namespace: "ns"}, Admission: a})
}
