package topology

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/controller/podgate"
	"allot.dev/allot/pkg/internal/object/translate"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/commit"
	"allot.dev/allot/pkg/internal/runtime/loop"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// maxUngating bounds the writes of one run, which is repeated whenever one lands.
const maxUngating = 64

// ungater is the task that chooses a domain for each gated pod of one Workload.
type ungater struct {
	*store.Cluster
	gate podgate.Gate
	key  store.Key
	// selectors has the node selector of each gated pod that a write may yet give it.
	selectors map[types.UID]map[string]string
}

func setUpUngaters(l *loop.Loop, cluster *store.Cluster, starter podgate.Starter) {
	gate := podgate.Gate{
		Name: workload.TopologyGate, Pods: cluster.Pods, Workloads: cluster.Workloads, Starter: starter,
	}
	tasks := l.Spawner("placed pods", func(key store.Key) loop.Task {
		return (&ungater{Cluster: cluster, gate: gate, key: key}).run
	})
	cluster.Pods.OnChange(func(_, pod *corev1.Pod) {
		if pod != nil && (gated(pod) || len(pod.Spec.NodeSelector) > 0) {
			tasks.Ensure(workloadOf(pod))
		}
	})
}

func (u *ungater) run(t *loop.Turn) (alive bool) {
	pods, wl := u.PodsByWorkload.List(u.key.String()), u.Workloads.Get(u.key)
	if !u.gate.MayLift(t, wl) {
		return len(pods) > 0
	}
	u.assumeLifted(t, pods)

	for _, a := range Placements(u.Cluster, wl, &translate.Environment{}).PodSets {
		// The pods of a set that has done its work are not misplaced, though the watch may not show their end yet.
		if a.Placement == nil || a.Count == 0 {
			continue
		}
		o := newOccupancy(a.Placement)
		o.checkNodes(u.Cluster)
		o.countPods(t, pods)
		u.assignDomains(t, wl, o)
		u.deleteMisplaced(t, o.misplaced)
	}
	return len(pods) > 0
}

// assumeLifted replaces each pod whose write is in flight by what it will be if that lands.
// Otherwise its room in the domain would go to a second pod.
func (u *ungater) assumeLifted(t *loop.Turn, pods []*corev1.Pod) {
	earlier := u.selectors
	u.selectors = map[types.UID]map[string]string{}
	for i, pod := range pods {
		if selector := earlier[pod.UID]; selector != nil && u.gate.State(t, pod) == podgate.Lifting {
			u.selectors[pod.UID] = selector
			pods[i] = withSelector(pod, selector)
			pods[i].Spec.SchedulingGates = nil
		}
	}
}

// assignDomains gives each gated pod the domain of its rank, and then the rest whatever has room.
func (u *ungater) assignDomains(t *loop.Turn, wl *kueue.Workload, o *occupancy) {
	// A domain has the ranks from the end of the one before, up to its own end.
	ends := make([]int64, len(o.Domains))
	for i, d := range o.Domains {
		ends[i] = ends[max(0, i-1)] + int64(d.Count)
	}

	var rest []*corev1.Pod
	for i, rank := range ranks(wl, o.Pods, o.gated) {
		pod := o.gated[i]
		switch own, _ := slices.BinarySearch(ends, rank+1); {
		case rank < 0 || own == len(ends):
			rest = append(rest, pod)
		case o.hasRoom(own):
			u.send(t, wl, o, pod, own)
		case o.usage[own].terminating > 0 && !o.usage[own].closed: // it waits for the pod that it replaces to go
		default:
			rest = append(rest, pod)
		}
	}

	for domain := range o.Domains {
		for len(rest) > 0 && o.hasRoom(domain) {
			u.send(t, wl, o, rest[0], domain)
			rest = rest[1:]
		}
	}
}

// send takes room in the domain for the pod, and lifts its gate unless that must wait for a later run.
func (u *ungater) send(t *loop.Turn, wl *kueue.Workload, o *occupancy, pod *corev1.Pod, domain int) {
	o.usage[domain].sent++
	if len(u.selectors) >= maxUngating || u.gate.State(t, pod) != podgate.Waiting {
		return
	}

	selector := map[string]string{}
	for i, level := range o.Levels {
		selector[level] = o.Domains[domain].Values[i]
	}
	u.selectors[pod.UID] = selector
	u.gate.Lift(t, wl, pod, withSelector(pod, selector))
}

// deleteMisplaced deletes the pods that were sent to a node that has since been replaced. A selector cannot be
// changed, so such a pod would wait for ever or, if the node came back, run on room that no placement counts.
func (u *ungater) deleteMisplaced(t *loop.Turn, pods []*corev1.Pod) {
	for _, pod := range pods {
		if pod.DeletionTimestamp != nil {
			continue
		}
		t.Write(commit.Write{Lane: commit.Releases, Verb: commit.Delete, Table: u.Pods, Old: pod, Notes: []commit.Note{{
			Reason:  kueue.WorkloadEvictedDueToNodeFailures,
			Message: "The node that the pod was sent to has been replaced",
		}}})
	}
}

// withSelector returns a copy of the pod with the selector added to its own, whose values stand.
func withSelector(pod *corev1.Pod, selector map[string]string) *corev1.Pod {
	next := pod.DeepCopy()
	next.Spec.NodeSelector = maps.Clone(selector)
	maps.Copy(next.Spec.NodeSelector, pod.Spec.NodeSelector)
	return next
}
