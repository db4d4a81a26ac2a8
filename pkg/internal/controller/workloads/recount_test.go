package workloads_test

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller"
	"allot.dev/allot/pkg/internal/controller/jobs"
	"allot.dev/allot/pkg/internal/controller/workloads"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/config"
	"allot.dev/allot/pkg/internal/object/translate"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// aRecount is long enough for one.
const aRecount = workloads.RecountPeriod + time.Minute

// manager leads on a virtual clock, with a queue of 4 cpu.
type manager struct {
	*WithT
	*controller.Controllers
	now             time.Time
	version, writes int
	// silent is set while the server answers nothing.
	silent  bool
	repairs []workloads.Drift
}

func newManager(t *testing.T) *manager {
	options := config.Default()
	options.PodsReady = nil // nothing here reports pods
	m := &manager{WithT: NewWithT(t), Controllers: controller.New(logr.Discard(), options, &jobs.Directory{}), now: time.Unix(2e9, 0), version: 1}
	m.Recount.OnRepair = func(d workloads.Drift) { m.repairs = append(m.repairs, d) }
	m.Recount.Start()
	m.Loop.Lead()
	for _, table := range m.Loop.Tables() {
		m.Loop.Listed(table, nil, "1")
	}
	m.create(m.Cluster.Namespaces, "metadata: {name: lab}")
	m.create(m.Cluster.Flavors, "metadata: {name: any}")
	m.create(m.Cluster.LocalQueues, "{metadata: {namespace: lab, name: main}, spec: {clusterQueue: research}}")
	m.create(m.Cluster.ClusterQueues, `{metadata: {name: research}, spec: {namespaceSelector: {}, preemption: {withinClusterQueue: LowerPriority},
  resourceGroups: [{coveredResources: [cpu], flavors: [{name: any, resources: [{name: cpu, nominalQuota: 4}]}]}]}}`)
	m.run(time.Second)
	return m
}

func (m *manager) stamp(obj client.Object) client.Object {
	m.version++
	obj.SetResourceVersion(strconv.Itoa(m.version))
	return obj
}

func (m *manager) create(table store.Objects, format string, args ...any) {
	obj := store.Blank(table)
	m.Expect(yaml.UnmarshalStrict(fmt.Appendf(nil, format, args...), obj)).To(Succeed())
	obj.SetUID(types.UID(obj.GetName()))
	obj.SetCreationTimestamp(metav1.NewTime(m.now.Truncate(time.Second)))
	table.Observe(m.stamp(obj), false)
}

func (m *manager) submit(name string, cpu, priority int) {
	m.create(m.Cluster.Workloads, `{metadata: {namespace: lab, name: %s}, spec: {queueName: main, priority: %d, podSets: [
  {name: main, count: %d, template: {spec: {containers: [{name: main, resources: {requests: {cpu: 1}}}]}}}]}}`, name, priority, cpu)
	m.run(time.Second)
}

func (m *manager) run(d time.Duration) {
	for until := m.now.Add(d); ; {
		requests, next := m.Loop.Advance(m.now)
		for _, r := range requests {
			if m.silent {
				continue
			}
			var reply client.Object
			if r.Lane != commit.Events {
				reply = m.stamp(r.New.DeepCopyObject().(client.Object))
			}
			if r.Table == nil || r.Table.Resource().Kind.Kind != "UsageRecord" {
				m.writes++
			}
			m.Loop.Answered(m.now, r, reply, nil)
		}
		switch {
		case len(requests) > 0:
		case next.After(until):
			m.now = until
			return
		case next.After(m.now):
			m.now = next
		}
	}
}

func (m *manager) workload(name string) *kueue.Workload {
	return m.Cluster.Workloads.Get(store.Key{Namespace: "lab", Name: name})
}

func (m *manager) reserved() int32 {
	status, _ := m.Loop.Engine.ClusterQueueStatus("research")
	millis, _ := status.Usage[0].Reserved.Int64()
	return int32(millis / 1000)
}

func TestARecountChargesWhatTheEngineLost(t *testing.T) {
	m := newManager(t)
	m.submit("first", 3, 0)
	for i := range 250 { // several batches
		m.submit(fmt.Sprint("large-", i), 5, 0)
	}
	m.Loop.Engine.Apply(model.DeleteWorkload("first"))
	m.run(aRecount)
	m.Expect(m.repairs).To(ConsistOf(workloads.WorkloadDrift))
	m.submit("second", 3, 0)
	m.Expect(workload.Reserved(m.workload("second"))).To(BeFalse())
	m.run(2 * aRecount)
	m.Expect(m.repairs).To(HaveLen(1))
}

func TestARecountCorrectsAnAmount(t *testing.T) {
	m := newManager(t)
	m.submit("first", 3, 0)
	wrong := translate.Workload(m.workload("first"), false)
	wrong.Admission.PodSets[0].Charges = nil
	m.Loop.Engine.Apply(wrong)
	m.Expect(m.reserved()).To(BeZero())
	m.run(aRecount)
	m.Expect(m.repairs).To(ConsistOf(workloads.WorkloadDrift))
	m.Expect(m.reserved()).To(BeEquivalentTo(3))
}

func TestARecountFreesWhatNoStoredWorkloadHolds(t *testing.T) {
	m := newManager(t)
	m.submit("first", 3, 0)
	ghost := translate.Workload(m.workload("first"), false)
	m.Cluster.Workloads.Observe(m.stamp(m.workload("first").DeepCopy()), true)
	m.run(time.Second)
	m.Loop.Engine.Apply(ghost)
	m.submit("second", 3, 0)
	m.Expect(workload.Reserved(m.workload("second"))).To(BeFalse())
	m.run(aRecount)
	m.Expect(m.repairs).To(ConsistOf(workloads.WorkloadDrift))
	m.Expect(workload.Reserved(m.workload("second"))).To(BeTrue())
}

func TestARecountCountsUnconfirmedWrites(t *testing.T) {
	m := newManager(t)
	m.submit("victim", 2, 0)
	m.silent = true
	m.submit("admitted", 1, 5)
	m.submit("claimant", 3, 9)
	m.Expect(m.Loop.Engine.Holders()).To(HaveLen(3))
	m.run(aRecount)
	m.Expect(m.repairs).To(BeEmpty())
	m.Expect(m.Loop.Engine.Holders()).To(HaveLen(3))
}

func TestARecountOfASoundLedgerWritesNothing(t *testing.T) {
	m := newManager(t)
	m.submit("running", 3, 0)
	m.submit("waiting", 3, 0)
	m.run(time.Minute)
	m.writes = 0
	m.run(3 * aRecount)
	m.Expect(m.repairs).To(BeEmpty())
	m.Expect(m.writes).To(BeZero())
}
