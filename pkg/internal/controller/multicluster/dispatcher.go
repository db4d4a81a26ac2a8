package multicluster

import (
	"container/list"
	"time"

	"k8s.io/apimachinery/pkg/types"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/controller/multicluster/workers"
	"allot.dev/allot/pkg/internal/engine/dispatch"
	"allot.dev/allot/pkg/internal/object/config"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/loop"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// Dispatcher is what the tasks of all dispatched Workloads share. Only the loop's goroutine may use it.
type Dispatcher struct {
	// OnCopy, if set, is called when a Workload of the ClusterQueue has been copied to the cluster.
	OnCopy func(clusterQueue, cluster string)

	cluster  *store.Cluster
	tracker  *store.Tracker
	registry *jobs.Registry
	workers  *workers.Set
	options  config.MultiKueue
	policy   dispatch.Policy

	records map[store.Key]*record
	// toUpdate wakes a Workload's task, and toCopier its copier, when the other has changed the record.
	toUpdate, toCopier *store.Signals[store.Key]
	copiers            *loop.Spawner

	copies *copyIndex
	roster *roster
	rooms  *rooms
	line   *line
}

// record is what is known about a dispatched Workload and not stored. None of it need survive a restart.
type record struct {
	key store.Key
	uid types.UID
	// inherited is true if another process stored the reservation, and may have sent the job without storing where.
	inherited bool

	// chosen is the cluster that has won, until that is stored.
	chosen string
	// opening is the cluster whose gate is to be opened, until its copy shows that, and openingSince since when.
	opening      string
	openingSince time.Time
	dropped      map[string]dispatch.Drop
	// jobDeleted is true if the job is gone here, so that its copy need not be stopped with care.
	jobDeleted bool
	// jobUnread is true if it cannot be read, so that its copy's last status would be lost.
	jobUnread bool

	// copyRefusals has, by cluster, why it will not take the Workload, or an edit of the job.
	copyRefusals map[string]string
	// jobRefusal is why the winner will not take the job.
	jobRefusal string
	// reread has the UIDs of the job's copies that were read from the server after their Workload had finished.
	reread []types.UID

	// replies are the clusters' latest. told sums up those that are stored, and staleSince is since when they differ.
	replies    []Reply
	told       string
	staleSince time.Time

	shares []share
	// inLine is its place among the Workloads that may do better elsewhere, or nil.
	inLine *list.Element
}

// Setup adds the dispatcher's tasks to the loop. The set must not have workers yet.
// The Workloads' controller must then be told of the result.
func Setup(
	l *loop.Loop, cluster *store.Cluster, registry *jobs.Registry, set *workers.Set, options config.MultiKueue,
) *Dispatcher {
	d := &Dispatcher{
		cluster: cluster, tracker: l.Tracker, registry: registry, workers: set, options: options,
		policy:   policyOf(options),
		records:  map[store.Key]*record{},
		toUpdate: store.NewSignals[store.Key](l.Tracker),
		toCopier: store.NewSignals[store.Key](l.Tracker),
	}
	d.copiers = l.Spawner("Copies", func(key store.Key) loop.Task { return (&copierTask{Dispatcher: d, key: key}).run })
	d.copies = newCopyIndex(l.Tracker, set, registry, d.copiers.Ensure)
	d.line = newLine(l, d.toUpdate.Raise)
	d.rooms = newRooms(d.line.review)
	d.roster = newRoster(l, set, d.rooms)

	cluster.Workloads.OnChange(func(old, wl *kueue.Workload) {
		if old == nil {
			return
		}
		r := d.records[store.KeyOf(old)]
		if r != nil && (wl == nil || wl.UID != r.uid || workload.Finished(wl)) {
			d.forget(r)
		}
	})
	return d
}

func policyOf(options config.MultiKueue) dispatch.Policy {
	policy := dispatch.Policy{Strategy: dispatch.External, StepSize: options.StepSize}
	switch options.Dispatcher {
	case config.AllAtOnce:
		policy.Strategy = dispatch.AllAtOnce
	case config.Incremental:
		policy.Strategy = dispatch.Incremental
	case config.BestFit:
		policy.Strategy = dispatch.BestFit
	}
	return policy
}

func (d *Dispatcher) forget(r *record) {
	d.rooms.hold(r, nil)
	d.line.leave(r)
	delete(d.records, r.key)
	d.toCopier.Raise(r.key)
}

// multiKueueCheck returns the Workload's check that dispatches, and the AdmissionCheck of that name. Both may be nil.
func (d *Dispatcher) multiKueueCheck(wl *kueue.Workload) (*kueue.AdmissionCheckState, *kueue.AdmissionCheck) {
	for i := range wl.Status.AdmissionChecks {
		state := &wl.Status.AdmissionChecks[i]
		check := d.cluster.Checks.Spec(store.Key{Name: string(state.Name)})
		if check != nil && check.Spec.ControllerName == kueue.MultiKueueControllerName {
			return state, check
		}
	}
	return nil, nil
}

// predecessor returns the Workload on which an elastic job runs while wl asks for more, or nil.
func (d *Dispatcher) predecessor(wl *kueue.Workload) *kueue.Workload {
	key := workload.Predecessor(wl)
	if key.Name == "" {
		return nil
	}
	if earlier := d.cluster.Workloads.Get(key); earlier != nil && workload.HoldsQuota(earlier) {
		return earlier
	}
	return nil
}

// hasSuccessor reports whether a later Workload of wl's elastic job has been sent to its cluster.
func (d *Dispatcher) hasSuccessor(wl *kueue.Workload) bool {
	if !workload.Elastic(wl) {
		return false
	}
	for _, owner := range store.ByOwner(wl) {
		for _, other := range d.cluster.WorkloadsByOwner.List(owner) {
			if workload.Replaces(other, wl) && workload.HoldsQuota(other) && other.Status.ClusterName != nil {
				return true
			}
		}
	}
	return false
}

// atMostOnce reports whether the job must never run in two clusters. job may be nil.
func atMostOnce(wl *kueue.Workload, job jobs.Dispatchable) bool {
	if job != nil {
		for _, local := range job.Objects() {
			if local.GetAnnotations()[workload.AtMostOnceAnnotation] == "true" {
				return true
			}
		}
	}
	return wl.Annotations[workload.AtMostOnceAnnotation] == "true"
}

// mustLeave reports whether wl's job must not run on any worker.
func mustLeave(wl *kueue.Workload) bool {
	return !workload.HoldsQuota(wl) || workload.Stopping(wl) || workload.SentFor(wl, workload.JobStopping)
}
