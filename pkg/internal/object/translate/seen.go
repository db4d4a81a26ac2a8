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
	spec := corev1.PodSpec{Containers: []corev1.Container{whole}, ResourceClaims: pod.ResourceClaims}
	requests, _ := e.Made().Requests(&spec)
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
		podSets[i].Requests = slices.Clone(podSets[i].Requests)
		request := findOrInsert(&podSets[i].Requests, model.Request{Resource: size.Resource}, requestOrder)
		request.Amount = request.Amount.Max(size.Amount)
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
		charge := findOrInsert(&a.Charges, model.Charge{Flavor: size.Flavor, Resource: size.Resource}, chargeOrder)
		charge.Amount = charge.Amount.Max(size.Amount.Times(a.Count))
	}
}

// findOrInsert returns the item of a sorted list that compares equal to blank. If there is none, it inserts blank.
func findOrInsert[T any](list *[]T, blank T, compare func(a, b T) int) *T {
	at, found := slices.BinarySearchFunc(*list, blank, compare)
	if !found {
		*list = slices.Insert(*list, at, blank)
	}
	return &(*list)[at]
}

func requestOrder(a, b model.Request) int { return cmp.Compare(a.Resource, b.Resource) }

func chargeOrder(a, b model.Charge) int { return cmp.Compare(a.Resource, b.Resource) }
