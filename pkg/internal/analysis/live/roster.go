package live

import (
	"maps"
	"slices"
	"sync/atomic"
	"time"
	"unique"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/analysis/snapshot"
	"allot.dev/allot/pkg/internal/controller"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/config"
	"allot.dev/allot/pkg/internal/object/translate"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// settingKinds are those besides jobs, Workloads and pods that a rehearsal reads.
var settingKinds = sets.New(
	"AdmissionCheck.kueue.x-k8s.io", "ClusterQueue.kueue.x-k8s.io", "Cohort.kueue.x-k8s.io",
	"LocalQueue.kueue.x-k8s.io", "ResourceFlavor.kueue.x-k8s.io", "Topology.kueue.x-k8s.io",
	"WorkloadPriorityClass.kueue.x-k8s.io", "JobKind.allot.dev", "QueuePolicy.allot.dev",
	"Namespace", "LimitRange", "PriorityClass.scheduling.k8s.io", "RuntimeClass.node.k8s.io",
	"DeviceClass.resource.k8s.io", "ResourceClaimTemplate.resource.k8s.io",
	"ClusterTrainingRuntime.trainer.kubeflow.org", "TrainingRuntime.trainer.kubeflow.org",
)

// roster keeps a record of each job and Workload as it passes through the store. The store packs them, and unpacking
// 30,000 for a question would take seconds. A record is replaced, never changed.
//
// Only the loop's goroutine may use a roster, but for its atomic fields.
type roster struct {
	// version grows with every change that an answer could show.
	version atomic.Uint64
	// activeAt is when a job that is in no line last changed, as jobs do while quota passes from one to another.
	activeAt atomic.Pointer[time.Time]

	controllers *controller.Controllers
	resources   config.Resources
	workloads   map[types.UID]*workloadRecord
	jobs        map[store.Objects]map[types.UID]*jobRecord
	settings    map[store.Objects]map[types.UID]client.Object
}

// jobRecord is what only the job itself tells.
type jobRecord struct {
	uid        types.UID
	kind       *schema.GroupVersionKind
	key        store.Key
	controller types.UID
	user       string
	labels     labelText
	created    model.Time
	// status is the annotation that says why it is not running. Many jobs have the same.
	status unique.Handle[string]
}

func newRoster(controllers *controller.Controllers, resources config.Resources) *roster {
	r := &roster{
		controllers: controllers, resources: resources, workloads: map[types.UID]*workloadRecord{},
		jobs:     map[store.Objects]map[types.UID]*jobRecord{},
		settings: map[store.Objects]map[types.UID]client.Object{},
	}
	controllers.Cluster.Workloads.OnChange(r.workloadChanged)
	controllers.Loop.OnWatch(r.follow)
	return r
}

func (r *roster) workloadChanged(old, wl *kueue.Workload) {
	if old != nil {
		delete(r.workloads, old.UID)
	}
	if wl != nil {
		r.workloads[wl.UID] = r.recordOf(wl)
	}
	if wl != nil && !workload.Queued(wl) {
		r.activeAt.Store(new(time.Now()))
	}
	r.version.Add(1)
}

// follow keeps the records of a table that is about to be watched.
func (r *roster) follow(table store.Objects) {
	r.forgetUnwatched()
	cluster, kind := r.controllers.Cluster, table.Resource().Kind
	switch {
	case table.Resource().Cluster != "" || r.jobs[table] != nil || r.settings[table] != nil:
	case settingKinds.Has(kind.GroupKind().String()):
		r.followSettings(table)
	case table == cluster.Pods || table == cluster.Occupants || table == cluster.Nodes || table == cluster.CRDs:
	case kind.Group != kueue.GroupVersion.Group && table != r.controllers.Meter.Records:
		r.followJobs(table)
	}
}

// forgetUnwatched empties the records of the tables that have been given up, as when a kind is described anew.
func (r *roster) forgetUnwatched() {
	watched := r.controllers.Loop.Tables()
	maps.DeleteFunc(r.jobs, func(table store.Objects, _ map[types.UID]*jobRecord) bool {
		return !slices.Contains(watched, table)
	})
	maps.DeleteFunc(r.settings, func(table store.Objects, _ map[types.UID]client.Object) bool {
		return !slices.Contains(watched, table)
	})
}

func (r *roster) followSettings(table store.Objects) {
	objects := map[types.UID]client.Object{}
	r.settings[table] = objects
	table.OnAnyChange(func(old, obj client.Object) {
		if old != nil {
			delete(objects, old.GetUID())
		}
		if obj != nil {
			objects[obj.GetUID()] = obj
		}
		r.version.Add(1)
	})
}

func (r *roster) followJobs(table store.Objects) {
	records := map[types.UID]*jobRecord{}
	r.jobs[table] = records
	kind := new(table.Resource().Kind)
	table.OnAnyChange(func(old, obj client.Object) {
		var before, after *jobRecord
		if old != nil {
			before = records[old.GetUID()]
			delete(records, old.GetUID())
		}
		if obj != nil {
			after = jobRecordOf(kind, obj)
		}
		if after != nil {
			records[after.uid] = after
		}
		if before != nil && after != nil && before.status.Value() == "" && after.status.Value() == "" {
			r.activeAt.Store(new(time.Now()))
		}
		if before != after && (before == nil || after == nil || *before != *after) {
			r.version.Add(1)
		}
	})
}

// jobRecordOf returns nil for an object that has nothing to do with a queue.
func jobRecordOf(kind *schema.GroupVersionKind, job client.Object) *jobRecord {
	annotations, jobLabels := job.GetAnnotations(), job.GetLabels()
	status := annotations[jobs.StatusAnnotation]
	if jobLabels[kueue.QueueLabel] == "" && status == "" {
		return nil
	}
	record := &jobRecord{
		uid: job.GetUID(), kind: kind, key: store.KeyOf(job), user: annotations[workload.UserAnnotation],
		labels: labelText(labels.Set(jobLabels).String()), status: unique.Make(status),
		created: translate.Time(job.GetCreationTimestamp().Time),
	}
	if owner := metav1.GetControllerOfNoCopy(job); owner != nil {
		record.controller = owner.UID
	}
	return record
}

// storedSettings returns the objects of the settingKinds.
func (r *roster) storedSettings() (all []snapshot.Stored) {
	for table, objects := range r.settings {
		for _, object := range objects {
			all = append(all, snapshot.Stored{Kind: table.Resource().Kind, Object: object})
		}
	}
	return all
}

// podsOf returns the pods that were started under a Workload and have not ended, as the store has stripped them.
func (r *roster) podsOf(wl *kueue.Workload) []*corev1.Pod {
	return slices.Clone(r.controllers.Cluster.PodsByWorkload.List(workload.Chain(wl).String()))
}
