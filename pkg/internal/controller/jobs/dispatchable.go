package jobs

import (
	"cmp"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/loop"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// Dispatchable is a Workload's job, as controller/multicluster copies it to a worker and follows it there.
// It is for one run of one task, which is woken when the job changes.
//
// An argument named local is one of Objects, and remote is its copy, which has the same Go type. wlCopy is the
// Workload's copy on that worker.
type Dispatchable interface {
	// Table has the local objects.
	Table() store.Objects
	// Objects returns those that get a copy: one job, the pods of a group, or one StatefulSet or LeaderWorkerSet.
	Objects() []client.Object
	// Copy returns the object to create on the worker, or nil if there is to be none. It is held, carries no
	// admission, and has the origin and the queue of wlCopy.
	Copy(local client.Object, wlCopy *kueue.Workload) client.Object
	// Follow returns remote with the edits that travel, or nil if it has them. wlCopy must be admitted.
	Follow(local, remote client.Object, wlCopy *kueue.Workload) client.Object
	// Mirror asks for the write that gives local the status of remote, and reports whether there is none to wait for.
	// A nil remote says that the copy is certain to be gone, or has been given up.
	Mirror(t *loop.Turn, local, remote client.Object) (current bool)
	// Stopped reports whether remote has ended, or is held and counts no pods. It is true for a kind that cannot tell,
	// so the Workload's copy must have given up its quota too.
	Stopped(remote client.Object) bool
	// ProgressOf returns what remote shows of its own run. A kind that is not one object may leave out all but End.
	ProgressOf(remote client.Object) Progress
	// Siblings returns, in order, all the Workloads that share the copy, and whether all that are due exist.
	// They must go to one worker, and the copy stays until the last has left it. Most jobs return none.
	Siblings() (all []*kueue.Workload, complete bool)
	// Renamable reports whether the copy may be given another name, as it must where the manager is its own worker.
	Renamable() bool
}

// DispatchSource has the Dispatchables of jobs that are not one object of a Kind.
type DispatchSource interface {
	// Dispatchable returns false for a Workload that is not the source's. The job is nil while it cannot be read.
	Dispatchable(t *loop.Turn, wl *kueue.Workload) (job Dispatchable, own bool)
	// DispatchedTables returns the tables of the kinds that it copies.
	DispatchedTables() []store.Objects
	// WorkloadOfCopy returns "" unless the copy is of the source's, and does not name its Workload.
	WorkloadOfCopy(remote client.Object) string
}

// AddDispatchSource adds a source that is asked before the kinds.
func (r *Registry) AddDispatchSource(source DispatchSource) { r.sources = append(r.sources, source) }

// Dispatchable returns wl's job, or why that can never be sent to a worker. Both are nil if the job is gone, or has
// yet to be read.
func (r *Registry) Dispatchable(t *loop.Turn, wl *kueue.Workload) (job Dispatchable, rejected *model.Reason) {
	for _, source := range r.sources {
		if job, own := source.Dispatchable(t, wl); own {
			return job, nil
		}
	}
	if len(wl.OwnerReferences) == 0 {
		// A prebuilt Workload may be about to be adopted, but one that is not would hold its quota for ever.
		if orphaned(wl) || !t.Reached(wl.CreationTimestamp.Add(adoptionTimeout)) {
			return nil, nil
		}
		return nil, notDispatchable("the Workload has no job to send to a worker cluster")
	}

	owner := cmp.Or(metav1.GetControllerOfNoCopy(wl), &wl.OwnerReferences[0])
	kind := r.lookup(KindOf(owner))
	if kind == nil && r.directory.behind.Load() {
		t.Reached(t.Now.Add(time.Second)) // its CRD may be among those that have yet to be looked at
		return nil, nil
	}
	if kind == nil || !kind.dispatched() {
		return nil, notDispatchable("the kind " + owner.Kind + " is not sent to worker clusters; " +
			"enable it, or list it in multiKueue.externalFrameworks")
	}
	obj, exists := kind.table.Lookup(store.Key{Namespace: wl.Namespace, Name: owner.Name})
	if !exists || obj.GetUID() != owner.UID || !kind.listed() || !kind.hasFetched(obj) {
		return nil, nil
	}
	if isExternal(kind.Kind) {
		return r.externalJob(kind, obj)
	}
	return r.portableJob(kind, kind.job(obj), wl)
}

// WorkloadOfCopy returns the name of the Workload that a job's copy belongs to, from the copy alone.
// Of several Siblings, it is the first.
func (r *Registry) WorkloadOfCopy(remote client.Object) string {
	for _, source := range r.sources {
		if name := source.WorkloadOfCopy(remote); name != "" {
			return name
		}
	}
	return PrebuiltName(remote)
}

// WriteMirror asks for a request that mirrors a status, and reports whether to stop waiting for it. A refusal that
// passes must not cost a job its final status, and one that lasts must not keep its quota.
func WriteMirror(t *loop.Turn, w commit.Write) (givenUp bool) {
	return t.Write(w).Lasting()
}

// adoptionTimeout is how long a Workload in a queue that dispatches may be without a job.
const adoptionTimeout = time.Minute

func notDispatchable(message string) *model.Reason {
	return workload.Blocked(workload.WrongQueue, message)
}

// DispatchedKinds returns the kinds whose objects may be copied, and wakes the reader when they change.
func (r *Registry) DispatchedKinds() []schema.GroupKind {
	var kinds []schema.GroupKind
	for _, table := range r.dispatchedTables() {
		kinds = append(kinds, table.Resource().Kind.GroupKind())
	}
	slices.SortFunc(kinds, func(a, b schema.GroupKind) int { return cmp.Compare(a.String(), b.String()) })
	return kinds
}

func (r *Registry) dispatchedTables() []store.Objects {
	r.kindChanged.Await(anyKind)
	var tables []store.Objects
	for _, source := range r.sources {
		tables = append(tables, source.DispatchedTables()...)
	}
	for _, kind := range r.kinds {
		if kind.dispatched() {
			tables = append(tables, kind.table)
		}
	}
	return tables
}

// NewCopyTable returns an empty table for the copies of one of DispatchedKinds on a worker, or nil for another kind.
// The selector is a label selector.
func (r *Registry) NewCopyTable(kind schema.GroupKind, t *store.Tracker, selector string) store.Objects {
	for _, table := range r.dispatchedTables() {
		local := table.Resource()
		if local.Kind.GroupKind() != kind {
			continue
		}
		resource := store.Resource{Kind: local.Kind, Plural: local.Plural, Labels: selector}
		switch table.Example().(type) {
		case *batchv1.Job:
			return store.NewTable[*batchv1.Job](t, resource)
		case *corev1.Pod:
			return store.NewTable[*corev1.Pod](t, resource)
		default:
			return store.NewTable[*unstructured.Unstructured](t, resource)
		}
	}
	return nil
}

func (k *registeredKind) dispatched() bool {
	e, isExternal := k.Kind.(*external)
	return !isExternal || e.dispatched
}

func (r *Registry) portableJob(kind *registeredKind, job Job, wl *kueue.Workload) (Dispatchable, *model.Reason) {
	queue := string(ptr.Deref(wl.Status.Admission, kueue.Admission{}).ClusterQueue)
	// A job that is on a worker has to be stopped and removed there, whatever has become of it here.
	if reason := WhyMisrouted(job, queue, true); reason != nil && !HandedOver(job) && wl.Status.ClusterName == nil {
		return nil, reason
	}
	portable, is := job.(Portable)
	if !is {
		return nil, notDispatchable("the kind " + kind.groupKind().Kind + " is not sent to worker clusters")
	}
	return &portableJob{registry: r, kind: kind, job: portable, wl: wl}, nil
}

// portableJob is the Dispatchable of a job of a Kind.
type portableJob struct {
	registry *Registry
	kind     *registeredKind
	job      Portable
	wl       *kueue.Workload
}

func (p *portableJob) Table() store.Objects                { return p.kind.table }
func (p *portableJob) Objects() []client.Object            { return []client.Object{p.job.Object()} }
func (p *portableJob) Renamable() bool                     { return true }
func (p *portableJob) Siblings() ([]*kueue.Workload, bool) { return nil, true }

// maxSteps is the most writes that any kind takes to be held and restored.
const maxSteps = 4

func (p *portableJob) Copy(local client.Object, wlCopy *kueue.Workload) client.Object {
	podSets := originalPodSets(p.job, p.wl)
	// The worker's copy would be out of sync with a job that was edited after its reservation.
	if p.job.Progress().End != nil || local.GetDeletionTimestamp() != nil || !p.registry.matches(p.job, p.wl) {
		return nil
	}
	partial := false
	for i := range min(len(podSets), len(wlCopy.Spec.PodSets)) {
		if podSets[i].MinCount != nil {
			podSets[i].Count = wlCopy.Spec.PodSets[i].Count
			partial = partial || wlCopy.Spec.PodSets[i].MinCount != nil
		}
	}

	job := p.job
	for range maxSteps {
		if next, _ := job.Toward(State{Held: true, PodSets: podSets}); next != nil {
			job, _ = p.kind.job(next).(Portable)
		}
	}
	remote := job.ForWorker()
	MarkCopy(remote, wlCopy)
	if !partial {
		Annotate(remote, kueue.JobMinParallelismAnnotation, "")
	}
	return remote
}

func (p *portableJob) Follow(_, remote client.Object, wlCopy *kueue.Workload) client.Object {
	// An elastic job may have grown again, and that size waits for a Workload of its own.
	covered := func(wanted, admitted kueue.PodSet) bool { return wanted.Count <= admitted.Count }
	resize := workload.Elastic(wlCopy) && slices.EqualFunc(p.job.PodSets(), wlCopy.Spec.PodSets, covered)
	next := p.job.Follow(remote, resize)
	if !resize || PrebuiltName(remote) == wlCopy.Name {
		return next
	}
	if next == nil {
		next, _ = remote.DeepCopyObject().(client.Object)
	}
	setPrebuiltName(next, wlCopy.Name)
	return next
}

func (p *portableJob) Mirror(t *loop.Turn, local, remote client.Object) bool {
	// A held job takes only the end, and its own task takes the last run out of its status.
	ended := remote != nil && p.kind.job(remote).Progress().End != nil
	if p.job.Progress().End != nil || !ended && (p.job.Held() || !HandedOver(p.job)) {
		return true
	}
	next := p.job.Mirror(remote)
	if next == nil {
		return true
	}
	w := p.registry.statusWrite(p.kind.table, local, next)
	if ended {
		w.Lane = commit.Releases
	}
	return WriteMirror(t, w)
}

func (p *portableJob) ProgressOf(remote client.Object) Progress {
	return p.kind.job(remote).Progress()
}

func (p *portableJob) Stopped(remote client.Object) bool {
	job := p.kind.job(remote)
	progress := job.Progress()
	return progress.End != nil || job.Held() && !progress.Active
}
