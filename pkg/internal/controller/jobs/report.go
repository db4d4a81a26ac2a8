package jobs

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/loop"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// Report is all that a Workload's task knows of its job. It is worked out from the stored job each time.
type Report struct {
	Progress
	// Table and Object are the job. Object is nil if the job is gone.
	Table  store.Objects
	Object client.Object
	// Running is true unless the job is certain to make no more pods.
	Running bool
	// Remote is true if the job's pods are on a worker cluster. Running then speaks only of the job here.
	Remote bool
	// Unread is true while the job is not in the store, and not known to be gone.
	Unread bool
	// Podless is true if the job's pods are another Workload's to wait for.
	Podless bool
	// CutShort is true if the job's operator has not reported its end, and so may have made pods a moment ago.
	CutShort bool
	// Lingering is true if the job has ended or been deleted, and has pods that nobody has asked to stop.
	Lingering bool
	// Placed is true while the job still needs the Workload, to have its own placement restored.
	Placed bool
	// Obstacle, if set, keeps the Workload from being admitted.
	Obstacle *model.Reason
	// Outgrown is true if the job needs pods again whose quota it has given back.
	Outgrown bool
	// Extends is the Workload whose quota an elastic job already has, while this one asks for more.
	Extends *kueue.Workload
	// Wishes are the hold and the requeue that the job asks for. They are nil while it cannot be read.
	Wishes *workload.Wishes

	// OnHold keeps the Workload out of the queue, and gives up its quota once the pods are gone.
	OnHold bool
	// Replacing, if set, keeps the Workload out of the queue until lost pods have been replaced.
	Replacing *End
}

// AddReporter adds a source of reports, for jobs that are not one object of a Kind. The reporter must return nil for a
// Workload that is not its own. The last that was added is asked first.
func (r *Registry) AddReporter(reporter func(*loop.Turn, *kueue.Workload) *Report) {
	r.reporters = append(r.reporters, reporter)
}

// Report returns the report of wl's job. It is nil if Allot does not run that job. Then whoever owns the Workload stops
// the job and gives up the quota.
func (r *Registry) Report(t *loop.Turn, wl *kueue.Workload) *Report {
	for _, reporter := range slices.Backward(r.reporters) {
		if report := reporter(t, wl); report != nil {
			return report
		}
	}
	if orphaned(wl) {
		return r.deletedReport(wl, false)
	}
	owner := metav1.GetControllerOfNoCopy(wl)
	if owner == nil {
		return r.unadoptedReport(wl)
	}
	kind := r.lookup(KindOf(owner))
	if kind == nil || isExternal(kind.Kind) {
		return nil
	}

	if !kind.listed() {
		return unreadReport(wl)
	}
	key := store.Key{Namespace: wl.Namespace, Name: owner.Name}
	obj, exists := kind.table.Lookup(key)
	if !exists || obj.GetUID() != owner.UID {
		// The jobs' watch may lag behind the Workloads', so only the server can say that the job is gone.
		if t.Absent(kind.table, key, owner.UID) {
			return r.deletedReport(wl, r.childJobsRun(t, wl))
		}
		return unreadReport(wl)
	}
	if !kind.hasFetched(obj) {
		report := unreadReport(wl)
		report.Obstacle = nil // it is a matter of one request, for which the job must not lose its turn
		report.Wishes = new(workload.WishesOf(obj))
		return report
	}
	report := r.jobReport(t, wl, kind, kind.job(obj))
	report.Wishes = new(workload.WishesOf(obj))
	return report
}

// orphaned reports whether wl's job was deleted without it, as with --cascade=orphan.
func orphaned(wl *kueue.Workload) bool {
	return len(wl.OwnerReferences) == 0 && wl.Labels[kueue.JobUIDLabel] != ""
}

// Deleted returns the end of a Workload whose job was deleted.
func Deleted() *End {
	return &End{Reason: kueue.WorkloadFinishedReasonOwnerNotFound, Message: "The job was deleted"}
}

// Outdated returns the obstacle of a Workload that no longer matches its job.
func Outdated() *model.Reason {
	return workload.Waiting(workload.JobChanged, "the job has changed, and its Workload has yet to follow")
}

func hasAnotherWorkload() *model.Reason {
	return workload.Waiting(workload.JobChanged, "the job has another Workload")
}

func (r *Registry) deletedReport(wl *kueue.Workload, running bool) *Report {
	lingering := len(r.livePods(wl)) > 0
	return &Report{Progress: Progress{End: Deleted()}, CutShort: true, Running: running, Lingering: lingering}
}

// unreadReport takes a job that cannot be read to be running, and otherwise as the Workload last recorded it.
func unreadReport(wl *kueue.Workload) *Report {
	return &Report{
		Progress: Progress{
			Ready:       workload.True(wl, kueue.WorkloadPodsReady) != nil,
			Reclaimable: wl.Status.ReclaimablePods,
		},
		Running:  true,
		Unread:   true,
		Obstacle: workload.Waiting(workload.JobChanged, "the job cannot be read"),
	}
}

// jobReport is the report of a job that is in the store.
func (r *Registry) jobReport(t *loop.Turn, wl *kueue.Workload, kind *registeredKind, job Job) *Report {
	obj := job.Object()
	owned := r.workloadsOf(job)
	if upgrader, upgrades := job.(Upgrader); upgrades && wl != owned.current {
		return upgradeReport(upgrader, owned, wl, t.Busy(kind.table, store.KeyOf(obj)))
	}
	progress := job.Progress()
	if wl != owned.current {
		return notCurrentReport(owned, wl, progress.End)
	}

	remote := HandedOver(job) || r.Remote(wl) && job.Held() && !carriesAdmission(job)
	if remote {
		progress = remoteProgress(job, wl, progress)
	}
	report := &Report{
		Progress: progress,
		Table:    kind.table,
		Object:   obj,
		Remote:   remote,
		CutShort: progress.End == nil && !remote,
		Outgrown: needsReclaimedPods(wl, progress),
	}
	if !r.options.ReclaimablePods || workload.Elastic(obj) {
		report.Reclaimable = nil
	}
	if owned.previous != nil && workload.HoldsQuota(owned.previous) {
		report.Extends = owned.previous
	}

	switch {
	case progress.End != nil:
		report.Lingering = len(r.livePods(wl)) > 0
	case obj.GetDeletionTimestamp() != nil:
		report.End = Deleted()
		report.Running = progress.Active
		report.Lingering = len(r.livePods(wl)) > 0
	default:
		// That the stored job is held does not show that it has stopped: a write that is in flight may be its start.
		report.Running = !job.Held() || progress.Active || owned.next != nil ||
			mustReleaseQuota(wl) && t.Busy(kind.table, store.KeyOf(obj)) ||
			r.childJobsRun(t, wl)
		report.Placed = carriesAdmission(job)
		report.End, report.Obstacle = r.checkWorkload(job, wl)
	}
	return report
}

// notCurrentReport is for a Workload that the job does not run on. The job's end is nil until it has ended.
func notCurrentReport(owned ownedWorkloads, wl *kueue.Workload, end *End) *Report {
	switch {
	case wl == owned.previous:
		message := "Workload " + owned.current.Name + " has taken over"
		replaced := &End{Reason: kueue.WorkloadSliceReplaced, Message: message}
		return &Report{Podless: true, Progress: Progress{End: replaced}}
	case wl == owned.next && end == nil && workload.MayRun(owned.current):
		return &Report{Podless: true, Extends: owned.current}
	default:
		return &Report{Podless: true, Progress: Progress{End: end}, Obstacle: hasAnotherWorkload()}
	}
}

// needsReclaimedPods reports whether the Workload has given back the quota of more pods than the job can now spare.
func needsReclaimedPods(wl *kueue.Workload, progress Progress) bool {
	return slices.ContainsFunc(wl.Status.ReclaimablePods, func(freed kueue.ReclaimablePod) bool {
		covers := func(spare kueue.ReclaimablePod) bool {
			return spare.Name == freed.Name && spare.Count >= freed.Count
		}
		return freed.Count > 0 && !slices.ContainsFunc(progress.Reclaimable, covers)
	})
}

// checkWorkload finds what ends the Workload of a job that has not ended, or keeps it from being admitted.
func (r *Registry) checkWorkload(job Job, wl *kueue.Workload) (*End, *model.Reason) {
	prebuilt := PrebuiltName(job.Object()) != ""
	switch {
	case !job.Held() && !prebuilt: // the job's own task deals with edits of a running job
	case !r.matches(job, wl):
		if prebuilt {
			const message = "the prebuilt Workload does not describe the job's pods"
			return &End{Reason: kueue.WorkloadFinishedReasonOutOfSync, Message: message}, nil
		}
		return nil, Outdated()
	case workload.MayRun(wl) && job.Held() && !r.Remote(wl):
		_, obstacle := r.admittedPodSets(job, wl)
		return EndIfPermanent(obstacle), nil
	case !workload.Admitted(wl) && !prebuilt:
		priority := r.PriorityObstacle(wl, job.Object(), job.PodSets(), job.Traits().PriorityClass)
		return nil, cmp.Or(r.checkRoute(job, wl), priority)
	case !workload.Admitted(wl):
		return nil, r.checkRoute(job, wl)
	}
	return nil, nil
}

// EndIfPermanent returns the end of a Workload for which Inject returned an obstacle that will never pass, or nil.
func EndIfPermanent(obstacle *model.Reason) *End {
	if obstacle == nil || obstacle.Cause != kueue.WorkloadFinishedReasonFailedToStart {
		return nil
	}
	return &End{Reason: string(obstacle.Cause), Message: obstacle.Message}
}
