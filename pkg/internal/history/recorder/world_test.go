package recorder_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/go-logr/logr/funcr"
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/history"
	"allot.dev/allot/pkg/internal/history/database"
	"allot.dev/allot/pkg/internal/history/outbox"
	"allot.dev/allot/pkg/internal/history/recorder"
	"allot.dev/allot/pkg/internal/object/config"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// A world is a manager with a recorder, an API server in memory, and a real database. Its Jobs make no pods.
type world struct {
	*WithT
	t        *testing.T
	now      time.Time
	manager  *controller.Controllers
	recorder *recorder.Recorder
	listed   map[store.Objects]bool
	db       *database.Database

	// limit is the outbox's from the next start on, or 0 for no history.
	limit int
	// objects are by their kind's plural.
	objects map[string]map[store.Key]client.Object
	version int
	// writes counts those that were not Events, by plural.
	writes map[string]int
	// refused is a plural that may not be created. After killAfter more writes, if set, the manager is killed.
	refused   string
	killAfter int
}

const teamQueue = `{metadata: {name: %s}, spec: {cohortName: all, namespaceSelector: {}, preemption: {withinClusterQueue: LowerPriority, reclaimWithinCohort: Any},
  resourceGroups: [{coveredResources: [cpu], flavors: [{name: plain, resources: [{name: cpu, nominalQuota: 4}]}]}]}}`

// newWorld begins two minutes before midnight. The teams lab and shop each own 4 CPUs, and lend them.
func newWorld(t *testing.T, limit int) *world {
	w := &world{
		WithT: NewWithT(t), t: t, now: time.Date(2026, 3, 31, 23, 58, 0, 0, time.UTC), limit: limit, version: 1,
		objects: map[string]map[store.Key]client.Object{}, writes: map[string]int{},
	}
	var err error
	w.db, err = database.OpenSQLite(t.Context(), t.TempDir()+"/history.db")
	w.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { _ = w.db.Close() })

	w.restart()
	w.create("resourceflavors", &kueue.ResourceFlavor{}, "{metadata: {name: plain}}")
	w.create("workloadpriorityclasses", &kueue.WorkloadPriorityClass{}, "{metadata: {name: high}, value: 10}")
	for _, team := range []string{"lab", "shop"} {
		w.create("namespaces", &corev1.Namespace{}, "{metadata: {name: %[1]s, labels: {kubernetes.io/metadata.name: %[1]s}}}", team)
		w.create("clusterqueues", &kueue.ClusterQueue{}, teamQueue, team)
		w.create("localqueues", &kueue.LocalQueue{}, "{metadata: {namespace: %[1]s, name: main}, spec: {clusterQueue: %[1]s}}", team)
	}
	w.run(time.Second)
	return w
}

// restart replaces the manager with one that knows nothing.
func (w *world) restart() {
	log := funcr.New(func(_, line string) { w.Expect(line).NotTo(ContainSubstring("panicked")) }, funcr.Options{})
	options := config.Default()
	options.PodsReady = nil
	w.manager, w.listed = controller.New(log, options, &jobs.Directory{}), map[store.Objects]bool{}
	if w.limit > 0 {
		w.recorder = recorder.Setup(w.manager, log, recorder.Options{Namespace: "allot-system", Limit: w.limit})
	}
	w.manager.Loop.Lead()
}

func (w *world) create(plural string, obj client.Object, format string, args ...any) {
	w.Expect(yaml.UnmarshalStrict(fmt.Appendf(nil, format, args...), obj)).To(Succeed())
	w.store(plural, obj)
}

func copyOf(obj client.Object) client.Object {
	copied, _ := obj.DeepCopyObject().(client.Object)
	return copied
}

// store returns the object as it is stored. One that is being deleted goes with its last finalizer.
func (w *world) store(plural string, obj client.Object) client.Object {
	obj = copyOf(obj)
	w.version++
	obj.SetResourceVersion(strconv.Itoa(w.version))
	if obj.GetUID() == "" {
		obj.SetUID(types.UID(fmt.Sprint("uid-", w.version)))
		obj.SetCreationTimestamp(metav1.NewTime(w.now.Truncate(time.Second)))
	}
	if w.objects[plural] == nil {
		w.objects[plural] = map[store.Key]client.Object{}
	}
	w.objects[plural][store.KeyOf(obj)] = obj
	gone := obj.GetDeletionTimestamp() != nil && len(obj.GetFinalizers()) == 0
	if gone {
		delete(w.objects[plural], store.KeyOf(obj))
	}
	for _, table := range w.manager.Loop.Tables() {
		if w.listed[table] && table.Resource().Plural == plural {
			table.Observe(seen(table, obj), gone)
		}
	}
	return obj
}

func seen(table store.Objects, obj client.Object) client.Object {
	obj = copyOf(obj)
	if strip := table.Resource().Strip; strip != nil {
		strip(obj)
	}
	return obj
}

func (w *world) all(plural string) []client.Object {
	return slices.SortedFunc(maps.Values(w.objects[plural]), func(a, b client.Object) int {
		return slices.Compare([]string{a.GetNamespace(), a.GetName()}, []string{b.GetNamespace(), b.GetName()})
	})
}

func (w *world) delete(plural string, obj client.Object) {
	obj = copyOf(obj)
	if obj.GetDeletionTimestamp() == nil {
		obj.SetDeletionTimestamp(new(metav1.NewTime(w.now.Truncate(time.Second))))
		w.store(plural, obj)
	}
}

// run lets some time pass.
func (w *world) run(d time.Duration) {
	for until := w.now.Add(d); ; {
		for _, table := range w.manager.Loop.Tables() {
			if !w.listed[table] {
				var list []client.Object
				for _, obj := range w.all(table.Resource().Plural) {
					list = append(list, seen(table, obj))
				}
				w.listed[table] = true
				w.manager.Loop.Listed(table, list, strconv.Itoa(w.version))
			}
		}
		requests, next := w.manager.Loop.Advance(w.now)
		for _, r := range requests {
			reply, err := w.serve(&r.Write)
			w.killAfter--
			if w.killAfter == 0 {
				w.restart()
				break
			}
			w.manager.Loop.Answered(w.now, r, reply, err)
		}
		switch {
		case len(requests) > 0 || len(w.listed) < len(w.manager.Loop.Tables()):
		case next.IsZero() || next.After(until):
			w.now = until
			return
		case next.After(w.now):
			w.now = next
		}
	}
}

func (w *world) serve(write *commit.Write) (client.Object, error) {
	if write.Lane == commit.Events || write.Verb == commit.List {
		return nil, nil
	}
	plural, name := write.Table.Resource().Plural, write.Subject().GetName()
	resource := schema.GroupResource{Resource: plural}
	stored := w.objects[plural][store.KeyOf(write.Subject())]
	switch {
	case write.Verb == commit.Create && plural == w.refused:
		return nil, apierrors.NewForbidden(resource, name, errors.New("exceeded quota"))
	case write.Verb == commit.Create && stored != nil:
		return nil, apierrors.NewAlreadyExists(resource, name)
	case write.Verb == commit.Create:
	case stored == nil:
		return nil, apierrors.NewNotFound(resource, name)
	case write.Verb == commit.Get:
		return seen(write.Table, stored), nil
	case stored.GetResourceVersion() != write.Old.GetResourceVersion():
		return nil, apierrors.NewConflict(resource, name, errors.New("it has changed"))
	}

	w.writes[plural]++
	if write.Verb == commit.Delete {
		w.delete(plural, stored)
		return nil, nil
	}
	return seen(write.Table, w.store(plural, write.New)), nil
}

// submit takes labels in YAML.
func (w *world) submit(team, name, user string, cpus int, labels string) {
	w.create("jobs", &batchv1.Job{}, `{metadata: {namespace: %s, name: %s, annotations: {allot.dev/user: %q}, labels: {kueue.x-k8s.io/queue-name: main, %s}},
  spec: {suspend: true, parallelism: 1, completions: 1, template: {spec: {containers: [{name: main, resources: {requests: {cpu: %d}}}]}}}}`,
		team, name, user, labels, cpus)
}

func (w *world) job(team, name string) *batchv1.Job {
	job, _ := copyOf(w.objects["jobs"][store.Key{Namespace: team, Name: name}]).(*batchv1.Job)
	return job
}

func (w *world) runs(team, name string) bool { return !*w.job(team, name).Spec.Suspend }

func (w *world) complete(name string) {
	job := w.job("lab", name)
	job.Status.Conditions = []batchv1.JobCondition{{Type: batchv1.JobComplete, Status: corev1.ConditionTrue}}
	w.store("jobs", job)
}

func (w *world) workloadsOf(team, name string) (found []client.Object) {
	for _, wl := range w.all("workloads") {
		if owner := metav1.GetControllerOf(wl); wl.GetNamespace() == team && owner != nil && owner.Name == name {
			found = append(found, wl)
		}
	}
	return found
}

// cancel deletes a Job, and plays the garbage collector.
func (w *world) cancel(team, name string) {
	w.delete("jobs", w.job(team, name))
	for _, wl := range w.workloadsOf(team, name) {
		w.delete("workloads", wl)
	}
}

// drain plays the history server.
func (w *world) drain() {
	for _, obj := range w.all("configmaps") {
		stored, _ := obj.(*corev1.ConfigMap)
		batch, err := outbox.Decode(stored)
		w.Expect(err).NotTo(HaveOccurred())
		w.Expect(w.db.Add(w.t.Context(), batch, stored.CreationTimestamp.Time, time.Time{})).To(Succeed())
		w.delete("configmaps", obj)
	}
}

func (w *world) ask(q history.JobsQuery) *history.JobList {
	w.drain()
	q.Runs, q.Limit = true, history.MaxJobs
	list, err := w.db.Jobs(w.t.Context(), history.Scope{All: true}, q)
	w.Expect(err).NotTo(HaveOccurred())
	return list
}

func (w *world) recordOf(name string) history.Job {
	w.THelper()
	found := w.ask(history.JobsQuery{Name: name}).Jobs
	w.Expect(found).To(HaveLen(1))
	return found[0]
}

func (w *world) usage(by ...history.Dimension) []history.Hours {
	w.drain()
	usage, err := w.db.Usage(w.t.Context(), history.Scope{All: true}, history.UsageQuery{Since: "2026-03-01", Until: "2026-04-30", By: by})
	w.Expect(err).NotTo(HaveOccurred())
	return usage.Hours
}
