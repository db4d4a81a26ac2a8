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
	wl    *kueue.Workload
	paid  []workload.Correction
	taken []int64
}

// NewAllowance returns all that wl pays for.
func NewAllowance(wl *kueue.Workload) *Allowance {
	paid := workload.Charged(wl)
	return &Allowance{wl: wl, paid: paid, taken: make([]int64, len(paid))}
}

// Take is Count that also compares what each pod requests.
func (a *Allowance) Take(child Job) string {
	var plain translate.Environment
	podSets := child.PodSets()
	for i, size := range workload.Sizes(a.measure(child)) {
		at := a.find(&podSets[i])
		if at < 0 {
			continue
		}
		for _, claim := range size.Spec.ResourceClaims {
			if !slices.ContainsFunc(a.paid[at].Spec.ResourceClaims, func(paid corev1.PodResourceClaim) bool { return reflect.DeepEqual(paid, claim) }) {
				return instead("pod set %s has the resource claim %s, which %s is not admitted for", a.paid[at].Name, claim.Name, workload.Subject(a.wl))
			}
		}
		wanted, _ := plain.Requests(&size.Spec)
		allowed, _ := plain.Requests(&a.paid[at].Spec)
		for _, want := range wanted {
			covers := func(r model.Request) bool { return r.Resource == want.Resource && !r.Amount.Less(want.Amount) }
			if !want.Amount.IsZero() && !slices.ContainsFunc(allowed, covers) {
				return instead("pod set %s requests more %s than %s is admitted for", a.paid[at].Name, want.Resource, workload.Subject(a.wl))
			}
		}
	}
	return a.Count(child)
}

// Count takes the child's pods out of the allowance, or takes none and says how they exceed it.
func (a *Allowance) Count(child Job) string {
	taken, podSets := slices.Clone(a.taken), child.PodSets()
	charged := a.measure(child)
	for i := range podSets {
		switch at := a.find(&podSets[i]); {
		case charged[i].Count == 0:
		case at < 0 && StartedBy(child) != "":
			return instead("pod set %s is not among those that %s is admitted for", podSets[i].Name, workload.Subject(a.wl))
		case at < 0:
		case workload.Elastic(a.wl) && workload.ElasticGate.Holds(&podSets[i].Template.Spec): // counted as they are ungated
		default:
			if taken[at] += int64(charged[i].Count); taken[at] > int64(a.paid[at].Count) {
				return instead("pod set %s would have %d pods in all, and %s is admitted for %d", a.paid[at].Name, taken[at], workload.Subject(a.wl), a.paid[at].Count)
			}
		}
	}
	a.taken = taken
	return ""
}

// measure returns a child's pod sets on the terms of the admission. One that another manager made has no
// corrections, and stands: held to them, a running child would be stopped for what its operator adds.
func (a *Allowance) measure(child Job) []kueue.PodSet {
	if charged := child.Charged(); charged != nil && a.wl.Annotations[workload.CorrectionsAnnotation] != "" {
		return charged
	}
	return child.PodSets()
}

// find returns which of the ancestor's pod sets a child's was made from, or -1.
func (a *Allowance) find(podSet *kueue.PodSet) int {
	name := kueue.PodSetReference(podSet.Template.Labels[kueue.PodSetLabel])
	return slices.IndexFunc(a.paid, func(c workload.Correction) bool { return c.Name == name })
}

func instead(format string, args ...any) string {
	return fmt.Sprintf(format, args...) + "; change that job instead"
}

// Runs reports whether a child may make pods.
func Runs(child Job) bool {
	return !child.Held() && child.Object().GetDeletionTimestamp() == nil && child.Progress().End == nil
}

// Grew reports whether an edit asks for more pods of any pod set.
func Grew(old, job Job) bool {
	return !slices.EqualFunc(sizesOf(old), sizesOf(job), func(was, is workload.Correction) bool { return is.Count <= was.Count })
}
