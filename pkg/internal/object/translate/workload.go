package translate

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/object/workload"
)

// Workload translates a Workload's place in the queue, and the quota that it holds or claims.
// One that waits needs its PodSets too.
func Workload(wl *kueue.Workload, requeueByEviction bool) *model.Workload {
	w := &model.Workload{
		ID:       model.WorkloadID(wl.UID),
		Name:     wl.Name,
		Queue:    model.LocalQueueID{Namespace: wl.Namespace, Name: string(wl.Spec.QueueName)},
		Priority: ptr.Deref(wl.Spec.Priority, 0),
		QueuedAt: Time(workload.QueuedAt(wl, requeueByEviction)),
		LostTurn: workload.LostTurn(wl),
		Grace:    model.Duration(workload.Grace(wl)),
		User:     workload.User(wl),
		Serving:  workload.VerifiedServing(wl, workload.Serving(wl)),

		PreemptionGated: workload.PreemptionGated(wl),
	}

	if limit := workload.TimeLimit(wl); limit.Whole > 0 {
		w.Limit = model.Duration(max(limit.Left, time.Second))
		if limit.Deadline { // a booking must allow for the wait before it is stopped
			w.Grace += model.Duration(workload.DeadlinePatience)
		}
	}

	if workload.HoldsQuota(wl) {
		w.Admission = Admission(wl)
	} else {
		w.Claim = workload.Claim(wl)
	}
	return w
}

// PodSets returns what a Workload asks for, and why it cannot be admitted as it is, if so.
func PodSets(wl *kueue.Workload, env *Environment) ([]model.PodSet, *model.Reason) {
	podSets := make([]model.PodSet, len(wl.Spec.PodSets))
	var obstacle *model.Reason
	if len(podSets) == 0 {
		obstacle = workload.Blocked(workload.InvalidRequests, "the Workload has no pod sets; add one to spec.podSets")
	}

	env = env.For(wl)
	for i, charged := range workload.Charged(wl) {
		// The size comes from the correction, if there is one, and the constraints on nodes from the template.
		stored := &wl.Spec.PodSets[i]
		pod := &charged.Spec
		pod.NodeSelector = stored.Template.Spec.NodeSelector
		pod.Affinity = stored.Template.Spec.Affinity
		pod.Tolerations = stored.Template.Spec.Tolerations
		needs, requestsErr := env.Needs(pod)

		needs.Name = string(stored.Name)
		needs.Elastic = workload.Elastic(wl)
		needs.Count = workload.Remaining(wl, &charged)
		needs.MinCount = min(ptr.Deref(stored.MinCount, 0), needs.Count)
		needs.Charged = workload.ChargedFlavors(wl)
		needs.Failed = workload.FailedFlavors(wl)

		request, placementErr := TopologyRequest(stored.TopologyRequest, charged.Count)
		needs.Topology = request
		if stored.TopologyRequest != nil {
			needs.Group = ptr.Deref(stored.TopologyRequest.PodSetGroupName, "")
		}
		podSets[i] = needs

		if obstacle == nil {
			obstacle = podSetDefect(stored, requestsErr, cmp.Or(placementErr, CheckGroup(stored, wl.Spec.PodSets)))
		}
	}

	enlargePodSets(podSets, wl)
	return podSets, obstacle
}

// podSetDefect returns the reason for the first of a pod set's faults, or nil. Either error may be nil.
func podSetDefect(podSet *kueue.PodSet, requests, placement error) *model.Reason {
	blocked := func(cause model.Cause, what string) *model.Reason {
		return workload.Blocked(cause, fmt.Sprintf("in pod set %s, %s", podSet.Name, what))
	}
	switch malformed := podSet.Template.Annotations[workload.MalformedAnnotation]; {
	case malformed != "":
		return blocked(workload.InvalidRequests, "the template is not a pod template: "+malformed)
	case errors.As(requests, &ClaimError{}):
		return blocked(workload.DeviceClaims, requests.Error())
	case errors.As(requests, &missingClassError{}):
		return blocked(workload.RuntimeClassNotFound, requests.Error())
	case requests != nil:
		return blocked(workload.InvalidRequests, requests.Error())
	case placement != nil:
		return blocked(workload.InvalidRequests, placement.Error())
	}
	return nil
}

// Admission returns the quota that a Workload holds.
// It reads usage from the stored admission, never from the spec: what the requests come
// to may have changed since. Pods that have done their work are no longer charged.
func Admission(wl *kueue.Workload) *model.Admission {
	result := &model.Admission{
		ClusterQueue: string(wl.Status.Admission.ClusterQueue),
		At:           Time(workload.True(wl, kueue.WorkloadQuotaReserved).LastTransitionTime.Time),
		Started:      model.Forever,
		Admitted:     workload.Admitted(wl),
		PodsReady:    workload.True(wl, kueue.WorkloadPodsReady) != nil,
		Evicted:      workload.Stopping(wl),
	}
	if admitted := workload.True(wl, kueue.WorkloadAdmitted); admitted != nil {
		result.Started = Time(admitted.LastTransitionTime.Time)
	}

	sizes := workload.Charged(wl)
	for _, stored := range wl.Status.Admission.PodSetAssignments {
		assigned := ptr.Deref(stored.Count, 0)
		count := assigned
		if at := slices.IndexFunc(sizes, func(c workload.Correction) bool { return c.Name == stored.Name }); at >= 0 {
			assigned = ptr.Deref(stored.Count, sizes[at].Count)
			count = min(assigned, workload.Remaining(wl, &sizes[at]))
		}

		assignment := model.Assignment{Name: string(stored.Name), Count: count}
		for _, name := range slices.Sorted(maps.Keys(stored.Flavors)) {
			amount := quota.FromQuantity(name, stored.ResourceUsage[name])
			if count < assigned {
				amount = amount.Per(assigned).Times(count)
			}
			charge := model.Charge{Flavor: string(stored.Flavors[name]), Resource: name, Amount: amount}
			assignment.Charges = append(assignment.Charges, charge)
		}
		result.PodSets = append(result.PodSets, assignment)
	}

	enlargeAdmission(result, wl)
	return result
}

// StoredAdmission returns the API's form of one of the engine's admissions.
func StoredAdmission(a *model.Admission) *kueue.Admission {
	stored := &kueue.Admission{ClusterQueue: kueue.ClusterQueueReference(a.ClusterQueue)}
	for _, podSet := range a.PodSets {
		assignment := kueue.PodSetAssignment{
			Name: kueue.PodSetReference(podSet.Name), Count: new(podSet.Count),
			Flavors: map[corev1.ResourceName]kueue.ResourceFlavorReference{}, ResourceUsage: corev1.ResourceList{},
		}
		for _, c := range podSet.Charges {
			assignment.Flavors[c.Resource] = kueue.ResourceFlavorReference(c.Flavor)
			assignment.ResourceUsage[c.Resource] = c.Amount.Quantity(c.Resource)
		}
		StorePlacement(&assignment, podSet.Placement)
		stored.PodSetAssignments = append(stored.PodSetAssignments, assignment)
	}
	return stored
}

// StoredRequests returns the API's form of what pod sets request in total.
func StoredRequests(podSets []model.PodSet) []kueue.PodSetRequest {
	var stored []kueue.PodSetRequest
	for _, podSet := range podSets {
		total := corev1.ResourceList{}
		for _, r := range podSet.Requests {
			total[r.Resource] = r.Amount.Times(podSet.Count).Quantity(r.Resource)
		}
		stored = append(stored, kueue.PodSetRequest{Name: kueue.PodSetReference(podSet.Name), Resources: total})
	}
	return stored
}
