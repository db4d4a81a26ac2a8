package faults

import (
	"cmp"
	"fmt"
	"math"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	allot "allot.dev/allot/apis/allot/v1alpha1"
	kueue "allot.dev/allot/apis/kueue/v1beta2"
)

const (
	namespace   = "team"
	flavorLabel = "example.com/flavor"
	unlimited   = math.MaxInt32
)

var flavors = [...]string{"spot", "reserved"}

// amounts are CPUs, by flavor.
type amounts [len(flavors)]int64

// node is a cohort or, without children, a ClusterQueue and its LocalQueue, as the administrator means them.
type node struct {
	name                        string
	parent                      *node
	children                    []*node
	nominal, borrowing, lending amounts
	spec                        kueue.ClusterQueueSpec
	backfill                    *allot.Backfill
	users                       allot.UserPolicy
	timeSlice                   *metav1.Duration
	ageing                      *allot.Ageing
	// low and high bound the nominal quota since the last rest: the manager may be acting on any value between.
	low, high amounts
	// asked is the most that its Workloads have come to since then, running or not.
	asked int64
}

func (w *world) drawQueues(flavors int) {
	w.flavors = flavors
	root := &node{name: "all"}
	w.cohorts = []*node{root}
	if w.chance(0.3) {
		w.cohorts = append(w.cohorts, &node{name: "some", parent: root})
	}
	queues := 2 + w.IntN(2)
	if w.home != nil && w == w.home.workers[0].world { // so that every job has somewhere to go
		queues = 3
	}
	for i := range queues {
		q := &node{name: fmt.Sprint("q", i), parent: w.cohorts[i%len(w.cohorts)], spec: w.drawPolicies()}
		if i == 2 && w.chance(0.2) {
			q.parent = nil
		}
		w.queues = append(w.queues, q)
	}
	for _, n := range w.nodes() {
		if n.parent != nil {
			n.parent.children = append(n.parent.children, n)
		}
		for f := range w.flavors {
			n.borrowing[f], n.lending[f] = unlimited, unlimited
			if n.spec.Preemption != nil || w.chance(0.2) {
				n.nominal[f] = w.Int64N(int64(8 / w.flavors))
			}
			if n.parent != nil && w.chance(0.25) {
				n.borrowing[f] = w.Int64N(4)
			}
			if n.parent != nil && w.chance(0.2) {
				n.lending[f] = w.Int64N(n.nominal[f] + 1)
			}
		}
		n.low, n.high = n.nominal, n.nominal
	}
}

func (w *world) drawPolicies() kueue.ClusterQueueSpec {
	const never, lower = kueue.PreemptionPolicyNever, kueue.PreemptionPolicyLowerPriority
	spec := kueue.ClusterQueueSpec{
		NamespaceSelector: &metav1.LabelSelector{},
		QueueingStrategy:  oneOf(w, kueue.BestEffortFIFO, kueue.BestEffortFIFO, kueue.BestEffortFIFO, kueue.StrictFIFO),
		FairSharing:       &kueue.FairSharing{Weight: new(cpus(1 + w.Int64N(3)))},
		FlavorFungibility: &kueue.FlavorFungibility{
			WhenCanBorrow: oneOf(w, kueue.MayStopSearch, kueue.TryNextFlavor), WhenCanPreempt: oneOf(w, kueue.MayStopSearch, kueue.TryNextFlavor),
		},
		Preemption: &kueue.ClusterQueuePreemption{
			WithinClusterQueue:  oneOf(w, never, lower, lower, kueue.PreemptionPolicyLowerOrNewerEqualPriority),
			ReclaimWithinCohort: oneOf(w, never, lower, kueue.PreemptionPolicyAny),
		},
	}
	if spec.Preemption.ReclaimWithinCohort != never && w.chance(0.3) {
		spec.Preemption.BorrowWithinCohort = &kueue.BorrowWithinCohort{Policy: kueue.BorrowWithinCohortPolicyLowerPriority}
	}
	if w.chance(0.15) {
		spec.AdmissionChecksStrategy = &kueue.AdmissionChecksStrategy{AdmissionChecks: []kueue.AdmissionCheckStrategyRule{{Name: "approval"}}}
	}
	if len(w.workers) > 0 {
		spec.AdmissionChecksStrategy = cmp.Or(spec.AdmissionChecksStrategy, &kueue.AdmissionChecksStrategy{})
		spec.AdmissionChecksStrategy.AdmissionChecks = append(spec.AdmissionChecksStrategy.AdmissionChecks, kueue.AdmissionCheckStrategyRule{Name: workersCheck})
	}
	return spec
}

func (w *world) nodes() []*node {
	return append(w.cohorts[:len(w.cohorts):len(w.cohorts)], w.queues...)
}

// queue returns the named queue, or nil.
func (w *world) queue(name string) *node {
	for _, q := range w.queues {
		if q.name == name {
			return q
		}
	}
	return nil
}

func (w *world) install() {
	w.create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace, Labels: map[string]string{corev1.LabelMetadataName: namespace}}})
	w.installHosts()
	for f, name := range flavors[:w.flavors] {
		spec := kueue.ResourceFlavorSpec{NodeLabels: map[string]string{flavorLabel: name}}
		if w.places(f) {
			spec.TopologyName = new(kueue.TopologyReference("racks"))
		}
		w.create(&kueue.ResourceFlavor{ObjectMeta: inUse(name), Spec: spec})
	}
	approval := &kueue.AdmissionCheck{ObjectMeta: inUse("approval"), Spec: kueue.AdmissionCheckSpec{ControllerName: "example.com/approver"}}
	w.updateStatus(w.create(approval), &kueue.AdmissionCheck{Status: kueue.AdmissionCheckStatus{
		Conditions: []metav1.Condition{{Type: kueue.AdmissionCheckActive, Status: metav1.ConditionTrue}},
	}})
	for value, name := range priorities {
		w.create(&kueue.WorkloadPriorityClass{ObjectMeta: metav1.ObjectMeta{Name: name}, Value: int32(value)})
	}
	for _, c := range w.cohorts {
		w.create(&kueue.Cohort{ObjectMeta: metav1.ObjectMeta{Name: c.name}, Spec: kueue.CohortSpec{ParentName: c.cohort(), ResourceGroups: w.quotas(c)}})
	}
	for _, q := range w.queues {
		w.apply(q)
		if policy := q.policy(); policy != nil {
			w.create(policy)
		}
	}
}

// apply makes a queue's objects what it says, unless they are on their way out.
func (w *world) apply(q *node) {
	for f, nominal := range q.nominal {
		q.high[f], q.low[f] = max(q.high[f], nominal), min(q.low[f], nominal)
	}
	q.spec.CohortName, q.spec.ResourceGroups = q.cohort(), w.quotas(q)
	if stored := get[*kueue.ClusterQueue](w.server, q.name); stored == nil {
		w.create(&kueue.ClusterQueue{ObjectMeta: inUse(q.name), Spec: q.spec})
	} else {
		edit(w, stored, func(next *kueue.ClusterQueue) { next.Spec = q.spec })
	}
	if get[*kueue.LocalQueue](w.server, q.name) == nil {
		w.create(&kueue.LocalQueue{ObjectMeta: named(q.name), Spec: kueue.LocalQueueSpec{ClusterQueue: kueue.ClusterQueueReference(q.name)}})
	}
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: namespace, Name: name} }

func inUse(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: name, Finalizers: []string{kueue.ResourceInUseFinalizerName}}
}

func (n *node) cohort() kueue.CohortReference {
	if n.parent == nil {
		return ""
	}
	return kueue.CohortReference(n.parent.name)
}

func (w *world) quotas(n *node) []kueue.ResourceGroup {
	limit := func(amount int64) *resource.Quantity {
		if amount == unlimited {
			return nil
		}
		return new(cpus(amount))
	}
	group := kueue.ResourceGroup{CoveredResources: []corev1.ResourceName{corev1.ResourceCPU}}
	for f, name := range flavors[:w.flavors] {
		group.Flavors = append(group.Flavors, kueue.FlavorQuotas{Name: kueue.ResourceFlavorReference(name), Resources: []kueue.ResourceQuota{
			{Name: corev1.ResourceCPU, NominalQuota: cpus(n.nominal[f]), BorrowingLimit: limit(n.borrowing[f]), LendingLimit: limit(n.lending[f])},
		}})
	}
	return []kueue.ResourceGroup{group}
}
