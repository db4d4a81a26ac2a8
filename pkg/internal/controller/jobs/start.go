package jobs

import (
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/loop"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// starts has, by Workload, why its admitted job cannot be started. The job's task writes it, and the Workload's reads it.
type starts struct {
	refused map[types.UID]string
	changed *store.Signals[types.UID]
}

func (s *starts) set(wl types.UID, why string) {
	if s.refused[wl] == why {
		return
	}
	if why == "" {
		delete(s.refused, wl)
	} else {
		s.refused[wl] = why
	}
	s.changed.Raise(wl)
}

// StartRefused returns why the Workload's job cannot be started, or "", and wakes the reader when that changes.
func (r *Registry) StartRefused(wl types.UID) string {
	r.starts.changed.Await(wl)
	return r.starts.refused[wl]
}

// RefuseStart has the Workload give up its quota, unless ForgetStart is called in time.
func (r *Registry) RefuseStart(wl *kueue.Workload, why *model.Reason) {
	r.starts.set(wl.UID, why.Message)
}

// ForgetStart undoes RefuseStart: the job has started, or no longer may.
func (r *Registry) ForgetStart(wl types.UID) { r.starts.set(wl, "") }

// Start asks for a write that lets a job or pod run on wl's admission, and is never repeated once that has ended.
// If the server has refused it, Start returns why, and reports whether that refusal is recent enough for RefuseStart:
// an older one may be from an earlier admission, and is being put to the test.
func (r *Registry) Start(t *loop.Turn, wl *kueue.Workload, w commit.Write) (refused *model.Reason, recent bool) {
	key, uid, old := store.KeyOf(wl), wl.UID, w.Old
	w.Revoke = func() client.Object {
		if now := r.cluster.Workloads.Get(key); now != nil && now.UID == uid && sameAdmission(now, wl) {
			return nil
		}
		// It names the version, as a patch that changes nothing would leave the object open to the start.
		message := "the admission ended before version " + old.GetResourceVersion() + " could be started"
		instead, _ := old.DeepCopyObject().(client.Object)
		Annotate(instead, StatusAnnotation, workload.Spell(workload.Waiting(workload.JobChanged, message)))
		return instead
	}
	refusal := t.Write(w)
	if refusal == nil {
		return nil, false
	}
	why := workload.Blocked(workload.WriteRefused, "the job is admitted, but the API server will not start it: "+refusal.String())
	return why, refusal.Until.After(t.Now)
}

func sameAdmission(now, then *kueue.Workload) bool {
	since := &workload.True(then, kueue.WorkloadAdmitted).LastTransitionTime
	return workload.MayRun(now) && workload.True(now, kueue.WorkloadAdmitted).LastTransitionTime.Equal(since)
}
