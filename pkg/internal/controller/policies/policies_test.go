package policies_test

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/go-logr/logr/funcr"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/config"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// world is the managers of a cluster on a virtual clock, with the API server played in memory.
type world struct {
	*WithT
	now     time.Time
	objects map[string]map[string]client.Object // by kind and name
	version int
	// managers has the leader first.
	managers []*controller.Controllers
	writes   map[string]int // by kind
}

// newWorld has a queue of 4 GPUs, two hours before the end of a month.
func newWorld(t *testing.T) *world {
	w := &world{WithT: NewWithT(t), now: time.Date(2026, 3, 31, 22, 0, 0, 0, time.UTC), objects: map[string]map[string]client.Object{}, writes: map[string]int{}}
	w.create("Namespace", &corev1.Namespace{}, "metadata: {name: lab}")
	w.create("ResourceFlavor", &kueue.ResourceFlavor{}, "metadata: {name: h100}")
	w.create("LocalQueue", &kueue.LocalQueue{}, "{metadata: {namespace: lab, name: main}, spec: {clusterQueue: research}}")
	w.create("ClusterQueue", &kueue.ClusterQueue{}, `{metadata: {name: research}, spec: {namespaceSelector: {}, resourceGroups: [
  {coveredResources: [nvidia.com/gpu], flavors: [{name: h100, resources: [{name: nvidia.com/gpu, nominalQuota: 4}]}]}]}}`)
	w.restart()
	return w
}

func (w *world) create(kind string, obj client.Object, format string, args ...any) {
	w.Expect(yaml.UnmarshalStrict(fmt.Appendf(nil, format, args...), obj)).To(Succeed())
	obj.SetUID(types.UID(kind + obj.GetName()))
	obj.SetCreationTimestamp(metav1.NewTime(w.now.Truncate(time.Second)))
	w.store(kind, obj, false)
}

func (w *world) store(kind string, obj client.Object, deleted bool) client.Object {
	obj = obj.DeepCopyObject().(client.Object)
	w.version++
	obj.SetResourceVersion(strconv.Itoa(w.version))
	if w.objects[kind] == nil {
		w.objects[kind] = map[string]client.Object{}
	}
	if w.objects[kind][obj.GetName()] = obj; deleted {
		delete(w.objects[kind], obj.GetName())
	}
	for _, m := range w.managers {
		for _, table := range m.Loop.Tables() {
			if table.Resource().Kind.Kind == kind {
				table.Observe(obj.DeepCopyObject().(client.Object), deleted)
			}
		}
	}
	return obj.DeepCopyObject().(client.Object)
}

func (w *world) list(m *controller.Controllers) {
	for _, table := range m.Loop.Tables() {
		var list []client.Object
		for _, obj := range w.objects[table.Resource().Kind.Kind] {
			list = append(list, obj.DeepCopyObject().(client.Object))
		}
		m.Loop.Listed(table, list, strconv.Itoa(w.version))
	}
}

func (w *world) addReplica() {
	options := config.Default()
	options.PodsReady = nil // nothing here reports pods
	m := controller.New(funcr.New(func(_, line string) { w.Expect(line).To(BeEmpty()) }, funcr.Options{}), options, &jobs.Directory{})
	w.managers = append(w.managers, m)
	w.list(m)
	m.Loop.Advance(w.now)
}

func (w *world) failOver() {
	w.managers = w.managers[1:]
	w.managers[0].Loop.Lead()
	w.list(w.managers[0])
	w.run(0)
}

func (w *world) restart() {
	w.managers = []*controller.Controllers{nil}
	w.addReplica()
	w.failOver()
}

func (w *world) run(d time.Duration) {
	for until, leader := w.now.Add(d), w.managers[0].Loop; ; {
		requests, next := leader.Advance(w.now)
		for _, r := range requests {
			leader.Answered(w.now, r, w.serve(&r.Write), nil)
		}
		for _, follower := range w.managers[1:] {
			follower.Loop.Advance(w.now)
		}
		switch {
		case len(requests) > 0:
		case next.IsZero() || next.After(until):
			w.now = until
			return
		case next.After(w.now):
			w.now = next
		}
	}
}

func (w *world) serve(write *commit.Write) client.Object {
	if write.Lane == commit.Events {
		return nil
	}
	kind := write.Table.Resource().Kind.Kind
	if w.writes[kind]++; write.Verb == commit.Delete {
		w.store(kind, write.Old, true)
		return nil
	}
	if write.Verb == commit.Create {
		write.New.SetCreationTimestamp(metav1.NewTime(w.now.Truncate(time.Second)))
	}
	return w.store(kind, write.New, false)
}

func (w *world) submit(name string, gpus int) {
	w.create("Workload", &kueue.Workload{}, `{metadata: {namespace: lab, name: %s}, spec: {queueName: main, podSets: [
  {name: main, count: %d, template: {spec: {containers: [{name: main, resources: {limits: {nvidia.com/gpu: 1}}}]}}}]}}`, name, gpus)
	w.run(0)
}

func (w *world) delete(name string) {
	w.store("Workload", w.workload(name), true)
	w.run(0)
}

func (w *world) workload(name string) *kueue.Workload {
	return w.objects["Workload"][name].(*kueue.Workload)
}

func (w *world) budget(fields string) {
	w.create("QueuePolicy", &allot.QueuePolicy{}, "{metadata: {name: research}, spec: {budgets: [{resource: nvidia.com/gpu, %s}]}}", fields)
}

func (w *world) status() allot.QueuePolicyStatus {
	return w.objects["QueuePolicy"]["research"].(*allot.QueuePolicy).Status
}

func (w *world) spent() string {
	return meta.FindStatusCondition(w.status().Conditions, allot.QueuePolicyBudgetSpent).Reason
}

// recorded returns the GPU-seconds of all records.
func (w *world) recorded() (seconds int) {
	for _, record := range w.objects["UsageRecord"] {
		for _, total := range record.(*allot.UsageRecord).Totals {
			seconds += int(total.Seconds.Value())
		}
	}
	return seconds
}

func TestUsageOutlivesItsJobAndThenNothingIsWritten(t *testing.T) {
	w := newWorld(t)
	w.budget("hours: 100, period: Month")
	w.submit("train", 2)
	w.run(3 * time.Hour)
	w.delete("train")
	w.run(time.Minute)
	w.Expect(w.recorded()).To(Equal(2 * 3 * 3600))
	w.Expect(w.status().Budgets).To(ConsistOf(And(HaveField("UsedHours", "2"), HaveField("LeftHours", "98"))))
	w.Expect(w.writes["UsageRecord"]).To(BeNumerically("~", 3*80, 3))
	w.Expect(w.writes["QueuePolicy"]).To(BeNumerically("<=", 3*6+4))

	clear(w.writes)
	w.restart()
	w.run(24 * time.Hour)
	w.Expect(w.writes).To(BeEmpty())
}

func TestACrashLosesAtMostAMinuteOfADeletedJob(t *testing.T) {
	for ran := 600; ran < 660; ran += 7 {
		w := newWorld(t)
		w.submit("deleted", 1)
		w.submit("kept", 3)
		w.run(time.Duration(ran) * time.Second)
		w.delete("deleted")
		w.now = w.now.Add(time.Hour)
		w.restart()
		w.delete("kept")
		w.run(time.Minute)
		w.Expect(w.recorded() - 3*(ran+3600)).To(And(BeNumerically("<=", ran), BeNumerically(">=", ran-60)))
	}
}

func TestAFailoverLosesNothing(t *testing.T) {
	w := newWorld(t)
	w.addReplica()
	w.submit("train", 2)
	w.run(80 * time.Second)
	w.delete("train")
	w.Expect(w.recorded()).To(BeNumerically("<", 160))
	w.now = w.now.Add(15 * time.Second)
	w.failOver()
	w.run(time.Minute)
	w.Expect(w.recorded()).To(Equal(160))
}

func TestAClockThatStepsBackSpendsNothingTwice(t *testing.T) {
	for _, meanwhile := range []func(*world){func(*world) {}, (*world).restart} {
		w := newWorld(t)
		w.budget("hours: 1500m, period: Day")
		w.submit("train", 1)
		w.run(time.Hour)
		w.now = w.now.Add(-45 * time.Minute)
		meanwhile(w)
		w.run(time.Hour)
		w.submit("next", 1)
		w.Expect(workload.Admitted(w.workload("next"))).To(BeTrue())
		w.delete("next")
		w.delete("train")
		w.run(time.Minute)
		w.Expect(w.recorded()).To(Equal(75 * 60))
		w.Expect(w.status().Budgets).To(ConsistOf(HaveField("LeftHours", "0.25")))
	}
}

func TestASpentBudgetHoldsUntilTheNextPeriod(t *testing.T) {
	w := newWorld(t)
	w.budget("hours: 2, period: Month")
	w.submit("first", 2)
	w.run(time.Hour - time.Second)
	w.Expect(w.spent()).To(Equal(allot.QueuePolicyWithinBudget))
	w.run(2 * time.Second)
	w.Expect(w.spent()).To(Equal(allot.QueuePolicyHolding))

	w.submit("second", 1)
	w.restart()
	w.run(time.Hour - 2*time.Second)
	w.Expect(workload.Reason(w.workload("second"))).To(HaveField("Cause", model.BudgetSpent))
	w.Expect(workload.MayRun(w.workload("first"))).To(BeTrue())
	w.run(2 * time.Second)
	w.Expect(workload.Admitted(w.workload("second"))).To(BeTrue())
	w.Expect(w.spent()).To(Equal(allot.QueuePolicyWithinBudget))
}

// useDaily runs a job for a minute of each day, and returns the name of the first day's record.
func (w *world) useDaily(days int) string {
	first := w.now.Format(time.DateOnly) + ".000"
	for range days {
		w.submit("train", 1)
		w.run(time.Minute)
		w.delete("train")
		w.run(24*time.Hour - time.Minute)
	}
	return first
}

func TestRecordsAreKeptForThirteenMonths(t *testing.T) {
	w := newWorld(t)
	first := w.useDaily(396) // until 1 May of the next year
	w.Expect(w.recorded()).To(Equal(396 * 60))
	w.Expect(w.managers[0].Meter.Records.Get(store.Key{Name: first}).Totals).To(BeEmpty(), "old totals take no memory")
	w.useDaily(2)
	w.Expect(w.objects["UsageRecord"]).NotTo(HaveKey(first))
	w.Expect(w.recorded()).To(Equal(397 * 60))
}

func TestAClockThatJumpsYearsAheadDeletesNoRecord(t *testing.T) {
	for _, meanwhile := range []func(*world){func(*world) {}, (*world).restart} {
		w := newWorld(t)
		w.useDaily(3)
		right := w.now
		w.now = w.now.AddDate(10, 0, 0)
		meanwhile(w)
		w.useDaily(2)
		w.Expect(w.recorded()).To(Equal(5 * 60))

		w.now = right
		w.restart()
		w.useDaily(1)
		w.Expect(w.recorded()).To(Equal(6 * 60))
	}
}
