package jobs

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/workload"
)

// Keeper is a Job whose manifest can be applied again. A manifest knows nothing of the hold and the
// admission, so each edit is read as a change to the job as it was written, and those are put back over it.
type Keeper interface {
	// Keep returns a copy of the object with the hold, and whatever else no manifest has, just as they are in old.
	// The pod sets, if not nil, have the counts and placements to put in it.
	Keep(old Job, podSets []kueue.PodSet) client.Object
}

// Edit is what a write does to a job, once the job's admission has been put back.
type Edit struct {
	// PodSets are the job's, as they are to be stored.
	PodSets []kueue.PodSet
	// Rewrites is true if it changes labels, annotations, gates or placement in a template that has been started.
	Rewrites bool
	// Moves is true if the admission no longer tells where the pods may run.
	Moves bool
}

// Displaces reports whether an edit touches anything that Allot may have put into the job's pod sets.
func Displaces(job, old Job) bool {
	return !slices.EqualFunc(job.PodSets(), old.PodSets(), func(is, was kueue.PodSet) bool {
		return is.Name == was.Name && samePlace(&is.Template, &was.Template) && (was.MinCount == nil || is.Count == was.Count)
	})
}

// ReadEdit compares a job with the one that it is to replace. The Workload is the one that started that, or nil.
func ReadEdit(job, old Job, wl *kueue.Workload) Edit {
	edit, before := Edit{PodSets: job.PodSets()}, old.PodSets()
	started := StartedBy(old) != ""
	for i := range edit.PodSets {
		is := &edit.PodSets[i]
		was := podSetNamed(before, string(is.Name))
		if was == nil {
			edit.Moves = edit.Moves || started
			continue
		}
		is.Template = *is.Template.DeepCopy()
		if workload.ElasticGate.Holds(&was.Template.Spec) {
			workload.ElasticGate.Put(&is.Template.Spec)
		}
		if marked(&was.Template) {
			stored := storedPodSet(wl, was)
			keepCut(is, was, stored)
			edit.keepAdmission(&is.Template, &was.Template, additionTo(old, was, is, stored))
		}
	}
	return edit
}

// keepCut leaves a job that was admitted with fewer pods at that size, if the edit asks for as many as ever.
func keepCut(is, was, stored *kueue.PodSet) {
	switch {
	case was.MinCount == nil:
	case stored == nil && is.Count > was.Count, stored != nil && stored.MinCount != nil && is.Count == stored.Count:
		is.Count = was.Count
	}
}

// additionTo returns what the start of old added to one of its pod sets.
func additionTo(old Job, was, is, stored *kueue.PodSet) *corev1.PodTemplateSpec {
	if added := recorded(&was.Template); added != nil {
		return added
	}
	if stored == nil { // nothing says what was written, so all that the edit drops is taken for ours
		return addition(&was.Template, unmarked(is.Template.DeepCopy()))
	}
	if parent, upgrades := old.(Upgrader); upgrades { // its own templates may hold an edit that has yet to be admitted
		if child := ChildOf(parent, StartedBy(old)); child != nil {
			if running := podSetNamed(child.PodSets(), string(was.Name)); running != nil {
				was = running
			}
		}
	}
	return addition(&was.Template, &stored.Template)
}

func (e *Edit) keepAdmission(is, was, added *corev1.PodTemplateSpec) {
	written := func(template *corev1.PodTemplateSpec) *corev1.PodTemplateSpec {
		template = template.DeepCopy()
		subtract(template, added)
		return unmarked(template)
	}
	now, before := written(is), written(was)
	if samePlace(now, before) {
		Place(is, was)
		return
	}
	e.Rewrites, e.Moves = true, e.Moves || !sameNodes(now, before)
	Place(is, now)
	add(is, added)
	record(is, added)
	if workload.TopologyGate.Holds(&was.Spec) {
		workload.TopologyGate.Put(&is.Spec)
	}
}

// Outgrows reports whether an edit asks for more pods than before, or for pods of another size.
// An elastic job's new pods wait behind their gate.
func Outgrows(old, job Job) bool {
	return !slices.EqualFunc(sizesOf(old), sizesOf(job), func(was, is workload.Correction) bool {
		return (is.Count <= was.Count || workload.Elastic(job.Object())) && equality.Semantic.DeepEqual(&is.Spec, &was.Spec)
	})
}

// ResizesPods reports whether a write changes what each pod is charged.
func ResizesPods(old, job Job) bool {
	return !slices.EqualFunc(sizesOf(old), sizesOf(job), func(was, is workload.Correction) bool {
		return equality.Semantic.DeepEqual(&is.Spec, &was.Spec)
	})
}

func podSetNamed(podSets []kueue.PodSet, name string) *kueue.PodSet {
	if at := slices.IndexFunc(podSets, func(p kueue.PodSet) bool { return string(p.Name) == name }); at >= 0 {
		return &podSets[at]
	}
	return nil
}
