package jobs

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/workload"
)

// Displaced returns the indexes of the pod sets of which an edit of a running job changes where or when the pods run.
func Displaced(job, old Job) (indexes []int) {
	if job.Held() || old.Held() || StartedBy(old) == "" {
		return nil
	}
	before := old.PodSets()
	for i, podSet := range job.PodSets() {
		is, was := &podSet.Template, podSetNamed(before, string(podSet.Name))
		if was != nil && !(samePlacement(&is.Spec, &was.Template.Spec) &&
			equality.Semantic.DeepEqual(is.Spec.SchedulingGates, was.Template.Spec.SchedulingGates) &&
			is.Annotations[kueue.WorkloadAnnotation] == was.Template.Annotations[kueue.WorkloadAnnotation]) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// Outgrows reports whether an edit of a running job asks for more pods than before, or for pods of another size.
// An elastic job's new pods wait behind their gate, and an Upgrader's for a Workload of their own.
func Outgrows(old, job Job) bool {
	_, upgrades := job.(Upgrader)
	return !upgrades && Runs(old) && Runs(job) && !slices.EqualFunc(sizesOf(old), sizesOf(job), func(was, is workload.Correction) bool {
		return (is.Count <= was.Count || workload.Elastic(job.Object())) && equality.Semantic.DeepEqual(&is.Spec, &was.Spec)
	})
}

// KeepPlacement returns the pod sets of an edit of a running job, with wl's admission put back where the edit
// dropped it. "kubectl apply" does so in every list, and new pods would then run on any node and behind no gate.
// If wl is nil, as an elastic job has outlived it, all that was dropped is put back.
func KeepPlacement(job, old Job, wl *kueue.Workload) []kueue.PodSet {
	wl = cmp.Or(wl, &kueue.Workload{})
	podSets, source := job.PodSets(), old.PodSets()
	parent, upgrades := old.(Upgrader)
	if upgrades { // its own templates may hold an edit that has yet to be admitted
		source = cmp.Or(ChildOf(parent, wl.Name), old).PodSets()
	}
	for _, i := range Displaced(job, old) {
		template, started := podSets[i].Template.DeepCopy(), podSetNamed(source, string(podSets[i].Name))
		if started == nil {
			continue
		}
		added := started.Template.DeepCopy()
		if stored := podSetNamed(wl.Spec.PodSets, string(podSets[i].Name)); stored != nil {
			subtract(added, &stored.Template)
		}
		if template.Annotations[kueue.WorkloadAnnotation] != "" { // only lists within the template were replaced
			added.Labels, added.Annotations, added.Spec.NodeSelector = nil, nil, nil
		}
		admission := update{PodSetUpdate: kueue.PodSetUpdate{
			Labels: added.Labels, Annotations: added.Annotations, NodeSelector: added.Spec.NodeSelector, Tolerations: added.Spec.Tolerations,
		}}
		_ = admission.applyTo(template) // an edit that contradicts the admission is refused, or is an upgrade
		if workload.Elastic(job.Object()) {
			workload.ElasticGate.Put(&template.Spec)
		}
		if workload.TopologyGate.Holds(&started.Template.Spec) {
			workload.TopologyGate.Put(&template.Spec)
		}
		podSets[i].Template = *template
	}
	return podSets
}

func podSetNamed(podSets []kueue.PodSet, name string) *kueue.PodSet {
	if at := slices.IndexFunc(podSets, func(p kueue.PodSet) bool { return string(p.Name) == name }); at >= 0 {
		return &podSets[at]
	}
	return nil
}

// subtract takes one template's placement out of another's.
func subtract(from, part *corev1.PodTemplateSpec) {
	for _, pair := range [][2]map[string]string{
		{from.Labels, part.Labels}, {from.Annotations, part.Annotations}, {from.Spec.NodeSelector, part.Spec.NodeSelector},
	} {
		maps.DeleteFunc(pair[0], func(key, value string) bool { return contains(pair[1], map[string]string{key: value}) })
	}
	from.Spec.Tolerations = slices.DeleteFunc(from.Spec.Tolerations, func(t corev1.Toleration) bool {
		return slices.ContainsFunc(part.Spec.Tolerations, func(other corev1.Toleration) bool { return other.MatchToleration(&t) })
	})
}
