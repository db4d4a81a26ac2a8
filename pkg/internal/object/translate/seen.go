package translate

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/workload"
)

// PodRequests returns what a pod that exists is charged, given its whole request as its overhead.
func (e *Environment) PodRequests(pod *corev1.PodSpec) []model.Request {
	whole := corev1.Container{Resources: corev1.ResourceRequirements{Requests: pod.Overhead}}
	requests, _ := e.Made().Requests(&corev1.PodSpec{Containers: []corev1.Container{whole}, ResourceClaims: pod.ResourceClaims})
	return requests
}

// enlargePodSets has a Workload ask for the size that its pods were seen to have. If it asked for its
// templates' again, two jobs that both outgrow their guarantees would preempt each other for ever.
func enlargePodSets(podSets []model.PodSet, wl *kueue.Workload) {
	for _, size := range workload.SeenSizes(wl) {
		i := slices.IndexFunc(podSets, func(p model.PodSet) bool { return p.Name == size.PodSet })
		if i < 0 {
			continue
		}
		requests := slices.Clone(podSets[i].Requests)
		at, found := slices.BinarySearchFunc(requests, size.Resource, func(r model.Request, name corev1.ResourceName) int {
			return cmp.Compare(r.Resource, name)
		})
		if !found {
			requests = slices.Insert(requests, at, model.Request{Resource: size.Resource})
		}
		requests[at].Amount = requests[at].Amount.Max(size.Amount)
		podSets[i].Requests = requests
	}
}

// enlargeAdmission charges every pod the size that was seen, so that the quota is not given away
// between one pod's end and the next one's start.
func enlargeAdmission(admission *model.Admission, wl *kueue.Workload) {
	for _, size := range workload.SeenSizes(wl) {
		i := slices.IndexFunc(admission.PodSets, func(a model.Assignment) bool { return a.Name == size.PodSet })
		if i < 0 {
			continue
		}
		a := &admission.PodSets[i]
		at, found := slices.BinarySearchFunc(a.Charges, size.Resource, func(c model.Charge, name corev1.ResourceName) int {
			return cmp.Compare(c.Resource, name)
		})
		if !found {
			a.Charges = slices.Insert(a.Charges, at, model.Charge{Flavor: size.Flavor, Resource: size.Resource})
		}
		a.Charges[at].Amount = a.Charges[at].Amount.Max(size.Amount.Times(a.Count))
	}
}
