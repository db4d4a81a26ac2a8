package workloads

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	kueue "allot.dev/allot/apis/kueue/v1beta2"
	"allot.dev/allot/pkg/internal/object/workload"
	"allot.dev/allot/pkg/internal/runtime/loop"
	"allot.dev/allot/pkg/internal/runtime/store"
)

// census counts the pods that take room on nodes, by the Workload that they were started under.
// Like pods are counted together, so one pod's change costs the same in a job of any size.
type census struct {
	// classes are keyed by workload.Chain, and then by likeness.
	classes map[store.Key]map[string]*podClass
	changed *store.Signals[store.Key]
}

// podClass is a number of pods that are charged alike, and for as long.
type podClass struct {
	example *corev1.Pod
	count   int32
}

// newCensus follows the table, and calls found for each chain that gains its first pod.
func newCensus(tracker *store.Tracker, pods *store.Table[*corev1.Pod], found func(store.Key)) *census {
	c := &census{classes: map[store.Key]map[string]*podClass{}, changed: store.NewSignals[store.Key](tracker)}
	pods.OnChange(func(old, pod *corev1.Pod) {
		before, after := likeness(old), likeness(pod)
		if before == after {
			return
		}
		if before != "" {
			c.add(old, before, -1)
		}
		if after != "" {
			c.add(pod, after, 1)
			found(chainOf(pod))
		}
	})
	return c
}

func (c *census) add(pod *corev1.Pod, likeness string, count int32) {
	chain := chainOf(pod)
	if c.classes[chain] == nil {
		c.classes[chain] = map[string]*podClass{}
	}
	classes := c.classes[chain]
	if classes[likeness] == nil {
		classes[likeness] = &podClass{example: pod}
	}
	classes[likeness].count += count
	if classes[likeness].count == 0 {
		delete(classes, likeness)
	}
	if len(classes) == 0 {
		delete(c.classes, chain)
	}
	c.changed.Raise(chain)
}

// of returns the chain's pods that are not past their grace period, and wakes the task when they change.
func (c *census) of(t *loop.Turn, chain store.Key) (present []*podClass) {
	c.changed.Await(chain)
	for _, likeness := range slices.Sorted(maps.Keys(c.classes[chain])) {
		class := c.classes[chain][likeness]
		if ends := class.example.DeletionTimestamp; ends == nil || !t.Reached(ends.Time) {
			present = append(present, class)
		}
	}
	return present
}

func chainOf(pod *corev1.Pod) store.Key {
	return store.Key{Namespace: pod.Namespace, Name: workload.StartedUnder(pod)}
}

// likeness returns the text that the pods of one class share, or "" if the pod is not counted.
func likeness(pod *corev1.Pod) string {
	if pod == nil || workload.StartedUnder(pod) == "" || !store.TakesRoom(pod) {
		return ""
	}
	var text strings.Builder
	fmt.Fprintln(&text, workload.StartedUnder(pod), pod.Labels[kueue.PodSetLabel], pod.Labels[kueue.LocalQueueLabel])
	if pod.DeletionTimestamp != nil {
		fmt.Fprintln(&text, pod.DeletionTimestamp.Unix())
	}
	for _, name := range slices.Sorted(maps.Keys(pod.Spec.NodeSelector)) {
		if name != corev1.LabelHostname { // a placed pod has its own, which says nothing of its flavor
			fmt.Fprintln(&text, name, pod.Spec.NodeSelector[name])
		}
	}
	for _, name := range slices.Sorted(maps.Keys(pod.Spec.Overhead)) {
		fmt.Fprintln(&text, name, new(pod.Spec.Overhead[name]))
	}
	for _, claim := range pod.Spec.ResourceClaims {
		fmt.Fprintln(&text, ptr.Deref(claim.ResourceClaimTemplateName, ""))
	}
	return text.String()
}
