package batch

import (
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
)

// Keep implements jobs.Keeper. It includes the selector that the API server made, which "kubectl replace" leaves out.
func (j job) Keep(old jobs.Job, podSets []kueue.PodSet) client.Object {
	was, _ := old.(job)
	next := j.DeepCopy()
	next.Spec.Suspend = new(was.Held())
	if next.Spec.Selector == nil && !ptr.Deref(next.Spec.ManualSelector, false) {
		next.Spec.Selector = was.Spec.Selector.DeepCopy()
		for _, key := range generatedLabels {
			if _, set := next.Spec.Template.Labels[key]; !set {
				jobs.Label(&next.Spec.Template, key, was.Spec.Template.Labels[key])
			}
		}
	}
	if podSets != nil {
		job{next}.place(&podSets[0])
	}
	return next
}
