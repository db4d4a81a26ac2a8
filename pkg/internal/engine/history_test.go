package engine_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/labels"
	"pgregory.net/rapid"

	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/engine/quota"
	"allot.dev/allot/test/property"
)

func TestMain(m *testing.M) { property.Main(m, 1000) }

// history is a random cluster and what happens to it.
type history struct {
	*cluster
	t *rapid.T
	// reference is nil from an event that it cannot follow until the next restart.
	reference *reference
	flavors   int
	submitted int
	// displaced is set once the engine may remember a displacement.
	displaced bool
	features
	// placing is set if flavors have a topology.
	placing bool
}

// features is what a history's queues may ask for.
type features struct {
	// timed is backfill and minimum runtime.
	timed bool
	// users is fair share, limits, time slices and ageing.
	users bool
	// alone leaves out cohorts, flavors and partial admission, with which the reference does not know users.
	alone bool
}

// The reference knows neither time limits nor policies. So this also shows that without a policy, limits change no decision.
func TestHistories(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) { newHistory(t, false).unfold() })
}

func TestHistoriesWithPolicies(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) { newHistory(t, true).unfold() })
}

func (h *history) unfold() {
	for range 12 + h.number(24) {
		h.happen()
		if h.number(4) > 0 {
			h.checkedStep()
		}
	}
	// Invariant 4: with no outside events, evictions stop.
	for rounds := 0; h.checkedStep() > 0 || len(h.stopping()) > 0; rounds++ {
		if rounds > 200 {
			h.t.Fatalf("evictions do not stop")
		}
		if stopping := h.stopping(); len(stopping) > 0 {
			h.change(pick(h, stopping...), func(w *model.Workload) { w.Admission = nil })
		}
	}
}

var anyNumber = rapid.Uint32()

// number returns one of 0 to n-1, all about equally often: rapid's own ranges favour their ends.
func (h *history) number(n int) int {
	x := uint64(anyNumber.Draw(h.t, "n")) * 0x9e3779b97f4a7c15
	if x == 0 {
		return 0
	}
	return int((x ^ uint64(h.now+model.Time(h.submitted))*0xbf58476d1ce4e5b9) >> 33 % uint64(n))
}

func (h *history) oneIn(n int) bool { return h.number(n) == n-1 }

func pick[T any](h *history, values ...T) T { return values[h.number(len(values))] }

func newHistory(t *rapid.T, timed bool) *history { return newHistoryOf(t, features{timed: timed}) }

func newHistoryOf(t *rapid.T, f features) *history {
	h := &history{t: t, cluster: newCluster(t, model.Options{}), features: f}
	h.options = model.Options{
		FairSharing:      pick(h, nil, nil, nil, bothStrategies, bothStrategies, bothStrategies[:1], bothStrategies[1:]),
		IgnoreUndeclared: h.oneIn(8), BlockAdmission: h.oneIn(16),
	}
	if h.oneIn(12) {
		h.options.AdmissionFairSharing = &model.AdmissionFairSharing{HalfLife: model.Minute, SamplingInterval: 20 * model.Second}
	}
	h.flavors = pick(h, 1, 1, 2, 3)
	for _, name := range flavorNames {
		h.put(&model.Flavor{Name: name, NodeLabels: map[string]string{"pool": name}})
	}
	cohorts := pick(h, []string{"root"}, []string{"root", "root", "root", ""}, []string{"root", "left", "left", "right", "sub"})
	if h.alone {
		h.flavors, h.options.BlockAdmission, h.options.AdmissionFairSharing = 1, false, nil
		cohorts = []string{""}
	}
	if len(cohorts) > 4 {
		for _, c := range [][2]string{{"root", ""}, {"left", "root"}, {"right", "root"}, {"sub", "right"}} {
			h.put(h.cohort(c[0], c[1]))
		}
	}
	for _, name := range []string{"a", "b", "c", "d", "e"}[:h.queueCount()] {
		if h.put(h.clusterQueue(name, pick(h, cohorts...))); h.users || !h.oneIn(3) {
			h.put(h.policy(name))
		}
		for _, namespace := range []string{"x", "y"} {
			h.put(&model.LocalQueue{ID: model.LocalQueueID{Namespace: namespace, Name: name}, ClusterQueue: name, Weight: model.DefaultWeight()})
		}
	}
	h.t.Logf("%+v", h.options)
	for _, event := range slices.Concat(byName(h.cohorts), byName(h.queues), byName(h.policies)) {
		h.t.Logf("%T %v", event, lazyJSON{event})
	}
	h.reboot()
	return h
}

// queueCount is low with users, so that several of them meet in a queue.
func (h *history) queueCount() int {
	switch {
	case h.alone:
		return 1
	case h.users:
		return 1 + h.number(3)
	}
	return 2 + h.number(4)
}

func (h *history) weight() model.Weight {
	return quota.Units(pick[int64](h, 2, 2, 2, 1, 4, 6, 0) * 5e8)
}

func (h *history) groups(most int, limits bool) []model.ResourceGroup {
	group := func(resources []int, flavors []string) (g model.ResourceGroup) {
		for _, r := range resources {
			g.Resources = append(g.Resources, resourceNames[r])
		}
		for _, flavor := range flavors {
			f := model.FlavorQuota{Flavor: flavor}
			for range resources {
				nominal := h.number(most + 1)
				if h.alone && h.oneIn(4) { // large enough for a job to be small
					nominal = 110
				}
				q := model.Quota{Nominal: quota.Units(int64(nominal))}
				if limits && h.oneIn(5) {
					q.BorrowingLimit = new(quota.Units(int64(h.number(5))))
				}
				if limits && h.oneIn(5) {
					q.LendingLimit = new(quota.Units(int64(h.number(nominal + 1))))
				}
				f.Quotas = append(f.Quotas, q)
			}
			g.Flavors = append(g.Flavors, f)
		}
		return g
	}
	switch {
	case h.flavors == 3 && h.oneIn(2):
		return []model.ResourceGroup{group([]int{0}, flavorNames[:2]), group([]int{1}, flavorNames[2:])}
	case h.oneIn(10):
		return []model.ResourceGroup{group([]int{0}, flavorNames[:h.flavors])}
	}
	return []model.ResourceGroup{group([]int{0, 1}, flavorNames[:h.flavors])}
}

func (h *history) cohort(name, parent string) *model.Cohort {
	return &model.Cohort{Name: name, Parent: parent, Weight: h.weight(), Groups: h.groups(2/h.flavors, parent != "")}
}

func (h *history) clusterQueue(name, cohort string) *model.ClusterQueue {
	q := &model.ClusterQueue{
		Name: name, Cohort: cohort, Groups: h.groups(7-h.flavors, cohort != ""), Weight: h.weight(),
		Namespaces: labels.Everything(), StrictFIFO: h.oneIn(4), OrderByUsage: true,
		Fungibility: model.Fungibility{TryNextWhenBorrowing: h.oneIn(3), StopWhenPreempting: h.oneIn(3), PreemptionOverBorrowing: h.oneIn(3)},
		Preemption: model.Preemption{
			WithinQueue: pick(h, model.Never, model.LowerPriority, model.LowerOrNewerEqualPriority),
			Reclaim:     pick(h, model.Never, model.LowerPriority, model.Any, model.Any),
		},
	}
	if q.Preemption.WhileBorrowing = q.Preemption.Reclaim != model.Never && h.oneIn(3); h.oneIn(3) {
		q.Preemption.MaxPriorityThreshold = new(int32(1))
	}
	return q
}

func (h *history) policy(queue string) *model.QueuePolicy {
	p := &model.QueuePolicy{ClusterQueue: queue}
	if h.timed {
		p.Backfill, p.ExpressLimit, p.MinimumRuntime = !h.oneIn(4), pick(h, 0, model.Minute), pick(h, 0, 0, 30*model.Second)
	}
	if h.users {
		h.userPolicy(p)
	}
	return p
}

func (h *history) podSet(name string) model.PodSet {
	p := model.PodSet{Name: name, Count: pick[int32](h, 1, 1, 2)}
	for i, resource := range resourceNames {
		if i == 0 || h.oneIn(3) {
			p.Requests = append(p.Requests, model.Request{Resource: resource, Amount: quota.Units(pick[int64](h, 1, 1, 1, 2, 2, 2, 3, 3, 0))})
		}
	}
	if h.flavors > 1 && h.oneIn(5) {
		p.NodeSelector = map[string]string{"pool": pick(h, flavorNames[:2]...)}
	}
	if h.flavors > 1 && h.oneIn(6) {
		p.Failed = pick(h, []string{"f0"}, []string{"f0", "f1"}, []string{"f1", "f0"})
	}
	if h.placing {
		p.Topology = pick(h, nil, &model.TopologyRequest{Level: "rack"}, &model.TopologyRequest{Level: "rack", Required: true})
	}
	return p
}

func (h *history) submit() {
	h.submitted++
	w := &model.Workload{
		ID: model.WorkloadID(fmt.Sprint("w", h.submitted)), Priority: int32(h.number(4)), QueuedAt: h.now,
		Queue: model.LocalQueueID{Namespace: pick(h, "x", "y"), Name: h.queueName()}, PodSets: []model.PodSet{h.podSet("main")},
		Limit: pick(h, 0, 20*model.Second, model.Minute, 3*model.Minute, 10*model.Minute), Grace: pick(h, 0, 0, 5*model.Second),
	}
	w.PreemptionGated = h.oneIn(8)
	if h.flavors > 1 && h.oneIn(10) {
		w.PodSets[0].Charged = []string{pick(h, flavorNames...)}
	}
	switch h.number(10) {
	case 1:
		w.PodSets[0].Count, w.PodSets[0].MinCount = 5, pick[int32](h, 1, 3)
	case 2:
		w.PodSets = append(w.PodSets, h.podSet("more"))
		w.PodSets[0].Group = pick(h, "", "", "g")
		w.PodSets[1].Group = w.PodSets[0].Group
	case 5:
		if h.oneIn(3) {
			w.PodSets[0].Count, w.PodSets[0].Elastic = 0, true
		}
	case 3, 4:
		if twin := h.some(func(*model.Workload) bool { return true }); twin != nil {
			w.Priority, w.Queue, w.PodSets = twin.Priority, twin.Queue, twin.PodSets
		}
	}
	if h.users {
		h.submitAsUser(w)
		return
	}
	h.event(w)
}

// submitAsUser gives a job a user and, most often, the priority of the others. Some are the first of a sweep.
func (h *history) submitAsUser(w *model.Workload) {
	w.User, w.Serving, w.Priority = pick(h, userNames...), h.oneIn(10), pick(h, 1, 1, w.Priority)
	if h.alone {
		w.PodSets = slices.Clone(w.PodSets)
		w.PodSets[0].Count, w.PodSets[0].MinCount = pick(h, w.PodSets[0].Count, w.PodSets[0].Count, 1, 1, 36), 0
	}
	copies := pick(h, 1, 1, 1, 1, 2)
	if h.oneIn(40) {
		copies = 13
	}
	for i := range copies {
		copied := *w
		copied.ID += model.WorkloadID(fmt.Sprint("-", i))
		h.event(&copied)
	}
}

func (h *history) queueName() string {
	if len(h.queues) == 0 {
		return "a"
	}
	return pick(h, slices.Sorted(maps.Keys(h.queues))...)
}

func (h *history) some(test func(*model.Workload) bool) *model.Workload {
	if all := slices.DeleteFunc(h.sorted(), func(w *model.Workload) bool { return !test(w) }); len(all) > 0 {
		return pick(h, all...)
	}
	return nil
}

func (h *history) event(event model.Event) {
	h.t.Logf("%T %v", event, lazyJSON{event})
	if h.send(event); h.reference != nil {
		h.reference.apply(event)
	}
}

// lazyJSON costs nothing unless the log is shown.
type lazyJSON struct{ event model.Event }

func (l lazyJSON) String() string {
	text, _ := json.Marshal(l.event)
	return string(text)
}

func (h *history) change(id model.WorkloadID, change func(*model.Workload)) {
	h.edit(id, change)
	h.event(h.workloads[id])
}

func (h *history) reboot() {
	h.t.Logf("restart")
	h.restart()
	if h.alone { // it learns who has released what only once it has built its trees
		h.engine.Order("a")
	}
	// The reference runs trees one after the other, so it cannot follow what ties them together.
	astray := slices.ContainsFunc(h.sorted(), func(w *model.Workload) bool {
		l := h.locals[w.Queue]
		return w.Claim != nil && (l == nil || l.ClusterQueue != w.Claim.ClusterQueue || h.queues[l.ClusterQueue] == nil)
	})
	if h.reference, h.displaced = nil, false; !astray && !h.timed && !h.options.BlockAdmission && h.options.AdmissionFairSharing == nil {
		h.reference = newReference(h.stored)
	}
}

func (h *history) happen() {
	h.now = h.now.Add(pick(h, 0, model.Second, model.Second, model.Second, 40*model.Second))
	running := func(w *model.Workload) bool { return w.Admission != nil && !w.Admission.Evicted }
	for _, w := range h.sorted() {
		if h.timed && running(w) && w.Limit > 0 && w.Admission.At.Add(w.Limit) <= h.now { // the manager stops it
			h.change(w.ID, func(w *model.Workload) { w.Admission.Evicted = true })
		}
	}
	with := func(test func(*model.Workload) bool, change func(*model.Workload)) {
		if w := h.some(test); w != nil {
			h.change(w.ID, change)
		} else {
			h.submit()
		}
	}
	switch n := h.number(40); {
	case n < 3 && h.placing:
		h.changeNode()
	case n < 16:
		h.submit()
	case n < 18:
		with(reserving, h.chargePods)
	case n < 26:
		with(func(w *model.Workload) bool { return w.Admission != nil && w.Admission.Evicted }, func(w *model.Workload) { w.Admission = nil })
	case n < 29:
		if w := h.some(func(w *model.Workload) bool { return w.Admission != nil || n == 28 }); w != nil {
			h.event(model.DeleteWorkload(w.ID))
		}
	case n < 31:
		with(running, func(w *model.Workload) { w.Admission.Evicted = true })
	case n < 33:
		with(running, func(w *model.Workload) { w.Admission.Admitted, w.Admission.PodsReady = true, true })
	case n < 34:
		with(func(w *model.Workload) bool { return w.Admission == nil || running(w) }, func(w *model.Workload) { w.Priority = int32(h.number(4)) })
	case n < 35 && h.oneIn(2):
		with(func(w *model.Workload) bool { return w.Admission == nil }, func(w *model.Workload) { w.PreemptionGated = !w.PreemptionGated })
	case n < 35:
		with(func(w *model.Workload) bool { return w.Admission == nil }, func(w *model.Workload) { w.Paused = !w.Paused })
	case n < 36:
		if q := h.queues[h.queueName()]; q != nil && !q.Stopped && q.Namespaces.Empty() && len(h.stored.flavors) == len(flavorNames) {
			h.event(h.clusterQueue(q.Name, q.Cohort))
		}
	case n < 37:
		h.reboot()
	case n < 39:
		h.crash()
	case h.alone:
		h.reference = nil
		h.event(h.policy("a"))
		h.reboot()
	case h.users && h.oneIn(2):
		h.event(h.policy(h.queueName()))
	default:
		h.reference = nil
		if h.reconfigure(); h.oneIn(2) {
			h.reboot()
		}
	}
}

// chargePods has a workload's pods turn out larger than it was admitted for, by another amount than before.
func (h *history) chargePods(w *model.Workload) {
	before := totalOf(w.Admission.PodSets)
	setExcess(w.Admission, []model.Charge{{
		Flavor: pick(h, flavorNames[:h.flavors]...), Resource: pick(h, resourceNames...),
		Amount: quota.Units(pick[int64](h, 1, 2)),
	}})
	if totalOf(w.Admission.PodSets) == before {
		setExcess(w.Admission, nil)
	}
}

// crash stores only the first few decisions of a step, then restarts.
func (h *history) crash() {
	h.submit()
	decisions := h.decide(math.MaxInt).Decisions
	decisions = decisions[:h.number(len(decisions)+1)]
	h.t.Logf("stored before a crash: %v", describe(decisions))
	for _, d := range decisions {
		h.put(h.after(d))
	}
	h.reboot()
}

func (h *history) reconfigure() {
	name := h.queueName()
	local := model.LocalQueueID{Namespace: "x", Name: name}
	q := h.clusterQueue(name, pick(h, "", "root", "left", "sub"))
	switch h.number(10) {
	case 0:
		h.event(q)
	case 1:
		q.Stopped = true
		h.event(q)
	case 2:
		q.Namespaces = labels.SelectorFromSet(labels.Set{"team": "yes"})
		h.event(q)
	case 3:
		h.event(&model.Namespace{Name: "x", Labels: map[string]string{"team": "yes"}})
	case 4:
		h.event(h.cohort(pick(h, "root", "left", "right"), pick(h, "", "root", "left", "sub")))
	case 5:
		h.event(model.DeleteCohort(pick(h, "root", "left", "right")))
	case 6:
		h.event(pick[model.Event](h, model.DeleteFlavor("f1"), &model.Flavor{Name: "f1", NodeLabels: map[string]string{"pool": "f1"}}))
	case 7:
		h.event(model.DeleteClusterQueue(name))
	case 8:
		h.event(model.DeleteLocalQueue(local))
	default:
		h.event(&model.LocalQueue{ID: local, ClusterQueue: h.queueName(), Stopped: h.oneIn(2), Weight: h.weight()})
	}
}

func (s *stored) labels(namespace string) labels.Set {
	if ns := s.namespaces[namespace]; ns != nil {
		return ns.Labels
	}
	return nil
}

// checkedStep steps the engine, compares it with the reference, and checks the invariants. It returns the number of decisions.
func (h *history) checkedStep() int {
	if w := h.some(func(*model.Workload) bool { return true }); w != nil {
		h.engine.Explain(w.ID) // which must leave no trace
	}
	decisions := h.decide(pick(h, 1, 3, math.MaxInt)).Decisions
	got := describe(decisions)
	h.t.Logf("step: %s", strings.Join(got, "\n      "))
	if h.reference != nil {
		if want := describe(h.reference.step(h.now)); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
			h.t.Fatalf("the engine decided\n%s\nand the reference\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
	}
	h.checkDecisions(decisions)
	for _, d := range decisions {
		h.engine.Apply(h.workloads[d.Workload])
	}
	if out := h.engine.Step(h.now, 1); out.More || len(out.Decisions)+len(out.Reasons)+len(out.ClusterQueues)+len(out.LocalQueues) > 0 {
		h.t.Fatalf("the echo of its own decisions woke the engine: %+v", out)
	}
	h.checkStatus()
	h.checkReasons()
	h.checkRest()
	return len(decisions)
}
