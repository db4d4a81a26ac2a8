package jobs

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/loop"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// start gives the job the pod sets of source as wl has admitted them, or returns why it cannot.
// Source is the job itself, except in an upgrade.
func (rc *reconciler) start(source Job, wl *kueue.Workload) *model.Reason {
	if HandedOver(rc.job) || rc.Remote(wl) {
		return rc.startRemote(wl)
	}
	podSets, obstacle := rc.admittedPodSets(source, wl)
	if obstacle != nil {
		rc.RefuseStart(wl, obstacle)
		return obstacle
	}
	if rc.awaitsEarlierPods(podSets) {
		return nil
	}

	return rc.release(State{PodSets: podSets}, wl)
}

// release asks for the next write that ends the job's hold, and returns why the server has refused it, if it has.
func (rc *reconciler) release(state State, wl *kueue.Workload) *model.Reason {
	w, _ := rc.nextWrite(commit.Admissions, state, "", StartedEvent(wl))
	if w == nil {
		return nil
	}
	refusal, recent := rc.Start(rc.turn, wl, *w)
	if recent {
		rc.RefuseStart(wl, refusal)
	}
	return refusal
}

// awaitsEarlierPods reports whether a start would change the templates of a job whose last run has yet to stop.
// The API server, like most operators, refuses that. An elastic job gets here if it is held just after it has grown.
func (rc *reconciler) awaitsEarlierPods(admitted []kueue.PodSet) bool {
	if !rc.job.Held() || !carriesAdmission(rc.job) || !rc.job.Progress().Active {
		return false
	}
	return !slices.EqualFunc(rc.job.PodSets(), admitted, func(is, next kueue.PodSet) bool {
		return samePlacement(&is.Template, &next.Template)
	})
}

// StartedEvent returns the Event of a job or pod that starts on wl's admission.
func StartedEvent(wl *kueue.Workload) commit.Note {
	message := "Admitted by ClusterQueue " + string(wl.Status.Admission.ClusterQueue)
	return commit.Note{Reason: "Started", Message: message}
}

// Start asks for a write that lets a job or pod run on wl's admission.
//
// A write that got no answer is sent again, and its first attempt may still land. Once the admission has ended,
// dropping the write would leave that open. So it is replaced by another edit of the same version: only one of the two
// can land.
//
// If the server has refused the write, Start returns why, and whether that is recent enough for RefuseStart.
// An older refusal may be from an earlier admission, and the write is then being tried again.
func (r *Registry) Start(t *loop.Turn, wl *kueue.Workload, w commit.Write) (refused *model.Reason, recent bool) {
	if workload.IsCopy(wl) { // its manager has published the start
		w.Notes = nil
	}
	old := w.Old
	w.Revoke = func() client.Object {
		if r.admissionStands(wl) {
			return nil
		}
		// The message names the version, as a patch that changes nothing would leave the object open to the start.
		message := "the admission ended before version " + old.GetResourceVersion() + " could be started"
		instead, _ := old.DeepCopyObject().(client.Object)
		Annotate(instead, StatusAnnotation, workload.Spell(workload.Waiting(workload.JobChanged, message)))
		return instead
	}

	refusal := t.Write(w)
	if refusal == nil {
		return nil, false
	}
	message := "the job is admitted, but the API server will not start it: " + refusal.String()
	return workload.Blocked(workload.WriteRefused, message), refusal.Until.After(t.Now)
}

// admissionStands reports whether the stored Workload may still run on the admission that its earlier version had.
func (r *Registry) admissionStands(then *kueue.Workload) bool {
	now := r.cluster.Workloads.Get(store.KeyOf(then))
	if now == nil || now.UID != then.UID || !workload.MayRun(now) {
		return false
	}
	since := &workload.True(then, kueue.WorkloadAdmitted).LastTransitionTime
	return workload.True(now, kueue.WorkloadAdmitted).LastTransitionTime.Equal(since)
}

// RefuseStart has the Workload give up its quota, unless ForgetStart is called in time.
func (r *Registry) RefuseStart(wl *kueue.Workload, why *model.Reason) {
	r.refusedStarts.set(wl.UID, why.Message)
}

// ForgetStart undoes RefuseStart: the job has started, or no longer may.
func (r *Registry) ForgetStart(wl types.UID) { r.refusedStarts.set(wl, "") }

// StartRefused returns why the Workload's job cannot be started, or "", and wakes the reader when that changes.
func (r *Registry) StartRefused(wl types.UID) string {
	r.refusedStarts.changed.Await(wl)
	return r.refusedStarts.messages[wl]
}

// refusedStarts has, by Workload, why its admitted job cannot be started.
// The job's task writes it, and the Workload's task reads it.
type refusedStarts struct {
	messages map[types.UID]string
	changed  *store.Signals[types.UID]
}

func (s *refusedStarts) set(wl types.UID, why string) {
	if s.messages[wl] == why {
		return
	}
	if why == "" {
		delete(s.messages, wl)
	} else {
		s.messages[wl] = why
	}
	s.changed.Raise(wl)
}
