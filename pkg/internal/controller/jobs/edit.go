package jobs

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/workload"
)

// The webhook uses this file to read a user's edit of a managed job. A manifest knows nothing of the hold and the
// admission, so applying it again would drop both. Each edit is therefore read as a change to the job as it was before
// its start, and the hold and the admission are put back over it.

// Keeper is a Job whose manifest can be applied again.
type Keeper interface {
	// Keep returns a copy of the object with the hold, and whatever else no manifest has, just as they are in old.
	// The pod sets, if not nil, have the counts and placements to put in it.
	Keep(old Job, podSets []kueue.PodSet) client.Object
}

// Edit is what a write does to a job, once the job's admission has been put back.
type Edit struct {
	// PodSets are the job's, as they are to be stored.
	PodSets []kueue.PodSet
	// Rewrites is true if it changes the placement of a template that has been started.
	Rewrites bool
	// Moves is true if the admission no longer tells where the pods may run.
	Moves bool
}

// TouchesAdmission reports whether an edit touches anything that Allot may have put into the job's pod sets.
func TouchesAdmission(job, old Job) bool {
	return !slices.EqualFunc(job.PodSets(), old.PodSets(), func(is, was kueue.PodSet) bool {
		return is.Name == was.Name &&
			samePlacement(&is.Template, &was.Template) &&
			(was.MinCount == nil || is.Count == was.Count)
	})
}

// ReadEdit compares a job with the old one that it is to replace. wl is the Workload that started that, or nil.
func ReadEdit(job, old Job, wl *kueue.Workload) Edit {
	edit := Edit{PodSets: job.PodSets()}
	before := old.PodSets()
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
		if isStarted(&was.Template) {
			stored := storedPodSet(wl, was)
			keepPartialCount(is, was, stored)
			edit.keepAdmission(&is.Template, &was.Template, addedByStart(old, was, is, stored))
		}
	}
	return edit
}

// keepPartialCount leaves a job that was admitted with fewer pods at that size, if the edit only asks for its full size
// again. Without the Workload's pod set, any larger count is taken for the full size.
func keepPartialCount(is, was, stored *kueue.PodSet) {
	if was.MinCount == nil {
		return
	}
	fullSize := is.Count > was.Count
	if stored != nil {
		fullSize = stored.MinCount != nil && is.Count == stored.Count
	}
	if fullSize {
		is.Count = was.Count
	}
}

// addedByStart returns what the start of old added to one of its pod sets.
func addedByStart(old Job, was, is, stored *kueue.PodSet) *corev1.PodTemplateSpec {
	if added := recordedAdditions(&was.Template); added != nil {
		return added
	}
	// Nothing has the original template, so all that the edit drops is taken for ours.
	if stored == nil {
		edited := is.Template.DeepCopy()
		removeOwnKeys(edited)
		return additions(&was.Template, edited)
	}
	// An Upgrader's own templates may hold an edit that has yet to be admitted. Its child's do not.
	if parent, upgrades := old.(Upgrader); upgrades {
		if running := podSetNamed(childPodSets(parent, StartedBy(old)), string(was.Name)); running != nil {
			was = running
		}
	}
	return additions(&was.Template, &stored.Template)
}

// keepAdmission puts what the start added back into an edited template, and notes what the edit itself changes.
func (e *Edit) keepAdmission(is, was, added *corev1.PodTemplateSpec) {
	withoutAdmission := func(template *corev1.PodTemplateSpec) *corev1.PodTemplateSpec {
		template = template.DeepCopy()
		subtractPlacement(template, added)
		removeOwnKeys(template)
		return template
	}
	now, before := withoutAdmission(is), withoutAdmission(was)
	if samePlacement(now, before) {
		Place(is, was)
		return
	}

	e.Rewrites = true
	e.Moves = e.Moves || !sameNodesAndTopology(now, before)

	Place(is, now)
	addPlacement(is, added)
	recordAdditions(is, added)
	if workload.TopologyGate.Holds(&was.Spec) {
		workload.TopologyGate.Put(&is.Spec)
	}
}

// Outgrows reports whether an edit asks for more pods than before, or for pods of another size.
// An elastic job may ask for more, as its new pods wait behind their gate.
func Outgrows(old, job Job) bool {
	elastic := workload.Elastic(job.Object())
	return !slices.EqualFunc(chargedSizes(old), chargedSizes(job), func(was, is workload.Correction) bool {
		return (is.Count <= was.Count || elastic) && equality.Semantic.DeepEqual(&is.Spec, &was.Spec)
	})
}

// Grew reports whether an edit asks for more pods of any pod set.
func Grew(old, job Job) bool {
	return !slices.EqualFunc(chargedSizes(old), chargedSizes(job), func(was, is workload.Correction) bool {
		return is.Count <= was.Count
	})
}

// ResizesPods reports whether an edit changes what each pod is charged.
func ResizesPods(old, job Job) bool {
	return !slices.EqualFunc(chargedSizes(old), chargedSizes(job), func(was, is workload.Correction) bool {
		return equality.Semantic.DeepEqual(&is.Spec, &was.Spec)
	})
}
