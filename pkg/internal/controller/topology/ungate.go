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

// batch bounds the writes of one run, which is repeated whenever one lands.
const batch = 64

// usher starts the pods of one Workload.
type usher struct {
	controller
	gate podgate.Gate
	// sent has the selector of each gated pod that a write may yet give it. Until that is known, its seat is taken.
	sent map[types.UID]map[string]string
}

func (c controller) ungate(l *loop.Loop, starter podgate.Starter) {
	gate := podgate.Gate{Name: workload.TopologyGate, Pods: c.Pods, Workloads: c.Workloads, Starter: starter}
	ushers := l.Spawner("placed pods", func(key store.Key) loop.Task {
		u := &usher{controller: c, gate: gate, sent: map[types.UID]map[string]string{}}
		return func(t *loop.Turn) bool { return u.run(t, key) }
	})
	c.Pods.OnChange(func(_, pod *corev1.Pod) {
		if pod != nil && (gated(pod) || len(pod.Spec.NodeSelector) > 0) {
			ushers.Ensure(workloadOf(pod))
		}
	})
}

func (u *usher) run(t *loop.Turn, key store.Key) (alive bool) {
	pods, wl := u.PodsByWorkload.List(key.String()), u.Workloads.Get(key)
	if !u.gate.MayLift(t, wl) {
		return len(pods) > 0
	}
	sent := u.sent
	u.sent = map[types.UID]map[string]string{}
	for i, pod := range pods {
		if selector := sent[pod.UID]; selector != nil && u.gate.State(t, pod) == podgate.Lifting {
			u.sent[pod.UID], pods[i] = selector, withSelector(pod, selector)
			pods[i].Spec.SchedulingGates = nil
		}
	}
	for _, a := range Placements(u.Cluster, wl, &translate.Environment{}).PodSets {
		// The pods of a set that has done its work are no strays, though the watch may not show yet that they have ended.
		if a.Placement == nil || a.Count == 0 {
			continue
		}
		s := newSeating(u.Cluster, a.Placement)
		s.count(t, pods)
		u.seat(t, wl, s, ranks(wl, a.Placement.Pods, s.gated))
		for _, pod := range s.strays {
			// A selector cannot be changed, so it would wait for its lost node for ever. If the node is
			// back, it would run there on room that no placement counts.
			if pod.DeletionTimestamp == nil {
				t.Write(commit.Write{Lane: commit.Releases, Verb: commit.Delete, Table: u.Pods, Old: pod,
					Notes: []commit.Note{{
						Reason:  kueue.WorkloadEvictedDueToNodeFailures,
						Message: "The node that the pod was sent to has been replaced",
					}}})
			}
		}
	}
	return len(pods) > 0
}

// seat gives each gated pod the domain of its rank, and then the rest whatever is free.
func (u *usher) seat(t *loop.Turn, wl *kueue.Workload, s *seating, ranks []int64) {
	ends := make([]int64, len(s.Domains))
	for i, d := range s.Domains {
		ends[i] = ends[max(0, i-1)] + int64(d.Count)
	}
	var rest []*corev1.Pod
	for i, pod := range s.gated {
		switch own, _ := slices.BinarySearch(ends, ranks[i]+1); {
		case ranks[i] < 0 || own == len(ends):
			rest = append(rest, pod)
		case s.free(own):
			u.start(t, wl, s, pod, own)
		case s.seats[own].ending == 0 || s.seats[own].closed: // otherwise the pod that it replaces is about to go
			rest = append(rest, pod)
		}
	}
	for domain := range s.Domains {
		for ; len(rest) > 0 && s.free(domain); rest = rest[1:] {
			u.start(t, wl, s, rest[0], domain)
		}
	}
}

func (u *usher) start(t *loop.Turn, wl *kueue.Workload, s *seating, pod *corev1.Pod, domain int) {
	if s.seats[domain].taken++; len(u.sent) >= batch {
		return
	}
	selector := map[string]string{}
	for i, level := range s.Levels {
		selector[level] = s.Domains[domain].Values[i]
	}
	if u.gate.State(t, pod) == podgate.Waiting {
		u.sent[pod.UID] = selector
		u.gate.Lift(t, wl, pod, withSelector(pod, selector))
	}
}

func withSelector(pod *corev1.Pod, selector map[string]string) *corev1.Pod {
	next := pod.DeepCopy()
	next.Spec.NodeSelector = maps.Clone(selector)
	maps.Copy(next.Spec.NodeSelector, pod.Spec.NodeSelector)
	return next
}
