package jobs

import (
	"cmp"
	"slices"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
)

// stop holds the job, and takes out what starting it put in. That takes several writes, and stop reports whether any
// are still to come. wl is nil if the job has no Workload.
func (rc *reconciler) stop(wl *kueue.Workload) (stopping bool) {
	state := State{Held: true}
	if carriesAdmission(rc.job) {
		state.PodSets = rc.restoredPodSets(wl)
	}

	lane := commit.Releases
	if rc.job.Held() {
		if state.PodSets == nil {
			return false
		}
		// The API server, like most operators, lets a template change only once the pods have stopped.
		if rc.job.Progress().Active {
			return true
		}
		// Only the hold frees quota, so the writes after it are less urgent.
		lane = commit.Creations
	}

	status, why := rc.whyStopped(wl)
	w, arrived := rc.nextWrite(lane, state, status, commit.Note{Reason: "Stopped", Message: why})
	if w == nil {
		return !arrived
	}
	if refusal := rc.turn.Write(*w); refusal != nil {
		rc.setStatus(workload.Spell(refused("stop the job", refusal)))
	}
	return true
}

// whyStopped returns the status annotation of a job that is being stopped, and the message of its Event.
func (rc *reconciler) whyStopped(wl *kueue.Workload) (status, message string) {
	const notAdmitted = "The job has no admission"
	if wl == nil {
		return statusOf(rc.job.Object()), notAdmitted
	}
	status = workload.Summary(wl)
	if wl.DeletionTimestamp != nil {
		return status, "The job's Workload was deleted"
	}
	return status, cmp.Or(status, notAdmitted)
}

// restoredPodSets returns the job's pod sets without what wl's admission put into them.
func (rc *reconciler) restoredPodSets(wl *kueue.Workload) []kueue.PodSet {
	if job, upgrades := rc.job.(Upgrader); upgrades && wl != nil && workload.Reserved(wl) {
		return rc.subtractAdmission(job, wl)
	}
	return originalPodSets(rc.job, wl)
}

// originalPodSets returns a copy of the job's pod sets as they would be had it not been started.
// Without the Workload of that start, only our own labels and annotations can be told from the user's.
func originalPodSets(job Job, wl *kueue.Workload) []kueue.PodSet {
	podSets := job.PodSets()
	// Kueue does not always say in the templates whose admission they carry.
	unnamed := carriesAdmission(job) && StartedBy(job) == ""
	for i := range podSets {
		podSets[i] = *podSets[i].DeepCopy()
		podSet := &podSets[i]
		var stored *kueue.PodSet
		if isStarted(&podSet.Template) || unnamed {
			stored = storedPodSet(wl, podSet)
		}

		if added := recordedAdditions(&podSet.Template); added != nil {
			subtractPlacement(&podSet.Template, added)
		} else if stored != nil {
			Place(&podSet.Template, &stored.Template)
		}
		if stored != nil && stored.MinCount != nil {
			podSet.Count = stored.Count
			podSet.MinCount = stored.MinCount
		}
		removeOwnKeys(&podSet.Template)
	}
	return podSets
}

// storedPodSet returns the pod set of wl that one of the job's was started for, or nil.
func storedPodSet(wl *kueue.Workload, started *kueue.PodSet) *kueue.PodSet {
	if wl == nil || malformed(wl) {
		return nil
	}
	return podSetNamed(wl.Spec.PodSets, admittedName(started))
}

// admittedName returns the name that a started pod set has in its Workload. A prebuilt one may have its own names.
func admittedName(started *kueue.PodSet) string {
	return cmp.Or(started.Template.Labels[kueue.PodSetLabel], string(started.Name))
}

func malformed(wl *kueue.Workload) bool {
	return slices.ContainsFunc(wl.Spec.PodSets, func(p kueue.PodSet) bool {
		return p.Template.Annotations[workload.MalformedAnnotation] != ""
	})
}
