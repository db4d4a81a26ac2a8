package jobs

import (
	"fmt"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/translate"
	"allot.dev/allot/pkg/internal/object/workload"
)

// Allowance is what is left of a Workload's admission for the children of its job.
type Allowance struct {
	wl *kueue.Workload
	// admitted are the Workload's pod sets, and taken is how many pods of each the children have so far.
	admitted []workload.Correction
	taken    []int64
}

// NewAllowance returns all that wl pays for.
func NewAllowance(wl *kueue.Workload) *Allowance {
	admitted := workload.Charged(wl)
	return &Allowance{wl: wl, admitted: admitted, taken: make([]int64, len(admitted))}
}

// Take is Count that also compares what each pod requests.
func (a *Allowance) Take(child Job) (excess string) {
	podSets := child.PodSets()
	for i, size := range workload.Sizes(a.charged(child)) {
		at := a.find(&podSets[i])
		if at < 0 {
			continue
		}
		if excess := a.podExcess(&size.Spec, &a.admitted[at]); excess != "" {
			return excess
		}
	}
	return a.Count(child)
}

// podExcess says how one pod is larger than those of the admitted pod set, or returns "".
func (a *Allowance) podExcess(pod *corev1.PodSpec, admitted *workload.Correction) string {
	for _, claim := range pod.ResourceClaims {
		same := func(other corev1.PodResourceClaim) bool { return reflect.DeepEqual(other, claim) }
		if !slices.ContainsFunc(admitted.Spec.ResourceClaims, same) {
			return excessf("pod set %s has the resource claim %s, which %s is not admitted for",
				admitted.Name, claim.Name, workload.Subject(a.wl))
		}
	}

	var plain translate.Environment
	wanted, _ := plain.Requests(pod)
	allowed, _ := plain.Requests(&admitted.Spec)
	for _, want := range wanted {
		covers := func(r model.Request) bool { return r.Resource == want.Resource && !r.Amount.Less(want.Amount) }
		if !want.Amount.IsZero() && !slices.ContainsFunc(allowed, covers) {
			return excessf("pod set %s requests more %s than %s is admitted for",
				admitted.Name, want.Resource, workload.Subject(a.wl))
		}
	}
	return ""
}

// Count takes the child's pods out of the allowance and returns "", or takes none and says how they exceed it.
func (a *Allowance) Count(child Job) (excess string) {
	taken := slices.Clone(a.taken)
	podSets, charged := child.PodSets(), a.charged(child)
	for i := range podSets {
		at := a.find(&podSets[i])
		switch {
		case charged[i].Count == 0:
		case at < 0 && StartedBy(child) != "":
			return excessf("pod set %s is not among those that %s is admitted for",
				podSets[i].Name, workload.Subject(a.wl))
		case at < 0: // a child that carries no admission is for the caller to judge
		case workload.Elastic(a.wl) && workload.ElasticGate.Holds(&podSets[i].Template.Spec):
			// These pods are counted as their gates are lifted.
		default:
			taken[at] += int64(charged[i].Count)
			if taken[at] > int64(a.admitted[at].Count) {
				return excessf("pod set %s would have %d pods in all, and %s is admitted for %d",
					a.admitted[at].Name, taken[at], workload.Subject(a.wl), a.admitted[at].Count)
			}
		}
	}
	a.taken = taken
	return ""
}

// charged returns a child's pod sets on the terms of the admission. One that another manager made has no corrections.
// With them, a running child would be stopped for the containers that its operator adds.
func (a *Allowance) charged(child Job) []kueue.PodSet {
	if charged := child.Charged(); charged != nil && a.wl.Annotations[workload.CorrectionsAnnotation] != "" {
		return charged
	}
	return child.PodSets()
}

// find returns which of the ancestor's pod sets a child's was made from, or -1.
func (a *Allowance) find(podSet *kueue.PodSet) int {
	name := kueue.PodSetReference(podSet.Template.Labels[kueue.PodSetLabel])
	return slices.IndexFunc(a.admitted, func(c workload.Correction) bool { return c.Name == name })
}

func excessf(format string, args ...any) string {
	return fmt.Sprintf(format, args...) + "; change that job instead"
}
