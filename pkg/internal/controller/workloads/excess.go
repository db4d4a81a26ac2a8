package workloads

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/engine/model"
	"allot.dev/allot/pkg/internal/object/translate"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/loop"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// excessTask charges what the pods of one workload.Chain take beyond its admissions: for a sidecar, a resized
// pod, or a pod that no spec asks for.
//
// What a running job's pods take is added to its admission, as evicting the job would free it. The rest is
// stray: its pods are stopping or have no admission, so a preemptor need only wait for it.
type excessTask struct {
	*controller
	chain store.Key
	// carrier is the Workload to whose admission some has been added, or nil.
	carrier *record
	// stray is what the engine was last told of the rest, or nil.
	stray *model.Workload
}

// slicesByChain indexes the Workloads of elastic jobs by the name that their pods know them by.
func slicesByChain(wl *kueue.Workload) []string {
	if chain := workload.Chain(wl); chain.Name != wl.Name {
		return []string{chain.String()}
	}
	return nil
}

func (e *excessTask) run(t *loop.Turn) (alive bool) {
	classes := e.podCounts.of(t, e.chain)
	if len(classes) == 0 {
		e.clear(t)
		return len(e.podCounts.classes[e.chain]) > 0
	}
	wl, carrier, charged := e.admissions()
	local := cmp.Or(classes[0].example.Labels[kueue.LocalQueueLabel], queueName(wl))
	queue := e.queueOf(wl, local)
	if queue == nil {
		e.clear(t)
		return true
	}

	all, staying := totals{}, totals{}
	for _, class := range classes {
		charges := e.podCharges(class.example, queue, wl)
		all.add(charges, class.count)
		if carrier != nil && class.example.DeletionTimestamp == nil {
			staying.add(charges, class.count)
		}
	}
	carried := staying.above(charged)
	e.carry(t, carrier, carried)
	charged.add(carried, 1)

	rest := all.above(charged)
	if len(rest) == 0 {
		e.setStray(t, nil)
		return true
	}
	e.setStray(t, &model.Workload{
		ID: model.WorkloadID("pods:" + e.chain.String()), Name: e.chain.Name,
		Queue: model.LocalQueueID{Namespace: e.chain.Namespace, Name: local},
		Admission: &model.Admission{
			ClusterQueue: queue.Name, PodSets: []model.Assignment{{Charges: rest}}, At: translate.Time(t.Now),
			Stray: true, Admitted: true, PodsReady: true, Evicted: true,
		},
	})

	unadmitted := carrier == nil && (wl == nil || !workload.HoldsQuota(wl))
	if unadmitted && e.claimed(t, e.stray.Admission) {
		e.removePods(t)
	}
	return true
}

func (e *excessTask) clear(t *loop.Turn) {
	e.carry(t, nil, nil)
	e.setStray(t, nil)
}

// admissions returns the chain's Workload, which may be nil; its record, if it holds quota; and all that the
// engine charges for the chain. That may lag behind what is stored, and the excess must make up the difference.
func (e *excessTask) admissions() (wl *kueue.Workload, holder *record, charged totals) {
	e.chainApplied.Await(e.chain)
	wl = e.Workloads.Get(e.chain)
	charged = totals{}
	for _, member := range append(e.slices.List(e.chain.String()), wl) {
		if member == nil || !workload.HoldsQuota(member) {
			continue
		}
		r := e.records[model.WorkloadID(member.UID)]
		if r == nil || r.inEngine == nil || r.inEngine.Admission == nil {
			continue
		}
		charged.addAdmission(r.inEngine.Admission)
		if holder == nil || r.extends == nil {
			wl, holder = member, r
		}
	}
	return wl, holder, charged
}

func queueName(wl *kueue.Workload) string {
	if wl == nil {
		return ""
	}
	return string(wl.Spec.QueueName)
}

// queueOf returns the ClusterQueue that pays for the pods, or nil. Anybody can label a pod, so
// without an admission only a queue counts that the namespace may use.
func (e *excessTask) queueOf(wl *kueue.Workload, localQueue string) *kueue.ClusterQueue {
	if wl != nil && wl.Status.Admission != nil {
		return e.ClusterQueues.Spec(store.Key{Name: string(wl.Status.Admission.ClusterQueue)})
	}
	local := e.LocalQueues.Spec(store.Key{Namespace: e.chain.Namespace, Name: localQueue})
	if local == nil {
		return nil
	}
	queue := e.ClusterQueues.Spec(store.Key{Name: string(local.Spec.ClusterQueue)})
	namespace := e.Namespaces.Spec(store.Key{Name: e.chain.Namespace})
	if queue == nil || namespace == nil {
		return nil
	}
	selector, err := metav1.LabelSelectorAsSelector(queue.Spec.NamespaceSelector)
	if err != nil || !selector.Matches(labels.Set(namespace.Labels)) {
		return nil
	}
	return queue
}

// carry adds the charges to one Workload's admission, and none to any other's.
func (e *excessTask) carry(t *loop.Turn, carrier *record, charges []model.Charge) {
	if e.carrier != nil && e.carrier != carrier {
		e.setExcess(t, e.carrier, nil)
	}
	e.carrier = carrier
	if carrier != nil {
		e.setExcess(t, carrier, charges)
	}
}

// setExcess tells the engine at once, as the Workload's own task may be waiting for a write.
func (c *controller) setExcess(t *loop.Turn, r *record, charges []model.Charge) {
	if slices.Equal(r.excess, charges) {
		return
	}
	r.excess = charges
	if c.records[r.id] != r || r.inEngine == nil || r.inEngine.Admission == nil {
		return
	}

	w := *r.forEngine()
	w.Admission = new(*w.Admission)
	w.Admission.Evicted = w.Admission.Evicted || r.eviction != nil
	t.Apply(&w)
	c.decided.Raise(r.id)
}

// forEngine returns what the engine is to hear: inEngine, with the excess.
func (r *record) forEngine() *model.Workload {
	if r.excess == nil {
		return r.inEngine
	}
	w := *r.inEngine
	w.Admission = r.withExcess(w.Admission)
	return &w
}

// withExcess returns the admission with what its pods take beyond it.
func (r *record) withExcess(admission *model.Admission) *model.Admission {
	if len(r.excess) == 0 || admission == nil || len(admission.PodSets) == 0 {
		return admission
	}
	sum := totals{}
	sum.add(admission.PodSets[0].Charges, 1)
	sum.add(r.excess, 1)
	result := *admission
	result.PodSets = slices.Clone(admission.PodSets)
	result.PodSets[0].Charges = sum.above(nil)
	return &result
}

// setStray tells the engine of the stray quota, as a Workload of its own that is already evicted. Nil removes that.
func (e *excessTask) setStray(t *loop.Turn, stray *model.Workload) {
	switch {
	case stray == nil && e.stray == nil:
	case stray == nil:
		t.Apply(model.DeleteWorkload(e.stray.ID))
	default:
		if e.stray != nil {
			stray.Admission.At = e.stray.Admission.At
		}
		t.Apply(stray)
	}
	e.stray = stray
}

// removePods deletes the chain's pods, which run on no admission, for a preemptor that waits for them.
func (e *excessTask) removePods(t *loop.Turn) {
	for _, pod := range e.PodsByWorkload.List(e.chain.String()) {
		if pod.DeletionTimestamp == nil && store.TakesRoom(pod) {
			t.Write(commit.Write{
				Lane: commit.Releases, Verb: commit.Delete, Table: e.Pods, Old: pod, Notes: stoppedNote(pod),
			})
		}
	}
}

func stoppedNote(pod *corev1.Pod) []commit.Note {
	message := "Deleted pod " + pod.Name + ", which ran without an admission on quota that another job has claimed"
	return []commit.Note{{Reason: "Stopped", Message: message}}
}
