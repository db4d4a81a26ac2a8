package workloads

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// podCharges returns what one pod is charged in a queue. Its Workload may be nil, or have no admission.
// A resource that the queue has no quota for is left out.
func (c *controller) podCharges(
	pod *corev1.Pod, queue *kueue.ClusterQueue, wl *kueue.Workload,
) (charges []model.Charge) {
	var assigned map[corev1.ResourceName]kueue.ResourceFlavorReference
	if wl != nil {
		if a := workload.Assignment(wl, kueue.PodSetReference(pod.Labels[kueue.PodSetLabel])); a != nil {
			assigned = a.Flavors
		}
	}

	requests := c.Environment(pod.Namespace, c.options.Resources).PodRequests(&pod.Spec)
	requests = append(requests, model.Request{Resource: corev1.ResourcePods, Amount: quota.Units(1)})
	for _, group := range queue.Spec.ResourceGroups {
		if len(group.Flavors) == 0 {
			continue
		}
		flavor := c.flavorOf(pod, &group, assigned)
		for _, r := range requests {
			if slices.Contains(group.CoveredResources, r.Resource) && !r.Amount.IsZero() {
				charges = append(charges, model.Charge{Flavor: string(flavor), Resource: r.Resource, Amount: r.Amount})
			}
		}
	}
	return charges
}

// flavorOf returns which of a group's flavors the pod runs on. That is the admission's, unless the
// pod selects the nodes of another: then it was made for an earlier admission.
func (c *controller) flavorOf(
	pod *corev1.Pod, group *kueue.ResourceGroup, assigned map[corev1.ResourceName]kueue.ResourceFlavorReference,
) kueue.ResourceFlavorReference {
	var admitted kueue.ResourceFlavorReference
	for _, resource := range group.CoveredResources {
		admitted = cmp.Or(admitted, assigned[resource])
	}
	if admitted != "" && c.selectedLabels(pod, admitted) >= 0 {
		return admitted
	}
	best := slices.MaxFunc(group.Flavors, func(a, b kueue.FlavorQuotas) int {
		return cmp.Compare(c.selectedLabels(pod, a.Name), c.selectedLabels(pod, b.Name))
	})
	if admitted != "" && c.selectedLabels(pod, best.Name) <= 0 {
		return admitted
	}
	return best.Name
}

// selectedLabels returns how many node labels the flavor has, or -1 unless the pod selects them all.
func (c *controller) selectedLabels(pod *corev1.Pod, name kueue.ResourceFlavorReference) int {
	flavor := c.Flavors.Spec(store.Key{Name: string(name)})
	if flavor == nil {
		return -1
	}
	for key, value := range flavor.Spec.NodeLabels {
		if pod.Spec.NodeSelector[key] != value {
			return -1
		}
	}
	return len(flavor.Spec.NodeLabels)
}

// totals are amounts by flavor and resource.
type totals map[quota.Pair]quota.Amount

func (t totals) add(charges []model.Charge, count int32) {
	for _, c := range charges {
		pair := quota.Pair{Flavor: c.Flavor, Resource: c.Resource}
		t[pair] = t[pair].Add(c.Amount.Times(count))
	}
}

func (t totals) addAdmission(admission *model.Admission) {
	for _, podSet := range admission.PodSets {
		t.add(podSet.Charges, 1)
	}
}

// above returns what t has more of than other.
func (t totals) above(other totals) (charges []model.Charge) {
	byResource := func(a, b quota.Pair) int {
		return cmp.Or(cmp.Compare(a.Resource, b.Resource), cmp.Compare(a.Flavor, b.Flavor))
	}
	for _, pair := range slices.SortedFunc(maps.Keys(t), byResource) {
		if more := t[pair].Above(other[pair]); !more.IsZero() {
			charges = append(charges, model.Charge{Flavor: pair.Flavor, Resource: pair.Resource, Amount: more})
		}
	}
	return charges
}
