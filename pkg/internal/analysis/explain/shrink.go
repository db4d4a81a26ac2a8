package explain

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/pkg/internal/object/spelling"
	"allot.dev/allot/pkg/internal/object/workload"
)

// scarcest returns the resource of which the job had best ask for less.
func (q *explainer) scarcest() corev1.ResourceName {
	var best *Flavor
	for i := range q.Flavors {
		if f := &q.Flavors[i]; len(f.Shortages) > 0 && (best == nil || len(f.Shortages) < len(best.Shortages)) {
			best = f
		}
	}
	if best == nil {
		return ""
	}
	return best.Shortages[0].Resource
}

// largestPodSet returns the index of the pod set that asks for the most of a resource.
func (q *explainer) largestPodSet(name corev1.ResourceName) (index int) {
	total := func(p PodSet) quota.Amount { return quota.FromQuantity(name, p.Requests[name]).Times(p.Count) }
	for i, podSet := range q.PodSets {
		if total(q.PodSets[index]).Less(total(podSet)) {
			index = i
		}
	}
	return index
}

func (q *explainer) inPodSet(i int) string {
	if len(q.PodSets) > 1 {
		return " in pod set " + q.PodSets[i].Name
	}
	return ""
}

func (q *explainer) tryFewerPods(t *trials, short corev1.ResourceName) {
	i := q.largestPodSet(short)
	cut := func(wl *kueue.Workload, n int) { wl.Spec.PodSets[i].Count, wl.Spec.PodSets[i].MinCount = int32(n), nil }
	if n := int32(t.largest(int(q.PodSets[i].Count)-1, cut)); n > 0 {
		t.offerPodChange(q.Report, Suggestion{
			Change: "FewerPods", PodSet: q.PodSets[i].Name, Count: n,
			Message: "with at most " + spelling.Count(n, "pod") + q.inPodSet(i),
		}, func(wl *kueue.Workload) { cut(wl, int(n)) })
	}
}

// trySmallerPods lowers the request of the container that asks for the most, in round steps.
func (q *explainer) trySmallerPods(t *trials, short corev1.ResourceName) {
	i := q.largestPodSet(short)
	containers := workload.Charged(t.wl)[i].Spec.Containers
	at, most := -1, resource.Quantity{}
	for c, container := range containers {
		request, stated := container.Resources.Requests[short]
		if !stated {
			request = container.Resources.Limits[short]
		}
		if request.Cmp(most) > 0 {
			at, most = c, request
		}
	}

	size, countable := quota.FromQuantity(short, most).Int64()
	if at < 0 || !countable {
		return
	}
	step := int64(1)
	for _, round := range []int64{100, 1000, 1 << 20, 1 << 30} {
		if size > round && !spelling.IsAccelerator(short) && (short == corev1.ResourceCPU) == (round <= 1000) {
			step = round
		}
	}

	amount := func(n int) resource.Quantity { return quota.Units(step * int64(n)).Quantity(short) }
	cut := func(wl *kueue.Workload, n int) {
		resources := &wl.Spec.PodSets[i].Template.Spec.Containers[at].Resources
		for _, list := range []corev1.ResourceList{resources.Requests, resources.Limits} {
			if _, stated := list[short]; stated {
				list[short] = amount(n)
			}
		}
	}

	n := t.largest(int((size-1)/step), cut)
	if n == 0 {
		return
	}
	where := " a pod"
	if len(containers) > 1 {
		where = " for container " + containers[at].Name
	}

	amounts := corev1.ResourceList{short: amount(n)}
	t.offerPodChange(q.Report, Suggestion{
		Change: "SmallerPods", PodSet: q.PodSets[i].Name, Name: containers[at].Name, Amounts: amounts,
		Message: "with at most " + spelling.Resources(amounts) + where + q.inPodSet(i),
	}, func(wl *kueue.Workload) { cut(wl, n) })
}
