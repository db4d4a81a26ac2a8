package workloads

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/ptr"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/translate"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/loop"
)

// pass is one look at one Workload. It gathers every change of status into one write.
type pass struct {
	*controller
	*loop.Turn
	*record
	stored *kueue.Workload
	next   workload.Draft
	// job is nil if the Workload's owner is not a job that we manage.
	job *jobs.Report

	// leaving is true if the job has ended, and its quota is known to be on its way back.
	leaving bool
	lane    commit.Lane
	notes   []commit.Note
	// podSets and obstacle are known only while the Workload waits.
	// They are what the engine is asked for; whole is what the Workload states.
	podSets, whole []model.PodSet
	obstacle       *model.Reason
	// priority is its class's new value, while that has yet to be stored.
	priority *int32
}

func newPass(c *controller, t *loop.Turn, r *record, stored *kueue.Workload) *pass {
	return &pass{controller: c, Turn: t, record: r, stored: stored, next: workload.Edit(stored, t.Now), lane: commit.Reasons}
}

func (p *pass) run() {
	if workload.Reserved(p.stored) {
		p.admit, p.claim, p.claimDecided, p.rebuff = nil, nil, false, nil
	}
	if workload.Finished(p.stored) {
		p.retire()
		p.tell()
		return
	}
	p.job = p.jobs.Report(p.Turn, p.stored)
	p.jobs.RemoveLeftovers(p.Turn, p.stored, p.job)
	switch {
	case p.stored.DeletionTimestamp != nil || p.job != nil && p.job.End != nil:
		victim := p.evict != nil || p.told != nil && p.told.Admission != nil && p.told.Admission.Evicted
		p.withdraw()
		p.end()
		// A job that ends at once is simply released, and its quota goes to whoever's turn it is.
		p.leaving = victim || !workload.Finished(p.next.Workload)
	case !workload.Active(p.stored) || workload.True(p.stored, kueue.WorkloadDeactivationTarget) != nil:
		p.withdraw()
		p.deactivate()
	case workload.Reserved(p.stored):
		p.followClass()
		p.followReplacements()
		p.hold()
	default:
		p.followClass()
		p.followReplacements()
		p.wait()
	}
	p.followStart()
	p.recordSizes()
	p.write()
	p.tell()
}

func (p *pass) changed() bool { return !equality.Semantic.DeepEqual(&p.next.Status, &p.stored.Status) }

func (p *pass) write() {
	if !p.changed() {
		return
	}
	refusal := p.Write(commit.Write{
		Lane: p.lane, Verb: commit.UpdateStatus, Table: p.Workloads, Old: p.stored, New: p.next.Workload, Notes: p.notes,
	})
	if refusal != nil && refusal.Until.After(p.Now) && !workload.Reserved(p.stored) && p.lane < commit.Creations {
		p.takeRefusal(refusal)
	}
}

// withdraw takes back the decisions that were not stored, and any claim.
func (p *pass) withdraw() {
	if p.claim != nil {
		p.decided.Raise(p.id) // its victims are waiting for the claim to be stored
	}
	if p.rebuff != nil {
		p.rebuff.keptUntil = time.Time{}
	}
	p.admit, p.evict, p.claim, p.claimDecided = nil, nil, nil, true
	p.next.SetClaim(nil)
}

// tell gives the engine the stored Workload, with what takes quota counted before it is stored
// and what frees quota only after. So writes may land in any order, or not at all.
func (p *pass) tell() {
	p.count()
	p.retold.Raise(workload.Chain(p.stored))
	if p.admit == nil && p.claim == nil {
		p.void = false
		p.leaveLine(p.record)
	}
	waits := workload.Queued(p.stored) && p.podSets != nil
	if !waits && !workload.HoldsQuota(p.stored) {
		if p.told != nil {
			p.Apply(model.DeleteWorkload(p.id))
		}
		p.told = nil
		return
	}
	w := translate.Workload(p.stored, p.options.PodsReady != nil && p.options.PodsReady.RequeueByEviction)
	w.PodSets, w.Paused = p.podSets, p.obstacle != nil
	w.Priority = ptr.Deref(p.priority, w.Priority)
	placed := p.placements(p.next.Workload)
	if placed == nil {
		placed = p.placements(p.stored)
	}
	if placed != nil && w.Admission != nil {
		for i := range placed.PodSets {
			w.Admission.PodSets[i].Placement = placed.PodSets[i].Placement
		}
	}
	if p.claimDecided {
		w.Claim = p.claim
	}
	p.extends, p.grown = p.extended(), nil
	if p.extends != nil && w.Admission != nil {
		p.grown, w.Admission = w.Admission, translate.Beyond(w.Admission, p.extends)
	}
	if p.admit != nil {
		w.Admission, w.Claim = new(*p.admit), nil
		if p.extends != nil {
			p.grown = translate.Grown(p.whole, p.admit)
		}
	}
	if w.Admission != nil {
		w.Admission.Evicted = p.leaving || p.evict != nil || workload.Stopping(p.next.Workload) || !workload.Reserved(p.next.Workload)
	}
	p.told = w
	p.Apply(p.charged())
}

// count gives the meter what the stored Workload holds, with the stored times, so that a recount agrees.
func (p *pass) count() {
	if workload.Reserved(p.stored) {
		admission := translate.Admission(p.stored)
		if held := p.extended(); held != nil {
			admission = translate.Beyond(admission, held)
		}
		p.meter.Hold(p.stored, p.withExcess(admission), p.Now)
	} else if released := workload.False(p.stored, kueue.WorkloadQuotaReserved); released != nil {
		p.meter.Release(p.stored.UID, released.LastTransitionTime.Time)
	} else {
		p.meter.Release(p.stored.UID, p.Now)
	}
}

// extended returns the admission that an elastic job already has, if this Workload asks for more.
func (p *pass) extended() *model.Admission {
	if p.job == nil || p.job.Extends == nil {
		return nil
	}
	return translate.Admission(p.job.Extends)
}

// urge raises the urgency of the status write.
func (p *pass) urge(lane commit.Lane) { p.lane = min(p.lane, lane) }

// noteOnJob addresses an Event to the job, if there is one.
func (p *pass) noteOnJob(note commit.Note) {
	if p.job != nil && p.job.Object != nil {
		note.Table, note.Object = p.job.Table, p.job.Object
	}
	p.notes = append(p.notes, note)
}

func (p *pass) note(reason, format string, args ...any) {
	warning := slices.Contains([]string{kueue.WorkloadPending, checkRejected, kueue.WorkloadMaximumExecutionTimeExceeded}, reason)
	p.notes = append(p.notes, commit.Note{Warning: warning, Reason: reason, Message: fmt.Sprintf(format, args...)})
}
