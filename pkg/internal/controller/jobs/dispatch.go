package jobs

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// In a ClusterQueue that has a MultiKueue check, a job gets its quota here and runs on a worker cluster, as a copy.
// This file has what that changes in the life cycle. dispatchable.go has what controller/multicluster asks of a job.
//
// Such a job must never make pods here. Most kinds have a field managedBy, which tells the local operator to leave
// the job alone: the job is then resumed like any other, and gets its copy's status. A job of any other kind stays
// held, and gets only the status that its copy ends with.

// Portable is a Job that can run on a worker cluster. No method changes the job or its argument.
type Portable interface {
	Job
	Portability() Portability
	// HandOver returns the job with MultiKueue's name in its field managedBy, which it must have.
	HandOver() client.Object
	// ValidateDispatch returns what keeps the job from running on a worker, although it could run here.
	ValidateDispatch() field.ErrorList
	// ForWorker returns the job without its status, and without the parts of its spec that hold only in this cluster.
	// It has no time to live, as a copy that is removed before its end has been seen would be made again.
	ForWorker() client.Object
	// Follow returns the job's copy with the edits that travel, or nil if it has them.
	// The numbers of pods travel only if resize is true.
	Follow(remote client.Object, resize bool) client.Object
	// Mirror returns the job with its copy's status, as far as the API server accepts that, or nil if it has it.
	// With a nil copy, the status becomes that of a job without pods.
	Mirror(remote client.Object) client.Object
}

// Portability says who runs a Portable job.
type Portability struct {
	// Field is the job's managedBy. It is nil if the kind has none that its operator obeys.
	Field *field.Path
	// ManagedBy is its value, or "" if that means the kind's own operator.
	ManagedBy string
	// TimeToLive, if set, is how long after its end the operator would delete the job, if it did not ignore it.
	TimeToLive *time.Duration
}

// PortabilityOf returns the zero value for a job that is not Portable.
func PortabilityOf(job Job) Portability {
	if portable, is := job.(Portable); is {
		return portable.Portability()
	}
	return Portability{}
}

// HandedOver reports whether the job tells its local operator to leave it to MultiKueue.
func HandedOver(job Job) bool { return PortabilityOf(job).ManagedBy == kueue.MultiKueueControllerName }

// Dispatches reports whether a ClusterQueue sends its jobs to worker clusters. find returns an AdmissionCheck, or nil.
// The answer is not known while a check is missing that could decide it.
func Dispatches(queue *kueue.ClusterQueue, find func(name string) *kueue.AdmissionCheck) (dispatches, known bool) {
	known = true
	strategy := ptr.Deref(queue.Spec.AdmissionChecksStrategy, kueue.AdmissionChecksStrategy{})
	for _, rule := range strategy.AdmissionChecks {
		check := find(string(rule.Name))
		if isMultiKueue(check) {
			return true, true
		}
		known = known && check != nil
	}
	return false, known
}

func isMultiKueue(check *kueue.AdmissionCheck) bool {
	return check != nil && check.Spec.ControllerName == kueue.MultiKueueControllerName
}

func (r *Registry) findCheck(name string) *kueue.AdmissionCheck {
	return r.cluster.Checks.Spec(store.Key{Name: name})
}

// Remote reports whether wl's job runs on a worker cluster, or is to.
func (r *Registry) Remote(wl *kueue.Workload) bool {
	if wl.Status.ClusterName != nil {
		return true
	}
	return slices.ContainsFunc(wl.Status.AdmissionChecks, func(state kueue.AdmissionCheckState) bool {
		// A job that was running when its queue got the check stays where it is.
		addedLater := workload.MayRun(wl) && state.State != kueue.CheckStateReady
		return !addedLater && isMultiKueue(r.findCheck(string(state.Name)))
	})
}

// WhyMisrouted returns why a job cannot run in a ClusterQueue that does, or does not, dispatch; or nil.
// The field managedBy can be set only at creation, so the job may have been given it for another queue, or for none.
func WhyMisrouted(job Job, queue string, dispatches bool) *model.Reason {
	p := PortabilityOf(job)
	var message string
	switch handedOver := p.ManagedBy == kueue.MultiKueueControllerName; {
	case !dispatches && handedOver:
		message = fmt.Sprintf("%s leaves the job to a worker cluster, and ClusterQueue %s sends no jobs to one; "+
			"name a queue that does, or create the job again without that field", p.Field, queue)
	case !dispatches:
		return nil
	case p.Field != nil && p.ManagedBy == "":
		message = fmt.Sprintf("ClusterQueue %s sends its jobs to worker clusters, and the job was created without "+
			"the %s that this needs, which cannot be added; delete the job and create it again", queue, p.Field)
	case p.Field != nil && !handedOver:
		message = fmt.Sprintf("ClusterQueue %s sends its jobs to worker clusters, and %s gives this one to %s; "+
			"name another queue, or create the job again without that field", queue, p.Field, p.ManagedBy)
	default:
		errs := ValidateDispatch(job)
		if len(errs) == 0 {
			return nil
		}
		message = fmt.Sprintf("ClusterQueue %s sends its jobs to worker clusters: %v", queue, errs[0])
	}
	return workload.Blocked(workload.WrongQueue, message)
}

// ValidateDispatch returns what keeps a job from running on a worker, although it could run here.
func ValidateDispatch(job Job) field.ErrorList {
	if portable, is := job.(Portable); is {
		return portable.ValidateDispatch()
	}
	return nil
}

// checkRoute is WhyMisrouted for the queue that a Workload waits in. A queue that is incomplete says so itself.
func (r *Registry) checkRoute(job Job, wl *kueue.Workload) *model.Reason {
	local := r.cluster.LocalQueues.Spec(store.Key{Namespace: wl.Namespace, Name: string(wl.Spec.QueueName)})
	if local == nil {
		return nil
	}
	queue := r.cluster.ClusterQueues.Spec(store.Key{Name: string(local.Spec.ClusterQueue)})
	if queue == nil {
		return nil
	}
	dispatches, known := Dispatches(queue, r.findCheck)
	if !known {
		return nil
	}
	return WhyMisrouted(job, queue.Name, dispatches)
}

// DispatchedStatus returns the status annotation of a job or pod that looks as if it waited while its copy runs.
func DispatchedStatus(wl *kueue.Workload) string {
	return fmt.Sprintf("Dispatched (%s): it runs on that worker cluster, and stays held in this one",
		ptr.Deref(wl.Status.ClusterName, ""))
}

// startRemote is start for a job that is handed over, or whose copy runs on a worker. Nothing of the admission goes
// into its templates: it makes no pods, and the worker adds its own.
func (rc *reconciler) startRemote(wl *kueue.Workload) *model.Reason {
	if !rc.Remote(wl) { // its queue lost the check while it had a reservation
		obstacle := WhyMisrouted(rc.job, string(wl.Status.Admission.ClusterQueue), false)
		rc.RefuseStart(wl, obstacle)
		return obstacle
	}
	if !HandedOver(rc.job) {
		rc.setStatus(DispatchedStatus(wl))
		return nil
	}
	if pending := rc.forgetLastRun(); pending {
		return nil
	}
	return rc.release(State{}, wl)
}

// forgetLastRun takes the pods of its last copy out of a held job's status, and reports whether that is under way.
// No operator does so for a job that is handed over, and the copy may have gone without a last word.
func (rc *reconciler) forgetLastRun() (pending bool) {
	job, portable := rc.job.(Portable)
	if !portable || !HandedOver(job) || !job.Held() {
		return false
	}
	next := job.Mirror(nil)
	if next == nil {
		return false
	}
	return rc.turn.Write(rc.statusWrite(rc.kind.table, job.Object(), next)) == nil
}

// statusWrite returns the write of a mirrored status.
func (r *Registry) statusWrite(table store.Objects, old, next client.Object) commit.Write {
	w := commit.Write{Lane: commit.Statuses, Verb: commit.PatchStatus, Table: table, Old: old, New: next}
	resource := table.Resource()
	crd := r.cluster.CRDs.Spec(store.Key{Name: resource.Plural + "." + resource.Kind.Group})
	if crd == nil {
		return w
	}
	for _, version := range crd.Spec.Versions {
		hasStatus := version.Subresources != nil && version.Subresources.Status != nil
		if version.Name == resource.Kind.Version && !hasStatus {
			w.Verb = commit.Patch
		}
	}
	return w
}

// deleteIfExpired deletes an ended job once its time to live is up, in place of the operator that ignores it.
func (rc *reconciler) deleteIfExpired() {
	keep := PortabilityOf(rc.job).TimeToLive
	if keep == nil || !HandedOver(rc.job) {
		return
	}
	obj := rc.job.Object()
	// Each kind has its own way to say when it ended, and the Workload has one for all. If that has been deleted, the
	// time counts from when this task found it gone.
	if wl := rc.ownedBy(obj).current; wl != nil {
		finished := workload.True(wl, kueue.WorkloadFinished)
		if finished == nil {
			return
		}
		rc.ended.at = finished.LastTransitionTime.Time
	} else if rc.ended.uid != obj.GetUID() {
		rc.ended.at = rc.turn.Now
	}
	rc.ended.uid = obj.GetUID()
	if rc.turn.Reached(rc.ended.at.Add(*keep)) {
		rc.turn.Write(commit.Write{Lane: commit.Creations, Verb: commit.Delete, Table: rc.kind.table, Old: obj})
	}
}

// endTime remembers when a job ended, for as long as its task lives.
type endTime struct {
	uid types.UID
	at  time.Time
}

// remoteProgress returns the progress of a job whose pods, if any, are on a worker.
func remoteProgress(job Job, wl *kueue.Workload, progress Progress) Progress {
	// A mirrored status can be stale for any length of time, so only the worker can say that the job has stopped.
	progress.Active = false
	if job.Held() {
		progress.Reclaimable = nil // those of an earlier run, while the next starts from the beginning
	}
	if !HandedOver(job) {
		progress.Ready = workload.Admitted(wl) // it has no mirrored status, and the worker has its own time-out
	}
	return progress
}
