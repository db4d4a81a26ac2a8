package rehearsal

import (
	"slices"
	"time"

	nodev1 "k8s.io/api/node/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/engine"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/translate"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/loop"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// Rehearsal is a manager that has read a snapshot's queues and Workloads. Their jobs are played:
// each stops the moment it is told to, and is ready the moment it starts.
type Rehearsal struct {
	*store.Cluster
	Engine *engine.Engine
	// Evicted has each Workload that was told to stop during the rehearsal, as it was then.
	Evicted map[types.UID]*kueue.Workload

	sandbox *sandbox
	from    *snapshot.Snapshot
	// arrivals are the Workloads that are created after the snapshot's time, in order.
	arrivals []*kueue.Workload
	started  map[types.UID]bool
	// successors is keyed by the Workload that an elastic job has outgrown.
	successors *store.Index[*kueue.Workload]
}

// Load returns a rehearsal in which nothing has been decided yet, and no new job has arrived.
func Load(s *snapshot.Snapshot) (*Rehearsal, error) {
	sb := newSandbox(s)
	sb.pods = flatten(s.Pods)
	r := &Rehearsal{
		Cluster: sb.Cluster, Engine: sb.Loop.Engine, Evicted: map[types.UID]*kueue.Workload{},
		sandbox: sb, from: s, started: map[types.UID]bool{},
		successors: sb.Cluster.Workloads.Index(func(wl *kueue.Workload) []string {
			if old := wl.Annotations[kueue.WorkloadSliceReplacementForAnnotation]; old != "" {
				return []string{old}
			}
			return nil
		}),
	}

	for _, e := range s.Entries() {
		switch wl, _ := e.Object.(*kueue.Workload); {
		case s.IsJob(e) || wl != nil && workload.Finished(wl) && s.Pods[workload.Chain(wl)] == nil:
		case wl != nil && wl.CreationTimestamp.After(s.Now):
			r.arrivals = append(r.arrivals, wl)
		default:
			sb.include(e.Kind.GroupKind(), e.Object)
		}
	}

	for _, name := range s.AssumedRuntimeClasses() {
		sb.include(snapshot.KindOf[*nodev1.RuntimeClass](),
			&nodev1.RuntimeClass{ObjectMeta: metav1.ObjectMeta{Name: name, ResourceVersion: "1"}})
	}
	slices.SortStableFunc(r.arrivals, func(a, b *kueue.Workload) int {
		return a.CreationTimestamp.Compare(b.CreationTimestamp.Time)
	})

	sb.Jobs.AddReporter(r.reportJob)
	r.Workloads.OnChange(r.changed)
	sb.run(0)
	if s.LacksNodes() {
		r.assumeNodes()
	}
	r.Engine.Follow(translate.Time(s.Now))
	return r, sb.err
}

// Settle returns a rehearsal that has come to rest, with a reason on each Workload that waits.
func Settle(s *snapshot.Snapshot) (*Rehearsal, error) { return settle(s, reasonDelay) }

// Decide is Settle without the time and the work that reasons take.
func Decide(s *snapshot.Snapshot) (*Rehearsal, error) { return settle(s, 0) }

func settle(s *snapshot.Snapshot, within time.Duration) (*Rehearsal, error) {
	r, err := Load(s)
	if err != nil {
		return nil, err
	}
	return r, r.comeToRest(within)
}

func (r *Rehearsal) comeToRest(within time.Duration) error {
	r.sandbox.endStopping()
	r.sandbox.lead()
	r.sandbox.run(0)
	// One at a time, as kubectl creates them.
	for _, wl := range r.arrivals {
		if wl.CreationTimestamp.After(r.sandbox.now) {
			r.sandbox.now = wl.CreationTimestamp.Time
		}
		r.sandbox.store(r.Workloads, wl.DeepCopy())
		r.sandbox.run(0)
	}
	r.sandbox.run(within)
	return r.sandbox.err
}

// Present returns the cluster as it is; or, if some of its jobs have yet to be submitted, as it will be.
func Present(s *snapshot.Snapshot) (*Rehearsal, error) {
	unsubmitted := func(e *snapshot.Entry) bool { return e.Stored == nil }
	if !s.Live && slices.ContainsFunc(s.Entries(snapshot.KindOf[*kueue.Workload]()), unsubmitted) {
		return Settle(s)
	}
	return Load(s)
}

func (r *Rehearsal) changed(old, wl *kueue.Workload) {
	switch {
	case old == nil || wl == nil:
	case workload.Reserved(wl) && !workload.Reserved(old), workload.Admitted(wl) && !workload.Admitted(old):
		r.started[wl.UID] = true
	case workload.HoldsQuota(wl) && workload.Evicted(wl) && !workload.Evicted(old):
		r.Evicted[wl.UID] = wl
	}
}

// reportJob reports on a Workload's job, going by what the Workload says of it.
func (r *Rehearsal) reportJob(_ *loop.Turn, wl *kueue.Workload) *jobs.Report {
	if slices.ContainsFunc(r.successors.List(store.KeyOf(wl).String()), workload.Admitted) {
		return &jobs.Report{Podless: true, Progress: jobs.Progress{End: &jobs.End{Reason: kueue.WorkloadSliceReplaced}}}
	}
	report := &jobs.Report{Running: workload.MayRun(wl), Progress: jobs.Progress{
		Ready:       r.started[wl.UID] || workload.True(wl, kueue.WorkloadPodsReady) != nil,
		Reclaimable: wl.Status.ReclaimablePods,
	}}
	if old := r.Workloads.Get(workload.Predecessor(wl)); old != nil && workload.HoldsQuota(old) {
		report.Extends = old
	}

	if unreserved := workload.False(wl, kueue.WorkloadQuotaReserved); unreserved != nil {
		report.OnHold = unreserved.Reason == kueue.WorkloadOnHold
	}
	if replacing := workload.True(wl, kueue.WorkloadWaitingForReplacementPods); replacing != nil {
		report.Replacing = &jobs.End{Reason: replacing.Reason, Message: replacing.Message}
	}
	if reason := workload.Reason(wl); reason != nil && slices.Contains(jobCauses, reason.Cause) {
		report.Obstacle = reason
	}
	return report
}

// jobCauses are those that lie with a job or the API server, so that only the stored Workload can tell of them.
var jobCauses = []model.Cause{
	workload.JobChanged, workload.PriorityClassNotFound, workload.InvalidJob, workload.WriteRefused,
}

// Workload returns wl as it now stands, or nil.
func (r *Rehearsal) Workload(wl *kueue.Workload) *kueue.Workload {
	return r.Workloads.Get(store.KeyOf(wl))
}

// Has reports whether the sandbox's API server still has the object.
func (r *Rehearsal) Has(e *snapshot.Entry) bool {
	return slices.ContainsFunc(r.Tables, func(table store.Objects) bool {
		_, exists := table.Lookup(store.KeyOf(e))
		return exists && table.Resource().Kind.GroupKind() == e.Kind.GroupKind()
	})
}

// Snapshot returns the snapshot with its Workloads as they now stand.
func (r *Rehearsal) Snapshot() *snapshot.Snapshot {
	var changed, gone []client.Object
	for _, wl := range snapshot.All[*kueue.Workload](r.from) {
		if current := r.Workload(wl); current != nil && current != wl {
			current = current.DeepCopy()
			current.ResourceVersion = "" // the next rehearsal counts from the start again
			changed = append(changed, current)
		} else if current == nil && !workload.Finished(wl) && !slices.Contains(r.arrivals, wl) {
			gone = append(gone, wl)
		}
	}
	return r.from.Without(gone...).With(changed...).WithPods(r.sandbox.podsNow()).At(r.sandbox.now)
}
